import { sha256 } from "../../../src/lib/secrets/bytes.ts";
import { network } from "../support/network.ts";
import "reflect-metadata";
import { Pkcs10CertificateRequestGenerator } from "@peculiar/x509";
import { describe, expect, it, vi } from "vitest";
import { limits } from "../../../src/lib/limits.ts";
import { admin, advance, expectProblem, ok, query } from "../support/api.ts";
import { backedUpCluster } from "../support/backups.ts";
import { createCluster } from "../support/cluster.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { from, namedToken } from "./support.ts";

// That every route's writes are on the trail is checked in routes/route-properties.test.ts.

const trail = async (filter = "actor=alice") => (await ok(admin("GET", `/v1/audit?${filter}`))).items.reverse();

describe("the audit trail", () => {
  it("says who did what from where, and outlives the cluster", async () => {
    const cluster = await createCluster();
    await cluster.boot("w1");
    const { id, call } = await namedToken();

    await ok(call("PATCH", `${cluster.path}/nodes/w1`, { labels: { a: "b" } }, from("198.51.100.7")));
    expect((await ok(admin("GET", `${cluster.path}/events?actor=alice`))).items).toMatchObject([
      { reason: "NodeUpdated", actor: "alice", actorAddress: "198.51.100.7" },
    ]);
    await ok(call("DELETE", `${cluster.path}?force=true`));

    expect(await trail()).toMatchObject([
      { cluster: "prod", tokenId: id, from: "198.51.100.7", request: "PATCH /v1/clusters/prod/nodes/w1" },
      { request: "DELETE /v1/clusters/prod?force=true", message: "Deleted cluster prod." },
    ]);
    expect(await query("select cluster, called_from from audit_trail where actor = 'alice'")).toEqual([
      { cluster: "prod", called_from: null },
      { cluster: "prod", called_from: "198.51.100.7" },
    ]);
  });

  it("has nothing of reads, refusals, or what nodes and reconcilers do", async () => {
    const cluster = await createCluster();
    const { call } = await namedToken();
    const before = await trail("");
    await cluster.boot("w1");
    await ok(call("GET", cluster.path));
    await expectProblem(call("DELETE", cluster.path), 409, "cluster_not_empty");
    await ok(call("POST", `${cluster.path}/reconcile`));
    expect(await trail("")).toEqual(before);
  });

  it("stops a change that it cannot record", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const cluster = await createCluster();
    await query("create trigger refuse before insert on audit_entries begin select raise(abort, 'no'); end");
    expect((await cluster.put({ paused: true })).status).toBe(500);
    expect((await cluster.get()).paused).toBe(false);
  });

  it("keeps no value of a query that may be a secret", async () => {
    const cluster = await createCluster({ bootstrap: "kubeadm" });
    const text = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}";
    network.serve("https://files.test", () => new Response(text));
    const source = new URLSearchParams({ url: "https://files.test/a?key=hush", sha256: await sha256(text) });
    await ok(admin("PUT", `${cluster.path}/manifests/a?${source}`));
    expect(JSON.stringify(await trail(""))).toMatch(/^(?!.*hush).*manifests\/a\?url=\.\.\./);
  });

  it("records each backup and key that is handed out", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    const { call } = await namedToken();
    await ok(call("GET", `${cluster.path}/backups/latest/content`));
    await ok(call("POST", `${cluster.path}/backup-key`));
    expect((await trail()).map(({ message }) => message).join(" ")).toMatch(
      /downloaded the backup.*copy of the backups' key/,
    );
  });

  it("drops entries once they are past their retention", async () => {
    const cluster = await createCluster();
    advance(limits.auditRetentionDays * 86_400);
    await ok(cluster.put({ paused: true }));
    expect(await trail("")).toHaveLength(4);
    advance(1);
    await ok(cluster.put({ paused: false }));
    expect(await trail("")).toHaveLength(2);
  });
});

describe("a named token's kubeconfig", () => {
  async function requestFor(name) {
    const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
    const keys = await crypto.subtle.generateKey(signingAlgorithm, false, ["sign", "verify"]);
    return {
      request: (await Pkcs10CertificateRequestGenerator.create({ name, keys, signingAlgorithm })).toString("pem"),
    };
  }

  it("is for that token's user alone, and is on the trail", async () => {
    const cluster = await pretendCluster();
    await cluster.join("cp1");
    const { call } = await namedToken();
    const ask = async (name) => call("POST", `${cluster.path}/kubeconfigs`, await requestFor(name));

    for (const name of ["CN=rollcall:bob", "CN=rollcall:alice, CN=rollcall:bob", "O=system:masters"])
      await expectProblem(ask(name), 403, "wrong_user", /rollcall:alice/);
    await ok(ask("CN=rollcall:alice, O=kubeadm:cluster-admins"));

    expect(await trail()).toMatchObject([{ message: expect.stringContaining("kubeconfig for 'rollcall:alice'") }]);
  });
});
