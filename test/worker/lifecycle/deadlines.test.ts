import { describe, expect, it } from "vitest";
import { admin, advance, fireCrons, ok } from "../support/api.ts";
import { standInEc2 } from "../support/ec2.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { OLD, upgradableCluster } from "../support/upgrade.ts";

const WEEK = 7 * 86_400;

describe("a task that never reached its node", () => {
  /** w1 loses its link while it is drained, so the order to install waits for it. */
  async function withTaskWaiting() {
    const cluster = await upgradableCluster("cp1", "w1");
    cluster.trouble.set("drain-for-upgrade w1", "waiting");
    await ok(cluster.start());
    await cluster.runUntilPhase("w1", "drain");
    cluster.machines.w1.cutOff = true;
    cluster.trouble.clear();
    await cluster.runUntilPhase("w1", "kubelet");
    return cluster;
  }

  it.each([
    ["the upgrade is aborted", (cluster) => cluster.order("abort"), /no longer needed/],
    ["the upgrade is paused", (cluster) => cluster.order("pause"), /upgrade is paused/],
    ["the cluster is paused", (cluster) => cluster.put({ paused: true }), /cluster is paused/],
  ])("is cancelled when %s", async (_, stop, why) => {
    const cluster = await withTaskWaiting();

    await ok(stop(cluster));
    advance(WEEK);
    cluster.machines.w1.cutOff = false;
    await cluster.run(30);

    expect(cluster.log).not.toContain("upgrade-kubelet w1");
    expect(await cluster.taskOf("upgrade-kubelet", "w1")).toMatchObject({
      status: "cancelled",
      deliveredAt: null,
      message: expect.stringMatching(why),
    });
  });

  it("is cancelled by an abort where its node is of the control plane", async () => {
    const cluster = await upgradableCluster("cp1", "cp2");
    // With none of the steward's verbs, cp2 leaves the reports to cp1, which stays in reach.
    cluster.machines.cp2.says = { verbs: cluster.machines.cp2.nodeVerbs };
    cluster.trouble.set("upgrade-control-plane cp1", "hang");
    await ok(cluster.start());
    await cluster.runUntil(() => cluster.tasks.some(({ verb }) => verb === "upgrade-control-plane"));
    await ok(cluster.put({ policy: { missedBeats: 100 } }));
    cluster.machines.cp2.cutOff = true;
    cluster.trouble.clear();
    await cluster.runUntilPhase("cp2", "control-plane");

    await ok(cluster.order("abort"));
    advance(WEEK);
    cluster.machines.cp2.cutOff = false;
    await cluster.run(30);

    expect(cluster.log).not.toContain("upgrade-control-plane cp2");
    expect(await cluster.taskOf("upgrade-control-plane", "cp2")).toMatchObject({
      status: "cancelled",
      deliveredAt: null,
    });
  });

  it("leaves its node as it was, which an abort uncordons", async () => {
    const cluster = await withTaskWaiting();
    await ok(cluster.order("abort"));
    await cluster.run(20);
    expect([...cluster.cordoned]).toEqual([]);
  });

  it("is given out again on resuming", async () => {
    const cluster = await withTaskWaiting();
    await ok(cluster.order("pause"));
    cluster.machines.w1.cutOff = false;
    await ok(cluster.order("resume"));
    expect(await cluster.runUntil()).toMatchObject({ status: "completed", progress: { skipped: 0 } });
  });

  it.each([
    ["past its deadline", () => advance(WEEK), /before its deadline/],
    ["though a pause is lifted before the node calls", (cluster) => cluster.put({ paused: true }), /paused/],
  ])("resets no machine %s", async (_, meanwhile, why) => {
    const cluster = await pretendCluster();
    const [, worker] = await cluster.joinAll("cp1", "w1");
    await ok(admin("POST", `${cluster.path}/nodes/w1/retire`));

    await meanwhile(cluster);
    await ok(cluster.put({ paused: false }));

    expect((await ok(worker.beat({ verbs: ["reset"] }))).tasks).toEqual([]);
    expect(await cluster.node("w1")).toMatchObject({ retiring: false, progress: expect.stringMatching(why) });
  });
});

it("an upgrade that waits in vain for a silent worker says how to go on without it", async () => {
  const cluster = await upgradableCluster("cp1", "w1");
  cluster.trouble.set("upgrade-kubelet w1", "hang");
  await ok(cluster.start());
  await cluster.runUntil(() => cluster.tasks.some(({ verb, node }) => verb === "upgrade-kubelet" && node === "w1"));
  cluster.machines.w1.dead = true;

  await cluster.run(46 * 60);

  expect((await cluster.upgrade()).message).toMatch(/If it is to stay off, resume with --skip\.$/);
});

describe("an upgrade that kills the only control-plane node", () => {
  async function killed() {
    const cluster = await upgradableCluster("cp1");
    cluster.trouble.set("upgrade-control-plane cp1", "hang");
    await ok(cluster.start());
    await cluster.runUntil(() => cluster.tasks.some(({ verb }) => verb === "upgrade-control-plane"));
    cluster.machines.cp1.dead = true;
    return cluster;
  }

  async function cronsFor(minutes) {
    for (let left = minutes; left > 0; left -= 4) {
      advance(240);
      await fireCrons();
    }
  }

  it("fails at its deadline, though no node calls", async () => {
    const cluster = await killed();
    await cronsFor(44);
    expect((await cluster.upgrade()).status).toBe("running");

    await cronsFor(4);

    expect(await cluster.upgrade()).toMatchObject({
      status: "paused",
      message: expect.stringMatching(/did not finish in 45 minutes. cp1 is silent.$/),
    });
    expect(await cluster.events("UpgradeFailed")).toHaveLength(1);
  });

  it("is aborted once its cloud says that the machine is gone, and is not carried over to the next cluster", async () => {
    const cluster = await upgradableCluster();
    const cloud = standInEc2();
    await cloud.connect(cluster);
    const cp1 = await cluster.join("cp1", OLD, { providerID: cloud.providerID("i-1") });
    await cluster.run(10);
    await ok(cluster.start());
    cp1.dead = true;
    cloud.instances.set("i-1", "terminated");

    await cronsFor(8);

    expect(await cluster.events("InitReopened")).toHaveLength(1);
    expect(await cluster.upgrade()).toMatchObject({ status: "aborted", message: expect.stringContaining("is gone") });
  });

  it("is not failed by the first cron after an outage of Rollcall's own", async () => {
    const cluster = await killed();
    await fireCrons();
    advance(3000);
    await fireCrons();
    expect((await cluster.upgrade()).status).toBe("running");
  });
});

describe("a task that fails on every steward", () => {
  it("keeps its backoff through each handover, and makes one event", async () => {
    const cluster = await pretendCluster();
    await cluster.joinAll("cp1", "cp2");
    const stewards = new Set();
    cluster.world.failing.add("report");

    for (let minute = 0; minute < 8; minute++) {
      await cluster.run(60);
      stewards.add((await cluster.get()).controlPlane.steward);
    }

    expect(stewards.size).toBe(2);
    expect(await cluster.events("TaskFailed")).toHaveLength(1);
    const { failures, error } = await cluster.taskOf("report");
    expect(error).toBe("report went wrong");
    // From 2 s, doubling up to a minute. With no backoff there would be 42.
    expect(failures).toBeLessThan(15);
  });
});
