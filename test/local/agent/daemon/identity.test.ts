import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { agentScript, faultyLink, machine, quickCluster, refusal, server } from "../../support/agent.ts";
import { runToEnd } from "../../support/process.ts";

async function worker(settings, clusterSettings) {
  const cluster = await quickCluster(clusterSettings);
  const host = machine({ ROLLCALL_TOKEN: await cluster.token("worker"), ROLLCALL_NODE_NAME: "w1", ...settings });
  return { cluster, host };
}

function giveInstanceData(host, v1) {
  const decoy = { v1: { instance_id: "i-decoy" }, note: 'a "quoted" }, "instance_id": "i-quoted"' };
  writeFileSync(join(host.dir, "instance-data.json"), JSON.stringify({ ds: decoy, keys: ["v1"], v1 }, null, 1));
}

const onAws = (id, name) => ({
  cloud_name: "aws",
  instance_id: id,
  availability_zone: "eu-west-1b",
  local_hostname: name,
});
const WITHOUT_METADATA = { cloud_name: "none", instance_id: "iid-datasource-none", local_hostname: "w1" };
const allReady = (cluster, ...names) =>
  expect.poll(cluster.statuses).toEqual(Object.fromEntries(names.map((name) => [name, "Ready"])));

describe("the agent takes its facts", () => {
  it("from settings first", async () => {
    const { cluster, host } = await worker({
      ROLLCALL_ADDRESS: "127.0.0.7, ::1",
      ROLLCALL_PROVIDER_ID: 'metal://"rack\\7"',
      ROLLCALL_LABELS: "rack=r7, gpu ",
    });
    giveInstanceData(host, onAws("i-0abc", "ip-10-0-0-1"));
    host.start();
    await allReady(cluster, "w1");
    expect(await cluster.node("w1")).toMatchObject({
      addresses: ["127.0.0.7", "::1"],
      providerID: 'metal://"rack\\7"',
      labels: { rack: "r7", gpu: "" },
    });
    expect(statSync(join(host.dir, "registration")).mode & 0o777).toBe(0o600);
  });

  it.each([
    [onAws("i-0abc", "IP-10-0-0-1"), "ip-10-0-0-1", "aws:///eu-west-1b/i-0abc"],
    [
      { cloud_name: "hetzner", instance_id: 4711, availability_zone: null, local_hostname: "h1" },
      "h1",
      "hcloud://4711",
    ],
    [{ cloud_name: "e24cloud", instance_id: "i-0abc", local_hostname: "e1" }, "e1", null],
  ])("then from cloud-init: %j", async (v1, name, providerID) => {
    const { cluster, host } = await worker({ ROLLCALL_NODE_NAME: "" });
    giveInstanceData(host, v1);
    host.start();
    await expect.poll(cluster.nodes).toMatchObject([{ name, providerID }]);
  });

  it("with the domain, unless the machine's record is from before names had one", async () => {
    const cluster = await quickCluster();
    await cluster.call("POST", "/nodes", { metadata: { name: "n1" }, spec: { providerID: "hcloud://1" } });
    const token = await cluster.token("worker");
    for (const [index, name] of ["n1.fsn", "n1.nbg"].entries()) {
      const host = machine({ ROLLCALL_TOKEN: token });
      const v1 = { cloud_name: "hetzner", instance_id: index + 1, local_hostname: "n1" };
      const ds = { meta_data: { "local-hostname": name } };
      writeFileSync(join(host.dir, "instance-data.json"), JSON.stringify({ ds, v1 }));
      host.start();
    }
    await allReady(cluster, "n1", "n1.nbg");
  });

  it("then from the host", async () => {
    const link = await faultyLink();
    const { host } = await worker({ ROLLCALL_URL: link.url, ROLLCALL_NODE_NAME: "", ROLLCALL_ADDRESS: "" });
    host.start();
    await expect.poll(() => link.count("/register")).toBeGreaterThan(0);
    const registerRequest = JSON.parse(link.requests.find(({ path }) => path === "/v1/register").body);
    expect(registerRequest).toMatchObject({ name: hostname(), providerID: "" });
    expect(registerRequest.addresses[0]).toMatch(/^[\da-f.:]+$/);
  });
});

describe("the agent's identity", () => {
  it("survives a lost reply, a restart and a new host name", async () => {
    const link = await faultyLink();
    link.answer = async (_, forward) => link.requests.length === 1 && (await forward()) && [502, "Bad gateway"];
    const { cluster, host } = await worker({ ROLLCALL_URL: link.url, ROLLCALL_NODE_NAME: "" });
    giveInstanceData(host, onAws("i-1", "before"));
    const first = host.start();
    await allReady(cluster, "before");
    await first.stop("SIGKILL");
    const { id, lastSeen } = await cluster.node("before");

    giveInstanceData(host, onAws("i-1", "after"));
    host.start();

    await expect.poll(async () => (await cluster.node("before")).lastSeen).not.toBe(lastSeen);
    expect(await cluster.nodes()).toMatchObject([{ id }]);
    expect(link.count("/register")).toBe(2);
  });

  it("survives a boot without the metadata service, and is still discarded on a clone after it", async () => {
    const { cluster, host } = await worker({ ROLLCALL_NODE_NAME: "" });
    const boot = async (v1) => {
      giveInstanceData(host, v1);
      const agent = host.start();
      await expect.poll(() => agent.output).toMatch(/(registered|carrying on) as worker/);
      await agent.stop();
      return (await cluster.nodes()).map(({ name, providerID }) => `${name} ${providerID}`);
    };
    const original = await boot(onAws("i-1", "w1"));
    const registration = host.read("registration");

    expect(await boot(WITHOUT_METADATA)).toEqual(original);
    expect(host.read("registration")).toContain(/^credential=.*/m.exec(registration)[0]);
    expect(await boot(onAws("i-2", "clone"))).toEqual(["clone aws:///eu-west-1b/i-2", ...original]);
  });

  it("comes back on an admin's word, after the released agent has thrown it away", async () => {
    const cluster = await quickCluster({ bootstrap: "kubeadm", podCIDRs: ["10.244.0.0/16"] });
    const token = await cluster.token("control-plane");
    const host = machine({ ROLLCALL_TOKEN: token, ROLLCALL_URL: server.url, ROLLCALL_APISERVER_COMMAND: "true" });
    const releasedAgent = readFileSync(new URL("../../../released/v1/agent.sh", import.meta.url), "utf8");
    const bootReleased = async (v1, message) => {
      giveInstanceData(host, v1);
      const agent = host.start({}, releasedAgent);
      await expect.poll(() => agent.output).toMatch(message);
      await agent.stop();
    };
    writeFileSync(join(host.dir, "membership"), "state=joined\naction=init\n");
    await bootReleased(onAws("i-1", "cp1"), /registered as/);
    const done = { outcome: "done", alreadyMember: true, caHash: `sha256:${"c".repeat(64)}`, endpoint: "cp1:6443" };
    const headers = { authorization: `Bearer ${/^credential=(.*)/m.exec(host.read("registration"))[1]}` };
    expect((await fetch(`${server.url}/v1/join`, { method: "POST", headers, body: JSON.stringify(done) })).ok).toBe(
      true,
    );
    const { id, podCIDRs } = await cluster.node("cp1");
    await bootReleased({ ...WITHOUT_METADATA, local_hostname: "cp1" }, /Starting afresh[\s\S]*name_in_use/);
    await cluster.put({ bootstrap: "kubeadm", podCIDRs: ["10.244.0.0/16"], policy: { missedBeats: 2 } });
    await expect.poll(cluster.statuses).toEqual({ cp1: "Unknown" });

    giveInstanceData(host, onAws("i-1", "cp1"));
    const agent = host.start();
    await expect.poll(() => agent.output).toContain("rollcall reclaim node cp1 --fingerprint");
    const [, fingerprint] = /--fingerprint (\w+)/.exec((await host.run("status")).output);
    expect(host.read("membership")).toContain("state=foreign");
    await cluster.call("POST", "/nodes/cp1/reclaim", { fingerprint });

    await expect.poll(() => host.read("membership")).toBe("state=joined\naction=init\n");
    expect(await cluster.nodes()).toMatchObject([{ id, podCIDRs }]);
  });

  it("is discarded on a cloned disk", async () => {
    const cluster = await quickCluster();
    const settings = { ROLLCALL_TOKEN: await cluster.token("worker") };
    const [original, clone] = [machine(settings), machine(settings)];
    giveInstanceData(original, onAws("i-1", "original"));
    const agent = original.start();
    await allReady(cluster, "original");
    await agent.stop();

    cpSync(original.dir, clone.dir, { recursive: true });
    giveInstanceData(clone, onAws("i-2", "clone"));
    clone.start();

    await allReady(cluster, "original", "clone");
  });

  it("is not shared with a second agent", async () => {
    const { cluster, host } = await worker();
    host.start();
    await allReady(cluster, "w1");
    expect(await host.run("run")).toMatchObject({ code: 1, output: expect.stringMatching(/already running/) });
  });

  it("ends with the node's removal, across restarts, until it is forgotten", async () => {
    const { cluster, host } = await worker();
    const agent = host.start();
    await allReady(cluster, "w1");
    expect((await host.run("forget")).output).toMatch(/still on the roll/);

    await cluster.call("DELETE", "/nodes/w1?force=true");

    expect(await agent.exited).toBe(3);
    expect(agent.output).toMatch(/an admin deleted it/);
    expect((await host.run("run")).code).toBe(3);
    expect(await cluster.nodes()).toEqual([]);
    await host.run("forget");
    host.start();
    await allReady(cluster, "w1");
  });

  it("ends with leave", async () => {
    const { cluster, host } = await worker();
    const agent = host.start();
    await allReady(cluster, "w1");
    expect((await host.run("leave")).code).toBe(0);
    expect(await agent.exited).toBe(3);
    expect((await host.run("status")).stdout).toMatch(/Removed:/);
  });

  it("is stated again, block and all, to a database that has forgotten it", async () => {
    const link = await faultyLink();
    const { cluster, host } = await worker({ ROLLCALL_URL: link.url }, { podCIDRs: ["10.244.0.0/16"] });
    host.start();
    await allReady(cluster, "w1");

    link.answer = (path) => link.count("/register") === 1 && path === "/v1/heartbeat" && refusal(401, "unknown_node");

    await expect.poll(() => link.count("/register")).toBe(2);
    const [first, second] = link.requests
      .filter(({ path }) => path === "/v1/register")
      .map(({ body }) => JSON.parse(body));
    expect(second).toEqual({ ...first, podCIDRs: ["10.244.0.0/24"] });
  });
});

describe("the agent names what is wrong", () => {
  it.each([
    [{ ROLLCALL_TOKEN: "" }, /set ROLLCALL_TOKEN/],
    [{ ROLLCALL_TOKEN: "rct_a b" }, /no join token has/],
    [{ ROLLCALL_APISERVER_PORT: "https" }, /port number/],
    [{ ROLLCALL_URL: "rollcall.test" }, /https:/],
    [{ ROLLCALL_LABELS: "rack=r7, team=big data" }, /has a space in 'team=big data'/],
    [{ ROLLCALL_HOOK: "a\nb" }, /single line/],
  ])("with %j, before it writes anything", async (settings, message) => {
    const host = machine({ ROLLCALL_TOKEN: "rct_1", ...settings });
    expect(await host.run("install")).toMatchObject({ code: 1, output: expect.stringMatching(message) });
    expect(readdirSync(host.dir)).toEqual([]);
  });

  it.each([
    [{ ROLLCALL_TOKEN: "rct_wrong" }, /invalid_token: This is not a join token/],
    [{ ROLLCALL_NODE_NAME: 'a"b' }, /invalid_name: 'a"b' is not a valid node name/],
    [{ ROLLCALL_ADDRESS: "", ROLLCALL_INTERFACE: "nowhere0" }, /no address on nowhere0/],
  ])("with %j, and keeps trying", async (settings, message) => {
    const { host } = await worker(settings);
    const agent = host.start();
    await expect.poll(() => agent.output).toMatch(message);
  });

  it("and does nothing at all from a download that was cut off", async () => {
    const { dir } = machine({});
    const env = { PATH: process.env.PATH, ROLLCALL_DIR: dir, ROLLCALL_TOKEN: "rct_1", ROLLCALL_FOREGROUND: "1" };
    for (const missing of [2, 3, 6, 9, 12, 200, 5000])
      await runToEnd(["dash"], { stdin: agentScript.slice(0, -missing), env });
    expect(readdirSync(dir)).toEqual([]);
  });
});
