import { describe, expect, it } from "vitest";
import { query } from "../support/api.ts";
import { backedUpCluster } from "../support/backups.ts";

const MiB = 1024 * 1024;
const THREE = ["cp1", "cp2", "cp3"];

async function withSizes(dbSize, dbSizeInUse, alarms = []) {
  const cluster = await backedUpCluster(THREE, { recovery: { automatic: true } });
  const sizes = { dbSize: dbSize * MiB, dbSizeInUse: dbSizeInUse * MiB, quota: 2048 * MiB };
  for (const member of cluster.world.members) {
    member.status = { ...sizes, alarms, isLeader: member.name === "cp1", revision: 1, raftTerm: 1, raftIndex: 1 };
  }
  return cluster;
}

describe("defragmentation", () => {
  it("takes the members one at a time under the lock, the leader last", async () => {
    const cluster = await withSizes(400, 100);
    cluster.trouble.set("defragment cp2", "hang");
    await cluster.run(120);
    expect((await cluster.get()).controlPlane.lock).toMatchObject({ operation: "defragmentation", node: "cp2" });
    expect(cluster.linesOf("defragment")).toEqual([]);

    cluster.trouble.clear();
    await cluster.run(120);

    expect(cluster.linesOf("defragment")).toEqual(["defragment cp2", "defragment cp3", "defragment cp1"]);
    expect(await query("select name, is_leader, db_size, alarms from etcd_status where name = 'cp1'")).toEqual([
      { name: "cp1", is_leader: 1, db_size: 100 * MiB, alarms: null },
    ]);
  });

  it.each([
    [400, 250],
    [90, 10],
  ])("leaves a member of %i MiB with %i in use", async (size, inUse) => {
    const cluster = await withSizes(size, inUse);

    await cluster.run(150);

    expect(cluster.linesOf("defragment")).toEqual([]);
  });

  it("stops at the first failure, and while a member is down", async () => {
    const cluster = await withSizes(400, 100);
    cluster.trouble.set("defragment cp2", "failed");
    await cluster.run(200);
    cluster.trouble.clear();
    cluster.lose("stopped", "cp3");
    await cluster.run(40);
    await cluster.leap(700);

    expect(cluster.linesOf("defragment")).toEqual([]);
  });
});

describe("a full etcd", () => {
  it("has its own alert, is no lost quorum, and keeps the alarm until there is room", async () => {
    const cluster = await withSizes(2048, 2000, ["NOSPACE"]);
    await cluster.pass(200);

    expect(await cluster.events("EtcdFull")).toHaveLength(1);
    expect([await cluster.events("QuorumLost"), await cluster.restores(), cluster.did("clear-alarm")]).toEqual([
      [],
      [],
      [],
    ]);
    expect(cluster.orders.filter(({ verb }) => verb === "defragment").map(({ args }) => args.compact)).toEqual([
      "true",
      "true",
      "true",
    ]);
    expect((await (await cluster.add("cp4")).ask()).reason).toMatch(/etcd is full/);

    for (const { status } of cluster.world.members) status.dbSizeInUse = 500 * MiB;
    cluster.world.failing.add("clear-alarm");
    await cluster.leap(600);
    await cluster.run(120);
    expect(await cluster.taskOf("clear-alarm")).toBeDefined();
  });
});
