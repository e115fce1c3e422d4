import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, it } from "vitest";
import { eventually, kubeadmSettings, Lab, startMoto } from "../test/e2e/lab/index.ts";
import { kubeadmCluster } from "../test/e2e/support/kubeadm-cluster.ts";
import { awsAccount, startRollcall } from "../test/e2e/support/rollcall.ts";

// Measures, on real clusters with the default policy. It asserts nothing about speed.

const WORKER_RUNS = 5;
const REPLACEMENT_RUNS = 3;
const RECOVERY_RUNS = 3;

let lab, rollcall, moto, cluster;
const machines = {};

/** A machine whose CNI is in place, as it would be once a DaemonSet had its image. */
async function bootHost(name, octet) {
  const instance = await moto.runInstance();
  const host = await lab.boot({ name, octet, kind: "kubernetes", instance: { ...instance, localHostname: name } });
  await host.installCni(`10.245.${octet}.0/24`);
  machines[name] = { host, instance };
  return machines[name];
}

/** By a watch, so that waiting takes no processor time from what is measured. */
function untilReady(name, providerID = "") {
  const template = `{.metadata.name} {.spec.providerID} {.status.conditions[?(@.type=="Ready")].status}{"\\n"}`;
  const watch = cluster.viewpoint.spawn([
    "kubectl",
    "--kubeconfig",
    "/etc/kubernetes/admin.conf",
    "--server",
    `https://${cluster.viewpoint.ip}:6443`,
    "get",
    "nodes",
    "--watch",
    "-o",
    `jsonpath=${template}`,
  ]);
  const seen = () => watch.stdout.includes(`${name} ${providerID} True`);
  return eventually(seen, { what: `${name} to be Ready`, timeout: 400_000, interval: 20 }).finally(() => watch.stop());
}

async function secondsFor(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

function report(what, runs) {
  const median = runs.toSorted((a, b) => a - b)[runs.length >> 1];
  console.log(`${what}: median ${median.toFixed(1)} s (${runs.map((run) => run.toFixed(1)).join(", ")})`);
  return median;
}

beforeAll(async () => {
  lab = await Lab.open("boot-benchmark");
  [rollcall, moto] = await Promise.all([startRollcall(lab), startMoto(lab)]);
  cluster = await kubeadmCluster(lab, rollcall, { kubeadm: kubeadmSettings });
  await cluster.call("PUT", "/providers/aws", awsAccount(moto));
  for (const index of [1, 2, 3]) {
    const { host } = await bootHost(`cp${index}`, 10 + index);
    await rollcall.join(host, await cluster.token("control-plane"));
    await eventually(async () => (await cluster.node(host.name)).apiserverReady, { what: host.name, timeout: 300_000 });
  }
  await eventually(async () => (await cluster.etcdVoters()).length === 3, { what: "three voters", timeout: 120_000 });
  cluster.viewpoint = machines.cp1.host;
});
afterAll(() => lab.close());

it("a worker, from the join line to Ready, beside a bare kubeadm join", async () => {
  const token = await cluster.token("worker");
  const joinCommand = await cluster.viewpoint.run("kubeadm token create --print-join-command");
  const proxyConfig = await cluster.viewpoint.readFile("/etc/rollcall/haproxy.cfg");
  const [bare, withAgent] = [[], []];
  for (let run = 0; run < WORKER_RUNS; run++) {
    const { host: peer } = await bootHost(`bare${run}`, 30 + run);
    await peer.writeFile("/etc/haproxy/haproxy.cfg", proxyConfig);
    await peer.run("systemctl start haproxy");
    bare.push(await secondsFor(() => Promise.all([untilReady(peer.name), peer.run(joinCommand)])));
    await peer.terminate();

    const { host, instance } = await bootHost(`w${run}`, 40 + run);
    withAgent.push(
      await secondsFor(() => Promise.all([untilReady(host.name, instance.providerID), rollcall.join(host, token)])),
    );
    await host.terminate();
    await cluster.call("DELETE", `/nodes/${host.name}?force=true`);
  }
  const [peer, own] = [report("bare kubeadm join", bare), report("with Rollcall", withAgent)];
  console.log(`difference ${(own - peer).toFixed(1)} s, ratio ${(own / peer).toFixed(2)}`);
});

it("a worker with the long interval: from an order to its delivery, and from its death to its silence", async () => {
  const until = (what, check) => eventually(check, { what, timeout: 400_000, interval: 50 });
  const token = await cluster.token("worker");
  const hosts = await Promise.all([0, 1, 2, 3].map(async (index) => (await bootHost(`idle${index}`, 70 + index)).host));
  for (const host of hosts) await rollcall.join(host, token);
  for (const { name } of hosts)
    await eventually(async () => (await cluster.node(name))?.lease === "watched", { what: name, timeout: 400_000 });

  const orderTo =
    ({ name }) =>
    async () => {
      await cluster.call("POST", `/nodes/${name}/retire`);
      const isDelivered = ({ node, deliveredAt }) => node === name && deliveredAt !== null;
      await until("the order", async () => (await cluster.call("GET", "/tasks")).items.some(isDelivered));
    };
  const deathOf = (host) => async () => {
    await host.terminate();
    await eventually(async () => (await cluster.node(host.name)).status === "Unknown", {
      what: "silence",
      timeout: 400_000,
      interval: 500,
    });
  };
  report("order to delivery", [await secondsFor(orderTo(hosts[0])), await secondsFor(orderTo(hosts[1]))]);
  report(
    "death to silence",
    await Promise.all(hosts.slice(2).map((host, index) => sleep(index * 30_000).then(() => secondsFor(deathOf(host))))),
  );
  for (const { name } of hosts.slice(2)) await cluster.call("DELETE", `/nodes/${name}`);
  for (const host of hosts.slice(0, 2)) await host.terminate();
});

it("a control-plane node, from the kill to its replacement being Ready", async () => {
  const token = await cluster.token("control-plane");
  const runs = [];
  for (let run = 0; run < REPLACEMENT_RUNS; run++) {
    const index = 2 + (run % 2);
    const old = machines[`cp${index}`];
    const replace = async () => {
      await Promise.all([old.host.terminate(), moto.terminateInstance(old.instance.instanceId)]);
      const { host, instance } = await bootHost(`cp${index}`, 10 + index);
      await Promise.all([untilReady(host.name, instance.providerID), rollcall.join(host, token)]);
    };
    const killedAt = Date.now();
    runs.push(await secondsFor(replace));
    const steps = (await cluster.call("GET", "/events?limit=30")).items
      .filter(({ at }) => Date.parse(at) > killedAt)
      .reverse();
    console.log(
      steps.map(({ at, reason }) => `${((Date.parse(at) - killedAt) / 1000).toFixed(1)} s ${reason}`).join(", "),
    );
    await eventually(async () => (await cluster.node(`cp${index}`)).status === "Ready", {
      what: "the join to be reported",
    });
    await eventually(async () => (await cluster.etcdVoters()).length === 3, { what: "three voters", timeout: 120_000 });
  }
  report("kill to Ready", runs);
});

it("a lost control plane, from the first blank machine's boot to a serving API, beside the init of a new one", async () => {
  const token = await cluster.token("control-plane");
  const isServing = async ({ name }) => (await cluster.node(name))?.apiserverReady;
  const until = (what, check) => eventually(check, { what, timeout: 400_000, interval: 250 });
  await cluster.put({ recovery: { automatic: true } });
  const [fresh, restored] = [[], []];
  let lost = ["cp1", "cp2", "cp3"];
  for (let run = 0; run < RECOVERY_RUNS; run++) {
    await rollcall.onLaptop("rollcall backup");
    for (const { host, instance } of lost.map((name) => machines[name])) {
      await Promise.all([host.terminate(), moto.terminateInstance(instance.instanceId)]);
    }

    const peer = rollcall.cluster(`peer${run}`);
    await peer.put({ bootstrap: "kubeadm", kubeadm: kubeadmSettings });
    const peerToken = await peer.token("control-plane");
    const initAnew = async () => {
      await rollcall.join((await bootHost("peer", 60)).host, peerToken);
      await until("the new cluster's API", async () => (await peer.call("GET", "/apiservers")).apiservers.length > 0);
    };
    fresh.push(await secondsFor(initAnew));
    await machines.peer.host.terminate();

    await until("the loss to be certain", async () => (await cluster.events("ControlPlaneLost")).length > run);
    const restore = async () => {
      const { host } = await bootHost(`blank${run}`, 50 + run);
      await rollcall.join(host, token);
      await until("the restored API", () => isServing(host));
    };
    restored.push(await secondsFor(restore));
    await until("the restore to end", async () => (await cluster.events("RestoreCompleted")).length > run);
    // So that its cloud has shown the machine before it is destroyed.
    await cluster.call("POST", "/reconcile");
    lost = [`blank${run}`];
  }
  const [peer, own] = [report("boot to a new cluster's API", fresh), report("boot to the restored API", restored)];
  console.log(`ratio ${(own / peer).toFixed(2)}`);
}, 1_200_000);
