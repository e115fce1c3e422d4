import { describe, expect, it } from "vitest";
import { admin, expectProblem, ok } from "../support/api.ts";
import { meterInvocations, sum } from "../support/invocations.ts";
import { FLEET_CLOUDS, poolOn, runningPool } from "../support/machine-pools.ts";

describe.each(FLEET_CLOUDS)("a pool on %s keeps its count", (name) => {
  it("counts machines on their way, and gives each a token of its own, for one use", async () => {
    const pool = await poolOn(name, { labels: { tier: "web" } });
    await pool.run(3);
    expect(await pool.states()).toEqual(["Booting", "Booting"]);

    await pool.settle();

    expect(await pool.machines()).toMatchObject(
      Array(2).fill({ state: "Running", nodeStatus: "Ready", upToDate: true }),
    );
    expect((await pool.machines()).map(({ providerID }) => providerID).sort()).toEqual(
      pool.cloud.billed().map(pool.cloud.providerIDOf),
    );
    expect(await pool.cluster.nodes()).toMatchObject(Array(2).fill({ labels: { tier: "web" } }));
    await expectProblem(
      pool.cluster.register("thief", { token: pool.tokenOf(pool.cloud.billed()[0]) }),
      401,
      "token_used_up",
    );
  });

  it("replaces a machine that is gone by the removal rule, and not one that is stopped", async () => {
    const pool = await runningPool(name, { count: 4 });
    const [gone, stopped] = pool.cloud.billed();

    await pool.cloud.destroy(gone);
    pool.cloud.machines.set(stopped, pool.cloud.states.stopped[0]);
    pool.nodes.get(stopped).dead = true;
    await pool.settle(7);

    expect(pool.cloud.created.size).toBe(5);
    expect((await pool.machines()).map(({ nodeStatus }) => nodeStatus).sort()).toEqual([
      "Ready",
      "Ready",
      "Ready",
      "Stopped",
    ]);
  });

  it("deletes a machine that never joins, backs off, and halts after three with the reason", async () => {
    const pool = await poolOn(name, { count: 1, joinTimeoutSeconds: 1 });

    await pool.run(30);

    expect(pool.cloud.created.size).toBe(3);
    expect(pool.cloud.billed()).toEqual([]);
    expect(await pool.get()).toMatchObject({
      machines: [],
      halted: expect.stringMatching(/did not join within 1 s. Its agent has not called/),
    });
    expect(await pool.cluster.events("MachinePoolHalted")).toHaveLength(1);
    await expectProblem(
      pool.cluster.register("late", { token: pool.tokenOf(pool.cloud.id(1001)) }),
      401,
      "invalid_token",
    );
    expect((await admin("GET", "/metrics")).text).toContain(
      'rollcall_machine_pool_halted{cluster="prod",pool="web"} 1',
    );

    await ok(pool.order("resume"));
    await pool.settle(2);
    expect(await pool.get()).toMatchObject({ halted: null, lastError: null, machines: [{ state: "Running" }] });
  });
});

describe("scaling down", () => {
  it("takes a machine that never joined, then one that is unwell, and only then a healthy one", async () => {
    const pool = await runningPool("hetzner", { count: 4 });
    const unwell = pool.cloud.billed()[0];
    pool.nodes.get(unwell).dead = true;
    await ok(pool.put({ count: 5 }));
    await pool.run(3);
    const unjoined = pool.cloud.billed().at(-1);

    const deletedAt = async (count) => {
      const before = pool.cloud.billed();
      await ok(pool.put({ count }));
      await pool.run();
      return before.filter((id) => !pool.cloud.billed().includes(id));
    };

    expect(await deletedAt(4)).toEqual([unjoined]);
    expect(await deletedAt(3)).toEqual([unwell]);
    expect(await deletedAt(2)).toHaveLength(1);
    expect((await pool.cluster.events("NodeRemoved")).map(({ evidence }) => evidence.cause)).toEqual([
      "MachineDeleted",
      "MachineDeleted",
    ]);
  });

  it("waits while the cluster is disrupted, since silence may be Rollcall's fault", async () => {
    const pool = await runningPool("hetzner", { count: 4 });
    for (const node of [...pool.nodes.values()].slice(1)) node.dead = true;
    await pool.run(2);

    await ok(pool.put({ count: 1 }));
    await pool.run(2);

    expect(pool.cloud.billed()).toHaveLength(4);
    expect((await pool.get()).waiting).toMatch(/disrupted/);
  });
});

describe("a pool", () => {
  it("creates and deletes nothing in a paused cluster, and no deadline passes meanwhile", async () => {
    const pool = await poolOn("hetzner", { joinTimeoutSeconds: 300 });
    await pool.run();
    await ok(pool.cluster.put({ paused: true }));
    await ok(pool.put({ count: 3 }));

    await pool.run(10);
    await pool.cluster.reconcile();
    expect(pool.cloud.changes()).toHaveLength(2);

    await ok(pool.cluster.put({ paused: false }));
    await pool.run();
    expect(await pool.states()).toEqual(["Booting", "Booting", "Booting"]);
  });

  it("keeps a token alive for as long as its machine is awaited, and no longer than that by much", async () => {
    const pool = await poolOn("hetzner", { count: 1, joinTimeoutSeconds: 3600 });
    await pool.run(20);

    const { items } = await ok(admin("GET", `${pool.cluster.path}/tokens`));

    const { state, expiresAt } = items.find(({ maxUses }) => maxUses === 1);
    expect(state).toBe("active");
    expect(Date.parse(expiresAt) - Date.now()).toBeLessThanOrEqual(15 * 60_000);
  });

  it("replaces a machine that died before the check of nodes had seen it", async () => {
    const pool = await runningPool("hetzner");
    await ok(pool.put({ count: 3 }));
    await pool.run(2);
    await pool.bootAll();

    await pool.cloud.destroy(pool.cloud.billed().at(-1));
    await pool.settle(7);

    expect(await pool.states()).toEqual(["Running", "Running", "Running"]);
    expect(await pool.cluster.nodes()).toHaveLength(3);
  });

  it("keeps a machine whose node an admin has deleted, until it is asked to delete that too", async () => {
    const pool = await runningPool("hetzner");
    const [first, second] = pool.cloud.billed().map(pool.nameOf);
    const deleting = (name) => admin("DELETE", `${pool.cluster.path}/machines/${name}`);

    await ok(pool.cluster.remove(first));
    await pool.settle(3);
    expect(await pool.states()).toEqual(["Abandoned", "Running", "Running"]);
    await expectProblem(deleting(second), 409, "cannot_change_machines");
    await expectProblem(deleting("by-hand"), 404, "machine_not_found");

    await ok(deleting(first));
    await pool.run(5);
    expect(await pool.states()).toEqual(["Running", "Running"]);
    expect(pool.cloud.billed()).toHaveLength(2);
  });

  it("asks its cloud once in ten minutes while all is well", async () => {
    const pool = await runningPool("hetzner");
    const { during } = meterInvocations();

    expect(sum(await during(() => pool.run(10)), "subrequests")).toBe(1);
  });
});
