import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { describe, expect, it } from "vitest";
import { faultyLink } from "../support/agent.ts";
import { cliCluster, fileWith, rollcall } from "../support/cli.ts";
import { founderOf } from "../support/founder.ts";
import { scratchFolder } from "../support/process.ts";

const CONTENT = Buffer.from([0, 255, 13, 10, 200]);

async function backedUp(policy) {
  const cluster = await cliCluster({ bootstrap: "kubeadm" });
  if (policy) await cluster.call("PUT", "/backup-policy", policy);
  const founder = await founderOf(cluster);
  return { ...cluster, founder, first: await founder.backUp(CONTENT) };
}

describe("backups on the command line", () => {
  it("`create cluster` speaks of the key and of automatic recovery", async () => {
    const name = `c-${crypto.randomUUID()}`;

    const { stderr } = await rollcall(`create cluster ${name} --bootstrap kubeadm`);

    expect(stderr).toContain(`rollcall download backup-key -c ${name}`);
    expect(stderr).toContain(`rollcall set cluster ${name} --automatic-recovery`);
    const { stdout } = await rollcall(`set cluster ${name} --automatic-recovery --max-backup-age 6h -o json`);
    expect(JSON.parse(stdout).recovery).toEqual({ automatic: true, maxBackupAgeSeconds: 21_600 });
  });

  it("a policy keeps what is not named, and its own output can be sent back", async () => {
    const { ok, json } = await cliCluster({ bootstrap: "kubeadm" });
    const bucket = await faultyLink();
    bucket.answer = () => [
      200,
      "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>",
      {},
    ];
    const stdin = "accessKeyId: AKIA1\r\nsecretAccessKey: 0123\r\n";
    await ok(`set backup-policy --every 30m --bucket etcd --endpoint ${bucket.url} --credentials -`, { stdin });

    await ok("set backup-policy --keep-daily 14 --prefix team");
    await ok("set backup-policy -f -", { stdin: await ok("get backup-policy -o yaml") });

    expect(await json("get backup-policy")).toMatchObject({
      everySeconds: 1800,
      keep: { last: 24, daily: 14 },
      storage: { bucket: "etcd", prefix: "team/" },
    });
    await ok(["set", "backup-policy", "--bucket", ""]);
    expect(await ok("get backup-policy")).toMatch(/30m +24 last, 14 daily, 4 weekly +R2 +held by Rollcall/);
  });

  it("`backup` waits for the proof, and fails with the node's own words", async () => {
    const { cli, ok, founder } = await backedUp();

    const [taken, id] = await Promise.all([ok("backup"), founder.backUp(CONTENT)]);
    const failing = cli("backup");
    await founder.answer(await founder.nextTask("back-up"), { ok: false, error: "the disk is full" });

    expect(taken).toContain(`backup/${id} taken: revision 4711`);
    expect(await failing).toMatchObject({ code: 1, stderr: expect.stringContaining("is failed: the disk is full") });
    expect(await ok("get backups")).toMatch(new RegExp(`${id} +good +\\ds +0.0 KiB +4711 +restored on cp1 +admin`));
  });

  it("`download` saves private files, overwrites none, and keeps nothing with another hash", async () => {
    const { cli, ok, founder, call } = await backedUp();
    const folder = scratchFolder();
    const [backup, key] = [join(folder, "backup"), join(folder, "key")];

    await ok(["download", "backup", "--file", backup]);
    await ok(["download", "backup-key", "--file", key]);

    expect(readFileSync(backup)).toEqual(CONTENT);
    expect(await identityToRecipient(readFileSync(key, "utf8").trim())).toBe(
      (await call("GET", "/backups/latest")).recipient,
    );
    expect([backup, key].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
    expect((await cli(["download", "backup", "--file", key])).code).toBe(2);
    await ok("backup --no-wait");
    await founder.backUp(CONTENT, "0".repeat(64));
    expect((await cli(["download", "backup", "--file", join(folder, "other")])).stderr).toMatch(/nothing was saved/);
    expect(readdirSync(folder).sort()).toEqual(["backup", "key"]);
  });

  it("`restore` shows what would be lost, asks, and follows the steps", async () => {
    const { cli, call, founder, first } = await backedUp();
    const declined = await cli("restore --backup latest", { typed: "n\n" });
    expect(declined.stdout).toMatch(
      new RegExp(`fetch: Fetch and check the backup ${first}[\\s\\S]*Every write to the cluster since`),
    );
    expect([declined.code, (await call("GET", "/restores")).items]).toEqual([1, []]);
    expect((await cli("restore --yes")).stderr).toMatch(/etcd has quorum.*add --backup latest/);

    const restoring = cli("restore --backup latest", { typed: "y\n" });
    await founder.answer(await founder.nextTask("prepare-restore"), { restoredRevision: 9 });
    await founder.answer(await founder.nextTask("start-restored"), { restoredMemberId: "2" });
    await founder.answer(await founder.nextTask("settle-restored"));

    expect(await restoring).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("cp1 serves the restored data, from revision 9"),
    });
    expect((await cli("restore --follow")).stderr).toContain("[4/4] settle: done");
  });

  it("`restore` takes the owner's key as it was saved, and never on the command line", async () => {
    const identity = await generateX25519Identity();
    const { cli, ok } = await backedUp({ recipient: await identityToRecipient(identity) });
    const text = `\uFEFF# created: today\r\n${identity}\r\n`;

    expect((await cli("restore --backup latest --yes")).stderr).toContain("Add --identity KEY_FILE");
    const pasted = await cli(`restore --backup latest --identity ${identity}`);
    expect([pasted.code, pasted.stderr.includes(identity)]).toEqual([2, false]);
    for (const encoding of ["utf8", "utf16le"]) {
      await ok(["restore", "--backup", "latest", "--dry-run", "--identity", fileWith(Buffer.from(text, encoding))]);
    }
    await ok("restore --backup latest --identity - --yes --no-wait", { stdin: identity });
    expect(await ok("restore --abort --yes")).toMatch(/aborted/);
  });
});
