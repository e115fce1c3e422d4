import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { expect, it } from "vitest";
import { kubectlWith } from "../local/support/kubectl.ts";
import { launchForTest, runToEnd, scratchFolder } from "../local/support/process.ts";
import { urlOf } from "../local/support/server.ts";
import { adminOf } from "../support/admin.ts";
import { serveCloud } from "../support/cloud-server.ts";
import { commandsOf } from "../support/manual.ts";

// The guides' commands that need no Kubernetes, in a real shell, against the server that the guide to deploying starts.

/** The reader answers every question with yes. */
const ROLLCALL = `rollcall() {
  case $1 in adopt | approve | delete) set -- "$@" --yes ;; esac
  node "$CHECKOUT/cli/main.ts" "$@"
}`;

async function newReader() {
  const folder = scratchFolder();
  const env = { PATH: process.env.PATH, HOME: folder, CHECKOUT: process.cwd() };
  const argv = (script) => ["bash", "-ec", `${ROLLCALL}\ncd "$HOME"\n${script}`];
  const [, serve] = commandsOf("docs/deploying.md");
  const url = await urlOf(launchForTest(argv(serve.replace("8787", "0")), { env }));
  const { ADMIN_TOKEN: adminToken } = parseEnv(readFileSync(join(folder, "DIR/secrets.env"), "utf8"));
  Object.assign(env, { ROLLCALL_URL: url, ROLLCALL_ADMIN_TOKEN: adminToken });
  const prod = adminOf({ url, adminToken }, "prod");
  await prod.put({ bootstrap: "none" });
  const start = (script, more) => launchForTest(argv(script), { env: { ...env, ...more } });
  return {
    url,
    folder,
    prod,
    old: adminOf({ url, adminToken }, "old"),
    start,
    async run(script, more) {
      const { code, output, stdout } = await runToEnd(argv(script), { env: { ...env, ...more } });
      expect(code, output).toBe(0);
      return stdout;
    },
    /** Runs a join line on a machine that is a folder. */
    boot(line, name) {
      const directory = scratchFolder();
      return start(line, {
        ...{ ROLLCALL_DIR: directory, ROLLCALL_FOREGROUND: "1", ROLLCALL_PROVIDER_ID: "none" },
        ...{ ROLLCALL_INSTANCE_DATA: join(directory, "none"), ROLLCALL_ADDRESS: "127.0.0.1", ROLLCALL_NODE_NAME: name },
      });
    },
  };
}

function commandsIn(page, count) {
  const commands = commandsOf(`docs/${page}.md`);
  expect(commands).toHaveLength(count);
  return commands;
}

it("adding a node", async () => {
  const [createToken, watch] = commandsIn("adding-a-node", 2);
  const reader = await newReader();

  const line = await reader.run(createToken);
  const watching = reader.start(watch);
  reader.boot(line, "w1");

  await expect.poll(() => watching.output, { timeout: 60_000 }).toMatch(/^w1 +Ready/m);
});

it("preparing machines", async () => {
  const [makeUserData] = commandsIn("preparing-machines", 1);
  const reader = await newReader();

  await reader.run(makeUserData);

  expect(readFileSync(join(reader.folder, "user-data.yaml"), "utf8")).toMatch(/^#cloud-config\n.*ROLLCALL_PREPARE=1/s);
});

it("adopting", async () => {
  const [adopt, correctRole] = commandsIn("adopting", 2);
  const reader = await newReader();
  const server = {
    kind: "Node",
    metadata: { name: "server-1" },
    status: {
      addresses: [{ type: "InternalIP", address: "10.0.0.1" }],
      conditions: [{ type: "Ready", status: "True" }],
    },
  };
  const { PATH } = kubectlWith({
    nodes: { items: [server] },
    "pods,daemonsets,deployments": { items: [] },
    configmap: {},
  });

  await reader.run(adopt, { PATH });
  expect(await reader.old.call("GET", "")).toMatchObject({ paused: false });
  expect(await reader.old.nodes()).toMatchObject([{ name: "server-1", role: "worker" }]);

  await reader.run(correctRole);
  expect(await reader.old.nodes()).toMatchObject([{ role: "control-plane" }]);
});

it("a token for monitoring", async () => {
  const [createToken] = commandsIn("monitoring", 1);
  const reader = await newReader();

  await reader.run(createToken);

  const headers = { authorization: `Bearer ${readFileSync(join(reader.folder, "read-token"), "utf8").trim()}` };
  expect(await (await fetch(`${reader.url}/metrics`, { headers })).text()).toContain('cluster="prod"');
});

it("who may do what", async () => {
  const [namedTokens, audit, bindToken, askApproval, approve] = commandsIn("access", 5);
  const reader = await newReader();
  const { prod, run } = reader;

  const [beforeDeleting, deleting] = namedTokens.split(/^(?=rollcall delete)/m);
  const said = await run(beforeDeleting);
  const asAlice = { ROLLCALL_ADMIN_TOKEN: /rca_\S+/.exec(said)[0] };
  await run("rollcall create cluster staging", asAlice);
  expect(await run(audit)).toMatch(/alice@example.com .*Created cluster staging/);
  const { items } = JSON.parse(await run("rollcall get admin-tokens -o json"));
  await run(deleting.replace("ID", items.find(({ name }) => name === "alice@example.com").id));
  expect(await run("rollcall whoami 2>&1 || true", asAlice)).toContain("was revoked");

  const cloud = await serveCloud("hetzner");
  await prod.call("PUT", "/providers/hetzner", cloud.account());
  await run(bindToken);
  expect((await prod.call("GET", "/tokens")).items).toMatchObject([{ role: "worker", provider: "hetzner" }]);

  const agent = reader.boot(await run(askApproval), "cp-4");
  await expect.poll(() => agent.output, { timeout: 60_000 }).toMatch(/--id \w+/);
  await run(approve.replace("--id ID", /--id \w+/.exec(agent.output)[0]));
  await expect.poll(() => prod.node("cp-4"), { timeout: 60_000 }).toMatchObject({ role: "control-plane" });
});
