import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import { faultOf } from "../../../src/db/faults.ts";
import { limits } from "../../../src/lib/limits.ts";
import { Crowd } from "../../../src/nodes/group-commit/crowd.ts";
import { admin, advance, call, expectProblem, ok } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { meteredDatabase } from "../support/meter.ts";

const quota = (what) =>
  `Your account has exceeded D1's free tier daily row ${what} limit. Upgrade to a paid plan or wait until tomorrow (midnight UTC) to continue.`;
const EXPORT = "Currently processing a long-running export.";
const INTERNAL = "internal error; reference = 0a1b2c3d4e5f6g7h8i9j0k1l";

/** As the binding throws it. */
const d1Error = (message) => new Error(`D1_ERROR: ${message}`, { cause: new Error(message) });
const failingWith = (message) => meteredDatabase(() => Promise.reject(d1Error(message)));

it.each([
  [quota("read"), "readQuota"],
  [quota("write"), "writeQuota"],
  ["Exceeded maximum DB size.", "full"],
  ["Your account has exceeded D1's maximum account storage limit, please contact Cloudflare", "full"],
  [EXPORT, "exporting"],
  ["Currently processing a long-running import.", "exporting"],
  [INTERNAL, "internal"],
  ["Internal error in D1 DB storage caused object to be reset.", "restarting"],
  ["D1 DB storage operation exceeded timeout which caused object to be reset.", "overloaded"],
  ["UNIQUE constraint failed: nodes.name: SQLITE_CONSTRAINT", undefined],
  ['near "internal error": syntax error at offset 7: SQLITE_ERROR', undefined],
])("D1's message %j is the fault %s", (message, fault) => {
  expect([faultOf(d1Error(message)), faultOf(new Error(`D1_ERROR: ${message}`))]).toEqual([fault, fault]);
});

describe("a fault of D1", () => {
  it.each([
    [quota("write"), /rows written for today.*00:00 UTC/, "60"],
    [quota("read"), /rows read for today/, "60"],
    ["Exceeded maximum DB size.", /storage limit/, "60"],
    [EXPORT, /export or import/, "5"],
    [INTERNAL, /internal error/, "5"],
  ])("that says %j costs one query, and is a 503 with its cause", async (message, cause, retryAfter) => {
    const cluster = await createCluster();
    const [node] = await cluster.bootMany(1);
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    const object = failingWith(message);
    await runInDurableObject(env.HEARTBEATS.getByName("0"), (writer) => {
      writer.env = object.bindings;
    });
    const [grouped, direct, asAdmin] = [failingWith(message), failingWith(message), failingWith(message)];
    vi.spyOn(Crowd.prototype, "isGathering", "get").mockReturnValue(true);
    for (const reply of [
      await node.post("/v1/heartbeat", { ready: true }, { bindings: { ...grouped.bindings, HEARTBEAT_SHARDS: "1" } }),
      await node.post("/v1/heartbeat", { ready: true }, direct),
      await admin("GET", cluster.path, undefined, asAdmin),
    ]) {
      expect((await expectProblem(reply, 503, "busy", cause)).headers.get("retry-after")).toBe(retryAfter);
    }
    expect([object, grouped, direct, asAdmin].map(({ usage }) => usage.queries)).toEqual([1, 0, 1, 1]);
    expect(logged.mock.calls.join()).toContain(message);
  });

  it("that refuses only writes turns heartbeats away for a moment, with the cause, and lets polls through", async () => {
    const cluster = await createCluster();
    const [node] = await cluster.bootMany(1);
    vi.spyOn(console, "error").mockImplementation(() => {});
    const { usage, bindings } = meteredDatabase(() => usage.queries === 1 && Promise.reject(d1Error(quota("write"))));
    const beat = () => node.post("/v1/heartbeat", { ready: true }, { bindings });
    await expectProblem(beat(), 503, "busy", /rows written/);
    advance(limits.shedSeconds / 2);
    await expectProblem(beat(), 503, "busy", /rows written/);
    expect(usage.queries).toBe(1);

    await ok(call("GET", `${cluster.path}/apiservers`, { bearer: node.credential, bindings }));
    advance(limits.shedSeconds / 2);
    await ok(beat());
  });
});
