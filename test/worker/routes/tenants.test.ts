import { describe, expect, it, vi } from "vitest";
import { limits } from "../../../src/lib/limits.ts";
import { admin, advance, call, expectProblem, ok } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { meteredDatabase } from "../support/meter.ts";

/** A body that sends one byte, once somebody reads it, and stalls until it is ended. */
function stalledBody() {
  const [read, ended] = [Promise.withResolvers(), Promise.withResolvers()];
  const source = {
    async pull(controller) {
      controller.enqueue(new TextEncoder().encode("{"));
      body.isRead = true;
      read.resolve();
      await ended.promise;
      controller.close();
    },
  };
  const body = { raw: new ReadableStream(source, { highWaterMark: 0 }), read: read.promise, end: ended.resolve };
  return body;
}

describe("a body that stalls", () => {
  it("holds no place in a queue, its own cluster's or another's", async () => {
    const [noisy, quiet] = [await createCluster({}, "noisy"), await createCluster({}, "quiet")];
    const bodies = Array.from({ length: 4 * limits.registrationsAtOnce }, stalledBody);
    const stalled = bodies.map(({ raw }) => call("POST", "/v1/register", { bearer: noisy.tokens.worker, raw }));
    await Promise.all(bodies.map(({ read }) => read));

    for (const cluster of [quiet, noisy]) await cluster.boot("w1");

    for (const { end } of bodies) end();
    for (const reply of stalled) await expectProblem(reply, 400, "malformed_body");
  });

  it("is refused at its deadline", async () => {
    const cluster = await createCluster();
    vi.useFakeTimers({ toFake: ["Date", "setTimeout", "clearTimeout"] });
    const { raw, read, end } = stalledBody();
    const reply = call("POST", "/v1/register", { bearer: cluster.tokens.worker, raw });
    await read;
    vi.advanceTimersByTime(11_000);
    vi.useRealTimers();
    await expectProblem(reply, 408, "body_too_slow", /11 seconds/);
    end();
  });

  it("is never read if its token is revoked", async () => {
    const cluster = await createCluster();
    const [{ id, token }, body] = [await cluster.token(), stalledBody()];
    await ok(admin("DELETE", `${cluster.path}/tokens/${id}`));
    await expectProblem(call("POST", "/v1/register", { bearer: token, raw: body.raw }), 401, "token_revoked");
    expect(body.isRead).toBeUndefined();
  });

  it.each([
    "tasks/x/nodes",
    "tasks/x/configuration",
    "tasks/x/serving-requests",
    "backups/x/complete",
    "restores/x/nodes",
  ])("is never read at %s from a worker that has no such task", async (path) => {
    const [worker, body] = [await (await createCluster()).boot("w1"), stalledBody()];
    await expectProblem(worker.post(`/v1/${path}`, undefined, { raw: body.raw }), 409, "task_withdrawn");
    expect(body.isRead).toBeUndefined();
  });
});

it.each([
  ["worker", 1],
  ["control-plane", limits.registrationsAtOnce],
])("a cluster whose %s registrations wait for the database holds up no other", async (role, atOnce) => {
  const [noisy, quiet] = [await createCluster({}, "noisy"), await createCluster({}, "quiet")];
  const [full, released] = [Promise.withResolvers(), Promise.withResolvers()];
  let held = 0;
  const { bindings } = meteredDatabase(async (_, values) => {
    if (!values.includes("noisy")) return;
    if (++held === atOnce) full.resolve();
    await released.promise;
  });
  const register = (cluster, name) =>
    call("POST", "/v1/register", { bearer: cluster.tokens[role], body: cluster.application(name), bindings });
  await ok(noisy.put({ podCIDRs: ["10.244.0.0/16"] }));
  const crowd = Array.from({ length: limits.registrationsAtOnce + 4 }, (_, index) => register(noisy, `w${index}`));
  await full.promise;

  await ok(register(quiet, "w1"));

  released.resolve();
  await Promise.all(crowd);
});

describe("a node that calls in a loop", () => {
  it("is refused without a query once it is over its rate, even after its removal", async () => {
    const cluster = await createCluster();
    const [looping, other] = await cluster.bootMany(2);
    await ok(cluster.remove("w1"));
    const { usage, bindings } = meteredDatabase();
    const beat = (node) => node.post("/v1/heartbeat", { ready: true }, { bindings });
    for (let count = 0; count < limits.requestsPerMinute.heartbeat; count++)
      expect((await beat(looping)).status).toBe(410);
    const { queries } = usage;

    await expectProblem(beat(looping), 429, "rate_limited", /over 300 requests/);

    expect(usage.queries).toBe(queries);
    await ok(beat(other));
    advance(60);
    await expectProblem(beat(looping), 410, "node_removed");
  });

  it("does not silence itself by its other requests", async () => {
    vi.spyOn(limits.requestsPerMinute, "node", "get").mockReturnValue(1);
    const node = await (await createCluster()).boot("w1");
    for (const status of [200, 429])
      expect((await call("GET", "/v1/join", { bearer: node.credential })).status).toBe(status);
    await ok(node.beat());
  });

  it.each([
    ["two wordings by turns", (count) => `it broke ${count % 2}`, 2],
    ["ever new words", (count) => `it broke ${count}`, limits.wordingsPerRepeatedEvent],
  ])("has its failed joins counted and not stored again, in %s", async (_, errorFor, stored) => {
    const cluster = await pretendCluster();
    await cluster.join("cp1");
    const worker = await cluster.boot("w1");
    for (let count = 0; count < 12; count++) {
      await cluster.untilTold(worker);
      await worker.ask({ outcome: "failed", error: errorFor(count) });
    }
    const events = await cluster.events("JoinFailed");
    expect([events.length, events.reduce((sum, { count }) => sum + count, 0)]).toEqual([stored, 12]);
  });
});
