import { env } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import { limits } from "../../../src/lib/limits.ts";
import { FLEET_SETTINGS, populate } from "../../support/fleet.ts";
import { admin, advance, call, fireCrons, ok, query } from "../support/api.ts";
import { standInCloud } from "../support/clouds.ts";
import { createCluster } from "../support/cluster.ts";
import { costOf, series } from "../support/crowds.ts";
import { runningPool } from "../support/machine-pools.ts";
import { NEW, rollingCluster } from "../support/upgrade.ts";

const WORKERS = 1000;
const FEW_ROWS = 250;

async function addWorkers(count) {
  for (const statement of populate("prod", standInCloud("openstack"), count)) await query(...statement);
}

async function clusterOf(count) {
  const cluster = await createCluster(FLEET_SETTINGS);
  await addWorkers(count);
  return cluster;
}

/** The value of each series whose name and labels have all of `parts`. */
async function metric(...parts) {
  const lines = (await admin("GET", "/metrics")).text.split("\n");
  return lines
    .filter((line) => line.startsWith("rollcall_") && parts.every((part) => line.includes(part)))
    .map((line) => Number(line.split(" ").at(-1)));
}

const nodesWith = async (role, status) => (await metric("rollcall_nodes{", `"${role}"`, `"${status}"`))[0];
const age = async () => (await metric("headcount_age_seconds"))[0];
const silence = (count) =>
  query("update nodes set last_seen = 1 where id in (select id from nodes where name like 'node-%' limit ?)", count);

async function signIn() {
  const headers = { "content-type": "application/x-www-form-urlencoded", origin: "https://rollcall.test" };
  const reply = await call("POST", "/dashboard/sign-in", { raw: `token=${env.ADMIN_TOKEN}`, headers });
  return { headers: { cookie: reply.headers.get("set-cookie").split(";")[0] } };
}

describe("a large cluster", () => {
  it("is scraped, examined and listed in a few rows", async () => {
    const cluster = await clusterOf(WORKERS);
    await fireCrons();
    const session = await signIn();
    for (const path of ["/metrics", "/v1/health", `${cluster.path}/health`, "/dashboard"]) {
      const { status, rowsRead } = await costOf("GET", path, session);
      expect([status, rowsRead < FEW_ROWS], `${path}: ${rowsRead}`).toEqual([200, true]);
    }
  });

  it("gives its workers as the last sweep counted them, and says when that was", async () => {
    const cluster = await clusterOf(WORKERS);
    await silence(3);
    await fireCrons();
    const sweptAt = new Date().toISOString();
    await silence(5);
    advance(30);
    expect([await nodesWith("worker", "Ready"), await nodesWith("worker", "Unknown")]).toEqual([WORKERS - 3, 3]);
    expect(await age()).toBe(30);
    const health = await ok(admin("GET", `${cluster.path}/health`));
    expect(health.workersCountedAt).toBe(sweptAt);
    expect(health.findings).toContainEqual(expect.objectContaining({ title: "3 workers are silent", asOf: sweptAt }));
    expect((await call("GET", "/dashboard", await signIn())).text).toContain(`Counted <time datetime="${sweptAt}"`);
    await fireCrons();
    expect([await nodesWith("worker", "Unknown"), await age()]).toEqual([5, 0]);
  });

  it("gives its control plane as it is now", async () => {
    const cluster = await clusterOf(WORKERS);
    await cluster.boot("cp1", { role: "control-plane", addresses: ["172.17.0.1"] });
    await fireCrons();
    expect(await nodesWith("control-plane", "Ready")).toBe(1);
    advance(120);
    expect([await nodesWith("control-plane", "Ready"), await nodesWith("control-plane", "Unknown")]).toEqual([0, 1]);
    expect(await age()).toBe(120);
  });

  it("is counted afresh once the sweeps have stopped", async () => {
    await clusterOf(WORKERS);
    await fireCrons();
    await silence(5);
    advance(150);
    expect([await nodesWith("worker", "Unknown"), await age()]).toEqual([5, 0]);
  });

  it("is counted afresh on the page that lists its nodes", async () => {
    await clusterOf(WORKERS);
    await fireCrons();
    await silence(5);
    expect((await call("GET", "/dashboard/clusters/prod", await signIn())).text).toContain("5 workers are silent");
  });

  it("has a headcount even if no machine has come for its records", async () => {
    await clusterOf(WORKERS);
    await query("update nodes set last_seen = null, nonce_hash = null, announced_status = 'Pending'");
    await fireCrons();
    advance(10);
    expect([await nodesWith("worker", "Pending"), await age()]).toEqual([WORKERS, 10]);
  });

  it("has the same findings from a headcount as without one", async () => {
    const cluster = await clusterOf(WORKERS);
    await query(
      "update nodes set member = 1, kubelet_version = 'v1.3' || (rowid % 2) || '.0', ready = rowid % 100 > 0",
    );
    await silence(2);
    await fireCrons();
    const examine = () => Promise.all([`${cluster.path}/health`, "/v1/health"].map((path) => ok(admin("GET", path))));
    const counted = await examine();
    expect(counted.flatMap(({ findings }) => findings.map(({ reason }) => reason))).toEqual(
      expect.arrayContaining(["NodesSilent", "NodesUnwell", "VersionSkew", "AgentsOutdated"]),
    );
    expect(await query("delete from headcounts returning cluster")).toHaveLength(1);
    expect(await examine()).toEqual(counted);
  });

  it("warns of the free plan's caps by its headcount", async () => {
    await clusterOf(WORKERS);
    await query("update nodes set interval_seconds = 300");
    await fireCrons();
    const { body, rowsRead } = await costOf("GET", "/v1/health");
    expect(body.findings).toContainEqual(
      expect.objectContaining({ reason: "HeadroomLow", cause: expect.stringContaining("about 317%") }),
    );
    expect(rowsRead).toBeLessThan(FEW_ROWS);
  });

  it("keeps no headcount that its nodes' own words would swell", async () => {
    await clusterOf(2 * WORKERS);
    await query("update nodes set kubelet_version = 'v1.' || (rowid % 1000) || '.0', member = rowid > 1000");
    await fireCrons();
    advance(10);
    expect([await nodesWith("worker", "Ready"), await age()]).toEqual([2 * WORKERS, 0]);
  });

  it("gives a pool's machines from the headcount", async () => {
    await runningPool("hetzner");
    await addWorkers(WORKERS);
    await fireCrons();
    await query(
      `${series(500)} insert into pool_machines select cluster, name || n, pool, state from series, pool_machines`,
    );
    expect(await metric("machine_pool_running")).toEqual([2]);
    expect((await costOf("GET", "/metrics")).rowsRead).toBeLessThan(FEW_ROWS);
  });

  it("gives a rollout's steps from the headcount", async () => {
    const cluster = await rollingCluster({ settings: { podCIDRs: ["10.255.0.0/16", "10.0.0.0/10"] } }, ["cp1", "w1"]);
    await ok(admin("POST", `${cluster.path}/upgrades`, { version: NEW }));
    await addWorkers(WORKERS);
    await query(
      `${series(WORKERS)} insert into upgrade_steps (upgrade_id, position, cluster, step, status)
      select upgrade_id, position + n, cluster, step, 'done'
      from series, (select * from upgrade_steps order by position desc limit 1)`,
    );
    await fireCrons();
    expect(await metric("rollcall_rollout_steps", '"done"')).toEqual([WORKERS]);
    expect((await costOf("GET", "/metrics")).rowsRead).toBeLessThan(FEW_ROWS);
  });
});

it("a cluster no larger than a request's sample is counted when asked", async () => {
  await clusterOf(limits.sampledNodes);
  await fireCrons();
  await silence(1);
  advance(10);
  expect([await nodesWith("worker", "Unknown"), await age()]).toEqual([1, 0]);
});
