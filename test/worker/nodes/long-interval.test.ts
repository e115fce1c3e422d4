import { describe, expect, it } from "vitest";
import { admin, advance, fireCrons, ok, query } from "../support/api.ts";
import { backedUpCluster } from "../support/backups.ts";
import { standInCloud } from "../support/clouds.ts";
import { pretendCluster } from "../support/kubeadm.ts";

const OFFER = { leaseFresh: true, verbs: ["reset"] };
const intervalOf = async (machine, body = OFFER) => (await ok(machine.beat(body))).heartbeatSeconds;

/** Its workers have been told the long interval, and call only when a test has them. */
async function restingCluster(names = ["cp1", "w1", "w2"], settings = {}, fieldsOf = () => ({})) {
  const cluster = await pretendCluster(settings);
  const machines = {};
  for (const name of names) machines[name] = await cluster.join(name, fieldsOf(name));
  for (const worker of Object.values(machines).filter(({ role }) => role === "worker")) {
    worker.cutOff = true;
    worker.told = await ok(worker.beat(OFFER));
  }
  const statusOf = async (name) => (await cluster.node(name)).status;
  async function secondsUntilSilent(name) {
    let seconds = 0;
    for (; seconds < 3600 && (await statusOf(name)) !== "Unknown"; seconds += 10) await cluster.run(10);
    return seconds;
  }
  return { cluster, ...machines, statusOf, secondsUntilSilent };
}

describe("the long interval", () => {
  it("goes to a worker that offers to check its Lease, and shows", async () => {
    const { cluster, w1, statusOf } = await restingCluster();
    expect(w1.told).toMatchObject({ heartbeatSeconds: 600, checkSeconds: 30, doorbell: true });
    await cluster.run(600);
    expect(await statusOf("w1")).toBe("Ready");
    expect(await cluster.node("w1")).toMatchObject({ heartbeatSeconds: 600, lease: "watched" });
    expect(await query("select heartbeat_seconds, lease from node_status where name = 'w1'")).toEqual([
      { heartbeat_seconds: 600, lease: "watched" },
    ]);
  });

  it("holds for one heartbeat, and goes to no released agent, unready worker or control-plane node", async () => {
    const { cp1, w1, w2 } = await restingCluster();
    expect(await intervalOf(w1, {})).toBe(30);
    expect(await intervalOf(w2, { ...OFFER, ready: false })).toBe(30);
    expect(await intervalOf(cp1)).toBe(10);
  });

  it.each([
    ["opts out", { policy: { longHeartbeatSeconds: 0 } }, 30],
    ["wants to know of a death sooner than reports can tell", { policy: { heartbeatSeconds: 20 } }, 20],
    ["is only watched", { bootstrap: "none" }, 30],
  ])("is not told in a cluster that %s", async (_, settings, seconds) => {
    const { cluster, w1 } = await restingCluster();
    await ok(cluster.put(settings));
    const told = await ok(w1.beat(OFFER));
    expect([told.heartbeatSeconds, told.checkSeconds]).toEqual([seconds, undefined]);
  });

  it("is not told with no doorbell, or while the node has a task", async () => {
    const { cluster, w1, w2 } = await restingCluster();
    const told = await ok(w1.post("/v1/heartbeat", { ready: true, ...OFFER }, { bindings: { DOORBELLS: undefined } }));
    expect(told).toMatchObject({ heartbeatSeconds: 30, doorbell: false });
    await ok(admin("POST", `${cluster.path}/nodes/w2/retire`));
    expect(await intervalOf(w2)).toBe(30);
  });

  it.each([-60_000, 60_000])(
    "is not told to a worker whose clock is off by %i ms, which is never called silent for it",
    async (skew) => {
      const { cluster, w1, statusOf } = await restingCluster();
      w1.skew = skew;
      await cluster.run(200);
      expect(await statusOf("w1")).toBe("Ready");
      expect(await intervalOf(w1)).toBe(30);
    },
  );

  it("ends for a node that its cloud calls gone, so that it is seen to outlive that", async () => {
    const cloud = standInCloud("aws");
    const { cluster, w1 } = await restingCluster(["cp1", "w1"], {}, (name) => ({
      providerID: cloud.add(name === "w1" ? 2 : 1),
    }));
    await ok(admin("PUT", `${cluster.path}/providers/cloud`, cloud.account()));
    cloud.machines.set([...cloud.machines.keys()][1], "terminated");
    await cluster.reconcile();
    expect(await intervalOf(w1)).toBe(30);
  });
});

describe("a worker with the long interval", () => {
  it.each([0, 10, 20, 30, 40, 50])(
    "that dies %i s into the minute is silent within 120 s, and no sooner than any other",
    async (phase) => {
      const { cluster, w1, secondsUntilSilent } = await restingCluster();
      await cluster.run(120 + phase);
      w1.dead = true;
      const seconds = await secondsUntilSilent("w1");
      expect(seconds).toBeGreaterThan(90);
      expect(seconds).toBeLessThanOrEqual(120);
      await fireCrons();
      expect((await cluster.events("NodeSilent")).map(({ node, evidence }) => [node, evidence.lease])).toEqual([
        ["w1", "lapsed"],
      ]);
    },
  );

  it("has a whole grace period after a restore has brought back its old Lease", async () => {
    const cluster = await backedUpCluster(["cp1", "w1"]);
    const { w1 } = cluster.machines;
    w1.cutOff = true;
    await cluster.run(60);
    w1.says.leaseFresh = true;
    await ok(w1.beat(OFFER));
    await cluster.run(300);
    await ok(cluster.restore({ backup: "latest" }));
    while ((await cluster.restores())[0].status === "running") await cluster.run(10);
    expect((await cluster.node("w1")).lease).toBe("watched");
    w1.dead = true;
    cluster.world.objects.get("w1").renewTime = new Date(Date.now() - 3_600_000).toISOString();

    while ((await cluster.node("w1")).lease === "watched") await cluster.run(10);
    await cluster.run(80);
    expect((await cluster.node("w1")).status).toBe("Ready");
    await cluster.run(20);
    expect((await cluster.node("w1")).status).toBe("Unknown");
  });

  it("falls silent when its cloud's controller has deleted its Node object", async () => {
    const { cluster, w1, secondsUntilSilent } = await restingCluster();
    w1.dead = true;
    cluster.world.objects.delete("w1");
    expect(await secondsUntilSilent("w1")).toBeLessThanOrEqual(60 + 90 + 10);
  });

  it("is not silent when its kubelet stalls and it calls, or its kubelet recovers before it has noticed", async () => {
    const { cluster, w1, w2, statusOf } = await restingCluster();
    w1.isStalled = w2.isStalled = true;
    await cluster.run(90);
    expect((await cluster.node("w2")).lease).toBe("lapsed");
    w1.cutOff = w2.isStalled = false;
    await cluster.run(200);
    expect([await statusOf("w1"), await statusOf("w2")]).toEqual(["Ready", "Ready"]);
  });

  it.each([
    ["the steward is lost", ({ cp1 }) => Object.assign(cp1, { cutOff: true })],
    [
      "the apiserver takes no renewals",
      ({ cp1, w2 }) => [cp1, w2].map((machine) => Object.assign(machine, { isStalled: true })),
    ],
  ])("is not called silent on its Lease when %s, and is told the short interval when it calls", async (_, lose) => {
    const resting = await restingCluster();
    lose(resting);
    resting.w1.isStalled = true;
    await resting.cluster.run(400);
    expect(await resting.statusOf("w1")).toBe("Ready");
    expect(await intervalOf(resting.w1)).toBe(30);
  });

  it("whose agent alone has stopped is silent after as many missed heartbeats as any other", async () => {
    const { secondsUntilSilent } = await restingCluster(["cp1", "w1"], { policy: { longHeartbeatSeconds: 100 } });
    expect(await secondsUntilSilent("w1")).toBe(310);
  });
});

describe("an outage of Rollcall that is shorter than the long interval", () => {
  const names = ["cp1", "cp2", "cp3", "w1", "w2", "w3", "w4"];

  it("disrupts the cluster, as it would if every node had missed its heartbeats", async () => {
    const { cluster, cp1 } = await restingCluster(names);
    advance(200);
    expect((await cluster.get()).disrupted).toBe(true);
    await ok(cp1.beat());
    expect((await cluster.get()).disrupted).toBe(true);
    expect((await cluster.apiservers()).apiservers).toHaveLength(3);
  });

  it("is not blamed on the control plane by a worker that slept through it", async () => {
    const { cluster, cp1, w1 } = await restingCluster(["cp1", "cp2", "w1"]);
    advance(85);
    await ok(w1.beat());
    await ok(cp1.beat());
    expect((await cluster.apiservers()).apiservers).toHaveLength(2);
  });
});
