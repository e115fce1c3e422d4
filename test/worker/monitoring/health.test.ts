import { describe, expect, it } from "vitest";
import { admin, advance, call, fireCrons, ok, query } from "../support/api.ts";
import { clusterOn, passes } from "../support/clouds.ts";
import { createCluster, elapse, SILENCE } from "../support/cluster.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { meteredDatabase } from "../support/meter.ts";
import { browse, insertWorkers, reader, subscribe } from "./support.ts";

const reasonsIn = ({ findings }) => findings.map(({ reason }) => reason);
const healthOf = (cluster) => ok(admin("GET", `${cluster.path}/health`));
const findingOf = async (cluster, reason) => (await healthOf(cluster)).findings.find((one) => one.reason === reason);

async function currentAgent() {
  const [, agentDigest] = /^AGENT_DIGEST='(\w+)'/m.exec((await call("GET", "/agent")).text);
  return { nodeInfo: { agentDigest } };
}

describe("a cluster's health", () => {
  it("calls well only what there is to look at", async () => {
    const cluster = await createCluster();
    expect(await healthOf(cluster)).toEqual({ healthy: true, checked: ["crons"], findings: [] });
    await ok((await cluster.boot("w1")).beat(await currentAgent()));
    await subscribe(cluster);
    expect(await healthOf(cluster)).toEqual({
      healthy: true,
      checked: ["crons", "nodes", "versions", "webhooks"],
      findings: [],
    });
  });

  it("has advice for a worker, and calls a silent control-plane node broken before any cron has run", async () => {
    const cluster = await createCluster();
    const [cp] = [await cluster.boot("cp1", { role: "control-plane" }), await cluster.boot("w1")];
    await elapse(SILENCE, [cp]);
    const health = await healthOf(cluster);
    expect([health.healthy, reasonsIn(health)]).toEqual([true, ["NodesSilent", "AgentsOutdated"]]);
    advance(31);
    expect(await healthOf(cluster)).toMatchObject({
      healthy: false,
      findings: { 0: { reason: "ControlPlaneSilent" } },
    });
  });

  it("is broken once the crons have stopped, and says how old what they found is", async () => {
    const cluster = await createCluster();
    await subscribe(cluster);
    await cluster.bootMany(3);
    await passes(1, SILENCE);
    const sweptAt = new Date().toISOString();
    advance(400);
    expect(reasonsIn(await healthOf(cluster))).toContain("ReconcilersBehind");
    expect((await healthOf(cluster)).checked).not.toContain("webhooks");
    expect(await findingOf(cluster, "ClusterDisrupted")).toMatchObject({ asOf: sweptAt });
    expect((await (await browse())("/dashboard/clusters/prod")).words).toMatch(/disrupted broken · as of 6.min ago/);
  });

  it("finds pending changes, version skew and a missing pod network", async () => {
    const cluster = await pretendCluster();
    const [, worker] = await cluster.joinAll("cp1", "w1");
    await cluster.run(70);
    const found = async () => reasonsIn(await healthOf(cluster));
    for (const reason of ["ConfigurationPending", "VersionSkew", "PodNetworkMissing"])
      expect(await found()).not.toContain(reason);

    const apiServer = { extraArgs: [{ name: "audit-log-maxage", value: "4711" }] };
    await ok(cluster.put({ kubeadm: { clusterConfiguration: { apiServer } } }));
    const message = "NetworkReady=false reason:NetworkPluginNotReady message:cni plugin not initialized";
    Object.assign(cluster.world.objects.get("w1"), { ready: false, message: encodeURIComponent(message) });
    await cluster.run(70);
    expect(await found()).not.toContain("PodNetworkMissing");
    await cluster.run(310);
    await query("update nodes set kubelet_version = 'v1.33.1', member = 1 where id = ?", worker.id);

    expect(await found()).toEqual(expect.arrayContaining(["PodNetworkMissing", "ConfigurationPending", "VersionSkew"]));
    expect((await findingOf(cluster, "VersionSkew")).cause).toContain("from v1.33 to v1.34");
    const { words } = await (await browse())("/dashboard/clusters/prod");
    expect(words).toContain("Pending changes kubeadm.clusterConfiguration");
    expect(words).not.toContain("4711");
  });

  it("counts the machines that wait for approval, which the page lists with their command", async () => {
    const cluster = await createCluster();
    const { token } = await ok(admin("POST", `${cluster.path}/tokens`, { role: "worker", requireApproval: true }));
    await cluster.register("w1", { token });
    expect(await findingOf(cluster, "ApprovalPending")).toMatchObject({ title: "1 machine waits for approval" });
    expect((await (await browse())("/dashboard/clusters/prod")).words).toMatch(
      /rollcall approve node w1 -c prod --id \w+/,
    );
    await ok(admin("POST", `${cluster.path}/nodes/w1/approve`));
    expect(await findingOf(cluster, "ApprovalPending")).toBeUndefined();
  });
});

describe("a probe", () => {
  it("calls the cloud, and what it learns is what every other view then shows, until the cure", async () => {
    const { cluster, cloud, nodes } = await clusterOn("hetzner", 1);
    await fireCrons();
    cloud.intercept = () => cloud.failure(401);
    expect((await healthOf(cluster)).healthy).toBe(true);

    for (const _ of [1, 2])
      expect(reasonsIn(await ok(admin("POST", `${cluster.path}/probe`)))).toContain("CloudCredentialRefused");

    expect((await findingOf(cluster, "CloudCredentialRefused")).command).toBe(
      "rollcall set provider cloud --credentials FILE -c prod",
    );
    expect(await cluster.events("CloudCredentialRefused")).toHaveLength(1);
    expect(await query("select condition from cluster_conditions order by 1")).toEqual([
      { condition: "cloud-credential/cloud" },
      { condition: "cloud/cloud" },
    ]);
    cloud.intercept = () => undefined;
    await passes(2, 60, nodes);
    expect((await healthOf(cluster)).healthy).toBe(true);
  });

  it("takes a server's error for advice, and leaves a cloud alone that has asked for that", async () => {
    const { cluster, cloud } = await clusterOn("hetzner", 0);
    cloud.intercept = () => cloud.failure(503, undefined, { "retry-after": "600" });
    const probe = () => ok(admin("POST", `${cluster.path}/probe`));
    expect(await probe()).toMatchObject({ healthy: true, findings: [{ reason: "CloudUnavailable" }] });
    cloud.calls.length = 0;
    await probe();
    expect(cloud.calls).toEqual([]);
  });

  it("tries the bucket", async () => {
    const { path } = await createCluster({ bootstrap: "kubeadm" });
    expect((await ok(admin("POST", `${path}/probe`))).healthy).toBe(true);
    const withoutR2 = await ok(admin("POST", `${path}/probe`, undefined, { bindings: { BACKUPS: undefined } }));
    expect(withoutR2.findings).toMatchObject([{ reason: "BucketUnusable", cause: expect.stringContaining("no R2") }]);
  });
});

describe("the deployment's health", () => {
  const STRONG = { ADMIN_TOKEN: "a".repeat(32), ROLLCALL_SECRET: "b".repeat(32) };
  const health = (bindings) =>
    ok(call("GET", "/v1/health", { bearer: STRONG.ADMIN_TOKEN, bindings: { ...STRONG, ...bindings } }));

  it("is well, and tells only a full admin of a short secret", async () => {
    expect(await health()).toEqual({
      healthy: true,
      checked: ["secrets", "migrations", "storage", "headroom"],
      findings: [],
    });
    expect((await health({ ROLLCALL_SECRET: "short" })).findings).toMatchObject([
      { title: "ROLLCALL_SECRET is short" },
    ]);
    expect(reasonsIn(await ok(reader("GET", "/v1/health")))).toEqual([]);
  });

  it.each([
    [{ ROLLCALL_PREVIOUS_SECRET: "old" }, "RotationUnfinished"],
    [{ BACKUPS: undefined }, "BindingMissing"],
  ])("has advice on %j", async (bindings, reason) => {
    expect(await health(bindings)).toMatchObject({ healthy: true, findings: [{ reason }] });
  });

  it("names a migration that is missing, and reads nothing that may depend on it", async () => {
    const [{ name }] = await query(
      "delete from d1_migrations where id = (select max(id) from d1_migrations) returning name",
    );
    const { usage, bindings } = meteredDatabase();
    const found = await health(bindings).finally(() => query("insert into d1_migrations (name) values (?)", name));
    expect(found.findings).toMatchObject([{ reason: "MigrationsMissing", cause: expect.stringContaining(name) }]);
    expect(usage.queries).toBe(2);
  });

  it("is broken while no cron runs", async () => {
    await createCluster();
    advance(301);
    expect(await health()).toMatchObject({ healthy: false, findings: [{ reason: "CronsStopped" }] });
    await fireCrons();
    expect(await health()).toMatchObject({ healthy: true, checked: expect.arrayContaining(["crons"]) });
  });

  it("warns before the free plan is used up, and tells a scoped token nothing of that", async () => {
    await insertWorkers(await createCluster(), 25);
    await query("update nodes set nonce_hash = id");
    await createCluster({}, "other");
    expect((await health()).findings).toMatchObject([
      { reason: "HeadroomLow", cause: expect.stringMatching(/about \d+%/) },
    ]);
    expect(reasonsIn(await health({ PLAN: "paid" }))).toEqual([]);
    const { token } = await ok(
      admin("POST", "/v1/admin-tokens", { name: "ada", access: "admin", clusters: ["other"] }),
    );
    const scoped = await ok(call("GET", "/v1/health", { bearer: token }));
    expect([scoped.findings, scoped.checked.includes("headroom")]).toEqual([[], false]);
  });
});
