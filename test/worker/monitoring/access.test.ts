import { env } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import { advance, call, dumpDatabase, expectProblem, ok } from "../support/api.ts";
import { app } from "../support/app.ts";
import { createCluster } from "../support/cluster.ts";
import { browse, postSignIn, READ_TOKEN, reader } from "./support.ts";

const adminRoutes = [
  ...new Set(
    app.routes
      .filter(({ path }) => path.startsWith("/v1/clusters") && !path.endsWith("/doorbell"))
      .map((r) => `${r.method} ${r.path}`),
  ),
].map((route) => route.replace(":cluster", "prod").replace(/:\w+/, "w1").split(" "));

describe("the read-only token", () => {
  it("passes the guard of every admin read, and is refused on every write and on a backup's content", async () => {
    await (await createCluster()).boot("w1");
    const before = await dumpDatabase();
    expect(adminRoutes.length).toBeGreaterThan(30);
    for (const [method, path] of adminRoutes) {
      const isRead = method === "GET" && !path.endsWith("/content");
      if (isRead) expect([200, 404], path).toContain((await reader(method, path)).status);
      else await expectProblem(reader(method, path), 403, "read_only_token", /admin token/);
    }
    expect(await dumpDatabase()).toEqual(before);
  });

  it("is no join token or node credential", async () => {
    const cluster = await createCluster();
    await expectProblem(reader("POST", "/v1/register", { body: cluster.application("w1") }), 401, "invalid_token");
    await expectProblem(reader("POST", "/v1/heartbeat", { body: { ready: true } }), 401, "invalid_credential");
  });

  it("opens nothing while unset or blank, and may be set with a newline", async () => {
    for (const path of ["/v1/clusters", "/metrics", "/http_sd/prod"]) {
      await expectProblem(call("GET", path), 401, "missing_token");
      await expectProblem(call("GET", path, { bearer: READ_TOKEN }), 401, "invalid_token");
    }
    const bindings = { READ_TOKEN: " \n" };
    expect((await call("POST", "/dashboard/sign-in", { raw: "token=", bindings })).status).toBe(401);
    await ok(reader("GET", "/v1/clusters", { bindings: { READ_TOKEN: `${READ_TOKEN}\n` } }));
  });

  it("is not shown kubeadm settings, which may hold secrets", async () => {
    const kubeadm = { patches: { "etcd.yaml": "password: hush" } };
    const cluster = await createCluster({ kubeadm });
    await cluster.token("worker", { kubeadm });
    for (const path of ["/v1/clusters", cluster.path, `${cluster.path}/tokens`]) {
      const { text } = await reader("GET", path);
      expect(text).toContain('"kubeadm":{"patches":"hidden"}');
      expect(text).not.toContain("hush");
    }
    expect((await cluster.get()).kubeadm).toEqual(kubeadm);
  });
});

const statusWith = async (cookie) =>
  (await call("GET", "/dashboard", { headers: { cookie }, bindings: { READ_TOKEN } })).status;

describe("the dashboard's sign-in", () => {
  it("stands before every page", async () => {
    const pages = app.routes.filter(({ method, path }) => method === "GET" && /^\/dashboard($|\/clusters)/.test(path));
    const paths = new Set(pages.map(({ path }) => path.replaceAll(":", "")));
    expect(paths.size).toBe(4);
    for (const path of paths) {
      const { status, headers } = await call("GET", path);
      expect([status, headers.get("location")]).toEqual([303, expect.stringMatching(/^\/dashboard\/sign-in/)]);
    }
  });

  it("gives either token a cookie that holds neither, and is no use to the API", async () => {
    for (const token of [READ_TOKEN, env.ADMIN_TOKEN]) {
      const [cookie, ...attributes] = (await postSignIn({ token })).headers.get("set-cookie").split("; ");
      expect(cookie).toMatch(/^__Host-rollcall_session=\d+\.[0-9a-f]{64}$/);
      expect(attributes.sort()).toEqual(["HttpOnly", "Max-Age=43200", "Path=/", "SameSite=Lax", "Secure"]);
      expect(await statusWith(cookie)).toBe(200);
      await expectProblem(call("GET", "/v1/clusters", { headers: { cookie } }), 401, "missing_token");
    }
  });

  it("answers a wrong token with 401, and does not repeat it", async () => {
    const { status, headers, text } = await postSignIn({ token: "mistyped" });
    expect([status, headers.get("set-cookie")]).toEqual([401, null]);
    expect(text).toContain("neither an admin token nor a read token");
    expect(text).not.toContain("mistyped");
  });

  it("ends a session when its token or ROLLCALL_SECRET changes, and no other", async () => {
    const sessions = [await browse(READ_TOKEN), await browse(env.ADMIN_TOKEN)];
    const after = (bindings) =>
      Promise.all(sessions.map(async (visit) => (await visit("/dashboard", bindings)).status));
    expect(await after({ READ_TOKEN: "new" })).toEqual([303, 200]);
    expect(await after({ READ_TOKEN: undefined })).toEqual([303, 200]);
    expect(await after({ ADMIN_TOKEN: "new" })).toEqual([200, 303]);
    expect(await after({ ROLLCALL_SECRET: "new" })).toEqual([303, 303]);
  });

  it("ends a session after 12 hours, whatever its cookie claims", async () => {
    const { cookie } = await browse();
    advance(12 * 3600 - 1);
    expect(await statusWith(cookie)).toBe(200);
    advance(1);
    expect(await statusWith(cookie)).toBe(303);
    expect(await statusWith(cookie.replace("=", "=9"))).toBe(303);
  });

  it("clears the cookie on sign-out", async () => {
    const { status, headers } = await call("POST", "/dashboard/sign-out");
    expect([status, headers.get("set-cookie")]).toEqual([303, expect.stringMatching(/session=; Max-Age=0/)]);
  });

  it("leads back to the page that was asked for, and never out of the dashboard", async () => {
    const landing = async (next) => (await postSignIn({ token: READ_TOKEN, next })).headers.get("location");
    const wanted = "/dashboard/clusters/prod?q=zone%3Da&status=Unknown";
    const next = new URL((await call("GET", wanted)).headers.get("location"), "https://x.test").searchParams.get(
      "next",
    );
    expect(await landing(next)).toBe(wanted);
    for (const away of [
      "https://x.test/",
      "//x.test",
      "/dashboard/clusters/../../agent",
      "/dashboard/clusters/a\r\nb",
    ]) {
      expect(await landing(away)).toBe("/dashboard");
    }
  });

  it("refuses a form from another site, and an oversized one", async () => {
    const from = (origin) => postSignIn({ token: READ_TOKEN }, { headers: { origin } });
    expect((await from("https://rollcall.test")).status).toBe(303);
    for (const origin of ["https://x.test", "null"]) {
      expect(await from(origin)).toMatchObject({ status: 403, text: expect.stringContaining("another site") });
    }
    expect((await postSignIn({ token: "x".repeat(70_000) })).status).toBe(413);
  });
});
