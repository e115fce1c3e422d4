import { env } from "cloudflare:workers";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { describe, expect, it } from "vitest";
import { admin, call, dumpDatabase, expectProblem, ok, query } from "../support/api.ts";
import { backedUpCluster } from "../support/backups.ts";
import { CA_HASH } from "../support/kubeadm.ts";

const THREE = ["cp1", "cp2", "cp3"];
const LATEST = { backup: "latest" };
const latest = async (cluster) => (await cluster.restores())[0];
const epochOf = ({ credential }) => ok(call("GET", "/v1/epoch", { bearer: credential }));

describe("a restore by command", () => {
  it("shows its steps and what would be lost, and a dry run writes nothing", async () => {
    const cluster = await backedUpCluster(THREE);
    const [backup] = await cluster.backups();
    const before = await dumpDatabase();

    expect(await cluster.planRestore(LATEST)).toMatchObject({
      backup: backup.id,
      steps: ["fetch", "fence", "start", "settle"].map((name) => ({ name })),
      lost: `Every write to the cluster since ${backup.takenAt.replace(/\.\d+/, "")}.`,
      obstacles: [],
    });
    expect((await cluster.planRestore()).obstacles).toEqual([expect.stringMatching(`has quorum.*${backup.id}`)]);
    await expectProblem(cluster.restore(), 409, "cannot_restore");
    await expectProblem(cluster.restore({ backup: "nope" }), 404, "backup_not_found");
    expect(await dumpDatabase()).toEqual(before);
  });

  it("starts nothing until every node that is heard has stopped, and lets nobody join meanwhile", async () => {
    const cluster = await backedUpCluster([...THREE, "w1"]);
    await ok(
      admin("PUT", `${cluster.path}/manifests/a`, undefined, {
        raw: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
      }),
    );
    await cluster.run(10);
    cluster.machines.cp3.ignoresEpoch = true;
    await ok(cluster.restore(LATEST));
    await cluster.run(120);

    expect(await latest(cluster)).toMatchObject({ status: "running", message: "Waiting for cp3 to stop." });
    expect(cluster.linesOf("start-restored")).toEqual([]);
    expect((await (await cluster.add("w2")).ask()).reason).toBe("The cluster is being restored.");
    await expectProblem(cluster.restore(LATEST), 409, "cannot_restore", /has not ended/);

    cluster.machines.cp3.ignoresEpoch = false;
    await cluster.run(90);

    expect(await query("select status, step, node, revision from restore_status")).toEqual([
      { status: "completed", step: "settle", node: "cp1", revision: 1_000_004_711 },
    ]);
    expect([...cluster.world.objects.keys()]).toEqual(["cp1", "w1"]);
    expect(cluster.did("apply-addon")).toHaveLength(2);
    expect((await cluster.backups())[0]).toMatchObject({ cause: "restore", status: "good" });
    expect((await cluster.get()).controlPlane).toMatchObject({ lock: null, epoch: (await latest(cluster)).epoch });
  });

  it("fences a member that was away, whatever it says when it returns", async () => {
    const cluster = await backedUpCluster(THREE);
    const { cp1, cp3 } = cluster.machines;
    cluster.lose("stopped", "cp3");
    await cluster.run(40);
    expect((await cluster.planRestore(LATEST)).warnings).toEqual([expect.stringMatching(/cannot reach cp3/)]);
    await ok(cluster.restore(LATEST));
    await cluster.run(90);

    Object.assign(cp3, { dead: false, ignoresEpoch: true });
    await cluster.run(20);

    const { epoch } = await latest(cluster);
    expect(await epochOf(cp3)).toEqual({ epoch, fenced: true, caHash: CA_HASH });
    for (const said of [{}, { epoch: undefined }]) {
      await expectProblem(
        cp3.post("/v1/join", { epoch: 0, ...said, outcome: "done", caHash: CA_HASH, alreadyMember: true }),
        409,
        "join_refused",
        /before a restore/,
      );
    }
    expect((await cp3.ask()).reason).toMatch(/yet to hear/);
    expect((await cluster.apiservers()).apiservers).toEqual([`https://${cp1.address}:6443`]);
    expect(await cluster.node("cp3")).toMatchObject({ fenced: true, apiserverReady: false });

    cp3.ignoresEpoch = false;
    await cluster.untilTold(cp3);
    await cluster.finish(cp3);
    expect((await cluster.apiservers()).apiservers).toHaveLength(2);
    await ok(cluster.remove("cp2"));
    expect(await epochOf(cluster.machines.cp2)).toMatchObject({ epoch });
  });

  it.each([
    ["changed", (key) => env.BACKUPS.put(key, "00")],
    ["missing", (key) => env.BACKUPS.delete(key)],
  ])("refuses a %s backup with nothing stopped, and offers the one before", async (_, damage) => {
    const cluster = await backedUpCluster(["cp1"]);
    const [first] = await cluster.backups();
    const { id, objectKey } = await cluster.backUp();
    await damage(objectKey);

    await ok(cluster.restore(LATEST));
    await cluster.run(20);

    expect(await latest(cluster)).toMatchObject({
      status: "failed",
      epoch: null,
      message: expect.stringContaining(`The one before it is ${first.id}`),
    });
    expect((await cluster.get()).controlPlane).toMatchObject({ epoch: 0, lock: null });
    expect((await cluster.planRestore(LATEST)).backup).toBe(first.id);
    await expectProblem(cluster.restore({ backup: id }), 409, "cannot_restore", /damaged/);
  });

  it("asks for the owner's key, and forgets it at the end", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    const [identity, other] = [await generateX25519Identity(), await generateX25519Identity()];
    await ok(cluster.policy({ recipient: await identityToRecipient(identity) }));
    await cluster.backUp();

    expect(await cluster.planRestore(LATEST)).toMatchObject({
      needsIdentity: true,
      obstacles: [expect.stringMatching(/identity of age1/)],
    });
    await expectProblem(cluster.restore({ ...LATEST, identity: other }), 422, "invalid_key", /no key that opens/);
    await ok(cluster.restore({ ...LATEST, identity: `\uFEFF# created: today\r\n${other}\r\n${identity}\r\n` }));
    expect(JSON.stringify(await dumpDatabase())).not.toContain(identity);
    await cluster.run(60);

    expect(await query("select status, sealed_identity from restores")).toEqual([
      { status: "completed", sealed_identity: null },
    ]);
  });

  it("passes to another machine when its own is lost, under a new epoch and a later revision", async () => {
    const cluster = await backedUpCluster(THREE);
    cluster.trouble.set("start-restored cp1", "hang");
    await ok(cluster.restore(LATEST));
    await cluster.run(40);
    const before = await latest(cluster);

    cluster.lose("stopped", "cp1");
    await cluster.pass(120);
    expect(await latest(cluster)).toMatchObject({ node: "cp1", message: expect.stringMatching(/cp1 is silent/) });
    cluster.lose("terminated", "cp1");
    await cluster.pass(120);

    const after = await latest(cluster);
    expect(after).toMatchObject({ id: before.id, status: "completed", node: "cp2" });
    expect(after.epoch).toBeGreaterThan(before.epoch);
    expect(after.revision).toBeGreaterThan(before.revision);
  });

  it("tries each machine, and then fails with nothing stopped", async () => {
    const cluster = await backedUpCluster(["cp1", "cp2"]);
    for (const name of ["cp1", "cp2"]) cluster.trouble.set(`prepare-restore ${name}`, "failed");

    await ok(cluster.restore(LATEST));
    await cluster.run(120);

    expect(await latest(cluster)).toMatchObject({
      status: "failed",
      message: expect.stringMatching(/keeps failing on cp2.*Nothing was stopped/),
    });
  });

  it("expires if the agents are cut off, and can be aborted", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    await ok(cluster.restore(LATEST));
    await cluster.leap(3700);
    expect(await latest(cluster)).toMatchObject({ status: "failed", epoch: null });

    await ok(cluster.restore(LATEST));
    expect(await ok(admin("POST", `${cluster.path}/restores/latest/abort`))).toMatchObject({ status: "aborted" });
    await cluster.run(30);
    expect(cluster.linesOf("prepare-restore")).toEqual([]);
  });

  it("is refused in a paused cluster, and beside an agent that could not stop", async () => {
    const cluster = await backedUpCluster(["cp1", "cp2"]);
    cluster.machines.cp2.nodeVerbs = [];
    await cluster.run(10);
    await ok(cluster.put({ paused: true }));

    expect((await cluster.planRestore(LATEST)).obstacles).toEqual([
      "The cluster is paused.",
      expect.stringMatching(/agent on cp2 is too old/),
    ]);
  });

  it("goes back to the configuration of its backup, which is kept for it", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    const [backup] = await cluster.backups();
    const [{ digest }] = await query("select digest from configurations");
    await query("update control_planes set state = json_set(state, '$.configuration.running.digest', 'later')");
    await cluster.leap(2 * 86_400);
    await ok(cluster.put({ kubeadm: { kubeletConfiguration: { maxPods: 50 } } }));

    expect((await cluster.planRestore({ backup: backup.id })).warnings).toEqual([
      expect.stringMatching(/backup's configuration/),
    ]);
    await ok(cluster.restore({ backup: backup.id }));
    await cluster.run(60);

    expect(
      await query(
        "select digest from configurations, control_planes where digest = state ->> '$.configuration.running.digest'",
      ),
    ).toEqual([{ digest }]);
    expect((await cluster.get()).pendingChanges).toMatchObject([{ to: 50 }]);
  });
});
