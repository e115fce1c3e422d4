import { describe, expect, it } from "vitest";
import { FLEET_SETTINGS, populate } from "../../support/fleet.ts";
import { admin, advance, expectProblem, fireCrons, ok, query } from "../support/api.ts";
import { standInCloud } from "../support/clouds.ts";
import { beatOnTime, createCluster, elapse } from "../support/cluster.ts";
import { costOf, insertJoined } from "../support/crowds.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { withReservedIp } from "../support/reserved-ip.ts";
import { keptCluster } from "../support/upkeep.ts";

// A request sees only a sample of these workers. Their ids are in the order of their names, so it is the first of them.

const WORKERS = 3000;
const FEW_ROWS = 1000;
const TOOLS = { kubeadmVersion: "v1.34.3" };

async function largeCluster(cloud = standInCloud("hetzner")) {
  const cluster = await createCluster(FLEET_SETTINGS);
  for (const statement of populate(cluster.name, cloud, WORKERS)) await query(...statement);
  await query("update nodes set interval_seconds = 30");
  /** Two minutes, in which these nodes and the first `heard` workers call. */
  async function pass(alive, heard = WORKERS) {
    await beatOnTime(120, alive);
    const bound = `node-${String(heard).padStart(5, "0")}`;
    await query("update nodes set last_seen = ? where name like 'node-%' and name < ?", Date.now(), bound);
  }
  const register = (name, fields) =>
    costOf("POST", "/v1/register", { bearer: cluster.tokens.worker, body: cluster.application(name, fields) });
  return { cluster, pass, register };
}

describe("the replacement of a silent node", () => {
  const onBareMetal = { addresses: ["172.17.0.1"] };

  it("reads a sample of the others", async () => {
    const { cluster, pass, register } = await largeCluster();
    await cluster.boot("w1", onBareMetal);
    await pass([]);
    const { status, rowsRead } = await register("w1", onBareMetal);
    expect(status).toBe(201);
    expect(rowsRead).toBeLessThan(FEW_ROWS);
  });

  it("is refused when most are silent, before any sweep", async () => {
    const { cluster, pass } = await largeCluster();
    await cluster.boot("w1", onBareMetal);
    await pass([], 100);
    await expectProblem(cluster.register("w1", onBareMetal), 409, "name_in_use", /disrupted/);
  });

  it("is refused when the sweep has seen a disruption that the sample misses", async () => {
    const { cluster, pass } = await largeCluster();
    await cluster.boot("w1", onBareMetal);
    await pass([], 400);
    await fireCrons();
    await expectProblem(cluster.register("w1", onBareMetal), 409, "name_in_use", /disrupted/);
    expect((await cluster.get()).disrupted).toBe(true);
  });

  async function onAccount(name, count) {
    const large = await largeCluster(standInCloud("openstack"));
    const cloud = standInCloud(name);
    await ok(admin("PUT", `${large.cluster.path}/providers/cloud`, cloud.account()));
    await large.cluster.bootMany(count, "w", (n) => ({ ...onBareMetal, providerID: cloud.add(n) }));
    // Outside the sample.
    await query("delete from pod_blocks");
    await query("update nodes set id = 'z' || id where name like 'w%'");
    await fireCrons();
    return { ...large, cloud };
  }

  it("asks the cloud about that node at once", async () => {
    const { cloud, pass, register } = await onAccount("aws", 1);
    cloud.machines.set([...cloud.machines.keys()][0], "terminated");
    await pass([]);
    const { status, rowsRead } = await register("w1", { ...onBareMetal, providerID: cloud.add(2) });
    expect(status).toBe(201);
    expect(rowsRead).toBeLessThan(FEW_ROWS);
  });

  it("removes nobody when the account shows no machine, however few of its nodes the sample has", async () => {
    const { cluster, cloud, pass, register } = await onAccount("hetzner", 3);
    cloud.machines.clear();
    for (let tries = 0; tries < 3; tries++) {
      await pass([]);
      expect((await register("w1", { ...onBareMetal, providerID: "hcloud://99" })).status).toBe(409);
    }
    expect(await cluster.events("NodeRemoved")).toEqual([]);
  });
});

it("a control-plane heartbeat drops a dead apiserver by a sample", async () => {
  const { cluster, pass } = await largeCluster();
  const [cp1] = await cluster.bootMany(2, "cp", (n) => ({ role: "control-plane", addresses: [`172.17.0.${n}`] }));
  await pass([]);
  const body = { ready: true, apiserverReady: true };
  const { rowsRead } = await costOf("POST", "/v1/heartbeat", { bearer: cp1.credential, body });
  expect(rowsRead).toBeLessThan(FEW_ROWS);
  expect((await cluster.apiservers()).apiservers).toEqual(["https://172.17.0.1:6443"]);
});

describe("a cluster's description", () => {
  it("gives the census's count of pod blocks, and its time", async () => {
    const { cluster } = await largeCluster();
    await fireCrons();
    const counted = {
      podCIDRCapacity: [{ family: "ipv4", total: 16384, free: 16384 - WORKERS }],
      podCIDRsCountedAt: new Date().toISOString(),
    };
    advance(20);
    for (const [method, body] of [["GET"], ["PUT", { paused: true }]]) {
      const reply = await costOf(method, cluster.path, { body });
      expect(reply.body).toMatchObject(counted);
      expect(reply.rowsRead).toBeLessThan(FEW_ROWS);
    }
  });

  it.each([
    ["a range is added", { podCIDRs: ["10.0.0.0/10", "10.64.0.0/16"] }, 16640, 16640 - WORKERS, 16640 - WORKERS],
    ["the mask is longer", { nodeMask: { ipv4: 25 } }, 32768, 32768 - 2 * WORKERS, 32768 - 2 * WORKERS],
    ["the range is another", { podCIDRs: ["10.128.0.0/12"] }, 4096, 4096 - WORKERS, 4096],
    ["the range is too small", { podCIDRs: ["10.0.0.0/16"] }, 256, 0, 0],
  ])("gives the least that is free when %s, until the next cron counts", async (_, body, total, least, free) => {
    const { cluster } = await largeCluster();
    await fireCrons();
    const podCIDRsCountedAt = new Date().toISOString();
    advance(20);
    const saved = await costOf("PUT", cluster.path, { body });
    expect(saved.body).toMatchObject({ podCIDRCapacity: [{ total, free: least }], podCIDRsCountedAt });
    expect(saved.rowsRead).toBeLessThan(FEW_ROWS);
    expect((await costOf("GET", "/metrics")).rowsRead).toBeLessThan(FEW_ROWS);
    await fireCrons();
    expect(await cluster.get()).toMatchObject({
      podCIDRCapacity: [{ total, free }],
      podCIDRsCountedAt: new Date().toISOString(),
    });
  });

  it("counts a few hundred blocks at once when the range is another", async () => {
    const cluster = await createCluster(FLEET_SETTINGS);
    for (const statement of populate(cluster.name, standInCloud("hetzner"), 200)) await query(...statement);
    await fireCrons();
    advance(20);
    expect(await ok(cluster.put({ podCIDRs: ["10.128.0.0/16"] }))).toMatchObject({
      podCIDRCapacity: [{ total: 256, free: 256 }],
      podCIDRsCountedAt: new Date().toISOString(),
    });
  });

  it("reads no more when the workers have joined a kubeadm cluster", async () => {
    const cluster = await pretendCluster({ podCIDRs: ["10.255.0.0/16", "10.0.0.0/10"] });
    await cluster.join("cp1");
    await insertJoined(cluster, standInCloud("hetzner"), WORKERS);
    await query("update memberships set due = 0");
    await fireCrons();
    expect((await costOf("GET", cluster.path)).rowsRead).toBeLessThan(FEW_ROWS);
  });
});

it("a control-plane node that asks to run init reads only the nodes that say they are in a cluster", async () => {
  const cluster = await pretendCluster({ podCIDRs: ["10.255.0.0/16", "10.0.0.0/10"] });
  for (const statement of populate(cluster.name, standInCloud("hetzner"), WORKERS)) await query(...statement);
  const { credential: bearer } = await cluster.boot("cp1", { role: "control-plane" });
  const last = await cluster.boot("zz");
  const ask = () => costOf("POST", "/v1/join", { bearer, body: TOOLS });

  await ok(last.beat({ member: true }));
  const stopped = await ask();
  await ok(last.beat({ member: false }));
  const granted = await ask();

  expect(stopped.body.reason).toMatch(/zz is in a cluster already/);
  expect(granted.body.action).toBe("init");
  expect(stopped.rowsRead + granted.rowsRead).toBeLessThan(200);
});

it("the reserved IP is attached before init without a look at every worker", async () => {
  const { cluster, nodes, expectHolder } = await withReservedIp("hetzner", 1);
  await ok(cluster.put({ bootstrap: "kubeadm" }));
  await elapse(1, nodes, { ready: false, apiserverReady: false });
  await query(...populate(cluster.name, standInCloud("openstack"), WORKERS)[0]);
  const { body, rowsRead } = await costOf("POST", "/v1/join", { bearer: nodes[0].credential, body: {} });
  expect(body.action).toBe("init");
  expectHolder(1);
  expect(rowsRead).toBeLessThan(FEW_ROWS);
});

describe("once a rollout's last step has ended", () => {
  async function atEnd() {
    const cluster = await keptCluster(["cp1", "w1"]);
    await query(...populate(cluster.name, standInCloud("hetzner"), WORKERS)[0]);
    await ok(cluster.start({ kind: "reboot", nodes: ["w1"] }));
    await cluster.runUntil(async () => (await cluster.upgrade()).progress.done === 1);
    await cluster.run(30);
    return cluster;
  }

  it("a heartbeat leaves the look for newcomers to the cron, which completes it", async () => {
    const cluster = await atEnd();
    const [{ verbs }] = await query("select verbs from nodes where name = 'cp1'");
    const body = { ready: true, apiserverReady: true, verbs: JSON.parse(verbs) };
    const beat = await costOf("POST", "/v1/heartbeat", { bearer: cluster.machines.cp1.credential, body });
    expect(beat.status).toBe(200);
    expect(beat.rowsRead).toBeLessThan(FEW_ROWS);
    expect((await cluster.upgrade()).status).toBe("running");
    await fireCrons();
    expect(await cluster.upgrade()).toMatchObject({ status: "completed" });
  });

  it("a heartbeat still says what it waits for", async () => {
    const cluster = await atEnd();
    cluster.machines.cp1.says.apiserverReady = false;
    await cluster.run(10);
    expect(await cluster.upgrade()).toMatchObject({ status: "running", message: expect.stringContaining("cp1") });
  });
});

describe("an admin's change reads few of the nodes", () => {
  const manifestWith = (podCIDR) => ({ apiVersion: "v1", kind: "Node", metadata: { name: "w1" }, spec: { podCIDR } });

  it.each([
    ["a service range", "PUT", "", { serviceCIDRs: ["192.168.0.0/16"] }, 200],
    ["the pod ranges as they were", "PUT", "", FLEET_SETTINGS, 200],
    ["a node ahead of its machine", "POST", "/nodes", manifestWith("10.32.0.0/24"), 201],
    ["one whose block is held", "POST", "/nodes", manifestWith("10.0.7.0/24"), 409],
    ["a deletion that is refused", "DELETE", "", undefined, 409],
  ])("for %s", async (_, method, path, body, expected) => {
    const { cluster } = await largeCluster();
    await fireCrons();
    const reply = await costOf(method, `${cluster.path}${path}`, { body });
    expect(reply.status, JSON.stringify(reply.body)).toBe(expected);
    expect(reply.rowsRead).toBeLessThan(FEW_ROWS);
  });

  it("for a pod range that every node's address lies in, and skips their blocks", async () => {
    const { cluster } = await largeCluster();
    await fireCrons();
    const saved = await costOf("PUT", cluster.path, { body: { podCIDRs: ["10.0.0.0/10", "172.16.0.0/16"] } });
    expect(saved.body.podCIDRCapacity[0].total).toBe(16640 - Math.ceil(WORKERS / 256));
    expect(saved.rowsRead).toBeLessThan(WORKERS / 2);
  });

  it.each(["aws", "gce", "hetzner"])("for the release of a reserved IP on %s", async (name) => {
    const { cluster, cloud, path } = await withReservedIp(name, 1);
    await fireCrons();
    const workers = { add: (n) => cloud.providerIDOf(cloud.id(n + 1)) };
    await query(...populate(cluster.name, workers, WORKERS)[0]);
    const { status, rowsRead } = await costOf("DELETE", `${path}?release=true`);
    expect([status, cloud.ips]).toEqual([200, []]);
    expect(rowsRead).toBeLessThan(FEW_ROWS);
  });

  it("and leaves it to the census to delete a configuration that none of them runs", async () => {
    const cluster = await pretendCluster({ podCIDRs: ["10.255.0.0/16", "10.0.0.0/10"] });
    await cluster.join("cp1");
    await insertJoined(cluster, standInCloud("hetzner"), WORKERS);
    await fireCrons();
    await query(`insert into configurations (cluster, digest, control_plane_digest, worker_digest, settings, saved_at)
      select cluster, 'old', 'old', 'old', settings, 1 from configurations`);
    const old = () => query("select digest from configurations where digest = 'old'");
    const saved = await costOf("PUT", cluster.path, { body: { kubeadm: { kubeletConfiguration: { maxPods: 50 } } } });
    expect(saved.status, JSON.stringify(saved.body)).toBe(200);
    expect(saved.rowsRead).toBeLessThan(WORKERS);
    expect(await old()).toHaveLength(1);
    advance(600);
    await fireCrons();
    expect(await old()).toEqual([]);
  });
});
