import { env } from "cloudflare:workers";
import { sql } from "drizzle-orm";
import { describe, expect, it, vi } from "vitest";
import { commit, openDb, requireThat } from "../../../src/db/db.ts";
import { insertEvents } from "../../../src/db/events.ts";
import { subscribe } from "../monitoring/support.ts";
import { admin, call, dumpDatabase, expectProblem, fireCrons, ok } from "../support/api.ts";
import { app } from "../support/app.ts";
import { createCluster, elapse, SILENCE } from "../support/cluster.ts";
import { standInEc2 } from "../support/ec2.ts";
import { meteredDatabase } from "../support/meter.ts";

describe("the Worker", () => {
  it.each(["ADMIN_TOKEN", "ROLLCALL_SECRET"])("refuses everything without %s, and says so", async (name) => {
    const bindings = { [name]: "" };
    for (const path of ["/healthz", "/agent", "/v1/clusters"]) {
      await expectProblem(admin("GET", path, undefined, { bindings }), 503, "not_configured", `needs ${name} to`);
    }
    await expect(fireCrons(bindings)).rejects.toThrow(name);
  });

  it("answers an unknown route with a problem", async () => {
    await expectProblem(call("GET", "/v2/nodes"), 404, "route_not_found");
  });

  it("describes every route in /openapi.json", async () => {
    const { paths } = await ok(call("GET", "/openapi.json"));
    const routes = app.routes.filter(({ method, path }) => method !== "ALL" && path !== "/openapi.json");
    expect(routes.length).toBeGreaterThan(20);
    for (const { method, path } of routes) {
      expect(paths[path.replace(/:(\w+)/g, "{$1}")], path).toHaveProperty(method.toLowerCase());
    }
  });

  it("keeps every admin route from strangers, nodes and join tokens", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("cp1", { role: "control-plane" });
    const before = await dumpDatabase();
    const routes = app.routes.filter(
      ({ path }) => path.startsWith("/v1/clusters") && !/\/(apiservers|doorbell)$/.test(path),
    );
    for (const route of new Set(routes.map(({ method, path }) => `${method} ${path}`))) {
      const [method, path] = route.replace(":cluster", "prod").replace(/:\w+/, "cp1").split(" ");
      await expectProblem(call(method, path), 401, "missing_token");
      for (const bearer of ["wrong", node.credential, cluster.tokens["control-plane"]]) {
        await expectProblem(call(method, path, { bearer }), 401, "invalid_token");
      }
    }
    expect(await dumpDatabase()).toEqual(before);
  });

  it("carries out no admin's write that has a parameter it does not know", async () => {
    const cluster = await createCluster();
    await cluster.boot("cp1");
    const writes = app.routes.filter(({ method, path }) => path.startsWith("/v1/clusters") && method !== "GET");
    for (const route of new Set(writes.map(({ method, path }) => `${method} ${path}`))) {
      const [method, path] = route.replace(":cluster", "prod").replace(/:\w+/, "cp1").split(" ");
      await expectProblem(admin(method, `${path}?dry-run=true`), 422, "invalid_request", /dry-run/);
    }
  });

  it("serves the agent with its own URL, quoted for the shell", async () => {
    expect((await call("GET", "/agent")).text).toContain("SERVED_FROM='https://rollcall.test'\n");
    const response = await app.fetch(new Request("https://a'$(id)$&.test/agent"), env);
    expect(await response.text()).toContain("SERVED_FROM='https://a'\\''$(id)$&.test'\n");
  });

  it("answers a passing database fault with 503, and logs no bound value", async () => {
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    const { bindings } = meteredDatabase(() => {
      throw new Error("D1_ERROR: D1 DB is overloaded. Too many requests queued.");
    });
    const reply = await expectProblem(admin("GET", "/v1/clusters/hush", undefined, { bindings }), 503, "busy");
    expect(reply.headers.get("retry-after")).toBe("5");
    expect(logged.mock.calls.join()).toMatch(/overloaded/);
    expect(logged.mock.calls.join()).not.toMatch(/hush/);
  });
});

describe("secrets", () => {
  it("stores no token, nonce, credential or cloud key in the clear", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("w1");
    const account = await standInEc2().connect(cluster);
    const stored = JSON.stringify([await dumpDatabase(), account]);
    const secrets = [
      cluster.tokens.worker.slice(-32),
      node.application.nonce,
      node.credential.slice(-32),
      "aws-secret-key",
    ];
    for (const secret of secrets) expect(stored).not.toContain(secret);
  });

  it("rotates ROLLCALL_SECRET without losing a node or a cloud account", async () => {
    const cluster = await createCluster();
    const ec2 = standInEc2();
    await ec2.connect(cluster);
    const node = await cluster.boot("w1", { providerID: ec2.providerID("i-1") });
    const after = { ROLLCALL_SECRET: "new-secret" };
    const during = { ...after, ROLLCALL_PREVIOUS_SECRET: env.ROLLCALL_SECRET };
    const beat = (bearer, bindings) => call("POST", "/v1/heartbeat", { bearer, body: { ready: true }, bindings });

    const { credential } = await ok(beat(node.credential, during));
    await fireCrons(during);

    expect(await ok(beat(credential, after))).not.toHaveProperty("credential");
    await expectProblem(beat(node.credential, after), 401, "unknown_node");
    ec2.instances.set("i-1", "terminated");
    await elapse(SILENCE);
    await fireCrons(after);
    expect(await cluster.names()).toEqual([]);
  });
});

function captureLog() {
  const spy = vi.spyOn(console, "info").mockClear();
  return () => spy.mock.calls.map(([line]) => line);
}

describe("the log", () => {
  it("has each event as one line of JSON, no secret, and nothing for a heartbeat", async () => {
    const lines = captureLog();
    const cluster = await createCluster();
    const { saved } = await subscribe(cluster);
    const node = await cluster.boot("w1");
    const count = lines().length;
    await ok(node.beat());
    expect(lines()).toHaveLength(count);
    await ok(cluster.remove("w1"));

    const events = await cluster.events();
    expect(events.at(-1)).toMatchObject({ reason: "NodeRemoved", evidence: { cause: "Deleted" } });
    expect(lines().map((line) => JSON.parse(line))).toEqual(
      events.map(({ count: _, lastAt: __, ...event }) => ({ level: "info", cluster: "prod", ...event })),
    );
    for (const secret of ["\n", "hush-path", saved.secret, node.credential, cluster.tokens.worker]) {
      expect(lines().join()).not.toContain(secret);
    }
  });

  it("has nothing of a batch that was rolled back", async () => {
    await createCluster();
    const lines = captureLog();
    const db = openDb(env.DB);
    const attempt = (holds) =>
      commit(db, [
        ...insertEvents(db, "prod", [{ reason: "NodeKept", message: "x" }], 0),
        requireThat(db, sql`${holds}`),
      ]);
    expect([await attempt(0), lines().length]).toEqual([false, 0]);
    expect([await attempt(1), lines().length]).toEqual([true, 1]);
  });
});
