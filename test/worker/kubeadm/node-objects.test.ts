import { describe, expect, it } from "vitest";
import { admin, advance, expectProblem, ok } from "../support/api.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { meteredDatabase } from "../support/meter.ts";

async function withWorker(settings) {
  const cluster = await pretendCluster(settings);
  const [steward, worker] = await cluster.joinAll("cp1", "w1");
  return { cluster, steward, worker, object: cluster.world.objects.get("w1") };
}

async function reportTask(steward) {
  advance(60);
  return (await ok(steward.beat({ verbs: ["report"] }))).tasks[0];
}

describe("a live node's object", () => {
  it("gets its labels, role and block, and loses only the labels that Rollcall set", async () => {
    const { cluster, worker, object } = await withWorker();
    const patch = async (labels) => {
      await ok(admin("PATCH", `${cluster.path}/nodes/w1`, { labels }));
      await cluster.run();
    };
    object.labels.theirs = "x";
    await patch({ a: "1", b: "2" });
    await patch({ a: null });
    expect(object.labels).toEqual({ "node-role.kubernetes.io/worker": "", theirs: "x", b: "2" });
    expect(object.podCidrs).toEqual(worker.podCIDRs);
  });

  it("has a taint set or taken off once for each change", async () => {
    const { cluster } = await withWorker();
    cluster.world.done.length = 0;
    for (const taints of [[{ key: "k", value: "v", effect: "NoSchedule" }], []]) {
      await ok(admin("PATCH", `${cluster.path}/nodes/w1`, { taints }));
      await cluster.run(130);
    }
    expect(cluster.did("sync-nodes").map(({ nodes }) => nodes)).toEqual(["w1;;k=v:NoSchedule;", "w1;;k:NoSchedule-;"]);
  });

  it("wins with a block that it has already, unless another node holds that", async () => {
    const { cluster, steward, object } = await withWorker();
    for (const block of ["10.244.77.0/24", steward.podCIDRs[0]]) {
      object.podCidrs = [block];
      await cluster.run(130);
      expect((await cluster.node("w1")).podCIDRs).toEqual(["10.244.77.0/24"]);
    }
    expect(await cluster.events("PodCIDRWarning")).toHaveLength(1);
  });

  it("costs no write in a report that finds it as it should be", async () => {
    const { cluster, steward } = await withWorker();
    await cluster.run(70);
    const task = await reportTask(steward);
    const { usage, bindings } = meteredDatabase();
    const nodes = [...cluster.world.objects.values()].map(({ machine, ...object }) => ({
      ...object,
      renewTime: new Date().toISOString(),
    }));
    const page = { after: "", through: null, clusterTime: Date.now(), nodes };
    await ok(steward.post(`/v1/tasks/${task.id}/nodes`, page, { bindings }));
    expect(usage.rowsWritten).toBe(0);
  });
});

describe("a removed node's object", () => {
  it("keeps its block from others, though a successor inherited that and was removed before it joined", async () => {
    const { cluster, worker } = await withWorker({ podCIDRs: ["10.244.0.0/23"], policy: { cidrCooldownSeconds: 1 } });
    cluster.world.failing.add("delete-nodes");
    worker.dead = true;
    await cluster.run(200);
    await cluster.register("w1", { addresses: [worker.address] });
    await cluster.run(60);
    const successor = await cluster.boot("w1", { addresses: [worker.address] });
    expect(successor.podCIDRs).toEqual(worker.podCIDRs);
    successor.dead = true;
    await ok(cluster.remove("w1"));
    await cluster.run(20);
    await expectProblem(cluster.register("w2"), 409, "cidr_exhausted");

    cluster.world.failing.clear();
    await cluster.run(180);
    expect((await ok(cluster.register("w2"))).podCIDRs).toEqual(worker.podCIDRs);
  });

  it("is deleted by UID once its Lease is stale, and only then does its block begin to rest", async () => {
    const { cluster, worker, object } = await withWorker({
      podCIDRs: ["10.244.0.0/23"],
      policy: { cidrCooldownSeconds: 60 },
    });
    await ok(cluster.remove("w1"));
    await cluster.run(200);
    expect(cluster.did("delete-nodes")).toEqual([]);

    worker.dead = true;
    await cluster.run(30);
    expect(cluster.did("delete-nodes")).toEqual([]);
    await cluster.run(20);
    expect(cluster.did("delete-nodes")).toMatchObject([{ nodes: `w1;${object.uid};${object.renewTime}` }]);

    await expectProblem(cluster.register("w2"), 409, "cidr_exhausted");
    await cluster.run(60);
    await ok(cluster.register("w2"));
  });

  it("is not asked for in a tight loop while a finalizer holds it", async () => {
    const { cluster, worker, object } = await withWorker();
    object.finalizers = ["example.com/drain"];
    worker.dead = true;
    await ok(cluster.remove("w1"));
    await cluster.run(100);
    expect(cluster.did("delete-nodes").length).toBeGreaterThan(0);
    expect(cluster.did("delete-nodes").length).toBeLessThanOrEqual(10);
  });

  it("makes way for its re-imaged machine, however seldom that asks", async () => {
    const { cluster, worker } = await withWorker();
    const statusOfTry = async () => {
      await cluster.run(300);
      return (await cluster.register("w1", { addresses: [worker.address] })).status;
    };
    worker.dead = true;
    expect([await statusOfTry(), await statusOfTry()]).toEqual([409, 201]);
  });

  it("is kept while a kubelet whose clock is an hour slow renews its Lease", async () => {
    const { cluster, worker } = await withWorker();
    worker.skew = -3_600_000;
    await ok(cluster.remove("w1"));
    await cluster.run(400);
    expect(cluster.did("delete-nodes")).toEqual([]);
  });

  it.each([
    ["a cloud controller deleted it first", (cluster) => cluster.world.objects.delete("w1")],
    ["the name has another machine's object", (_, object) => Object.assign(object, { uid: crypto.randomUUID() })],
  ])("is left alone when %s", async (_, interfere) => {
    const { cluster, worker, object } = await withWorker();
    worker.dead = true;
    await ok(cluster.remove("w1"));
    interfere(cluster, object);
    await cluster.run(100);
    expect([cluster.did("delete-nodes"), await cluster.events("NodeObjectGone")]).toMatchObject([[], [{ node: "w1" }]]);
  });

  it("does not count as gone because a page for other names lacks it", async () => {
    const { cluster, steward } = await withWorker();
    await ok(cluster.remove("w1"));
    const task = await reportTask(steward);
    await ok(steward.post(`/v1/tasks/${task.id}/nodes`, { after: "", through: "w", clusterTime: 0, nodes: [] }));
    expect(await cluster.events("NodeObjectGone")).toEqual([]);
  });

  it("is not reported on by anyone but the steward", async () => {
    const { steward, worker } = await withWorker();
    const task = await reportTask(steward);
    const page = { after: "", through: null, clusterTime: 0, nodes: [] };
    await expectProblem(worker.post(`/v1/tasks/${task.id}/nodes`, page), 409, "task_withdrawn");
    expect(await ok(worker.post(`/v1/tasks/${task.id}`, { ok: true }))).toEqual({ tasks: [] });
    expect((await ok(steward.beat({ verbs: ["report"] }))).tasks).toEqual([task]);
  });
});
