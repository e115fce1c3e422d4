import { env } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import { limits } from "../../../src/lib/limits.ts";
import { admin, call, dumpDatabase, expectProblem, fireCrons, ok, query } from "../support/api.ts";
import { backedUpCluster, decrypt, REVISION, sendPart } from "../support/backups.ts";
import { NEW } from "../support/upgrade.ts";

const HOUR = 3600;
const objectKeys = async () => (await env.BACKUPS.list()).objects.map(({ key }) => key);

describe("backups", () => {
  it("are taken at once and then hourly, and open with the key that Rollcall holds", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    await cluster.leap(HOUR - 300);
    expect(await cluster.backups()).toHaveLength(1);
    await cluster.leap(300);

    const [newest, first] = await cluster.backups();
    expect([newest, first]).toMatchObject(
      Array(2).fill({ status: "good", verified: true, cause: "schedule", revision: REVISION, node: "cp1" }),
    );
    expect(await objectKeys()).toEqual([first.objectKey, newest.objectKey]);
    const { identities } = await ok(admin("POST", `${cluster.path}/backup-key`));
    const { text } = await admin("GET", `${cluster.path}/backups/latest/content`);
    expect(text).toHaveLength(newest.bytes);
    expect(await decrypt(text, identities[0])).toMatch(/^etcd at/);
    expect(JSON.stringify(await dumpDatabase())).not.toContain(identities[0]);
    expect(await query("select id, verified, revision from backup_status order by taken_at")).toEqual(
      [first, newest].map(({ id }) => ({ id, verified: 1, revision: REVISION })),
    );
    expect((await cluster.events()).map(({ reason }) => reason)).toEqual(
      expect.arrayContaining(["BackupDownloaded", "BackupKeyExported"]),
    );
  });

  it("keep their key through a rotation of the secret", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    const keyUnder = (bindings) => ok(admin("POST", `${cluster.path}/backup-key`, undefined, { bindings }));
    const before = await keyUnder({});

    await fireCrons({ ROLLCALL_SECRET: "next", ROLLCALL_PREVIOUS_SECRET: env.ROLLCALL_SECRET });

    expect(await keyUnder({ ROLLCALL_SECRET: "next" })).toEqual(before);
  });

  it("are not for the read-only token, nor for a node without the task", async () => {
    const cluster = await backedUpCluster(["cp1", "cp2", "w1"]);
    const asReader = (method, path) =>
      call(method, cluster.path + path, { bearer: "reader", bindings: { READ_TOKEN: "reader" } });
    await expectProblem(asReader("GET", "/backups/latest/content"), 403, "read_only_token");
    await expectProblem(asReader("POST", "/backup-key"), 403, "read_only_token");
    cluster.trouble.set("back-up cp1", "hang");

    const { id } = await cluster.backUp();

    for (const machine of [cluster.machines.cp2, cluster.machines.w1]) {
      await expectProblem(machine.post(`/v1/backups/${id}/upload`), 409, "task_withdrawn");
      await expectProblem(sendPart(machine, id, "x"), 409, "task_withdrawn");
    }
    await ok(cluster.machines.cp1.post(`/v1/backups/${id}/upload`));
    const tooLarge = { "content-length": String(limits.backupPartBytes + 1) };
    await expectProblem(sendPart(cluster.machines.cp1, id, "x", tooLarge), 413, "body_too_large");
  });

  it("are not good unless the store has every byte", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    cluster.world.missingBytes = 1;

    expect(await cluster.backUp()).toMatchObject({
      status: "failed",
      verified: false,
      error: expect.stringMatching(/it has \d+ of the backup's/),
    });

    await cluster.leap(25 * HOUR);
    await cluster.reconcile();
    expect((await objectKeys()).length).toBe((await cluster.backups()).length);
  });

  it("come from a follower, and from the next member once that one dies at it", async () => {
    const cluster = await backedUpCluster(["cp1", "cp2", "cp3"]);
    const status = { dbSize: 1, dbSizeInUse: 1, quota: 9, alarms: [], revision: 1, raftTerm: 1, raftIndex: 1 };
    for (const member of cluster.world.members) member.status = { ...status, isLeader: member.name === "cp1" };
    await cluster.run(70);
    cluster.trouble.set("back-up cp2", "hang");
    await cluster.backUp();
    expect(await cluster.backups("running")).toMatchObject([{ node: "cp2" }]);

    cluster.lose("stopped", "cp2");
    await cluster.run(70);
    await cluster.backUp();

    expect((await cluster.backups()).slice(0, 2)).toMatchObject([
      { status: "good", node: expect.stringMatching(/cp[13]/) },
      { status: "failed", error: "cp2 fell silent." },
    ]);
  });

  it("are not taken of a member that has no quorum", async () => {
    const cluster = await backedUpCluster(["cp1", "cp2"]);
    cluster.lose("stopped", "cp2");
    await cluster.run(70);

    await cluster.leap(HOUR);

    expect(cluster.linesOf("back-up")).toHaveLength(1);
  });

  it("are pruned only after a success, and an alert follows the age of the last good one", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    await env.BACKUPS.put("prod/other/20200101T000000Z-0.tar.gz.age", "another cluster's");
    await cluster.backUp();
    await ok(cluster.policy({ keep: 1 }));
    const good = await cluster.backups("good");
    cluster.trouble.set("back-up cp1", "failed");

    await cluster.leap(2 * HOUR);
    await cluster.reconcile();
    expect(await cluster.events("BackupsOverdue")).toEqual([]);
    await cluster.leap(30 * 24 * HOUR - 3 * HOUR);
    await cluster.pass(80);

    expect(await cluster.backups("good")).toEqual(good);
    expect(await cluster.events("BackupFailed")).toHaveLength(1);
    expect(await cluster.events("BackupsOverdue")).toHaveLength(1);
    expect((await admin("GET", "/metrics")).text).toMatch(/rollcall_backup_age_seconds{cluster="prod"} 25\d{5}/);

    cluster.trouble.clear();
    const { objectKey } = await cluster.backUp();
    await cluster.reconcile();
    expect((await objectKeys()).sort()).toEqual([objectKey, "prod/other/20200101T000000Z-0.tar.gz.age"].sort());
    expect(await cluster.events("BackupsRecovered")).toHaveLength(1);
  });

  it("go on in a paused cluster, and say why not where no agent can take one", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    await ok(cluster.put({ paused: true }));
    expect(await cluster.backUp()).toMatchObject({ status: "good", cause: "admin" });

    cluster.machines.cp1.nodeVerbs = [];
    await cluster.run(10);
    await expectProblem(admin("POST", `${cluster.path}/backups`), 409, "cannot_back_up", /older agent/);
  });

  it("come before an upgrade, which waits for an admin if the backup fails", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    cluster.trouble.set("back-up cp1", "failed");
    await ok(cluster.start({ kind: "upgrade", version: NEW }));

    expect(await cluster.runUntil()).toMatchObject({
      status: "paused",
      message: expect.stringMatching(/the backup.*in trouble/),
    });
    cluster.trouble.clear();
    cluster.log.length = 0;
    await ok(cluster.order("resume"));

    const { status, steps } = await cluster.runUntil();
    expect(status).toBe("completed");
    expect(cluster.log.slice(0, 3)).toEqual(["back-up cp1", "snapshot-etcd cp1", "upgrade-control-plane cp1"]);
    expect(steps[0].message).toContain((await cluster.backups("good"))[0].id);
  });
});
