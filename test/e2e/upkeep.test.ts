import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Lab } from "./lab/index.ts";
import { keepCallingApi } from "./support/api-client.ts";
import { ROLLOUT_MS } from "./support/configuration.ts";
import { allReady, kubeadmCluster } from "./support/kubeadm-cluster.ts";
import { startRollcall } from "./support/rollcall.ts";
import { webObjects } from "./support/workload.ts";

const CONTROL_PLANE = ["cp1", "cp2", "cp3"];
const APISERVER_MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml";
const patiently = { timeout: 300_000, interval: 1000 };

const bootIdOf = (host) => host.run("cat /proc/sys/kernel/random/boot_id");
const agentOf = (host) => host.run("sha256sum </usr/local/bin/rollcall-agent");

describe("a cluster that is kept", () => {
  let lab, rollcall, cluster, hosts;
  const everyNode = allReady(...CONTROL_PLANE, "w1");
  const admin = (line) =>
    rollcall.onLaptop(`rollcall ${line} 2>&1 && echo exit 0 || echo exit $?`, { timeout: ROLLOUT_MS });
  const problemsOf = async (name) => (await cluster.node(name)).problems;
  const isCordoned = async (name) => (await cluster.get(`node ${name}`)).spec.unschedulable === true;
  /** A change to a node brings the next report forward. */
  const label = (name, labels) => cluster.call("PATCH", `/nodes/${name}`, { labels });

  beforeAll(async () => {
    lab = await Lab.open("upkeep");
    rollcall = await startRollcall(lab);
    cluster = await kubeadmCluster(lab, rollcall, { policy: { heartbeatSeconds: 3, missedBeats: 40 } });
  });
  afterAll(() => lab.close());

  it("has three control-plane nodes and a worker", async () => {
    hosts = await cluster.build({ cp1: 11, cp2: 12, cp3: 13, w1: 21 });
    await cluster.kubectl("create secret generic busy --from-literal at=0");
    await cluster.apply(webObjects);
  });

  it("gets deleted Node objects back, with their labels, taints and blocks", async () => {
    await cluster.kubectl("delete node w1 cp2");
    await label("w1", { rack: "r7" });

    const [worker, controlPlane] = [await cluster.node("w1"), await cluster.node("cp2")];
    // One report finds an object missing and the next finds it bare, and they may be a minute apart.
    await expect
      .poll(() => cluster.get("node w1"), { timeout: 300_000 })
      .toMatchObject({ metadata: { labels: { rack: "r7" } }, spec: { podCIDRs: worker.podCIDRs } });
    await expect
      .poll(async () => (await cluster.get("node cp2")).spec)
      .toMatchObject({ podCIDRs: controlPlane.podCIDRs, taints: [{ key: "node-role.kubernetes.io/control-plane" }] });
    expect((await cluster.events("NodeObjectMissing")).map(({ node }) => node).sort()).toEqual(["cp2", "w1"]);
  });

  it("refuses the worker's install line on a control-plane node", async () => {
    const settings = await hosts.cp2.readFile("/etc/rollcall/agent.conf");

    const { code, stderr } = await rollcall.join(hosts.cp2, cluster.tokenFor("w1"));

    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("rollcall retire node cp2") });
    expect(await hosts.cp2.readFile("/etc/rollcall/agent.conf")).toBe(settings);
  });

  it("drains a node as far as a disruption budget lets it, and names the pod that stays", async () => {
    await expect.poll(async () => (await cluster.get("deployment web")).status.readyReplicas).toBe(2);

    expect(await admin("drain node w1 --timeout 1s")).toMatch(/goes on trying.*\nexit 1/);

    await expect.poll(() => admin("get nodes")).toMatch(/w1 .*Waiting to drain: .*web-\w+-\w+.*disruption budget/);
    await cluster.kubectl("delete poddisruptionbudget web");
    expect(await admin("drain node w1")).toMatch(/node\/w1 drained\nexit 0/);
    await expect.poll(async () => (await cluster.node("w1")).cordonedBy).toBe("admin");
  });

  it("uncordons only what it cordoned", async () => {
    expect(await admin("uncordon node w1")).toMatch(/node\/w1 uncordoned\nexit 0/);
    expect(await isCordoned("w1")).toBe(false);

    await admin("cordon node w1");
    await cluster.kubectl("uncordon w1");
    await cluster.kubectl("cordon w1");

    expect(await admin("uncordon node w1")).toMatch(/Rollcall did not cordon it.*\nexit 1/);
    expect(await isCordoned("w1")).toBe(true);
    await cluster.kubectl("uncordon w1");
  });

  it("says which component is down, and why", async () => {
    const manifest = await hosts.cp3.readFile(APISERVER_MANIFEST);
    await hosts.cp3.writeFile(APISERVER_MANIFEST, manifest.replace("--secure-port", "--secure-prot"), 0o600);

    await expect
      .poll(() => admin("get nodes"), patiently)
      .toMatch(/cp3 +Ready .*kube-apiserver is down.*unknown flag: --secure-prot/);

    await hosts.cp3.writeFile(APISERVER_MANIFEST, manifest, 0o600);
    await expect.poll(() => problemsOf("cp3"), patiently).toEqual([]);
  });

  it("takes back nodes that were reset by hand, once the install line is run again", async () => {
    const reset = [hosts.w1, hosts.cp3];
    await Promise.all(reset.map((host) => host.run("kubeadm reset --force")));
    await expect
      .poll(() => problemsOf("w1"))
      .toContainEqual({ reason: "Reset", message: expect.stringContaining("install line") });

    for (const host of reset) expect((await rollcall.join(host, cluster.tokenFor(host.name))).code).toBe(0);

    await Promise.all(reset.map(cluster.connect));
    await expect.poll(cluster.nodeObjects).toEqual(everyNode);
    await expect.poll(cluster.etcdVoters).toEqual(CONTROL_PLANE);
    await expect.poll(async () => (await cluster.get("node w1")).metadata.labels.rack).toBe("r7");
  });

  it(
    "reboots the nodes whose OS asks for it, one at a time, while a client keeps writing",
    async () => {
      const asking = [hosts.cp1, hosts.cp2];
      const before = await Promise.all([...asking, hosts.cp3].map(bootIdOf));
      for (const host of asking) await host.run("touch /run/reboot-required");
      await expect.poll(() => admin("get nodes")).toMatch(/cp1 .*Reboot required\ncp2 .*Reboot required/);
      const client = await keepCallingApi(hosts.w1, hosts.cp3);
      const reboots = asking.map((host) => host.followReboot());

      expect(await admin("rollout start reboot --yes")).toMatch(/Rebooted\.\nexit 0/);

      await Promise.all(reboots);
      const outcomes = await client.stop();
      expect(outcomes.filter((outcome) => outcome !== "ok")).toEqual([]);
      expect(outcomes.length).toBeGreaterThan(50);
      const after = await Promise.all([...asking, hosts.cp3].map(bootIdOf));
      expect(after.map((id, index) => id === before[index])).toEqual([false, false, true]);
      expect([await isCordoned("cp1"), await isCordoned("cp2")]).toEqual([false, false]);
      expect(await cluster.events("QuorumLost")).toEqual([]);
    },
    ROLLOUT_MS,
  );

  it("puts the old agent back where a new one cannot heartbeat, and touches no other node", async () => {
    const before = await Promise.all(Object.values(hosts).map(agentOf));
    await rollcall.deployWith("daemon/heartbeat.sh", (text) => text.replace("/v1/heartbeat", "/v1/hartbeat"));

    const output = await admin("rollout start agent --yes");

    expect(output).toMatch(/paused.*agent of w1.*the old one is back.*route_not_found.*\nexit 1/);
    expect(await Promise.all(Object.values(hosts).map(agentOf))).toEqual(before);
    expect((await cluster.node("w1")).status).toBe("Ready");
    await admin("rollout abort --yes");
  });

  it("brings every agent to one that works, and not before it is told to", async () => {
    await rollcall.deployWith("lib/common.sh", (text) => `# The next release.\n${text}`);
    const isNew = async (host) => (await host.readFile("/usr/local/bin/rollcall-agent")).includes("The next release.");
    expect(await isNew(hosts.w1)).toBe(false);

    expect(await admin("rollout start agent --yes")).toMatch(/Rolled out agent \w+\.\nexit 0/);

    expect(await Promise.all(Object.values(hosts).map(isNew))).toEqual([true, true, true, true]);
    await expect.poll(() => hosts.w1.exists("/etc/systemd/system/rollcall-agent-guard.service")).toBe(false);
  });

  it("follows a worker to a new address", async () => {
    const address = hosts.w1.ip.replace(/21$/, "121");
    await hosts.w1.run(`set -- $(ip -o -4 address show to ${hosts.w1.ip}); route=$(ip route show default)
      ip address del "$4" dev "\${2%@*}"; ip address add "${address}/\${4#*/}" dev "\${2%@*}"; ip route replace $route`);
    await expect.poll(() => problemsOf("w1")).toContainEqual(expect.objectContaining({ reason: "AddressChanged" }));
    await label("w1", { rack: "r8" });

    await expect
      .poll(async () => (await cluster.get("node w1")).status.addresses)
      .toContainEqual({ type: "InternalIP", address });
    const [pod] = (await cluster.get("pods -n kube-system --field-selector spec.nodeName=w1")).items;
    await expect.poll(() => cluster.kubectl(`logs -n kube-system ${pod.metadata.name}`)).not.toBe("");
    await expect.poll(() => problemsOf("w1")).toEqual([]);
  });
});
