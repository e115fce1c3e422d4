import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import { limits } from "../../src/lib/limits.ts";
import { FLEET_SETTINGS, populate } from "../support/fleet.ts";
import { admin, advance, call, expectProblem, fireCrons, ok, query } from "./support/api.ts";
import { expectNoOverlap } from "./support/blocks.ts";
import { standInCloud } from "./support/clouds.ts";
import { createCluster } from "./support/cluster.ts";
import { costOf, insertEvents, insertJoined, insertRemoved } from "./support/crowds.ts";
import { meterInvocations, most, sum } from "./support/invocations.ts";
import { CA_HASH, pretendCluster } from "./support/kubeadm.ts";
import { meteredDatabase } from "./support/meter.ts";

// No request reads rows in proportion to the cluster, its history or others' backlog, unless it lists them.

const DAY_SECONDS = 86_400;
const TOOLS = { kubeadmVersion: "v1.34.3" };

describe("with a backlog of workers that the steward has yet to see", () => {
  async function behind(count) {
    const cluster = await pretendCluster({ podCIDRs: ["10.255.0.0/16", "10.0.0.0/10"] });
    const cp1 = await cluster.join("cp1");
    await insertJoined(cluster, standInCloud("hetzner"), count);
    return { cluster, cp1 };
  }

  it("a worker joins in a few rows, and a control-plane heartbeat reads only the first of them", async () => {
    const { cluster, cp1 } = await behind(3000);
    const { credential: bearer } = await cluster.boot("new");
    const asked = await costOf("POST", "/v1/join", { bearer, body: TOOLS });
    const done = await costOf("POST", "/v1/join", { bearer, body: { outcome: "done", caHash: CA_HASH } });
    expect([asked.body.action, done.status]).toEqual(["join", 200]);
    expect(asked.rowsRead + done.rowsRead).toBeLessThan(100);
    const beat = await costOf("POST", "/v1/heartbeat", {
      bearer: cp1.credential,
      body: { ready: true, apiserverReady: true },
    });
    expect(beat.rowsRead).toBeLessThan(1600);
  });

  it("the steward labels 150 in a task, and gets through them all", async () => {
    const { cluster } = await behind(700);
    await cluster.run(10);
    expect(
      cluster
        .did("sync-nodes")
        .slice(1)
        .map(({ nodes }) => nodes.split(" ").length),
    ).toEqual([150, 150, 150, 150, 100]);
    expect(await query("select node_id from memberships where due")).toEqual([]);
  });

  it("a successor still waits for its predecessor's Node object", async () => {
    const { cluster } = await behind(0);
    await cluster.join("w1");
    await insertJoined(cluster, standInCloud("hetzner"), 700);
    await ok(cluster.remove("w1"));
    expect((await (await cluster.boot("w1")).ask()).reason).toMatch(/previous w1 is still there/);
  });
});

it("a worker that waits for init does not read the other workers", async () => {
  const cluster = await pretendCluster();
  for (const statement of populate("prod", standInCloud("hetzner"), 1000)) await query(...statement);
  const { credential: bearer } = await cluster.boot("w1");
  expect((await costOf("POST", "/v1/join", { bearer, body: TOOLS })).rowsRead).toBeLessThan(50);
});

it("a node that waits to join is told by its heartbeats when to ask again", async () => {
  const cluster = await pretendCluster();
  await cluster.join("cp1");
  await ok(cluster.put({ paused: true }));
  const w1 = await cluster.boot("w1");
  const outlook = async () => (await ok(w1.beat({ waitsToJoin: true }))).joinOutlook;
  const paused = await outlook();
  await cluster.run(120);
  expect(await outlook()).toBe(paused);
  await ok(cluster.put({ paused: false }));
  expect(await outlook()).not.toBe(paused);
  expect(await cluster.events("JoinStarted")).toEqual([]);
});

describe("a registration, when its ticket's block is taken", () => {
  const registerIn = (cluster, name, fields) =>
    costOf("POST", "/v1/register", {
      bearer: cluster.tokens.worker,
      body: cluster.application(name, { addresses: ["172.17.0.1"], ...fields }),
    });
  async function holding(count, range) {
    const cluster = await createCluster({ podCIDRs: [range] });
    for (const statement of populate("prod", standInCloud("hetzner"), count)) await query(...statement);
    return cluster;
  }

  it("finds a free one without reading the rest, and keeps its own only if that is free", async () => {
    const cluster = await holding(3000, "10.0.0.0/12");
    const taken = await registerIn(cluster, "a", { podCIDRs: ["10.0.7.0/24"] });
    for (const { status, rowsRead } of [taken, await registerIn(cluster, "b")]) {
      expect(status).toBe(201);
      expect(rowsRead).toBeLessThan(200);
    }
    expect(taken.body.podCIDRs).not.toEqual(["10.0.7.0/24"]);
    expect(await query("select cidr from pod_blocks group by 1 having count(*) > 1")).toEqual([]);
  });

  it("finds the last one, and is then refused without reading the pool again until a block has rested", async () => {
    const cluster = await holding(2047, "10.0.0.0/13");
    expect((await registerIn(cluster, "last")).body.podCIDRs).toEqual(["10.7.255.0/24"]);
    await ok(cluster.remove("last"));
    advance(590);
    expect((await registerIn(cluster, "refused")).body.code).toBe("cidr_exhausted");
    const again = await registerIn(cluster, "refused");
    expect(again.body.code).toBe("cidr_exhausted");
    expect(again.rowsRead).toBeLessThan(700);
    advance(10);
    expect((await registerIn(cluster, "refused")).status).toBe(201);
  });

  it("searches a pool that is nearly full once, for all who come after", async () => {
    const cluster = await holding(4090, "10.0.0.0/12");
    const replies = [];
    for (const name of "abcdef") replies.push(await registerIn(cluster, name));
    expect(new Set(replies.map(({ body }) => body.podCIDRs[0])).size).toBe(6);
    expect(replies.filter(({ rowsRead }) => rowsRead > 1000)).toHaveLength(1);
  });

  it("forgets what that search found once the ranges have changed", async () => {
    const cluster = await holding(4090, "10.0.0.0/12");
    for (const name of "abc") await ok(cluster.register(name, { addresses: ["172.17.0.1"] }));
    const spares = () => query("select 1 from conditions where subject = 'pod-cidrs-spare/ipv4'");
    await fireCrons();
    expect(await spares()).toHaveLength(1);
    await ok(cluster.put({ podCIDRs: ["10.0.0.0/13"] }));
    expect((await registerIn(cluster, "refused")).body.code).toBe("cidr_exhausted");
    await fireCrons();
    expect(await spares()).toEqual([]);
  });
});

describe("workers that register together", () => {
  const together = (bodies, bearer, bindings) =>
    Promise.all(bodies.map((body) => call("POST", "/v1/register", { bearer, body, bindings })));

  it("share their queries", async () => {
    const cluster = await createCluster(FLEET_SETTINGS);
    const { usage, bindings } = meteredDatabase();
    const bodies = Array.from({ length: 300 }, (_, n) => cluster.application(`w${n}`, { addresses: ["172.17.0.1"] }));
    expect(new Set((await together(bodies, cluster.tokens.worker, bindings)).map(({ status }) => status))).toEqual(
      new Set([201]),
    );
    expect(usage.queries).toBeLessThan(300);
    expectNoOverlap(await cluster.nodes());
    expect(await cluster.events("NodeRegistered")).toHaveLength(300);
  });

  it("are each judged as if alone, and use up no more of a token than it has", async () => {
    const cluster = await createCluster();
    const { token } = await cluster.token("worker", { maxUses: 3 });
    await cluster.boot("held", { providerID: "hcloud://1" });
    const rivals = [["twin"], ["twin"], ["held"], ["thief", { providerID: "hcloud://1" }], ["a"], ["b"], ["c"]];
    const replies = await together(
      rivals.map((rival) => cluster.application(...rival)),
      token,
    );
    expect(replies.filter(({ status }) => status === 201)).toHaveLength(3);
    expect(await cluster.names()).toEqual(["a", "b", "held", "twin"]);
  });
});

describe("with a long history", () => {
  it("events by node, by reason or by actor are found without reading the others", async () => {
    const cluster = await createCluster();
    await cluster.boot("w1");
    await insertEvents(cluster, 5000);
    for (const filter of ["node=w1", "reason=NodeRegistered", "actor=nobody", "node=w1&reason=NodeReady"]) {
      const { status, rowsRead } = await costOf("GET", `${cluster.path}/events?${filter}`);
      expect([status, rowsRead < 20], `${filter}: ${rowsRead}`).toEqual([200, true]);
    }
  });

  it("a node's page and a report read none of it", async () => {
    const cluster = await pretendCluster();
    await cluster.joinAll("cp1", "w1");
    await insertEvents(cluster, 5000);
    await insertRemoved(cluster, 5000);
    const headers = { "content-type": "application/x-www-form-urlencoded", origin: "https://rollcall.test" };
    const signedIn = await call("POST", "/dashboard/sign-in", { raw: `token=${env.ADMIN_TOKEN}`, headers });
    const cookie = signedIn.headers.get("set-cookie").split(";")[0];
    const { during } = meterInvocations();
    const invocations = await during(async () => {
      for (const page of ["", "/nodes/w1"])
        await ok(call("GET", `/dashboard/clusters/prod${page}`, { headers: { cookie } }));
      await ok(admin("GET", "/metrics"));
      await cluster.run(60);
      await fireCrons();
    });
    expect(invocations.map(({ what }) => what)).toContainEqual(expect.stringMatching(/tasks.*nodes/));
    expect(most(invocations, "rowsRead")).toBeLessThan(120);
  });

  it("a scrape says how old its count of pod blocks is", async () => {
    const cluster = await createCluster(FLEET_SETTINGS);
    for (const statement of populate("prod", standInCloud("hetzner"), 1000)) await query(...statement);
    await fireCrons();
    await ok(cluster.remove("node-00001.eu-central-1.compute.internal"));
    advance(30);
    const scrape = async () => (await admin("GET", "/metrics")).text;
    expect(await scrape()).toMatch(
      /cause="Deleted"\} 1\n.*census_age_seconds\{cluster="prod"\} 30\n.*state="held"\} 1000\n/s,
    );
    advance(900);
    expect(await scrape()).toMatch(/census_age_seconds\{cluster="prod"\} 0\n.*state="held"\} 999\n/s);
  });
});

describe("retention", () => {
  it("leaves a tombstone of a worker, so that its removal still sticks and counts, and keeps a control-plane node", async () => {
    const cluster = await createCluster();
    const [w1] = [await cluster.boot("w1"), await cluster.boot("cp1", { role: "control-plane" })];
    for (const name of ["w1", "cp1"]) await ok(cluster.remove(name));
    const removed = async () => (await cluster.nodes("&removed=true")).map(({ name }) => name);
    advance(limits.removedNodeRetentionDays * DAY_SECONDS);
    await fireCrons();
    expect(await removed()).toEqual(["cp1", "w1"]);
    advance(1);
    await fireCrons();
    expect(await removed()).toEqual(["cp1"]);
    await expectProblem(w1.beat(), 410, "node_removed", /an admin deleted it/);
    await expectProblem(w1.registerAgain(), 410, "node_removed");
    expect((await admin("GET", "/metrics")).text).toContain('cause="Deleted"} 2');
    await cluster.boot("w1");
  });

  it("prunes in bounded steps", async () => {
    const longAgo = Date.now();
    advance(400 * DAY_SECONDS);
    const cluster = await createCluster();
    await query("delete from events");
    await insertEvents(cluster, 6000, longAgo);
    await insertRemoved(cluster, 6000, longAgo);
    const left = async () =>
      Object.values((await query("select (select count(*) from events) a, (select count(*) from nodes) b"))[0]);
    await fireCrons();
    expect(await left()).toEqual([1000, 1000]);
    await fireCrons();
    expect(await left()).toEqual([0, 0]);
  });
});

it("a large cluster is gone at once, and its rows go in bounded steps", async () => {
  const cluster = await createCluster(FLEET_SETTINGS);
  for (const statement of populate("prod", standInCloud("hetzner"), 8000)) await query(...statement);
  const survivor = await cluster.boot("zz", { addresses: ["172.17.0.1"] });
  const { status, rowsWritten } = await costOf("DELETE", `${cluster.path}?force=true`);
  expect(status).toBe(200);
  // A step each of nodes, their addresses and their blocks.
  expect(rowsWritten).toBeLessThan(4 * limits.rowsDeletedPerStep);

  await expectProblem(admin("GET", cluster.path), 404, "cluster_not_found");
  await expectProblem(survivor.beat(), 401, "unknown_node");
  await expectProblem(cluster.register("new"), 401, "invalid_token");
  expect((await ok(admin("GET", "/v1/clusters"))).items).toEqual([]);
  expect((await admin("GET", "/metrics")).text).not.toContain("prod");
  await expectProblem(cluster.put({}), 503, "busy", /still being deleted/);

  await fireCrons();
  await fireCrons();
  expect(await query("select name from clusters union all select id from nodes")).toEqual([]);
  await ok(cluster.put({}));
});

describe("the crons", () => {
  it("make one query however many clusters there are, and each cluster's pass fits the free plan", async () => {
    for (let n = 0; n < 30; n++) await ok(admin("PUT", `/v1/clusters/c${n}`, { bootstrap: "kubeadm" }));
    const invocations = await meterInvocations().during(fireCrons);
    expect(
      sum(
        invocations.filter(({ what }) => what === "cron"),
        "queries",
      ),
    ).toBe(3);
    expect(most(invocations, "queries")).toBeLessThan(25);
    expect(await query("select count(succeeded_at) as runs from reconciler_runs")).toEqual([{ runs: 30 * 8 }]);
  });

  it("check the next cluster while one's cloud hangs, and do not ask that one twice", async () => {
    const clouds = {};
    for (const name of ["a", "b"]) {
      const cluster = await createCluster({}, name);
      clouds[name] = standInCloud("hetzner", `https://${name}.test`);
      await ok(admin("PUT", `${cluster.path}/providers/cloud`, clouds[name].account()));
      await cluster.boot("w1", { providerID: clouds[name].add(1) });
    }
    const real = globalThis.fetch;
    const slow = { calls: 0, isHanging: true };
    vi.stubGlobal("fetch", async (request, init) => {
      if (request.url.includes("a.test")) for (slow.calls += 1; slow.isHanging; ) await scheduler.wait(10);
      return real(request, init);
    });
    const seen = async () =>
      (await query("select cluster from node_status where cloud_state = 'running'")).map(({ cluster }) => cluster);
    const first = fireCrons();
    await expect.poll(seen, { timeout: 60_000 }).toEqual(["b"]);
    await fireCrons();
    expect(slow.calls).toBe(1);
    slow.isHanging = false;
    await first;
    expect(await seen()).toEqual(["a", "b"]);
  });

  it("run a cluster's pass themselves when its object is out of reach", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    await createCluster();
    await fireCrons({ RECONCILERS: { getByName: () => ({ run: () => Promise.reject(new Error("gone")) }) } });
    expect(await query("select count(succeeded_at) as runs from reconciler_runs")).toEqual([{ runs: 8 }]);
  });
});
