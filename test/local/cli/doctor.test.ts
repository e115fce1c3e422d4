import { describe, expect, it } from "vitest";
import { serveCloud } from "../../support/cloud-server.ts";
import { faultyLink } from "../support/agent.ts";
import { cliCluster, reply } from "../support/cli.ts";

async function withAccount() {
  const [cluster, cloud] = [await cliCluster(), await serveCloud("hetzner")];
  await cluster.call("PUT", "/providers/hz", cloud.account());
  // The shared server fires no cron.
  await cluster.call("POST", "/reconcile");
  return { ...cluster, cloud };
}

describe("rollcall doctor", () => {
  it("exits with 0 when only advice is left, and says what it checked", async () => {
    const { cli, put, name } = await withAccount();
    await put({ paused: true });
    const { code, stdout } = await cli("doctor");
    expect(code).toBe(0);
    expect(stdout).toMatch(/^Rollcall at http.*\n(.*\n)* +ok +.*migrations/);
    expect(stdout).toMatch(/advice +The cluster is paused \(ClusterPaused\)/);
    expect(stdout).toContain(`Next: rollcall resume cluster ${name}`);
    expect(stdout).toMatch(/ok +crons, cloud accounts\n\nNothing is broken. Only advice is left.\n$/);
  });

  it("calls the cloud, exits with 1 on a refusal, and agrees with describe", async () => {
    const { cli, ok, cloud, name } = await withAccount();
    cloud.intercept = () => cloud.failure(401);

    const { code, stdout, stderr } = await cli("doctor");

    expect({ code, stderr }).toEqual({ code: 1, stderr: "" });
    const finding =
      /broken +The cloud refuses the credentials of account hz.*\n.*HTTP 401.*\n.*\n.*\n +Next: rollcall set provider hz/;
    expect(stdout).toMatch(finding);
    expect(await ok("describe cluster")).toMatch(finding);
    const json = await cli("doctor -o json");
    expect([json.code, JSON.parse(json.stdout)]).toMatchObject([
      1,
      {
        healthy: false,
        deployment: { healthy: true },
        clusters: [{ name, findings: [{ reason: "CloudCredentialRefused" }] }],
      },
    ]);
  });

  it("says how old a large cluster's count of workers is", async () => {
    const { cli, ok } = await cliCluster();
    const items = Array.from({ length: 301 }, (_, n) => ({ metadata: { name: `w${n}` } }));
    await ok("apply nodes -f -", { stdin: JSON.stringify({ kind: "NodeList", items }) });
    await ok("reconcile");
    expect((await cli("doctor")).stdout).toMatch(/The workers were counted \w+ ago\./);
  });

  it("calls nothing with a token that only reads", async () => {
    const { cli, json, cloud, name } = await withAccount();
    const { token } = await json(`create admin-token ${name.slice(0, 12)} --access read`);
    cloud.intercept = () => cloud.failure(401);
    expect(await cli("doctor", { env: { ROLLCALL_ADMIN_TOKEN: token } })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("no cloud account and no bucket is called"),
    });
  });

  it("reports a Rollcall that lacks a secret as a finding", async () => {
    const link = await faultyLink();
    link.answer = () => reply({ code: "not_configured", detail: "Rollcall needs ADMIN_TOKEN to be set." }, 503);
    const { code, stdout } = await (await cliCluster()).cli("doctor -o json", { env: { ROLLCALL_URL: link.url } });
    expect([code, JSON.parse(stdout).deployment.findings]).toMatchObject([
      1,
      [{ reason: "RollcallUnusable", cause: "Rollcall needs ADMIN_TOKEN to be set.", command: "rollcall deploy" }],
    ]);
  });
});
