import { describe, expect, it } from "vitest";
import { admin, call, dumpDatabase, expectProblem, ok, query } from "../support/api.ts";
import { standInCloud } from "../support/clouds.ts";
import { FLEET_CLOUDS, poolOn, runningPool, settingsIn } from "../support/machine-pools.ts";

describe("saving a machine pool", () => {
  it("creates nothing by itself, fills in the defaults, and leaves what a later save omits", async () => {
    const pool = await poolOn("hetzner", { labels: { tier: "web" }, joinTimeoutSeconds: 60 });

    expect(await ok(pool.put({ count: 5, joinTimeoutSeconds: null }))).toMatchObject({
      ...{ provider: "cloud", role: "worker", count: 5, template: pool.cloud.template, labels: { tier: "web" } },
      ...{ joinTimeoutSeconds: 900, replaceUnhealthyAfterSeconds: null, machines: [], halted: null, warnings: [] },
    });
    expect(pool.cloud.changes()).toEqual([]);
  });

  it("writes nothing when it is saved again, whatever the order of its keys", async () => {
    const pool = await poolOn("hetzner");
    const before = await dumpDatabase();

    await ok(pool.put({ template: Object.fromEntries(Object.entries(pool.cloud.template).reverse()) }));

    expect(await dumpDatabase()).toEqual(before);
  });

  it.each([
    [{ count: 251 }, "invalid_request", /may have 250 machines/],
    [{ count: -1 }, "invalid_request", /count/],
    [{ role: "control-plane", count: 2 }, "invalid_request", /odd count up to 7/],
    [{ role: "control-plane", count: 9 }, "invalid_request", /odd count up to 7/],
    [{ joinTimeoutSeconds: 0 }, "invalid_request", /joinTimeoutSeconds/],
    [{ cuont: 3 }, "invalid_request", /cuont/],
    [{ url: "https://a.test/path" }, "invalid_endpoint", /no path/],
    [{ agentSettings: { ROLLCALL_TOKEN: "x" } }, "invalid_request", /cannot set this/],
    [{ agentSettings: { ROLLCALL_INTERFAC: "x" } }, "invalid_request", /nearest is ROLLCALL_INTERFACE/],
    [{ agentSettings: { ROLLCALL_HOOK: "a\nROLLCALL_URL=b" } }, "invalid_request", /one line/],
    [{ template: { image: "debian-12" } }, "invalid_template", /server_type/],
    [{ template: { server_type: "a", image: "b", name: "mine" } }, "invalid_template", /name: Rollcall sets this/],
    [{ template: { server_type: "a", image: "b", user_data: "#!/bin/sh" } }, "invalid_template", /under its runcmd/],
    [
      { template: { server_type: "a", image: "b", user_data: `a: ${"b".repeat(32_700)}` } },
      "invalid_template",
      /hetzner takes 32768/,
    ],
  ])("refuses %j, and writes nothing", async (patch, code, detail) => {
    const pool = await poolOn("hetzner");
    const before = await dumpDatabase();

    await expectProblem(pool.put(patch), 422, code, detail);

    expect(await dumpDatabase()).toEqual(before);
  });

  it("says what a new pool lacks, and which account there is not", async () => {
    const pool = await poolOn("hetzner", null);
    await expectProblem(pool.put({ count: 1 }), 422, "invalid_request", /provider, a role, a count and a template/);
    await expectProblem(
      pool.put({ provider: "nope", role: "worker", count: 1, template: {} }),
      404,
      "provider_not_found",
    );
  });

  it.each(["gce", "azure", "openstack"])("on %s, says to use the cloud's scaling group", async (name) => {
    const pool = await poolOn("hetzner", null);
    await ok(admin("PUT", `${pool.cluster.path}/providers/other`, standInCloud(name).account()));

    const saving = pool.put({ provider: "other", role: "worker", count: 1, template: {} });

    await expectProblem(saving, 422, "unsupported_by_cloud", /scaling group/);
  });

  it("keeps its role, its account and its cluster while it has machines", async () => {
    const { put, cluster } = await runningPool("hetzner");

    await expectProblem(put({ role: "control-plane", count: 3 }), 409, "machine_pool_not_empty");
    await expectProblem(admin("DELETE", `${cluster.path}/providers/cloud`), 409, "provider_in_use", /machine pool web/);
    await expectProblem(admin("DELETE", cluster.path), 409, "cluster_not_empty", /rollcall destroy cluster prod/);
  });

  it("gives machines the address at which it was saved, unless it has a url", async () => {
    const pool = await poolOn("hetzner", { count: 1 });
    const urls = () => [...pool.cloud.created.values()].map(({ userData }) => settingsIn(userData).ROLLCALL_URL);
    await pool.run();

    expect((await ok(pool.put({}, { origin: "http://127.0.0.1:8787" }))).warnings).toEqual([
      expect.stringMatching(/Set the pool's url/),
    ]);
    expect(await ok(pool.put({ url: "https://front.example.com/", count: 2 }))).toMatchObject({ pending: false });
    await pool.run();

    expect(urls()).toEqual(["https://rollcall.test", "https://front.example.com"]);
  });

  it("hides what may be secret from the read-only token, events and the SQL views", async () => {
    const pool = await poolOn("hetzner");
    await ok(
      pool.put({
        template: { ...pool.cloud.template, user_data: "password: hunter2" },
        agentSettings: { ROLLCALL_PROXY: "http://hunter2@p" },
      }),
    );
    await pool.settle(2);

    const read = await call("GET", pool.path, { bearer: "reader", bindings: { READ_TOKEN: "reader" } });

    expect(read.body).toMatchObject({ template: { user_data: "hidden" }, count: 2 });
    const views = [await query("select * from machine_pool_status"), await query("select * from machine_status")];
    expect(views).toMatchObject([
      [{ name: "web", count: 2, running: 2, is_pending: 0 }],
      Array(2).fill({ state: "Running", node: expect.any(String) }),
    ]);
    expect(JSON.stringify([read.body, views, await pool.cluster.events()])).not.toContain("hunter2");
    const stored = JSON.stringify(await dumpDatabase());
    for (const secret of ["root-password", ...pool.cloud.billed().map(pool.tokenOf)])
      expect(stored).not.toContain(secret);
  });
});

describe.each(FLEET_CLOUDS)("a create call on %s", (name) => {
  it("has the template, a unique name, the tags, a zone in turn, and the owner's cloud-config", async () => {
    const pool = await poolOn(name, null);
    const { cloud } = pool;
    const template = { ...cloud.template, [cloud.userDataField]: "#cloud-config\npackages: [htop]\n" };
    await ok(pool.put({ provider: "cloud", role: "worker", count: 3, template, zones: ["a", "b"] }));

    await pool.run();

    const orders = [...cloud.created.values()];
    expect(orders.map(({ zone }) => zone)).toEqual(["a", "b", "a"]);
    expect(new Set(orders.map((order) => order.name)).size).toBe(3);
    for (const order of orders) {
      expect(order).toMatchObject({
        name: expect.stringMatching(/^prod-web-[0-9a-f]{12}$/),
        tags: { "rollcall-cluster": expect.stringMatching(/^prod-\w+$/), "rollcall-pool": "web" },
        request: cloud.template,
        userData: expect.stringMatching(/^#cloud-config\npackages: \[ ?htop ?\]\n/),
      });
    }
  });
});
