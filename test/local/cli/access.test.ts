import { describe, expect, it } from "vitest";
import { machine } from "../support/agent.ts";
import { cliCluster, connected, rollcall } from "../support/cli.ts";

describe("a named token", () => {
  it("is made for the cluster of -c, shows in what it changes, and ends when it is deleted", async () => {
    const { name, ok, json, cli } = await cliCluster();
    const { id, token, clusters } = await json(`create admin-token ada --access admin --ttl 1h -c ${name}`);
    const asAda = { env: { ROLLCALL_ADMIN_TOKEN: token } };
    expect(clusters).toEqual([name]);

    expect(await ok("whoami", asAda)).toMatch(new RegExp(`ada.*admin.*${name}`, "s"));
    await ok("create token --role worker", asAda);
    expect((await ok("get events --actor ada")).trim().split("\n")).toEqual([
      expect.anything(),
      expect.stringContaining("TokenCreated"),
    ]);
    expect(await ok(`get audit --actor ada -c ${name}`)).toMatch(/ada +127.0.0.1 .*Created worker join token/);

    await ok(`delete admin-token ${id} --yes`);
    expect(await cli("get nodes", asAda)).toMatchObject({ code: 1, stderr: expect.stringContaining("was revoked") });
  });

  it("must say what it may do", async () => {
    expect(await rollcall("create admin-token ada", { env: connected })).toMatchObject({ code: 2, stdout: "" });
  });
});

it("an agent waits for its approval, says how to give it, and then registers", async () => {
  const cluster = await cliCluster();
  const { token } = await cluster.json("create token --role control-plane --require-approval");
  const agent = machine({ ROLLCALL_TOKEN: token, ROLLCALL_NODE_NAME: "cp1" }).start();
  const command = /rollcall (approve node cp1 --id \w+ -c [\w-]+)/;
  await expect.poll(() => agent.output).toMatch(command);
  expect(await cluster.ok("get join-requests")).toMatch(/cp1 .*control-plane .*127.0.0.1/);

  const [, line] = command.exec(agent.output);
  expect(await cluster.cli(line, { typed: "n\n" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("cluster's keys"),
  });
  await cluster.ok(line, { typed: "y\n" });

  await expect.poll(() => cluster.node("cp1"), { timeout: 60_000 }).toBeDefined();
});
