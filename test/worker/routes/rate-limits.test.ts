import { env } from "cloudflare:workers";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { limits } from "../../../src/lib/limits.ts";
import { advance, call, expectProblem, ok, query } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { meteredDatabase } from "../support/meter.ts";

const NAT = "203.0.113.9";
const ALLOWED = 3;

/** The real limiter counts by the wall clock's minute, which may turn in the middle of a test. */
function limiter() {
  const counts = new Map();
  return { limit: async ({ key }) => ({ success: counts.set(key, (counts.get(key) ?? 0) + 1).get(key) <= ALLOWED }) };
}

let cluster, node, usage, bindings;
beforeEach(async () => {
  cluster = await createCluster();
  node = await cluster.boot("w1");
  ({ usage, bindings } = meteredDatabase());
  Object.assign(bindings, { FAILED_AUTH_LIMIT: limiter(), REGISTRATION_LIMIT: limiter() });
});

const send = (method, path, bearer, body, from = NAT) =>
  call(method, path, { bearer, body, bindings, headers: { "cf-connecting-ip": from } });
const register = (bearer, from) => send("POST", "/v1/register", bearer, cluster.application(crypto.randomUUID()), from);
const beat = (bearer) => send("POST", "/v1/heartbeat", bearer, { ready: true });
const poll = (bearer) => send("GET", `${cluster.path}/apiservers`, bearer);

async function flood(from) {
  for (let count = 0; count < ALLOWED; count++) await expectProblem(register("wrong", from), 401, "invalid_token");
  return expectProblem(register("wrong", from), 429, "rate_limited", /not a join token/);
}

describe("failed authentication", () => {
  it("is limited by address on every route, and by /64 in IPv6", async () => {
    expect((await flood()).headers.get("retry-after")).toBe("10");
    for (const reply of [beat("wrong"), beat(), poll("wrong"), send("GET", "/v1/clusters", "wrong")]) {
      await expectProblem(reply, 429, "rate_limited");
    }
    await flood("2001:db8::1");
    await expectProblem(register("wrong", "2001:db8::2"), 429, "rate_limited");
    await expectProblem(register("wrong", "2001:db8:0:1::1"), 401, "invalid_token");
  });

  it("costs two queries in all once it is limited", async () => {
    await flood();
    const before = usage.queries;
    for (let count = 0; count < 10; count++) {
      for (const attempt of [register, poll, beat]) {
        await expectProblem(attempt(`rct_${count}`), 429, "rate_limited");
        await expectProblem(attempt(`rcn_${count}`), 429, "rate_limited");
      }
    }
    expect(usage.queries - before).toBe(2);
  });

  it("by a stranger shuts out nobody else at the same address", async () => {
    await flood();
    await ok(beat(node.credential));
    await ok(register(cluster.tokens.worker));
    for (const bearer of [node.credential, cluster.tokens.worker, env.ADMIN_TOKEN]) await ok(poll(bearer));

    const { token } = await cluster.token();
    advance(limits.rateLimitSeconds);
    await expectProblem(register("wrong"), 429, "rate_limited");
    await ok(register(token));
  });

  it("does not include being forgotten by a restored database", async () => {
    await query("delete from nodes");
    for (let count = 0; count <= ALLOWED; count++) await expectProblem(beat(node.credential), 401, "unknown_node");
    await flood();
    await expectProblem(beat(node.credential), 401, "unknown_node");
    await ok(register(cluster.tokens.worker));
  });

  it("is limited by the binding in wrangler.toml", async () => {
    delete bindings.FAILED_AUTH_LIMIT;
    let failures = 0;
    while (failures <= 2000 && (await beat("wrong")).status === 401) failures += 1;
    expect(failures).toBeGreaterThanOrEqual(1000);
    expect(failures).toBeLessThanOrEqual(2000);
  });
});

describe("registration", () => {
  it("is limited by token and address, and a refusal writes nothing", async () => {
    for (let count = 0; count < ALLOWED; count++) await ok(register(cluster.tokens.worker));
    const { rowsWritten } = usage;
    const refusal = await expectProblem(register(cluster.tokens.worker), 429, "rate_limited", /REGISTRATION_LIMIT/);
    expect([refusal.headers.get("retry-after"), usage.rowsWritten]).toEqual(["10", rowsWritten]);

    await ok(beat(node.credential));
    await ok(register(cluster.tokens["control-plane"]));
    await ok(register(cluster.tokens.worker, "198.51.100.1"));
  });
});

it.each([
  ["missing", undefined],
  ["broken", { limit: () => Promise.reject(new Error("internal error")) }],
])("a limiter that is %s limits nothing", async (_, binding) => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  Object.assign(bindings, { FAILED_AUTH_LIMIT: binding, REGISTRATION_LIMIT: binding });
  await expectProblem(register("wrong"), 401, "invalid_token");
  await ok(register(cluster.tokens.worker));
});
