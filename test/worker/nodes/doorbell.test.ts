import { createExecutionContext, evictDurableObject, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { beforeEach, describe, expect, it, vi } from "vitest";
import worker from "../../../src/index.ts";
import { admin, advance, call, dumpDatabase, expectProblem, fireCrons, ok } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { pretendCluster } from "../support/kubeadm.ts";

let cluster, cp1, w1, w2;
beforeEach(async () => {
  cluster = await pretendCluster();
  [cp1, w1, w2] = await cluster.joinAll("cp1", "w1", "w2");
  advance(1);
});

const pathFor = async (version) =>
  `${cluster.path}/doorbell?apiserversVersion=${version ?? (await cluster.apiservers()).version}`;
const listeners = () =>
  runInDurableObject(env.DOORBELLS.getByName("prod"), (_, state) =>
    state
      .getWebSockets()
      .filter(({ readyState }) => readyState === WebSocket.OPEN)
      .map((socket) => state.getTags(socket)[0]),
  );

/** Resolves once the request is held. `news` is what it ends with. */
async function hold({ credential }, headers) {
  const request = new Request(`https://rollcall.test${await pathFor()}`, {
    headers: { authorization: `Bearer ${credential}`, ...headers },
  });
  const response = await worker.fetch(request, env, createExecutionContext());
  expect(response.status).toBe(200);
  const text = response.text();
  return { text, news: text.then((body) => /news\W+true/.test(body)) };
}

/** The bodies of the rings that some work made. */
async function ringsOf(work) {
  const fetch = vi.fn(async () => new Response());
  await work({ DOORBELLS: { getByName: () => ({ fetch }) } });
  return fetch.mock.calls.map(([, { body }]) => JSON.parse(body));
}

describe("a held request", () => {
  it("ends for the node that is given a task, and for no other, also after the object has slept", async () => {
    const [held, other] = [await hold(w1, { accept: "text/plain" }), await hold(w2)];
    await evictDurableObject(env.DOORBELLS.getByName("prod"), { webSockets: "hibernate" });
    await ok(admin("POST", `${cluster.path}/nodes/w1/retire`));
    expect(await held.text).toBe("\nnews=true\n");
    await expect.poll(listeners).toEqual([w2.id]);
    await ok(cluster.remove("w2"));
    expect(JSON.parse(await other.text)).toEqual({ news: true });
  });

  it("ends for every node when there is a new apiserver list", async () => {
    const held = [await hold(w1), await hold(w2)];
    await ok(cp1.beat({ apiserverPort: 7443 }));
    expect(await Promise.all(held.map(({ news }) => news))).toEqual([true, true]);
  });

  it("ends for the steward when there is work for it", async () => {
    const held = await hold(cp1);
    await ok(
      admin("PUT", `${cluster.path}/manifests/m`, undefined, {
        raw: "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}",
      }),
    );
    await fireCrons();
    expect(await held.news).toBe(true);
  });

  it("finds the news that came while nobody listened, and then no more of it", async () => {
    const ask = async (version) => (await ok(call("GET", await pathFor(version), { bearer: w1.credential }))).news;
    expect(await ask(1)).toBe(true);
    await ok(admin("POST", `${cluster.path}/nodes/w1/retire`));
    expect(await ask()).toBe(true);
    await ok(w1.beat({ verbs: ["reset"] }));
    const held = await hold(w1);
    expect(await listeners()).toEqual([w1.id]);
    await ok(cluster.remove("w1"));
    await held.news;
  });

  it("ends with no news when a deploy takes its object away, or the node holds another", async () => {
    vi.spyOn(Math, "random").mockReturnValue(0);
    const [first, second] = [await hold(w1), await hold(w1)];
    expect(await first.news).toBe(false);
    await evictDurableObject(env.DOORBELLS.getByName("prod"), { webSockets: "close" });
    expect(await second.news).toBe(false);
  });

  it("is no sign of life, and writes nothing", async () => {
    const before = await dumpDatabase();
    await ok(call("GET", await pathFor(1), { bearer: w1.credential }));
    expect(await dumpDatabase()).toEqual(before);
  });

  it("is refused to a node that is removed or of another cluster, and leaves no socket", async () => {
    const stranger = await (await createCluster({}, "other")).boot("w1");
    await ok(cluster.remove("w1"));
    await expectProblem(call("GET", await pathFor(), { bearer: w1.credential }), 410, "node_removed");
    await expectProblem(call("GET", await pathFor(), { bearer: stranger.credential }), 403, "wrong_cluster");
    await expect.poll(listeners).toEqual([]);
  });
});

describe("a ring", () => {
  it("is not made in a quiet cluster, or for a worker's join", async () => {
    const w3 = await cluster.boot("w3");
    const rings = await ringsOf(async (bindings) => {
      await ok(w3.post("/v1/join", { kubeadmVersion: "v1.34.3" }, { bindings }));
      await ok(w1.post("/v1/heartbeat", { ready: true }, { bindings }));
      await fireCrons(bindings);
    });
    expect(rings).toEqual([]);
  });

  it("is repeated for a node with the long interval until it calls", async () => {
    await ok(w1.beat({ leaseFresh: true, verbs: ["reset"] }));
    await ok(admin("POST", `${cluster.path}/nodes/w1/retire`));
    expect(await ringsOf(fireCrons)).toEqual([[w1.id]]);
    await ok(w1.beat({ verbs: ["reset"] }));
    expect(await ringsOf(fireCrons)).toEqual([]);
  });

  it("calls the whole roll when heartbeats resume, since the database may have been restored", async () => {
    advance(200);
    await ok(cp1.beat());
    expect(await ringsOf(fireCrons)).toContain(null);
  });

  it("that fails does not fail the order", async () => {
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    const bindings = { DOORBELLS: { getByName: () => ({ fetch: () => Promise.reject(new Error("gone")) }) } };
    await ok(admin("POST", `${cluster.path}/nodes/w1/retire`, undefined, { bindings }));
    expect(logged.mock.calls.join()).toMatch(/could not be rung/);
  });
});
