import { describe, expect, it } from "vitest";
import { parseSelector } from "../../../src/endpoints/rules/selector.ts";
import { cloudsWithTraffic } from "../../support/clouds/index.ts";
import { admin, advance, dumpDatabase, expectProblem, fireCrons, ok } from "../support/api.ts";
import { clusterOn, loseNextReply, passes } from "../support/clouds.ts";
import { SILENCE } from "../support/cluster.ts";
import { adopt, nodeObject } from "../support/objects.ts";

const EXCLUDED = { "node.kubernetes.io/exclude-from-external-load-balancers": "" };

async function withPool(name, count, binding = { role: "worker" }) {
  const fixture = await clusterOn(name, count);
  const { cluster, cloud } = fixture;
  const path = `${cluster.path}/pools/web`;
  const put = (fields) => admin("PUT", path, { provider: "cloud", balancer: cloud.balancer, ...fields });
  await ok(put(binding));
  const expectTargets = (...numbers) => expect(cloud.pool.targets).toEqual(new Set(numbers.map(cloud.id)));
  return { ...fixture, path, put, expectTargets };
}

describe.each(cloudsWithTraffic)("a pool on %s", (name) => {
  it("one bad node does not abort the sync, and is retried", async () => {
    const { cluster, cloud, nodes, boot, path, expectTargets } = await withPool(name, 3);
    cloud.pool.rejects.add(cloud.id(2));
    await fireCrons();
    expectTargets(1, 3);
    const { targets, failing } = await ok(admin("GET", path));
    expect([targets.length, failing]).toMatchObject([2, [{ target: expect.stringMatching(/2$/) }]]);

    await passes(1, 30, nodes);
    await boot(4);
    await fireCrons();
    expectTargets(1, 3, 4);
    expect(await cluster.events("PoolFailed")).toHaveLength(1);

    cloud.pool.rejects.clear();
    await passes(1, 60, nodes);
    expectTargets(1, 2, 3, 4);
    expect(await cluster.events("PoolRecovered")).toHaveLength(1);
  });

  it("add-before-remove does not deadlock at the quota", async () => {
    const { cluster, cloud, nodes, boot, expectTargets } = await withPool(name, 3);
    cloud.pool.limit = 3;
    await fireCrons();
    await ok(cluster.remove("n3"));
    await boot(4);
    await fireCrons();
    expectTargets(1, 2);
    await passes(1, 30, nodes.slice(0, 2));
    expectTargets(1, 2, 4);
  });

  it("targets owned by someone else are never removed, and one whose reply was lost is still Rollcall's", async () => {
    const { cluster, cloud, expectTargets } = await withPool(name, 2);
    cloud.admit([cloud.id(1), cloud.id(99)]);
    loseNextReply(cloud);
    await fireCrons();
    expectTargets(1, 2, 99);
    // Ends the action that nobody waited for, on the cloud that locks.
    if (name === "hetzner")
      await fetch(`${cloud.origin}/v1/actions/7`, { headers: { authorization: "Bearer project-token" } });

    for (const node of ["n1", "n2"]) await ok(cluster.remove(node));
    await passes(1, 60);
    expectTargets(1, 99);
  });
});

describe("a pool", () => {
  it.each([2, 3])("is not emptied when all %i nodes go silent, or not ready", async (count) => {
    const { cloud, nodes } = await withPool("aws", count);
    await fireCrons();
    await passes(2, 600);
    for (const node of nodes) await ok(node.beat({ ready: false }));
    await fireCrons();
    expect([cloud.pool.targets.size, cloud.changes().length]).toEqual([count, 1]);
  });

  it("drops a silent or unready node while others serve, and takes it back", async () => {
    const { nodes, expectTargets } = await withPool("aws", 3);
    await fireCrons();
    await passes(1, SILENCE, nodes.slice(1));
    expectTargets(2, 3);
    await ok(nodes[0].beat());
    await ok(nodes[1].beat({ ready: false }));
    await fireCrons();
    expectTargets(1, 3);
  });

  it("keeps silent nodes while the cluster is disrupted, but not a stopped one", async () => {
    const { cloud, nodes, expectTargets } = await withPool("aws", 5);
    await fireCrons();
    cloud.add(5, "stopped");
    await passes(1, SILENCE, [nodes[0]]);
    expectTargets(1, 2, 3, 4);
  });

  it("keeps its last silent target when the replacement cannot be added", async () => {
    const { cloud, boot, expectTargets } = await withPool("aws", 1);
    await fireCrons();
    cloud.pool.rejects.add(cloud.id(2));
    await passes(2, SILENCE, [await boot(2)]);
    expectTargets(1);
  });

  it("follows its selector, and honours the exclusion label", async () => {
    const { cluster, boot, put, expectTargets } = await withPool("aws", 1, { selector: "tier in (web,edge)" });
    await boot(2, { labels: { tier: "web" } });
    await boot(3, { labels: { tier: "edge" }, role: "control-plane" });
    await boot(4, { labels: { tier: "web", ...EXCLUDED } });
    await cluster.boot("metal", { labels: { tier: "web" } });
    await fireCrons();
    expectTargets(2, 3);
    await ok(put({ selector: "tier", role: "worker" }));
    await fireCrons();
    expectTargets(2);
  });

  it("of the control plane follows the apiservers, ready node or not", async () => {
    const { boot, expectTargets } = await withPool("aws", 1, { role: "control-plane" });
    await ok((await boot(2, { role: "control-plane" })).beat({ ready: false }));
    await ok((await boot(3, { role: "control-plane" })).beat({ apiserverReady: false }));
    await fireCrons();
    expectTargets(2);
  });

  it("of the control plane takes adopted nodes despite kubeadm's label, but not despite an admin's", async () => {
    const { cluster, cloud, put, expectTargets } = await withPool("aws", 0, { selector: "zone" });
    const labels = { zone: "a", "node-role.kubernetes.io/control-plane": "", ...EXCLUDED };
    const objects = [1, 2].map((n) => nodeObject(`cp${n}`, n, { labels, spec: { providerID: cloud.add(n) } }));
    await ok(adopt(cluster, objects));
    await ok(cluster.put({ paused: false }));
    await fireCrons();
    expectTargets();
    await ok(put({ role: "control-plane" }));
    await fireCrons();
    expectTargets(1, 2);
    await ok(admin("PATCH", `${cluster.path}/nodes/cp2`, { labels: EXCLUDED }));
    await fireCrons();
    expectTargets(1);
  });

  it("on AWS takes addresses where the group does, and looks past draining targets and other ports", async () => {
    const { cloud, nodes } = await withPool("aws", 2);
    const addresses = nodes.map((node) => node.address);
    Object.assign(cloud, {
      targetType: "ip",
      otherTargets: [
        [addresses[0], 80, "draining"],
        [addresses[1], 8080, "healthy"],
      ],
    });
    await fireCrons();
    expect([...cloud.pool.targets]).toEqual(addresses);
  });

  it("on AWS takes and drops addresses outside the group's VPC, beside those inside", async () => {
    const { cluster, cloud, nodes } = await withPool("aws", 3);
    const addresses = nodes.map((node) => node.address);
    Object.assign(cloud, { targetType: "ip", outsideVpc: new Set(addresses.slice(1)) });
    await fireCrons();
    expect([...cloud.pool.targets].sort()).toEqual(addresses);
    for (const name of ["n1", "n2"]) await ok(cluster.remove(name));
    await fireCrons();
    expect([...cloud.pool.targets]).toEqual([addresses[2]]);
    expect(await cluster.events("PoolFailed")).toEqual([]);
  });

  it.each(["QUIC", "TCP_QUIC"])("on AWS refuses a %s group", async (protocol) => {
    const { cloud, put } = await withPool("aws", 0);
    cloud.protocol = protocol;
    await expectProblem(put({ role: "worker" }), 422, "invalid_balancer", /server id/);
  });

  it("on DigitalOcean waits for a busy balancer, and says so only if that lasts", async () => {
    const { cluster, cloud, nodes, path, expectTargets } = await withPool("digitalocean", 2);
    const busy = { id: "forbidden", message: "Load Balancer can't be updated while it processes previous actions" };
    cloud.intercept = (call) => call.isChange && Response.json(busy, { status: 403 });
    await fireCrons();
    await passes(1, 30, nodes);
    expect(cloud.changes()).toHaveLength(2);
    expect([(await ok(admin("GET", path))).failing, await cluster.events("PoolFailed")]).toEqual([[], []]);
    await passes(1, 60, nodes);
    expect(await cluster.events("PoolFailed")).toMatchObject([{ evidence: { error: "HTTP 403 pending_actions" } }]);
    cloud.intercept = () => undefined;
    await passes(1, 120, nodes);
    expectTargets(1, 2);
  });

  it("on Hetzner can use the private network", async () => {
    const { cloud } = await withPool("hetzner", 1, { role: "worker", privateNetwork: true });
    await fireCrons();
    expect(cloud.changes()).toMatchObject([{ body: { server: { id: 1 }, use_private_ip: true } }]);
  });

  it("changes nothing while paused, even if the pause lands mid-pass, and says once what it would do", async () => {
    const { cluster, cloud, nodes, expectTargets } = await withPool("aws", 1);
    cloud.intercept = async ({ form }) =>
      void (form.has("TargetGroupArn") && (await ok(cluster.put({ paused: true }))));
    await passes(3, 20, nodes);
    expect(cloud.changes()).toEqual([]);
    expect(await cluster.events("TrafficPaused")).toMatchObject([{ evidence: { wouldDo: "add i-1" } }]);
    cloud.intercept = () => undefined;
    await ok(cluster.put({ paused: false }));
    await fireCrons();
    expectTargets(1);
  });

  it("removes nothing on a bad answer, says so once, and holds the whole account to Retry-After", async () => {
    const { cluster, cloud, expectTargets } = await withPool("aws", 2);
    await fireCrons();
    await ok(cluster.remove("n2"));
    for (const fault of [() => cloud.failure(403), () => cloud.failure(500), () => new Response("<Describe")]) {
      cloud.intercept = ({ form }) => form.has("TargetGroupArn") && fault();
      await passes(1, 600);
    }
    cloud.intercept = ({ form }) =>
      form.has("TargetGroupArn") && cloud.failure(429, "Throttling", { "retry-after": "900" });
    await passes(1, 600);
    expect(await cluster.events("PoolFailed")).toMatchObject([{ message: expect.stringContaining("HTTP 403") }]);

    Object.assign(cloud, { calls: [], intercept: () => undefined });
    advance(899);
    await cluster.reconcile();
    expect(cloud.calls).toEqual([]);
    await passes(1, 1);
    expectTargets(1);
  });

  it("leaves its targets when it is deleted, and frees its account", async () => {
    const { cluster, path, expectTargets } = await withPool("aws", 1);
    await fireCrons();
    expect((await ok(admin("GET", `${cluster.path}/pools`))).items).toMatchObject([{ name: "web", targets: ["i-1"] }]);
    const deleteAccount = () => admin("DELETE", `${cluster.path}/providers/cloud`);
    await expectProblem(deleteAccount(), 409, "provider_in_use", /pool web/);
    await ok(admin("DELETE", path));
    await expectProblem(admin("GET", path), 404, "pool_not_found");
    await ok(deleteAccount());
    expectTargets(1);
  });

  it("refuses bad input, and writes nothing", async () => {
    const { cloud, put } = await withPool("digitalocean", 0);
    const before = await dumpDatabase();
    const role = "worker";
    await expectProblem(put({}), 422, "invalid_request", /role/);
    await expectProblem(put({ role, provider: "none" }), 404, "provider_not_found");
    await expectProblem(put({ role, balancer: "../droplets" }), 422, "invalid_balancer", /UUID/);
    await expectProblem(put({ role, balancer: cloud.balancer.replace("4", "5") }), 422, "invalid_balancer", /404/);
    await expectProblem(put({ role, privateNetwork: true }), 422, "unsupported_by_cloud");
    for (const selector of ["", "a=b,", "a > 1", "a in ()"])
      await expectProblem(put({ selector }), 422, "invalid_selector");
    cloud.balancerTag = "web";
    await expectProblem(put({ role }), 422, "invalid_balancer", /by tag/);
    expect(await dumpDatabase()).toEqual(before);
  });
});

it.each([
  ["a=1,b", true],
  ["a == 1, !c", true],
  ["a!=1", false],
  ["c!=1,c notin (1, 2)", true],
  ["a in (2,1),b=", true],
  ["constructor", false],
])("the selector %s is %s of {a: 1, b: ''}", (selector, matches) => {
  expect(parseSelector(selector)({ a: "1", b: "" })).toBe(matches);
});
