import { listDurableObjectIds, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { openDb } from "../../../src/db/db.ts";
import { Batcher } from "../../../src/lib/batcher.ts";
import { limits } from "../../../src/lib/limits.ts";
import { Crowd } from "../../../src/nodes/group-commit/crowd.ts";
import { recordHeartbeats } from "../../../src/nodes/store/heartbeats.ts";
import { admin, advance, call, expectProblem, ok, query } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { meteredDatabase } from "../support/meter.ts";

const OVERLOADED = "D1_ERROR: D1 DB is overloaded. Too many requests queued.";

let cluster, nodes, logged;
beforeEach(async () => {
  logged = vi.spyOn(console, "error").mockImplementation(() => {});
  cluster = await createCluster();
  nodes = await cluster.bootMany(6);
  advance(10);
});

/** Meters the real object's queries, and the Worker's own. */
async function metered(beforeObjectCall) {
  const [object, direct] = [meteredDatabase(beforeObjectCall), meteredDatabase()];
  await runInDurableObject(env.HEARTBEATS.getByName("0"), (writer) => {
    writer.env = object.bindings;
  });
  return { object: object.usage, direct: direct.usage, bindings: { DB: direct.bindings.DB } };
}

const beatAlone = (node, bindings) =>
  node.post("/v1/heartbeat", { ready: true }, { bindings: { HEARTBEAT_SHARDS: undefined, ...bindings } });

/** As in an isolate that has seen them pile up. */
function beat(node, bindings) {
  vi.spyOn(Crowd.prototype, "isGathering", "get").mockReturnValue(true);
  return beatAlone(node, bindings);
}

const beatAll = (bindings) => Promise.all(nodes.map((node) => beat(node, bindings)));
const statusesOf = (replies) => replies.map(({ status }) => status);
const heardNow = async () => (await query("select name from nodes where last_seen = ? order by 1", Date.now())).length;
const objectThat = (record) => ({ HEARTBEATS: { getByName: () => ({ record }) } });

describe("the group commit", () => {
  it.each([
    ["pile up", (bindings) => Promise.all(nodes.map((node) => beatAlone(node, bindings)))],
    ["are slow", (bindings) => beatAlone(nodes[0], { ...bindings, ...meteredDatabase(() => advance(1)).bindings })],
  ])("calls its object only for a while after direct writes %s", async (_, strain) => {
    const record = vi.fn((beats) => env.HEARTBEATS.getByName("0").record(beats));
    const bindings = objectThat(record);
    const usesObject = async () => {
      record.mockClear();
      await ok(beatAlone(nodes[0], bindings));
      return record.mock.calls.length > 0;
    };
    expect(await usesObject()).toBe(false);
    await strain(bindings);
    expect(await usesObject()).toBe(true);
    advance(limits.crowd.seconds);
    expect(await usesObject()).toBe(false);
  });

  it("writes what arrives during a write in one query, a row each, and answers nobody before the commit", async () => {
    let release;
    const hold = (resolve) => {
      release = resolve;
    };
    const { object } = await metered(() => object.queries === 1 && new Promise(hold));
    const results = await runInDurableObject(env.HEARTBEATS.getByName("0"), async (writer) => {
      const record = ({ id }) => writer.record([{ id, at: Date.now(), beat: { ready: true } }]);
      const calls = [record(nodes[0])];
      await new Promise((resolve) => setTimeout(resolve));
      calls.push(...nodes.slice(1).map(record));
      expect(await Promise.race([...calls, heardNow()])).toBe(0);
      release();
      return (await Promise.all(calls)).flat();
    });
    expect(object).toMatchObject({ queries: 2, rowsWritten: 6 });
    expect(results).toMatchObject(nodes.map(() => ({ cluster: "prod" })));
  });

  it("gives each node of a batch its own answer", async () => {
    const other = await createCluster({ policy: { heartbeatSeconds: 7 } }, "other");
    nodes.push(await other.boot("w1"));
    await ok(cluster.remove("w2"));
    await query("delete from nodes where name = 'w3'");
    const { object, direct, bindings } = await metered();

    const replies = await beatAll(bindings);

    const gist = replies.map(({ body }) => body.code ?? body.heartbeatSeconds);
    expect(gist).toEqual([30, "node_removed", "unknown_node", 30, 30, 30, 7]);
    expect([object.rowsWritten, direct.rowsWritten]).toEqual([5, 0]);
  });

  it("takes a node's several beats as if each had been written in turn, and keeps what none mentions", async () => {
    const { id } = await ok(cluster.register("new", { agentVersion: "0.0.1" }));
    const at = Date.now();
    const { usage, bindings } = meteredDatabase();
    const results = await recordHeartbeats(openDb(bindings.DB), [
      { id, at: at + 2, beat: { ready: false, kubeletVersion: undefined, verbs: ['it\'s "x"\u0000'] } },
      { id, at: at + 1, beat: { ready: true, kubeletVersion: "1.30", addresses: ["10.9.9.9"] } },
    ]);
    // The second indexes the new address.
    expect(usage.queries).toBe(2);
    expect(results).toMatchObject(Array(2).fill({ cluster: "prod", joined: false, hasTask: false }));
    expect(await cluster.node("new")).toMatchObject({
      ...{ status: "NotReady", kubeletVersion: "1.30", agentVersion: "0.0.1", addresses: ["10.9.9.9"] },
      lastSeen: new Date(at + 2).toISOString(),
    });
    const [{ verbs }] = await query("select verbs from nodes where id = ?", id);
    expect(JSON.parse(verbs)).toEqual(['it\'s "x"\u0000']);
  });

  it("lets one bad beat fail nobody else", async () => {
    await query("update nodes set provider_id = x'ff' where name = 'w2'");
    expect(statusesOf(await beatAll())).toEqual([200, 500, 200, 200, 200, 200]);
    expect(await heardNow()).toBe(5);
  });

  it("asks for its object in the database's location, and for none when the setting is wrong", async () => {
    const getByName = vi.fn(() => env.HEARTBEATS.getByName("0"));
    for (const HEARTBEAT_LOCATION of ["weur", "mars"])
      await ok(beat(nodes[0], { HEARTBEATS: { getByName }, HEARTBEAT_LOCATION }));
    expect(getByName.mock.calls).toEqual([
      ["0@weur", { locationHint: "weur" }],
      ["0", { locationHint: undefined }],
    ]);
    expect(logged.mock.calls.join()).toMatch(/HEARTBEAT_LOCATION.*'mars'/);
  });

  it("spreads nodes over the shards, and makes do with one when the setting is wrong", async () => {
    await ok(beat(nodes[0], { HEARTBEAT_SHARDS: "many" }));
    expect(logged.mock.calls.join()).toMatch(/HEARTBEAT_SHARDS.*'many'/);
    expect(await listDurableObjectIds(env.HEARTBEATS)).toHaveLength(1);
    await beatAll({ HEARTBEAT_SHARDS: 64 });
    expect(await heardNow()).toBe(6);
    expect((await listDurableObjectIds(env.HEARTBEATS)).length).toBeGreaterThan(1);
  });

  it("is left out when there is no such binding", async () => {
    const { object, direct, bindings } = await metered();
    await beatAll({ ...bindings, HEARTBEATS: undefined });
    expect([object.queries, direct.queries, direct.rowsWritten]).toEqual([0, 6, 6]);
  });

  it.each([
    ["fails", () => Promise.reject(new Error("Exceeded allowed volume of requests in Durable Objects free tier."))],
    ["hangs", () => new Promise(() => {})],
  ])("is bypassed for a while when the object %s", async (_, fault) => {
    const record = vi.fn(fault);
    const bindings = objectThat(record);
    await ok(beat(nodes[0], bindings));
    await beatAll(bindings);
    expect([await heardNow(), record.mock.calls.length]).toEqual([6, 1]);

    advance(limits.bypassSeconds);
    record.mockImplementation((beats) => env.HEARTBEATS.getByName("0").record(beats));
    await ok(beat(nodes[0], bindings));
    expect(record).toHaveBeenCalledTimes(2);
  });
});

describe("an overload", () => {
  it("of D1 is a 503 for the whole batch, which is not written again one by one", async () => {
    const { direct, bindings } = await metered(() => Promise.reject(new Error(OVERLOADED)));
    for (const reply of await beatAll(bindings)) {
      expect((await expectProblem(reply, 503, "busy")).headers.get("retry-after")).toBe("5");
    }
    expect(direct.queries).toBe(0);
  });

  it("of the object is not passed on to D1", async () => {
    const { direct, bindings } = await metered();
    const refuse = () =>
      Promise.reject(Object.assign(new Error("Durable Object is overloaded."), { overloaded: true }));
    await expectProblem(beat(nodes[0], { ...bindings, ...objectThat(refuse) }), 503, "busy");
    expect(direct.queries).toBe(0);
  });

  it("turns machines away for a moment without a query, but not admins", async () => {
    const { usage, bindings } = meteredDatabase(() => usage.queries === 1 && Promise.reject(new Error(OVERLOADED)));
    const register = () => {
      return call("POST", "/v1/register", {
        bearer: cluster.tokens.worker,
        body: cluster.application("new"),
        bindings,
      });
    };
    await expectProblem(register(), 503, "busy");
    for (const reply of [await register(), ...(await beatAll(bindings))]) await expectProblem(reply, 503, "busy");
    expect(usage.queries).toBe(1);

    await ok(admin("GET", cluster.path, undefined, { bindings }));
    advance(limits.shedSeconds);
    await ok(register());
  });

  it("that leaves a write hanging is a 503 by either path", async () => {
    const hang = () => new Promise(() => {});
    const { direct, bindings } = await metered(hang);
    const replies = await Promise.all([
      beat(nodes[0], bindings),
      beat(nodes[1], { ...meteredDatabase(hang).bindings, HEARTBEAT_SHARDS: "0" }),
    ]);
    expect([...statusesOf(replies), direct.queries]).toEqual([503, 503, 0]);
  });

  it("fills no queue past its bound or behind a slow batch, and a lost batch blocks nothing for good", async () => {
    const batcher = new Batcher({ patienceSeconds: 60, maxQueued: limits.queuedBeats });
    const lost = Promise.withResolvers();
    const echo = async (items) => items;
    const first = batcher.submit(["lost"], () => lost.promise);
    await new Promise((resolve) => setTimeout(resolve));
    const queued = batcher.submit(Array(limits.queuedBeats).fill("queued"), echo);
    expect(await batcher.submit(["one too many"], echo)).toBe("busy");

    advance(60);
    expect(await batcher.submit([], echo)).toBe("busy");
    advance(60);
    expect(await batcher.submit(["later"], echo)).toEqual(["later"]);
    expect(await queued).toHaveLength(limits.queuedBeats);
    lost.resolve(["found"]);
    expect(await first).toEqual(["found"]);
  });
});
