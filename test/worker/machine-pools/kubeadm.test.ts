import { describe, expect, it } from "vitest";
import { admin, expectProblem, ok } from "../support/api.ts";
import { kubeadmPool, settingsIn } from "../support/machine-pools.ts";

async function built(fields, minutes = 3) {
  const pool = await kubeadmPool(fields);
  await pool.settle(minutes);
  expect(new Set(await pool.states())).toEqual(new Set(["Running"]));
  return pool;
}

const withImage = (pool, image) => ok(pool.put({ template: { ...pool.cloud.template, image } }));
const imagesOf = ({ cloud }) => cloud.billed().map((id) => cloud.created.get(id).request.image);
const drains = ({ cluster }) => cluster.log.filter((line) => line.startsWith("drain "));

/** Its agent is silent, and Kubernetes calls it NotReady. */
function hang(pool, id) {
  const node = pool.nodes.get(id);
  node.dead = true;
  pool.cluster.world.objects.get(node.name).ready = false;
}

describe("a pool of workers in a kubeadm cluster", () => {
  it("has its machines prepared, and deletes none while its drain waits", async () => {
    const pool = await built();
    expect(settingsIn(pool.cloud.created.get(1001).userData)).toMatchObject({ ROLLCALL_PREPARE: "1" });
    for (const { name } of pool.nodes.values()) pool.cluster.trouble.set(`drain ${name}`, "waiting");

    await ok(pool.put({ count: 1 }));
    await pool.run(20);
    expect(pool.cloud.billed()).toHaveLength(2);
    expect(await pool.machines()).toContainEqual(
      expect.objectContaining({ state: "Draining", message: expect.stringMatching(/is in trouble/) }),
    );

    pool.cluster.trouble.clear();
    await pool.run(2);
    expect(pool.cloud.billed()).toHaveLength(1);
    expect(drains(pool)).toHaveLength(1);
  });

  it("keeps a changed template pending, and gives replacements the old one", async () => {
    const pool = await built();

    expect(await withImage(pool, "new")).toMatchObject({ pending: true, machines: Array(2).fill({ upToDate: false }) });
    await ok(pool.put({ count: 3 }));
    await pool.settle(3);

    expect(imagesOf(pool)).toEqual(Array(3).fill("debian-12"));
  });

  it("rolls it out new before old, one machine over the count at most", async () => {
    const pool = await built();
    let most = 0;
    pool.cloud.onCreate = () => {
      most = Math.max(most, pool.cloud.billed().length);
    };
    await withImage(pool, "new");

    expect(await ok(pool.order("rollout"))).toMatchObject({ pending: false, rollingOut: true });
    await pool.run(5);
    expect([imagesOf(pool), drains(pool)]).toEqual([["debian-12", "debian-12", "new"], []]);
    await pool.settle(16);

    expect([imagesOf(pool), most, drains(pool).length]).toEqual([["new", "new"], 3, 2]);
    expect(await pool.get()).toMatchObject({ rollingOut: false, machines: Array(2).fill({ upToDate: true }) });
  });

  it("halts on a template whose machines join and are never Ready, and the old one ends the halt", async () => {
    const pool = await built({ joinTimeoutSeconds: 120 });
    const { objects } = pool.cluster.world;
    const set = objects.set.bind(objects);
    objects.set = (name, object) => set(name, { ...object, ready: false });
    await withImage(pool, "broken");

    await ok(pool.order("rollout"));
    await pool.settle(30);

    expect((await pool.get()).halted).toMatch(/did not join within 120 s/);
    expect(pool.cloud.billed()).toEqual([1001, 1002]);
    expect(await withImage(pool, "debian-12")).toMatchObject({ halted: null, pending: false, rollingOut: false });
  });

  it("replaces the machine of a node that an admin names", async () => {
    const pool = await built();

    await ok(admin("POST", `${pool.cluster.path}/machines/${pool.nodes.get(1001).name}/replace`));
    await pool.run(3);
    expect(drains(pool)).toEqual([]);
    await pool.settle(4);

    expect(pool.cloud.billed()).toEqual([1002, 1003]);
    await expectProblem(admin("POST", `${pool.cluster.path}/machines/cp1/replace`), 404, "machine_not_found");
  });

  it("replaces a running machine only if it is asked to, and both Rollcall and Kubernetes call it unwell", async () => {
    const pool = await built({ count: 4 });
    hang(pool, 1001);
    pool.nodes.get(1002).cutOff = true;
    pool.cluster.world.objects.get(pool.nodes.get(1003).name).ready = false;
    await pool.settle(12);
    expect(pool.cloud.created.size).toBe(4);

    await ok(pool.put({ replaceUnhealthyAfterSeconds: 900 }));
    await pool.settle(2);
    expect(pool.cloud.created.size).toBe(4);
    await pool.settle(12);

    expect(pool.cloud.billed()).toEqual([1002, 1003, 1004, 1005]);
  });

  it("keeps an unwell machine's successor through a gap in the reports, and gives it up if that machine recovers", async () => {
    const pool = await built({ replaceUnhealthyAfterSeconds: 60 });
    const { world } = pool.cluster;
    hang(pool, 1001);
    await pool.run(4);

    world.failing.add("report");
    await pool.run(5);
    expect(pool.cloud.billed()).toEqual([1001, 1002, 1003]);

    world.failing.clear();
    pool.nodes.get(1001).dead = false;
    await pool.run(2);
    expect(pool.cloud.billed()).toEqual([1001, 1002]);
  });

  it("does not hold a machine's deadline against it while the cluster cannot take it", async () => {
    const pool = await kubeadmPool({ count: 1, joinTimeoutSeconds: 240 });
    await pool.run();
    pool.cluster.machines.cp1.dead = true;
    await pool.run();
    const machine = await pool.cluster.add(pool.nameOf(1001), undefined, {
      token: pool.tokenOf(1001),
      providerID: "hcloud://1001",
    });
    await machine.ask();

    await pool.run(10);

    expect(await pool.states()).toEqual(["Booting"]);
  });
});

describe("a control-plane pool", () => {
  const controlPlane = { role: "control-plane", count: 3 };

  it("adds one machine at a time, each in another zone", async () => {
    const pool = await kubeadmPool({ ...controlPlane, zones: ["a", "b", "c"] });

    await pool.run(3);
    expect(pool.cloud.created.size).toBe(1);
    await pool.settle(4);

    expect((await pool.machines()).map(({ zone, state }) => `${zone} ${state}`)).toEqual([
      "a Running",
      "b Running",
      "c Running",
    ]);
    await expectProblem(admin("DELETE", `${pool.path}?drain=true`), 409, "last_member", /destroy cluster prod/);
  });

  it("retires one node at a time, and deletes no machine whose member is still there", async () => {
    const pool = await built(controlPlane, 5);

    await ok(pool.put({ count: 1 }));
    await pool.run(10);

    expect(await pool.states()).toEqual(["Draining", "Running", "Running"]);
    expect(await pool.cluster.events("RetirementOrdered")).toMatchObject([
      { message: expect.stringMatching(/^Machine pool web/) },
    ]);
    expect(pool.cloud.billed()).toHaveLength(3);
  });

  it("takes a machine that hangs out of etcd before it deletes it, and then adds another", async () => {
    const pool = await built({ ...controlPlane, replaceUnhealthyAfterSeconds: 60 }, 5);
    const { name } = pool.nodes.get(1003);
    let membersAtDeletion;
    pool.cloud.onDelete = () => {
      membersAtDeletion = pool.cluster.memberNames();
    };

    hang(pool, 1003);
    await pool.run(8);
    await pool.settle(4);

    expect(membersAtDeletion).toHaveLength(2);
    expect(membersAtDeletion).not.toContain(name);
    expect(await pool.states()).toEqual(["Running", "Running", "Running"]);
  });

  it("keeps a silent machine whose etcd member answers, and says why", async () => {
    const pool = await built(controlPlane, 5);
    const node = Object.assign(pool.nodes.get(1003), { cutOff: true });
    await pool.run(2);

    await ok(admin("POST", `${pool.cluster.path}/machines/${node.name}/replace`));
    await pool.run(5);

    expect(pool.cloud.billed()).toContain(1003);
    expect((await pool.machines()).find((machine) => machine.node === node.name).message).toMatch(
      /member still answers/,
    );
  });
});
