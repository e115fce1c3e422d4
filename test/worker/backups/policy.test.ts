import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { describe, expect, it } from "vitest";
import { admin, dumpDatabase, expectProblem, ok, query } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { network } from "../support/network.ts";

const PATH = "/v1/clusters/prod/backup-policy";
const WITHOUT_R2 = { bindings: { BACKUPS: undefined } };
const DEFAULT = { everySeconds: 3600, keep: { last: 24, daily: 7, weekly: 4 }, storage: null, recipient: null };
const credentials = { accessKeyId: "AKIA1", secretAccessKey: "very-secret" };
const storage = { endpoint: "https://s3.test", bucket: "etcd", credentials };

function serveBucket(
  begin = () => new Response("<InitiateMultipartUploadResult><UploadId>7</UploadId></InitiateMultipartUploadResult>"),
) {
  const calls = [];
  network.serve("https://s3.test", (request) => {
    calls.push(`${request.method} ${request.url}`);
    return request.method === "POST" ? begin() : new Response(null, { status: 204 });
  });
  return calls;
}

describe("a backup policy", () => {
  it("comes with a new kubeadm cluster, and with no other", async () => {
    await createCluster({ bootstrap: "kubeadm" });
    await createCluster({}, "plain");

    expect(await ok(admin("GET", PATH))).toEqual(DEFAULT);
    await expectProblem(admin("GET", "/v1/clusters/plain/backup-policy"), 404, "backup_policy_not_found");
    await expectProblem(
      admin("PUT", "/v1/clusters/plain/backup-policy", {}),
      409,
      "cannot_back_up",
      /bootstrap is none/,
    );
    expect(await query("select cluster, every_seconds, keep_weekly, automatic_recovery from backup_policies")).toEqual([
      { cluster: "prod", every_seconds: 3600, keep_weekly: 4, automatic_recovery: 0 },
    ]);
  });

  it("needs a bucket of its own in a deployment with no R2", async () => {
    await ok(admin("PUT", "/v1/clusters/prod", { bootstrap: "kubeadm" }, WITHOUT_R2));
    await expectProblem(admin("GET", PATH), 404, "backup_policy_not_found");
    await expectProblem(admin("PUT", PATH, {}, WITHOUT_R2), 422, "storage_failed", /has no R2/);
    const calls = serveBucket();

    const saved = await ok(admin("PUT", PATH, { storage: { ...storage, prefix: "/team/a" } }, WITHOUT_R2));

    expect(saved.storage).toEqual({
      endpoint: "https://s3.test",
      bucket: "etcd",
      region: "us-east-1",
      prefix: "team/a/",
    });
    expect(calls).toEqual([
      expect.stringMatching(/^POST .*\/etcd\/team\/a\/prod\/trial-\w+\?uploads=$/),
      expect.stringMatching(/^DELETE .*uploadId=7$/),
    ]);
    expect(JSON.stringify(await dumpDatabase())).not.toContain("very-secret");
    expect(await ok(admin("PUT", PATH, { storage: saved.storage }))).toEqual(saved);
  });

  it.each([
    [() => new Response("<Error><Code>NoSuchBucket</Code></Error>", { status: 404 }), /HTTP 404 NoSuchBucket/],
    [() => new Response("<html>Sign in</html>"), /HTTP 200/],
    [() => Promise.reject(new Error("reset")), /connection failed/],
  ])("is not saved with a bucket that does not work", async (begin, detail) => {
    await createCluster({ bootstrap: "kubeadm" });
    serveBucket(begin);

    await expectProblem(admin("PUT", PATH, { storage, everySeconds: 60 }), 422, "storage_failed", detail);

    expect(await ok(admin("GET", PATH))).toEqual(DEFAULT);
  });

  it("changes only what is given, and null puts a default back", async () => {
    await createCluster({ bootstrap: "kubeadm" });
    await ok(admin("PUT", PATH, { everySeconds: 900, keep: { daily: 30 } }));

    expect(await ok(admin("PUT", PATH, { keep: { weekly: 0 } }))).toMatchObject({
      everySeconds: 900,
      keep: { last: 24, daily: 30, weekly: 0 },
    });
    expect((await ok(admin("PUT", PATH, { keep: 3 }))).keep).toEqual({ last: 3, daily: 0, weekly: 0 });
    expect(await ok(admin("PUT", PATH, { everySeconds: null, keep: null }))).toEqual({ ...DEFAULT, warnings: [] });
  });

  it("refuses a mistyped recipient and never repeats a private key", async () => {
    await createCluster({ bootstrap: "kubeadm", recovery: { automatic: true } });
    const identity = await generateX25519Identity();
    const recipient = await identityToRecipient(identity);

    const { text } = await expectProblem(
      admin("PUT", PATH, { recipient: identity }),
      422,
      "invalid_request",
      /age public key/,
    );
    expect(text).not.toContain(identity);
    const mistyped = recipient.slice(0, -1) + (recipient.endsWith("q") ? "p" : "q");
    await expectProblem(admin("PUT", PATH, { recipient: mistyped }), 422, "invalid_key", /checksum/);
    await expectProblem(admin("PUT", PATH, { keep: { last: 0 } }), 422, "invalid_request");
    expect(await ok(admin("PUT", PATH, { recipient: ` ${recipient}\n` }))).toMatchObject({
      recipient,
      warnings: [expect.stringMatching(/Only you have the backups' key/)],
    });
  });

  it("is missed by a standing warning", async () => {
    const cluster = await pretendCluster();
    await cluster.join("cp1");
    await ok(admin("DELETE", PATH));

    await cluster.reconcile();
    await cluster.reconcile();

    expect(await cluster.events("BackupsUnconfigured")).toHaveLength(1);
    expect((await admin("GET", "/metrics")).text).toContain('rollcall_backup_interval_seconds{cluster="prod"} 0');
  });
});
