import { env } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import { admin, ok } from "../support/api.ts";
import { backedUpCluster } from "../support/backups.ts";
import { CA_HASH } from "../support/kubeadm.ts";

const THREE = ["cp1", "cp2", "cp3"];
const automatic = { recovery: { automatic: true } };
const messagesOf = async (cluster, reason) => (await cluster.events(reason)).map(({ message }) => message);

describe("a lost control plane", () => {
  it.each([
    [["cp1", "cp2"], "rollcall restore -c prod"],
    [THREE, "rollcall restore --backup latest -c prod"],
  ])("raises the loudest alert, with the command, when %s are gone", async (lost, command) => {
    const cluster = await backedUpCluster([...THREE, "w1"]);

    cluster.lose("terminated", ...lost);
    await cluster.pass(160);

    expect(await messagesOf(cluster, "ControlPlaneLost")).toEqual([expect.stringContaining(command)]);
    const { text } = await admin("GET", "/metrics");
    for (const metric of ["etcd_quorum_lost", "control_plane_lost"])
      expect(text).toContain(`rollcall_${metric}{cluster="prod"} 1`);
    expect(await cluster.restores()).toEqual([]);
  });

  it("names another cure as its last survivor falls silent, and then is gone", async () => {
    const cluster = await backedUpCluster([...THREE, "w1"]);
    cluster.lose("terminated", "cp1", "cp2");
    await cluster.pass(160);

    for (const state of ["stopped", "terminated"]) {
      cluster.lose(state, "cp3");
      await cluster.pass(160);
    }

    expect(await messagesOf(cluster, "ControlPlaneLost")).toEqual([
      expect.stringMatching(/back, run: rollcall restore -c prod$/),
      expect.stringMatching(/cp3 may have later data than any backup, so start that first/),
      expect.stringMatching(/back, run: rollcall restore --backup latest -c prod$/),
    ]);
  });

  it("is not made anew by init where its only machine had a backup", async () => {
    const cluster = await backedUpCluster(["cp1"]);
    cluster.lose("terminated", "cp1");
    await cluster.pass(80);

    expect(await (await cluster.add("cp2")).ask()).toMatchObject({
      action: "wait",
      reason: expect.stringContaining("rollcall restore"),
    });
  });

  it("two etcd cluster ids raise an alert", async () => {
    const cluster = await backedUpCluster(THREE);
    for (const name of THREE) cluster.machines[name].says.nodeInfo.etcdClusterId = name === "cp2" ? "22" : "11";

    await cluster.pass(80);

    expect(await messagesOf(cluster, "EtcdSplit")).toEqual([expect.stringContaining("cp1, cp3 (11) and cp2 (22)")]);
  });
});

describe("automatic recovery", () => {
  it("takes the survivor that has the most of the log, and no backup", async () => {
    const cluster = await backedUpCluster([...THREE, "cp4", "cp5"], automatic);
    const status = { isLeader: false, dbSize: 1, dbSizeInUse: 1, quota: 9, alarms: [], revision: 1, raftTerm: 3 };
    for (const member of cluster.world.members) member.status = { ...status, raftIndex: member.name === "cp5" ? 9 : 8 };

    cluster.lose("terminated", ...THREE);
    await cluster.pass(160);

    expect(await cluster.restores()).toMatchObject([
      { status: "completed", automatic: true, backup: null, node: "cp5" },
    ]);
  });

  it.each([
    ["takes for the survivor", true, [{ backup: null, node: "cp2" }]],
    ["waits for word of", false, []],
  ])("%s a node that has joined since the last report", async (_, isHeard, restores) => {
    const cluster = await backedUpCluster(["cp1"], automatic);
    const newcomer = await cluster.add("cp2");
    await cluster.untilTold(newcomer);
    const { id } = cluster.addMember(newcomer);
    cluster.lose("terminated", "cp1");
    if (isHeard) await newcomer.ask({ outcome: "done", caHash: CA_HASH, memberId: id });

    await cluster.pass(160);

    expect(await cluster.restores()).toMatchObject(restores);
    const holds = (await messagesOf(cluster, "RecoveryHeld")).join();
    expect(holds.includes("cp2 may have later data")).toBe(!isHeard);
  });

  it("waits for a blank machine, and passes over a damaged backup", async () => {
    const cluster = await backedUpCluster([...THREE, "w1"], automatic);
    const [good] = await cluster.backups();
    await env.BACKUPS.put((await cluster.backUp()).objectKey, "00");
    cluster.lose("terminated", ...THREE);
    await cluster.pass(120);
    expect(await messagesOf(cluster, "RecoveryHeld")).toEqual([
      expect.stringMatching(/No control-plane machine is there/),
    ]);

    await cluster.add("cp1");
    await cluster.pass(120);

    expect((await cluster.restores()).map(({ status }) => status).sort()).toEqual(["completed", "failed"]);
    expect((await cluster.restores()).find(({ status }) => status === "completed")).toMatchObject({
      backup: good.id,
      node: "cp1",
    });
    expect([...cluster.world.objects.keys()]).toEqual(["w1"]);
  });

  it.each([
    ["all are stopped", (cluster) => cluster.lose("stopped", ...THREE)],
    ["all are only silent", (cluster) => cluster.lose("running", ...THREE)],
    [
      "one is gone, and the others are stopped",
      (cluster) => [cluster.lose("terminated", "cp1"), cluster.lose("stopped", "cp2", "cp3")],
    ],
    [
      "an admin has deleted two",
      (cluster) => Promise.all([cluster.lose("running", "cp1", "cp2"), cluster.remove("cp1"), cluster.remove("cp2")]),
    ],
  ])("never starts where %s", async (_, strike) => {
    const cluster = await backedUpCluster([...THREE, "w1"], automatic);
    await strike(cluster);
    await cluster.add("cp4");

    await cluster.pass(400);

    expect(await cluster.restores()).toEqual([]);
  });

  it.each([
    ["a survivor is stopped", /cp3 may have later data/, (cluster) => cluster.lose("stopped", "cp3")],
    [
      "the backup is too old",
      /older than recovery.maxBackupAgeSeconds/,
      (cluster) => [cluster.lose("terminated", "cp3"), cluster.put({ recovery: { maxBackupAgeSeconds: 60 } })][1],
    ],
  ])("is held, and says why, where %s", async (_, why, strike) => {
    const cluster = await backedUpCluster([...THREE, "w1"], automatic);
    cluster.lose("terminated", "cp1", "cp2");
    await strike(cluster);
    await cluster.add("cp4");

    await cluster.pass(200);

    expect(await cluster.restores()).toEqual([]);
    expect((await messagesOf(cluster, "RecoveryHeld")).at(-1)).toMatch(why);
  });

  it("waits while the cluster is paused", async () => {
    const cluster = await backedUpCluster(THREE);
    cluster.lose("terminated", "cp1", "cp2");
    await cluster.pass(120);

    await ok(cluster.put({ paused: true, ...automatic }));
    await cluster.pass(80);
    expect(await cluster.restores()).toEqual([]);

    await ok(cluster.put({ paused: false }));
    await cluster.pass(80);
    expect(await cluster.restores()).toMatchObject([{ status: "completed" }]);
  });
});

describe("an etcd that was restored by hand", () => {
  it("brings no removed node back, and publishes no apiserver that has not heartbeated", async () => {
    const cluster = await backedUpCluster(["cp1", "cp2"]);
    cluster.lose("terminated", "cp1", "cp2");
    await cluster.pass(120);
    const machine = await cluster.add("cp3");
    const nodeObject = (name, last) => ({
      kind: "Node",
      metadata: { name, labels: { "node-role.kubernetes.io/control-plane": "" } },
      status: {
        addresses: [{ type: "InternalIP", address: `10.9.0.${last}` }],
        conditions: [{ type: "Ready", status: "True" }],
      },
    });

    const { warnings } = await ok(
      machine.post("/v1/adopt", { kind: "List", items: ["cp1", "cp2", "stranger"].map(nodeObject) }),
    );

    expect(warnings).toEqual(expect.arrayContaining(["cp1: it was removed from the roll, and stays so."]));
    expect(await cluster.names()).toEqual(["cp3", "stranger"]);
    expect((await cluster.apiservers()).apiservers.join()).not.toContain("10.9.0.");
  });
});
