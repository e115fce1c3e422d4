import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import { limits } from "../../../src/lib/limits.ts";
import { browse, subscribe } from "../monitoring/support.ts";
import { admin, advance, dumpDatabase, expectProblem, ok, query } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { meteredDatabase } from "../support/meter.ts";
import { from, namedToken } from "./support.ts";

const listed = async () => (await ok(admin("GET", "/v1/admin-tokens"))).items;
const revoke = ({ id }) => ok(admin("DELETE", `/v1/admin-tokens/${id}`));

describe("a named token", () => {
  it("is shown once, and stored as a hash", async () => {
    const { token, id, call } = await namedToken({ name: "alice@example.com", clusters: ["b", "a", "b"] });

    expect(token).toMatch(new RegExp(`^rca_${id}_[0-9a-f]{48}$`));
    expect(await ok(call("GET", "/v1/whoami"))).toEqual({
      ...{ name: "alice@example.com", id, access: "admin", clusters: ["a", "b"] },
      ...{ expiresAt: null, kubernetesUser: "rollcall:alice@example.com" },
    });
    expect(JSON.stringify([await listed(), await dumpDatabase()])).not.toContain(token.split("_")[2]);
    expect(await query("select name, clusters, state, created_by from admin_token_status")).toEqual([
      { name: "alice@example.com", clusters: "a,b", state: "active", created_by: "ADMIN_TOKEN" },
    ]);
  });

  it.each(["ADMIN_TOKEN", "", "a b", "a:b", "a".repeat(55)])("cannot be named %j", async (name) => {
    await expectProblem(admin("POST", "/v1/admin-tokens", { name, access: "read" }), 422, "invalid_name");
  });

  it("notes its last use, with a write a minute at most", async () => {
    const { call } = await namedToken();
    const { usage, bindings } = meteredDatabase();
    for (const seconds of [0, 59, 1]) {
      advance(seconds);
      await ok(call("GET", "/v1/whoami", undefined, { bindings, ...from("198.51.100.7") }));
    }
    expect(usage.rowsWritten).toBe(2);
    expect(await listed()).toMatchObject([{ lastUsedAt: new Date().toISOString(), lastUsedFrom: "198.51.100.7" }]);
  });

  it("still reads while the database takes no writes", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const { call } = await namedToken();
    const { bindings } = meteredDatabase((sql) => /^update/.test(sql) && Promise.reject(new Error("D1_ERROR: full")));
    await ok(call("GET", "/v1/clusters", undefined, { bindings }));
  });

  it.each([
    ["token_revoked", revoke],
    ["token_expired", () => advance(3600)],
  ])("ends at once, with its sign-ins and the tokens that it made: %s", async (code, end) => {
    const [first, namesake] = [await namedToken({ ttlSeconds: 3600 }), await namedToken()];
    const grandchild = await (await first.make()).make({ access: "read" });
    const visit = await browse(grandchild.token);
    expect((await visit("/dashboard")).status).toBe(200);

    await end(first);

    for (const { call } of [first, grandchild]) await expectProblem(call("GET", "/v1/clusters"), 401, code, /alice/);
    expect((await visit("/dashboard")).status).toBe(303);
    await ok(namesake.call("GET", "/v1/clusters"));
  });

  it("makes no token once its revocation is committed, even in a request that began before", async () => {
    const parent = await namedToken();
    const { bindings } = meteredDatabase((sql) => /insert into "admin_tokens"/.test(sql) && revoke(parent));
    const making = parent.call("POST", "/v1/admin-tokens", { name: "heir", access: "admin" }, { bindings });
    await expectProblem(making, 401, "token_revoked");
    expect(await listed()).toHaveLength(1);
  });

  it("has a rate of its own, which a thief elsewhere cannot use up", async () => {
    const [{ token }, { bindings }] = [await namedToken(), meteredDatabase()];
    vi.spyOn(limits.requestsPerMinute, "admin", "get").mockReturnValue(2);
    const ask = (bearer, address) => admin("GET", "/v1/whoami", undefined, { bearer, bindings, ...from(address) });
    for (const status of [200, 200, 429]) expect((await ask(token, "192.0.2.1")).status).toBe(status);
    await ok(ask(token, "192.0.2.2"));
    await ok(ask(env.ADMIN_TOKEN, "192.0.2.1"));
  });
});

describe("a token for some clusters", () => {
  it("makes none that is wider or lasts longer, and passes its own limits on", async () => {
    const maker = await namedToken({ clusters: ["a", "b"], ttlSeconds: 600 });
    for (const wider of [{ clusters: ["a", "c"] }, { ttlSeconds: 601 }]) {
      const request = { name: "wide", access: "read", ...wider };
      await expectProblem(maker.call("POST", "/v1/admin-tokens", request), 403, "token_too_wide");
    }
    const heir = await maker.make({ clusters: null, ttlSeconds: null });
    expect(heir).toMatchObject({ clusters: ["a", "b"], expiresAt: maker.expiresAt, createdBy: "alice" });
  });

  it("neither sees nor revokes a token that reaches further", async () => {
    const own = await namedToken({ clusters: ["a"] });
    const wider = [await namedToken(), await namedToken({ clusters: ["a", "b"] }), { id: "0" }];
    expect((await ok(own.call("GET", "/v1/admin-tokens"))).items.map(({ id }) => id)).toEqual([own.id]);
    for (const { id } of wider)
      await expectProblem(own.call("DELETE", `/v1/admin-tokens/${id}`), 404, "admin_token_not_found");
  });

  it("learns nothing of another cluster from any list, metric, page or error", async () => {
    await (await createCluster({}, "own")).boot("w1");
    const { call, token } = await namedToken({ clusters: ["own"] });
    const visit = await browse(token);
    const paths = ["/v1/clusters", "/v1/clusters?limit=1", "/metrics", "/v1/audit", "/v1/admin-tokens"];
    const probes = [
      "/v1/clusters/secret",
      "/http_sd/secret",
      "/v1/audit?cluster=secret",
      "/v1/clusters/secret/apiservers",
    ];
    const look = async () => [
      ...(await Promise.all([...paths, ...probes].map(async (path) => (await call("GET", path)).text))),
      ...(await Promise.all(
        ["/dashboard", "/dashboard/clusters/secret"].map(async (path) => (await visit(path)).text),
      )),
      (await call("PUT", "/v1/clusters/secret", {})).text,
    ];
    const before = await look();

    const secret = await createCluster({}, "secret");
    await secret.boot("w2");
    await subscribe(secret);
    await namedToken({ name: "bob", clusters: ["secret", "own"] });

    expect(await look()).toEqual(before);
    expect(before[2]).toContain('cluster="own"');
  });
});
