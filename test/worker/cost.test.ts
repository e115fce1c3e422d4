import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import { setConditions } from "../../src/db/conditions.ts";
import { openDb } from "../../src/db/db.ts";
import { estimateUsage } from "../../src/monitoring/rules/plan.ts";
import { readUsage } from "../../src/monitoring/store/deployment.ts";
import { FLEET_SETTINGS, populate } from "../support/fleet.ts";
import { advance, call, fireCrons, fireCronsWith, ok, query } from "./support/api.ts";
import { standInCloud } from "./support/clouds.ts";
import { createCluster } from "./support/cluster.ts";
import { meterInvocations } from "./support/invocations.ts";
import { meteredDatabase } from "./support/meter.ts";
import { dayOf, steadyCluster, usageOf } from "./support/steady-cluster.ts";
import { smallCluster } from "./support/workloads.ts";

describe("a request", () => {
  it("that polls for the apiservers writes nothing", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("cp1", { role: "control-plane" });
    const { usage, bindings } = meteredDatabase();
    for (const bearer of [node.credential, cluster.tokens.worker, env.ADMIN_TOKEN]) {
      await ok(call("GET", `${cluster.path}/apiservers`, { bearer, bindings }));
    }
    expect(usage).toMatchObject({ queries: 5, rowsWritten: 0 });
  });

  it("with a forged credential writes nothing, also after the real one has been accepted", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("w1");
    const forge = (real) => real.slice(0, -1) + (real.endsWith("0") ? "1" : "0");
    const { usage, bindings } = meteredDatabase();
    for (const bearer of [forge(node.credential), forge(cluster.tokens.worker)]) {
      for (const route of ["heartbeat", "register", "join", "leave", "reset", "tasks/1"]) {
        const body = { ...cluster.application("w2"), ready: true };
        expect((await call("POST", `/v1/${route}`, { bearer, body, bindings })).status).toBe(401);
      }
    }
    expect(usage.rowsWritten).toBe(0);
  });

  it.each([
    ["a new machine", {}],
    ["a machine that brings its block, as after a restore", { podCIDRs: ["10.63.0.0/24"] }],
  ])("that registers %s does not read the cluster", async (_, fields) => {
    const cluster = await createCluster(FLEET_SETTINGS);
    for (const statement of populate("prod", standInCloud("hetzner"), 1000)) await query(...statement);
    await query("update clusters set block_tickets = 1000");
    const { usage, bindings } = meteredDatabase();
    const body = cluster.application("new", { providerID: "hcloud://9999", addresses: ["172.16.9.9"], ...fields });
    await ok(call("POST", "/v1/register", { bearer: cluster.tokens.worker, body, bindings }));
    expect(usage.queries).toBe(4);
    expect(usage.rowsRead).toBeLessThan(50);
  });

  it("announces any number of conditions in two queries, and the rest of them after a race", async () => {
    const cluster = await createCluster();
    const condition = (n) => ({ subject: `s/${n}`, state: "bad", event: { reason: "CleanupHeld", message: `${n}` } });
    const conditions = Array.from({ length: 200 }, (_, n) => condition(n));
    const alone = meteredDatabase();
    await setConditions(openDb(alone.bindings.DB), "prod", conditions.slice(100), Date.now());
    expect(alone.usage.queries).toBe(2);

    const rival = () => setConditions(openDb(env.DB), "prod", [condition(7)], Date.now());
    const raced = meteredDatabase((sql) => sql.includes("insert") && rival());
    await setConditions(openDb(raced.bindings.DB), "prod", conditions, Date.now());
    expect(await cluster.events("CleanupHeld")).toHaveLength(200);
  });
});

describe("a reconcile pass", () => {
  const succeeded = () => query("select cluster, reconciler from reconciler_runs where succeeded_at is not null");
  const threeClusters = async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    for (const name of ["a", "b", "c"]) await createCluster({}, name);
    await fireCrons();
    const all = await succeeded();
    await query("delete from reconciler_runs");
    return all;
  };

  it.each([8, 11, 14])("that is stopped after %i queries reaches every reconciler of every cluster", async (limit) => {
    const all = await threeClusters();
    for (let pass = 0; pass < 12; pass++) {
      advance(60);
      await fireCronsWith(() => {
        const { usage, bindings } = meteredDatabase(() => {
          if (usage.queries > limit) throw new Error("Too many API requests by single worker invocation.");
        });
        return bindings;
      });
    }
    expect(new Set(await succeeded())).toEqual(new Set(all));
  });

  it("that one cluster always ends goes on to the others", async () => {
    await threeClusters();
    for (let pass = 0; pass < 3; pass++) {
      advance(60);
      await fireCronsWith(() => {
        let isOver = false;
        return meteredDatabase((sql, values) => {
          isOver ||= sql.includes('from "cloud_accounts"') && values.includes("b");
          if (isOver) throw new Error("Worker exceeded CPU time limit.");
        }).bindings;
      });
    }
    const checked = (await succeeded()).filter(({ reconciler }) => reconciler === "cloud-check");
    expect(checked.map(({ cluster }) => cluster).sort()).toEqual(["a", "c"]);
  });

  it.each([
    "D1 DB is overloaded. Requests queued for too long.",
    "Your account has exceeded D1's free tier daily row read limit.",
  ])("ends when D1 says: %s", async (message) => {
    await threeClusters();
    const readRoll = vi.fn(() => Promise.reject(new Error(message)));
    const { bindings } = meteredDatabase((sql) => sql.includes('from "nodes"') && readRoll());
    await expect(fireCrons(bindings)).rejects.toThrow();
    expect(readRoll).toHaveBeenCalledTimes(1);
  });
});

describe("the free plan", () => {
  it("holds a quiet cluster of 100 nodes with a dashboard open, and a third of each daily cap to spare", async () => {
    const meter = meterInvocations();
    const steady = await steadyCluster(100);
    const { cluster, dashboard } = await dayOf(meter, steady);
    const usage = usageOf([...cluster, ...dashboard]);
    expect(new Set(steady.workers.map(({ told }) => told.heartbeatSeconds))).toEqual(new Set([600]));
    const caps = { requests: 100_000, objectRequests: 100_000, rowsWritten: 100_000, rowsRead: 5_000_000 };
    for (const [count, cap] of Object.entries(caps)) expect(usage[count], count).toBeLessThan((cap * 2) / 3);

    const estimate = estimateUsage((await readUsage(openDb(env.DB), Date.now())).usage);
    const unwatched = usageOf(cluster);
    for (const count of ["requests", "rowsWritten"]) {
      expect(estimate[count] / unwatched[count], `the doctor's estimate of ${count}`).toBeCloseTo(1, 0.7);
    }
  });

  it("holds every invocation while a cluster of 20 nodes is built and half of it dies", async () => {
    const { invocations } = meterInvocations();
    const { cluster, machines, runMinutes } = await smallCluster();

    for (const machine of machines.slice(2, 12)) Object.assign(machine, { dead: true }).end();
    await runMinutes(6);
    expect(await cluster.names()).toHaveLength(10);
    expect(cluster.memberNames()).toEqual(["cp1", "cp2"]);
    // As if queries and cloud calls shared one limit.
    expect(Math.max(...invocations.map((each) => each.queries + each.subrequests))).toBeLessThanOrEqual(50);
  });
});
