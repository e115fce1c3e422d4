import { describe, expect, it, vi } from "vitest";
import { admin, advance, call, expectProblem, fireCrons, ok, query } from "../support/api.ts";
import { createCluster, elapse, SILENCE } from "../support/cluster.ts";
import { standInHetzner } from "../support/hetzner.ts";
import { meteredDatabase } from "../support/meter.ts";

describe("heartbeats", () => {
  it("move a node through its statuses, with no cron", async () => {
    const cluster = await createCluster();
    const { credential } = await ok(cluster.register("w1"));
    const statusAfter = async (ready) => {
      await ok(call("POST", "/v1/heartbeat", { bearer: credential, body: { ready } }));
      return (await cluster.node("w1")).status;
    };
    expect([await statusAfter(false), await statusAfter(true), await statusAfter(false)]).toEqual([
      "Joining",
      "Ready",
      "NotReady",
    ]);
    advance(90);
    expect((await cluster.node("w1")).status).toBe("NotReady");
    advance(0.001);
    expect((await cluster.node("w1")).status).toBe("Unknown");
  });

  it("are asked for every 10 s at most on the control plane", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("cp1", { role: "control-plane" });
    expect(await ok(node.beat())).toMatchObject({ heartbeatSeconds: 10, tasks: [] });
    await ok(cluster.put({ policy: { heartbeatSeconds: 2 } }));
    expect((await ok(node.beat())).heartbeatSeconds).toBe(2);
  });

  it("are judged by the interval that the node was last told", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("w1");
    await ok(cluster.put({ policy: { heartbeatSeconds: 1 } }));
    advance(29);
    expect((await cluster.node("w1")).status).toBe("Ready");
    await ok(node.beat());
    advance(4);
    expect((await cluster.node("w1")).status).toBe("Unknown");
  });

  it.each([-3600, 3600])("from a clock that is %i s off count by the server's", async (skew) => {
    const cluster = await createCluster();
    const node = await cluster.boot("w1");
    const stamp = new Date(Date.now() + skew * 1000);
    await ok(node.post("/v1/heartbeat", { ready: true, lastSeen: stamp }, { headers: { date: stamp.toUTCString() } }));
    expect(await cluster.node("w1")).toMatchObject({ status: "Ready", lastSeen: new Date().toISOString() });
  });

  it("cost one query and one row, and a forged one costs none", async () => {
    const cluster = await createCluster();
    const [node, other] = await cluster.bootMany(2, "w", (index) => ({ providerID: `hcloud://${index}` }));
    const { usage, bindings } = meteredDatabase();
    const body = { ready: true, addresses: (await cluster.node(node.name)).addresses };

    const forged = node.credential.replace(node.id, other.id);
    await expectProblem(call("POST", "/v1/heartbeat", { bearer: forged, body, bindings }), 401, "invalid_credential");
    expect(usage.queries).toBe(0);
    await ok(node.post("/v1/heartbeat", body, { bindings }));
    expect(usage).toMatchObject({ queries: 1, rowsWritten: 1 });
  });

  it("cost a second query when the node has moved, and only that once", async () => {
    const node = await (await createCluster()).boot("w1");
    const [first, second] = [meteredDatabase(), meteredDatabase()];
    for (const { bindings } of [first, second])
      await ok(node.post("/v1/heartbeat", { ready: true, addresses: ["10.0.0.9", "fd00::9"] }, { bindings }));
    expect(first.usage.queries).toBe(2);
    expect(second.usage).toMatchObject({ queries: 1, rowsWritten: 1 });
  });

  it("from the control plane do not read the workers", async () => {
    const cluster = await createCluster();
    await cluster.bootMany(40);
    const node = await cluster.boot("cp1", { role: "control-plane" });
    const { usage, bindings } = meteredDatabase();
    await ok(node.post("/v1/heartbeat", { ready: true, apiserverReady: true }, { bindings }));
    expect(usage.rowsWritten).toBe(1);
    expect(usage.rowsRead).toBeLessThan(20);
  });

  it("from a node that a restored database has forgotten get unknown_node", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("w1");
    await query("delete from nodes");
    await expectProblem(node.beat(), 401, "unknown_node");
    expect((await ok(node.registerAgain())).id).not.toBe(node.id);
  });
});

describe("the sweep", () => {
  it("records each transition once, though crons overlap and repeat", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("w1");
    for (const step of [() => {}, () => advance(SILENCE), () => node.beat({ ready: false })]) {
      await step();
      await Promise.all([fireCrons(), fireCrons(), fireCrons()]);
      await fireCrons();
    }
    const events = (await cluster.events()).filter((event) => event.nodeId === node.id);
    const reasons = events.map((event) => event.reason).filter((reason) => reason !== "NodeKept");
    expect(reasons).toEqual(["NodeRegistered", "NodeReady", "NodeSilent", "NodeNotReady"]);
    expect(await cluster.events("NodeKept")).toHaveLength(1);
  });

  it("prunes events after 30 days", async () => {
    const cluster = await createCluster();
    advance(86_400);
    await ok(cluster.put({ paused: true }));
    advance(29 * 86_400 + 1);
    await fireCrons();
    expect(await cluster.events()).toMatchObject([{ evidence: { paused: true } }]);
  });

  it("writes nothing per node in a quiet pass", async () => {
    const cluster = await createCluster({ podCIDRs: ["10.244.0.0/16"] });
    const cloud = standInHetzner();
    await cloud.connect(cluster);
    const quietPass = async (prefix, firstId, count) => {
      await cluster.bootMany(count, prefix, (index) => ({ providerID: cloud.providerID(firstId + index) }));
      await fireCrons();
      const { usage, bindings } = meteredDatabase();
      await fireCrons(bindings);
      return { queries: usage.queries, rowsWritten: usage.rowsWritten };
    };
    expect(await quietPass("few", 0, 2)).toEqual(await quietPass("many", 100, 40));
  });

  it("goes on to the other clusters when one fails, and says which did", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const broken = await createCluster({}, "a-broken");
    const sound = await createCluster({}, "b-sound");
    await Promise.all([broken.boot("w1"), sound.boot("w1")]);
    await query("update nodes set cloud = '{' where cluster = 'a-broken'");

    await fireCrons();

    expect(await sound.events("NodeReady")).toHaveLength(1);
    await query("update nodes set cloud = null");
    expect((await broken.get()).reconcilers).toContainEqual({
      reconciler: "health-sweep",
      error: expect.stringMatching(/JSON/),
      succeededAt: null,
    });
  });

  it("takes up a pass where the query limit stopped it", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const clusters = [];
    for (const name of ["a", "b", "c"]) clusters.push(await createCluster({}, name));
    for (const _ of clusters) {
      const { usage, bindings } = meteredDatabase(() => {
        if (usage.queries > 5) throw new Error("Too many API requests by single worker invocation.");
      });
      await fireCrons(bindings).catch(() => {});
      advance(60);
    }
    for (const cluster of clusters) {
      const { reconcilers } = await ok(admin("GET", cluster.path));
      expect(reconcilers).toContainEqual({ reconciler: "cloud-check", error: null, succeededAt: expect.any(String) });
    }
  });
});

describe("disruption", () => {
  const isDisrupted = async (cluster) => (await cluster.get()).disrupted;

  it.each([
    [3, 2, false],
    [6, 3, false],
    [5, 3, true],
    [20, 10, false],
    [20, 11, true],
  ])("of %i nodes with %i silent: %s", async (total, silent, expected) => {
    const cluster = await createCluster();
    const nodes = await cluster.bootMany(total);
    await elapse(SILENCE, nodes.slice(silent));
    expect(await isDisrupted(cluster)).toBe(expected);
  });

  it("lasts one grace period after heartbeats resume, though no cron saw the outage", async () => {
    const cluster = await createCluster();
    const nodes = await cluster.bootMany(2);
    expect(await isDisrupted(cluster)).toBe(false);
    advance(3600);
    await ok(nodes[0].beat());
    await elapse(90, [nodes[0]]);
    expect(await isDisrupted(cluster)).toBe(true);
    await elapse(1, [nodes[0]]);
    expect(await isDisrupted(cluster)).toBe(false);
  });

  it("does not count pending or stopped nodes", async () => {
    const cluster = await createCluster();
    const cloud = standInHetzner();
    await cloud.connect(cluster);
    await ok(cluster.create(JSON.stringify(["p1", "p2", "p3"].map((name) => ({ metadata: { name } })))));
    await cluster.bootMany(3, "off", (index) => ({ providerID: cloud.providerID(index, "off") }));
    await elapse(SILENCE, [await cluster.boot("alive")]);
    expect(await isDisrupted(cluster)).toBe(true);
    await fireCrons();
    expect(await isDisrupted(cluster)).toBe(false);
  });

  it("stops counting nodes that stay silent through ten minutes of others' heartbeats, for good", async () => {
    const cluster = await createCluster();
    const [alive] = await cluster.bootMany(4);
    await elapse(SILENCE + 590, [alive]);
    await fireCrons();
    expect(await isDisrupted(cluster)).toBe(true);
    await elapse(10, [alive]);
    await fireCrons();
    expect(await isDisrupted(cluster)).toBe(false);
    expect(await cluster.events("ClusterDisrupted")).toHaveLength(1);
    expect(await cluster.events("ClusterRecovered")).toHaveLength(1);

    advance(3600);
    await elapse(SILENCE + 25, [alive]);
    expect(await isDisrupted(cluster)).toBe(false);
  });

  it("recovery from a ten-minute outage evicts none of 100 nodes, though the sweep runs first", async () => {
    const cluster = await createCluster();
    const cloud = standInHetzner();
    await cloud.connect(cluster);
    const nodes = await cluster.bootMany(100, "n", (index) => ({
      role: index <= 3 ? "control-plane" : "worker",
      providerID: index % 2 ? cloud.providerID(index) : undefined,
    }));
    const { apiservers } = await cluster.apiservers();

    advance(600);
    await fireCrons();
    for (const node of nodes) {
      await ok(node.beat());
      if (node.role === "control-plane") expect((await cluster.apiservers()).apiservers).toEqual(apiservers);
    }
    await fireCrons();

    expect((await cluster.nodes()).filter((node) => node.status === "Ready")).toHaveLength(100);
    expect(await cluster.events("NodeRemoved")).toEqual([]);
  });
});
