import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { afterAll, afterEach, describe, expect, it } from "vitest";
import { experimental_readRawConfig } from "wrangler";
import { addressAmong } from "../../cli/deploy/health.ts";
import { runToEnd, scratchFolder } from "../local/support/process.ts";
import { failure, standInCloudflare, success } from "./support/cloudflare.ts";
import { cloudflareSettings } from "./support/tutorial.ts";

const NAME = "staging";
const cloudflare = await standInCloudflare(NAME);
const { rawConfig } = experimental_readRawConfig({ config: "wrangler.toml" });
const migrations = readdirSync("drizzle").filter((file) => file.endsWith(".sql"));

const home = mkdtempSync(join(tmpdir(), "rollcall-deploy-"));
const savedPath = join(home, "rollcall", `${NAME}.env`);
const saved = () => parseEnv(readFileSync(savedPath, "utf8"));
const env = { PATH: process.env.PATH, ...cloudflareSettings(cloudflare, home) };

const rollcall = (args, more) => runToEnd(["node", "cli/main.ts", ...args], { env: { ...env, ...more } });
const deploy = (flags = [], more = {}) => rollcall(["deploy", "--name", NAME, "--url", cloudflare.url, ...flags], more);
const isUpload = (call) => new RegExp(`^(PUT|POST) /workers/scripts/${NAME}(/versions)?$`).test(call);
const writes = () => cloudflare.calls.filter((call) => !call.startsWith("GET"));
const secrets = () => Object.fromEntries(cloudflare.secrets().map(({ name, text }) => [name, text]));

afterEach(() => {
  expect(cloudflare.unanswered).toEqual([]);
  expect(new Set(readFileSync(env.CONNECTION_LOG, "utf8").trim().split("\n"))).toEqual(new Set(["127.0.0.1"]));
  Object.assign(cloudflare, { calls: [], intercept: () => undefined });
});

afterAll(async () => {
  await cloudflare.close();
  rmSync(home, { recursive: true, force: true });
});

// One deployment's life, in order.
describe("rollcall deploy", () => {
  it("keeps the secrets that it made when the first upload fails", async () => {
    cloudflare.databases = Array.from({ length: 10 }, (_, n) => ({ name: `${NAME}-${n}`, uuid: `${n}` }));
    cloudflare.intercept = () => isUpload(cloudflare.calls.at(-1)) && failure(403, 10_023);

    const { code, output } = await deploy(["--location", "weur"]);

    expect({ code, output }).toMatchObject({ code: 1, output: expect.stringContaining("code: 10023") });
    expect(cloudflare.databases.at(-1)).toMatchObject({ name: NAME, primary_location_hint: "weur" });
    expect(saved().ROLLCALL_SECRET).toMatch(/^[\da-f]{64}$/);
    expect(statSync(savedPath).mode & 0o777).toBe(0o600);
    expect(readdirSync(home).filter((entry) => entry.startsWith("rollcall-"))).toEqual([]);
  });

  it("then deploys all that wrangler.toml names, ready for the next command", async () => {
    const { ADMIN_TOKEN, READ_TOKEN, ROLLCALL_SECRET } = saved();

    const { code, output } = await deploy();

    expect(code, output).toBe(0);
    expect(secrets()).toEqual({ ADMIN_TOKEN, READ_TOKEN, ROLLCALL_SECRET });
    for (const secret of Object.values(secrets())) expect(output).not.toContain(secret);
    const named = [...(rawConfig.durable_objects?.bindings ?? []), ...(rawConfig.ratelimits ?? [])].map(
      ({ name }) => name,
    );
    expect(cloudflare.worker.bindings.map(({ name }) => name)).toEqual(
      expect.arrayContaining(["DB", ...named, ...Object.keys(rawConfig.vars ?? {})]),
    );
    expect(cloudflare.worker).toMatchObject({
      bindings: expect.arrayContaining([{ type: "plain_text", name: "HEARTBEAT_LOCATION", text: "weur" }]),
      compatibility_flags: ["global_fetch_strictly_public"],
      observability: { traces: { enabled: false } },
    });
    expect(cloudflare.worker.bindings.map(({ name }) => name)).not.toContain("LOCAL_SERVER");
    expect(cloudflare.worker.migration_tag).toBe(rawConfig.migrations?.at(-1).tag);
    expect(cloudflare.crons).toEqual(rawConfig.triggers.crons);
    const [{ results }] = await cloudflare.query("select name from d1_migrations");
    expect(results.map(({ name }) => name)).toEqual(migrations);
    expect((await rollcall(["create", "cluster", "prod", "--deployment", NAME])).output).toBe("cluster/prod created\n");
  });

  it.each([
    ["a refusal", () => failure(403, 10_000)],
    ["a 404 that is not about the Worker", () => failure(404, 7003)],
    ["an answer that is no list", () => success(null)],
  ])("changes nothing when listing the secrets gives %s", async (_what, reply) => {
    cloudflare.intercept = ({ url }) => url.pathname.endsWith("/secrets") && reply();
    expect((await deploy([], { XDG_CONFIG_HOME: scratchFolder() })).code).toBe(1);
    expect(cloudflare.calls).toContain(`GET /workers/scripts/${NAME}/secrets`);
    expect(writes()).toEqual([]);
  });

  it("goes on without a bucket where R2 is not enabled, unless it has had one", async () => {
    const withR2 = cloudflare.buckets;
    cloudflare.buckets = null;
    expect(await deploy()).toMatchObject({ code: 1, output: expect.stringContaining("delete the line HAS_BUCKET") });
    writeFileSync(savedPath, readFileSync(savedPath, "utf8").replace(/^HAS_BUCKET=.*\n/m, ""));

    expect(await deploy()).toMatchObject({ code: 0, output: expect.stringContaining("R2 is not enabled") });

    expect(cloudflare.binding("BACKUPS")).toBeUndefined();
    cloudflare.buckets = withR2;
    expect((await deploy()).code).toBe(0);
    expect(cloudflare.binding("BACKUPS")).toMatchObject({ type: "r2_bucket", bucket_name: `${NAME}-backups` });
  });

  it("gives no empty database to a Worker that exists", async () => {
    cloudflare.intercept = ({ url }) => url.pathname === "/d1/database" && success([]);
    expect((await deploy()).output).toContain("but no database of that name");
    expect(writes()).toEqual([]);
  });

  it("does not mix up two accounts' deployments of one name", async () => {
    cloudflare.intercept = ({ url }) => url.pathname === "/d1/database" && success([{ name: NAME, uuid: "another" }]);
    expect((await deploy()).output).toContain("choose another --name");
    expect(writes()).toEqual([]);
  });

  it("uploads nothing when a migration fails", async () => {
    // It is applied again, and finds its tables there.
    await cloudflare.query(`update d1_migrations set name = 'hidden' where name = '${migrations[0]}'`);
    const { code, output } = await deploy();
    await cloudflare.query(`update d1_migrations set name = '${migrations[0]}' where name = 'hidden'`);

    expect({ code, output }).toMatchObject({ code: 1, output: expect.stringContaining(migrations[0]) });
    expect(cloudflare.calls.filter(isUpload)).toEqual([]);
  });

  it("upgrades from another machine, migrations first, and replaces no secret", async () => {
    const before = secrets();
    const elsewhere = { XDG_CONFIG_HOME: scratchFolder(), ROLLCALL_SECRET: "stray", WRANGLER_LOG: "none" };

    const { code, output } = await deploy([], { ...elsewhere, WRANGLER_CI_OVERRIDE_NAME: "stray" });

    expect({ code, output }).toMatchObject({
      code: 0,
      output: expect.stringContaining("does not have its admin token"),
    });
    expect(secrets()).toEqual(before);
    expect(cloudflare.calls.findIndex(isUpload)).toBeGreaterThan(
      cloudflare.calls.findLastIndex((call) => call.endsWith("/query")),
    );
    expect((await rollcall(["get", "clusters", "-o", "name", "--deployment", NAME])).output).toBe("prod\n");
  });

  it("rotates one token, remembers its choices, and fails when the Worker is unhealthy", async () => {
    const before = secrets();
    cloudflare.intercept = ({ url }) => url.pathname === "/healthz" && new Response("", { status: 500 });

    const { code, output } = await deploy(["--rotate", "ADMIN_TOKEN", "--single-cron", "--timeout", "1s"]);

    expect({ code, output }).toMatchObject({ code: 1, output: expect.stringContaining("failed its health check") });
    expect(saved().ADMIN_TOKEN).not.toBe(before.ADMIN_TOKEN);
    expect(secrets()).toEqual({ ...before, ADMIN_TOKEN: saved().ADMIN_TOKEN });

    Object.assign(cloudflare, { crons: [], intercept: () => undefined });
    expect(await rollcall(["deploy", "--name", NAME, "--location", "mars"])).toMatchObject({
      code: 0,
      output: expect.stringContaining("--location is not one of"),
    });
    expect(saved().VAR_HEARTBEAT_LOCATION).toBe("weur");
    expect(cloudflare.crons).toEqual(["0/1 * * * *"]);
  });

  it("finds the Worker's address among wrangler's targets", () => {
    expect(addressAmong(["schedule: * * * * *", "https://a.b.workers.dev"])).toBe("https://a.b.workers.dev");
    expect(addressAmong(["example.com/*"])).toBeUndefined();
  });
});
