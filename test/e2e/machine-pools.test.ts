import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { busyboxImage, eventually, GATEWAY, hurriedSettings, Lab, serveMirrors } from "./lab/index.ts";
import { mirrorSettings } from "./support/cloud-image.ts";
import { labCloud } from "./support/lab-cloud.ts";
import { ROLLCALL_PORT, startRollcall } from "./support/rollcall.ts";

const POOLS_CRON = "*/1 * * * *";
const OWN_USER_DATA = "#cloud-config\nruncmd:\n  - echo $HOME on >/run/from-the-owner\n";

function clusterFile(cloud, mirror) {
  const pool = (name, role, count) => ({
    ...{ kind: "MachinePool", name, provider: "hetzner", role, count, zones: ["fsn1", "nbg1", "hel1"] },
    template: { ...cloud.template, user_data: OWN_USER_DATA },
    labels: { pool: name },
    agentSettings: mirrorSettings(mirror),
    url: `http://${GATEWAY}:${ROLLCALL_PORT}`,
  });
  const addon = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "from-the-file", namespace: "default" } };
  const documents = [
    {
      ...{ kind: "Cluster", name: "prod", bootstrap: "kubeadm", podCIDRs: ["10.244.0.0/16"] },
      policy: { heartbeatSeconds: 3, missedBeats: 5, goneAfterSeconds: 10, cidrCooldownSeconds: 10 },
      recovery: { automatic: true },
      kubeadm: { ...hurriedSettings, skipPhases: ["addon/kube-proxy"] },
    },
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the command fills it in.
    { kind: "Provider", name: "hetzner", ...cloud.account(), credentials: { token: "${HCLOUD_TOKEN}" } },
    pool("cp", "control-plane", 3),
    pool("workers", "worker", 1),
    { kind: "BackupPolicy", everySeconds: 1800 },
    { kind: "Manifest", name: "settings", content: stringify(addon) },
  ];
  return documents.map((document) => stringify(document)).join("---\n");
}

describe("one file gives a cluster that keeps its own machines", () => {
  let lab, rollcall, admin, cloud, file;

  const run = (command) => rollcall.onLaptop(`export HCLOUD_TOKEN=project-token; ${command}`, { timeout: 900_000 });
  const machinesOf = async (pool) => (await admin.call("GET", `/machine-pools/${pool}`)).machines;
  const idOf = ({ providerID }) => Number(providerID.split("//")[1]);
  const idsOf = async (pool) => (await machinesOf(pool)).map(idOf);
  const kubectl = async (args) => run(`kubectl --request-timeout 10s ${args}`);
  const renewKubeconfig = () => run('rollcall kubeconfig --yes --file "$KUBECONFIG"');

  async function readyNodeObjects() {
    const { items } = JSON.parse(await kubectl("get nodes -o json"));
    const isReady = ({ status }) => status.conditions.some(({ type, status }) => type === "Ready" && status === "True");
    return items.map((node) => (isReady(node) ? node.metadata.name : `${node.metadata.name} (not ready)`)).sort();
  }

  /** Only the cron acts. It is fired more often than each minute, to save time. */
  async function untilWholeWithout(lost) {
    const isWhole = async () => {
      await rollcall.fireCron(POOLS_CRON);
      const machines = [...(await machinesOf("cp")), ...(await machinesOf("workers"))];
      const isWell = (machine) =>
        machine.state === "Running" && machine.nodeStatus === "Ready" && !lost.includes(idOf(machine));
      return machines.length === 4 && machines.every(isWell) && machines;
    };
    const machines = await eventually(isWhole, { what: "both pools to be whole", timeout: 580_000, interval: 3000 });
    expect(cloud.billed().sort()).toEqual(machines.map(idOf).sort());
    await renewKubeconfig();
    await expect.poll(readyNodeObjects).toEqual(machines.map(({ node }) => node).sort());
    const members = async () => (await admin.call("GET", "")).controlPlane.etcd?.members.map(({ name }) => name).sort();
    await expect.poll(members).toEqual((await machinesOf("cp")).map(({ node }) => node).sort());
  }

  beforeAll(async () => {
    lab = await Lab.open("machine-pools");
    const [started, mirrors] = await Promise.all([startRollcall(lab), serveMirrors(lab)]);
    rollcall = started;
    admin = rollcall.cluster("prod");
    cloud = await labCloud(lab, admin, mirrors.url);
    file = join(lab.directory, "cluster.yaml");
    writeFileSync(file, clusterFile(cloud, mirrors.url));
  });
  afterAll(() => lab.close());

  it("one `apply -f --wait` ends with a kubeconfig for three control-plane nodes and a worker", {
    timeout: 900_000,
  }, async () => {
    const said = await run(`rollcall apply -f ${file} --wait --kubeconfig "$KUBECONFIG" 2>&1`);

    const machines = [...(await machinesOf("cp")), ...(await machinesOf("workers"))];
    expect(machines).toHaveLength(4);
    for (const { name } of machines) expect(said).toContain(`machine/${name} Running`);
    await expect.poll(readyNodeObjects).toEqual(machines.map(({ name }) => name).sort());
    expect((await machinesOf("cp")).map(({ zone }) => zone).sort()).toEqual(["fsn1", "hel1", "nbg1"]);
    expect(await kubectl("get nodes -l pool=workers -o name")).toBe(`node/${machines[3].name}`);
    await expect.poll(() => kubectl("get configmap from-the-file -o name")).toBe("configmap/from-the-file");
  });

  it("cloud-init ran the owner's part too, and the machine's token is used up", async () => {
    const [id] = await idsOf("workers");
    const host = await cloud.hostOf(id);
    expect(JSON.parse(await host.readFile("/run/cloud-init/result.json")).v1.errors).toEqual([]);
    expect(await host.readFile("/run/from-the-owner")).toMatch(/on\n$/);
    expect(await admin.node(host.name)).toMatchObject({ providerID: `hcloud://${id}` });
    const { items } = await admin.call("GET", "/tokens");
    expect(items.map(({ uses, maxUses }) => [uses, maxUses])).toEqual(Array(4).fill([1, 1]));
  });

  it("applying the file again changes nothing, and neither does what `get` gives back", async () => {
    expect(await run(`rollcall apply -f ${file}`)).not.toMatch(/created|configured/);
    expect(await run("rollcall get all -o yaml | rollcall diff -f -")).toBe("Nothing would change.");
  });

  it("a worker and a control-plane machine are destroyed, and come back", async () => {
    const lost = [(await idsOf("workers"))[0], (await idsOf("cp"))[0]];

    await Promise.all(lost.map(cloud.destroy));

    await untilWholeWithout(lost);
    expect(cloud.created.size).toBe(6);
  });

  it("a machine that an admin replaces, and one that hangs, are drained before they are deleted", async () => {
    await kubectl(`create deployment web --image ${busyboxImage} -- sh -c 'trap exit TERM; sleep 9999 & wait'`);
    await kubectl("rollout status deployment web --request-timeout 0");
    const old = [(await machinesOf("workers"))[0], (await machinesOf("cp"))[0]];
    const lost = [(await idsOf("workers"))[0], (await idsOf("cp"))[0]];
    await run("rollcall set machine-pool workers --replace-unhealthy-after 5s");

    await (await cloud.hostOf(lost[0])).powerOff();
    await run(`rollcall replace ${old[1].node} --yes`);

    await untilWholeWithout(lost);
    const [{ node: successor }] = await machinesOf("workers");
    await expect.poll(() => kubectl("get pods -o jsonpath='{.items[*].spec.nodeName}'")).toBe(successor);
    const orderOf = async (reason, node) => (await admin.events(reason)).findLast((event) => event.node === node).id;
    expect(await orderOf("NodeJoined", successor)).toBeLessThan(await orderOf("NodeDrained", old[0].node));
    for (const { node } of old)
      expect(await orderOf("NodeDrained", node)).toBeLessThan(await orderOf("NodeRemoved", node));
    expect(cloud.created.size).toBe(8);
    await run("rollcall set machine-pool workers --replace-unhealthy-after ''");
  });

  it("all three control-plane machines are destroyed, and the cluster returns with its data, with no command", async () => {
    await kubectl("create secret generic password --from-literal text=open-sesame");
    await run("rollcall backup");
    const [lost, workers] = [await idsOf("cp"), await idsOf("workers")];

    await Promise.all(lost.map(cloud.destroy));

    await untilWholeWithout(lost);
    expect(atob(await kubectl("get secret password -o jsonpath='{.data.text}'"))).toBe("open-sesame");
    expect((await admin.call("GET", "/restores")).items).toMatchObject([{ status: "completed", automatic: true }]);
    expect(await idsOf("workers")).toEqual(workers);
    expect(cloud.created.size).toBe(11);
    expect(await admin.events("MachineFailed")).toEqual([]);
  });

  it("`destroy` leaves no machine, and lists the backups that it left", async () => {
    const key = join(lab.directory, "backups.key");

    const said = await run(`rollcall destroy cluster prod --yes --key-file ${key}`);

    expect(said).toMatch(/cluster\/prod destroyed\n\nLeft:\n +backup\//);
    expect(existsSync(key)).toBe(true);
    expect(cloud.billed()).toEqual([]);
    for (const id of cloud.created.keys()) expect((await cloud.hostOf(id)).terminated).toBe(true);
    expect((await admin.request("GET", "")).status).toBe(404);
  });
});
