import { env } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import { admin, dumpDatabase, expectProblem, fireCrons, ok } from "../support/api.ts";
import { loseNextReply } from "../support/clouds.ts";
import { FLEET_CLOUDS, poolOn, runningPool } from "../support/machine-pools.ts";

const POOL_TABLES = ["machine_pools", "pool_machines", "join_tokens", "nodes"];

async function restore(dump) {
  const statements = POOL_TABLES.flatMap((table) => [
    env.DB.prepare(`delete from ${table}`),
    ...dump[table].map((row) =>
      env.DB.prepare(`insert into ${table} select ${Object.keys(row).map((key) => `?1 ->> '${key}'`)}`).bind(
        JSON.stringify(row),
      ),
    ),
  ]);
  await env.DB.batch(statements);
}

const REFUSALS = {
  hetzner: [
    [403, "resource_limit_exceeded"],
    [412, "resource_unavailable"],
  ],
  aws: [
    [400, "VcpuLimitExceeded"],
    [500, "InsufficientInstanceCapacity"],
  ],
  digitalocean: [[422, "unprocessable_entity"]],
};

function refuseChanges(cloud, [status, code], words) {
  cloud.intercept = (call) => call.isChange && cloud.failure(status, code, {}, words);
}

describe.each(FLEET_CLOUDS)("on %s", (name) => {
  it("a lost reply makes no second machine, though lists leave the first out for minutes", async () => {
    const pool = await poolOn(name, { count: 1 });
    pool.cloud.unlisted.add(pool.cloud.id(1001));
    loseNextReply(pool.cloud);

    await pool.run(4);
    await pool.cluster.reconcile();
    pool.cloud.unlisted.clear();
    await pool.run();
    await pool.settle(2);

    expect(pool.cloud.created.size).toBe(1);
    expect(await pool.states()).toEqual(["Running"]);
  });

  it("a call that failed and did nothing is made again, under the same name", async () => {
    const pool = await poolOn(name, { count: 1 });
    refuseChanges(pool.cloud, [500]);
    await pool.run();
    const [{ name: intended }] = await pool.machines();

    pool.cloud.intercept = () => undefined;
    await pool.run(6);

    expect(pool.cloud.billed().map(pool.nameOf)).toEqual([intended]);
  });

  it("crons that overlap make no second machine", async () => {
    const pool = await poolOn(name);

    await Promise.all([fireCrons(), fireCrons(), pool.cluster.reconcile(), pool.cluster.reconcile()]);
    pool.cloud.intercept = async ({ isChange }) => void (isChange && (await pool.cluster.reconcile()));
    await ok(pool.put({ count: 3 }));
    await pool.run();

    expect(pool.cloud.changes()).toHaveLength(3);
  });

  it("a restored database takes back the machines that it has forgotten, and creates none", async () => {
    const pool = await poolOn(name);
    const dump = await dumpDatabase();
    await pool.settle(2);

    await restore(dump);
    await pool.run();
    for (const node of pool.nodes.values()) {
      const { credential } = await ok(node.registerAgain());
      node.beat = () => admin("POST", "/v1/heartbeat", { ready: true }, { bearer: credential });
    }
    await pool.run();

    expect(pool.cloud.created.size).toBe(2);
    expect(await pool.states()).toEqual(["Running", "Running"]);
    expect(await pool.cluster.events("MachineReclaimed")).toHaveLength(2);
  });

  it("a delete that did nothing is tried again, and the record stays until the machine is gone", async () => {
    const pool = await runningPool(name);
    const { destroy } = pool.cloud;
    pool.cloud.destroy = () => undefined;

    await ok(pool.put({ count: 1 }));
    await pool.run(5);
    expect(await pool.states()).toEqual(["Deleting", "Running"]);

    pool.cloud.destroy = destroy;
    await pool.run(5);
    expect(await pool.states()).toEqual(["Running"]);
    expect(pool.cloud.billed()).toHaveLength(1);
  });

  it("a machine with the cluster's tag that Rollcall did not create is reported once, and never deleted", async () => {
    const pool = await runningPool(name);
    const [original] = pool.cloud.created.values();
    const stray = pool.cloud.create({ ...original, name: "prod-web-000000000000" });

    await ok(pool.put({ count: 0 }));
    await pool.run(12);

    expect(pool.cloud.billed()).toEqual([stray]);
    expect((await pool.get()).strays).toEqual([
      { name: "prod-web-000000000000", providerID: pool.cloud.providerIDOf(stray) },
    ]);
    expect(await pool.cluster.events("MachineStray")).toHaveLength(1);
  });

  it("a quota shows in the cloud's own words, less anything like a key, and halts the pool", async () => {
    const pool = await poolOn(name, { count: 20 });
    refuseChanges(pool.cloud, REFUSALS[name][0], `Your limit of 10 is reached. ${"k".repeat(40)}`);

    await pool.run(10);

    expect(pool.cloud.changes()).toHaveLength(3);
    expect(await pool.get()).toMatchObject({
      machines: [],
      halted: expect.stringMatching(/Your limit of 10 is reached. \[redacted\]/),
    });
  });

  it("an account that lists none of the running machines creates nothing", async () => {
    const pool = await runningPool(name);
    await ok(admin("PUT", `${pool.cluster.path}/providers/cloud`, pool.cloud.account("stranger")));

    await ok(pool.put({ count: 3 }));
    await pool.run(2);

    expect(pool.cloud.changes()).toHaveLength(2);
    expect((await pool.get()).waiting).toMatch(/lists none of the machines/);
  });
});

it.each(["hetzner", "aws"])(
  "on %s, a lack of capacity backs off, tries another zone, and never halts",
  async (name) => {
    const pool = await poolOn(name, { count: 1, zones: ["a", "b"] });
    refuseChanges(pool.cloud, REFUSALS[name][1], "There is none just now.");

    await pool.run(20);

    expect(await pool.get()).toMatchObject({
      halted: null,
      lastError: expect.stringContaining("There is none just now"),
    });
    const zones = pool.cloud.changes().map(({ body, form }) => body.location ?? form.get("Placement.AvailabilityZone"));
    expect(zones).toEqual(["a", "b", "a", "b", "a", "b"]);
  },
);

it("on DigitalOcean, a droplet is found before its tags, and of two with one name only one joins and is kept", async () => {
  const pool = await poolOn("digitalocean", { count: 1 });
  pool.cloud.areTagsLate = true;
  pool.cloud.unlisted.add(1001);
  loseNextReply(pool.cloud);
  await pool.run(7);
  expect(pool.cloud.billed().map(pool.nameOf)).toEqual(Array(2).fill(pool.nameOf(1001)));

  pool.cloud.unlisted.clear();
  const factsOf = (id) => ({ token: pool.tokenOf(id), providerID: `digitalocean://${id}` });
  await expectProblem(pool.cluster.register(pool.nameOf(1001), factsOf(1001)), 403, "machine_unverified");
  await pool.cluster.boot(pool.nameOf(1002), factsOf(1002));
  await pool.run();

  expect(pool.cloud.billed()).toEqual([1002]);
  expect(await pool.machines()).toMatchObject([{ providerID: "digitalocean://1002", state: "Running" }]);
});

it("a launch that the cloud accepted and then gave up shows the cloud's reason", async () => {
  const [aws, id] = [await poolOn("aws", { count: 1 }), "i-1001"];
  await aws.run();
  aws.cloud.created.get(id).stateReason = "Server.SpotInstanceTermination: price";
  await aws.cloud.destroy(id);

  await aws.run();

  expect((await aws.get()).lastError).toMatch(/ended before it had joined: Server.SpotInstanceTermination/);
});

it("on Hetzner, that reason comes from the server's action", async () => {
  const pool = await poolOn("hetzner", { count: 1 });
  await pool.run();
  pool.cloud.failedActions.set(1001, { code: "action_failed", message: "No host has room" });
  await pool.cloud.destroy(1001);

  await pool.run(3);

  expect((await pool.get()).lastError).toMatch(/action_failed: No host has room/);
});

it("a restored count and template drain no machine until an admin says that they are right", async () => {
  const pool = await poolOn("hetzner", { count: 1 });
  const dump = await dumpDatabase();
  await ok(pool.put({ count: 3, labels: { since: "later" } }));
  await pool.run();

  await restore(dump);
  await pool.run();
  await pool.settle(5);
  expect(pool.cloud.changes()).toHaveLength(3);
  expect((await pool.get()).waiting).toMatch(/rollcall resume machine-pool web/);

  await ok(pool.order("resume"));
  await pool.settle(8);
  expect(await pool.machines()).toMatchObject([{ state: "Running", upToDate: true }]);
});

it("a forgotten machine whose agent never calls is kept, and reported", async () => {
  const pool = await poolOn("hetzner", { count: 1, joinTimeoutSeconds: 60 });
  const dump = await dumpDatabase();
  await pool.run();

  await restore(dump);
  await pool.run(7);

  expect(pool.cloud.billed()).toContain(1001);
  expect(await pool.cluster.events("MachineAbandoned")).toHaveLength(1);
});

describe("deleting", () => {
  it("a pool with machines needs to be told what becomes of them", async () => {
    const pool = await runningPool("hetzner");
    await expectProblem(admin("DELETE", pool.path), 409, "machine_pool_not_empty", /\?drain=true/);

    await ok(admin("DELETE", `${pool.path}?drain=true`));
    await expectProblem(pool.put({ count: 3 }), 409, "cannot_change_machines");
    await pool.run(6);

    expect(pool.cloud.billed()).toEqual([]);
    await expectProblem(admin("GET", pool.path), 404, "machine_pool_not_found");
  });

  it("a pool by force leaves its machines, which the same pool takes back", async () => {
    const pool = await runningPool("hetzner");

    await ok(admin("DELETE", `${pool.path}?force=true`));
    await pool.run();
    await ok(pool.put({ provider: "cloud", role: "worker", count: 2, template: pool.cloud.template }));
    await pool.run();

    expect(pool.cloud.changes()).toHaveLength(2);
    expect(await pool.states()).toEqual(["Running", "Running"]);
  });

  it("a cluster's record touches no machine", async () => {
    const pool = await runningPool("hetzner");

    await ok(admin("DELETE", `${pool.cluster.path}?force=true`));
    await pool.run();

    expect(pool.cloud.billed()).toHaveLength(2);
  });

  it("destroy needs the name, lists what it leaves, and deletes only what Rollcall created", async () => {
    const pool = await runningPool("hetzner", { count: 3 });
    const { cluster, cloud } = pool;
    await cluster.boot("by-hand", { providerID: cloud.add(7) });
    await ok(cluster.put({ recovery: { automatic: true } }));
    const destroy = (body, query = "") => admin("POST", `${cluster.path}/destroy${query}`, body);

    await expectProblem(destroy({ confirm: "other" }), 422, "invalid_request");
    const inventory = await ok(destroy({}, "?dryRun=true"));
    await pool.run();
    expect(inventory).toMatchObject({
      deleted: Array(3).fill({ kind: "machine" }),
      left: [{ kind: "node", name: "by-hand" }],
    });
    expect(cloud.billed()).toHaveLength(3);

    await ok(destroy({ confirm: "prod" }));
    await pool.run(6);

    expect([...cloud.machines.keys()]).toEqual([7]);
    expect(await ok(admin("GET", `${cluster.path}/machine-pools`))).toMatchObject({ items: [] });
    expect((await cluster.get()).recovery.automatic).toBe(false);
  });
});
