import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { faultyLink, machine, quickCluster } from "../../support/agent.ts";

async function newMachine(settings, clusterSettings) {
  const cluster = await quickCluster(clusterSettings);
  const token = await cluster.token("worker");
  return {
    cluster,
    host: machine({ ROLLCALL_TOKEN: token, ROLLCALL_NODE_NAME: "w1", ROLLCALL_PROVIDER_ID: "none", ...settings }),
  };
}

describe("rollcall-agent doctor", () => {
  it("checks a machine before it joins, and changes nothing", async () => {
    const { cluster, host } = await newMachine();
    const { code, stdout } = await host.run("doctor");
    expect(stdout).toContain(`ok      token: It makes a worker node of cluster ${cluster.name}.`);
    expect(code).toBe(0);
    expect(readdirSync(host.dir)).toEqual([]);
    expect((await cluster.call("GET", "/nodes")).items).toEqual([]);
  });

  it.each([
    [{ ROLLCALL_TOKEN: "" }, /broken +settings: set ROLLCALL_TOKEN/],
    [
      { ROLLCALL_TOKEN: "rct_wrong" },
      /broken +token: Rollcall refuses it: HTTP 401 invalid_token.*\n +Next: rollcall create token/,
    ],
    [{ ROLLCALL_URL: "http://127.0.0.1:1" }, /broken +rollcall: It cannot be reached: .*\n +Next: curl -v/],
  ])("exits with 1, and names the cause and the next command, for %j", async (settings, finding) => {
    const { host } = await newMachine(settings);
    expect(await host.run("doctor")).toMatchObject({ code: 1, stdout: expect.stringMatching(finding) });
  });

  it("says what a kubeadm cluster needs, in JSON too", async () => {
    const { host } = await newMachine({ PATH: "/usr/bin:/bin" }, { bootstrap: "kubeadm" });
    const { code, stdout } = await host.run("doctor -o json");
    expect([code, JSON.parse(stdout).healthy]).toEqual([1, false]);
    expect(JSON.parse(stdout).checks).toContainEqual(
      expect.objectContaining({
        level: "broken",
        name: "prerequisites",
        message: expect.stringMatching(/^To join, it needs: /),
      }),
    );
  });

  it("finds a clock that is wrong", async () => {
    const link = await faultyLink();
    link.answer = (path) =>
      path === "/healthz" && [200, '{"ok":true}', { date: new Date(Date.now() - 3_600_000).toUTCString() }];
    const { host } = await newMachine({ ROLLCALL_URL: link.url });
    expect((await host.run("doctor")).stdout).toMatch(/broken +clock: It differs from Rollcall's by 3\d{3} s/);
  });

  it("follows a node onto the roll and off it", async () => {
    const { cluster, host } = await newMachine();
    const agent = host.start();
    await expect.poll(() => host.read("registration")).toBeDefined();
    expect(await host.run("doctor")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/ok +node: It is on the roll as worker node w1/),
    });
    await agent.stop();
    await cluster.call("DELETE", "/nodes/w1?force=true");
    expect(await host.run("doctor")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/broken +node: .*node_removed/),
    });
  });
});
