import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { hurriedSettings, kubernetesVersion, Lab, previousVersion } from "./lab/index.ts";
import { handBuiltCluster } from "./support/hand-built.ts";
import { CALL_WEB, keepCalling, webObjects } from "./support/workload.ts";

const balancerConfig = (hosts) => `
defaults
  mode tcp
  timeout connect 2s
  timeout client 1h
  timeout server 1h
  timeout check 5s
  option redispatch 1
listen apiservers
  bind :6443
  option httpchk GET /readyz
${hosts.map(({ name, ip }) => `  server ${name} ${ip}:6443 check check-ssl verify none inter 1s fall 2 rise 1\n`).join("")}`;

describe("a cluster that kubeadm built without Rollcall", () => {
  let lab, cluster, balancer, cp1, cp2, cp3, w1, w2, caller;
  const snapshot = async () => {
    const [nodes, secrets] = [await cluster.get("nodes"), await cluster.get("secrets -n kube-system")];
    const ofNodes = nodes.items.map(({ metadata, spec }) => [metadata.uid, metadata.labels, spec.podCIDRs]);
    return [ofNodes, secrets.items.map(({ metadata }) => metadata.name)];
  };
  const enrol = async (host, settings) =>
    cluster.rollcall.join(host, await cluster.token(host.name.startsWith("cp") ? "control-plane" : "worker"), settings);

  beforeAll(async () => {
    lab = await Lab.open("adoption");
    cluster = await handBuiltCluster(lab);
    const octets = { balancer: 10, cp1: 11, cp2: 12, cp3: 13, w1: 21, w2: 22 };
    [balancer, cp1, cp2, cp3, w1, w2] = await Promise.all(Object.entries(octets).map((at) => cluster.machine(...at)));
    await balancer.writeFile("/etc/haproxy/haproxy.cfg", balancerConfig([cp1, cp2, cp3]));
    await balancer.run("systemctl start haproxy");

    // With all of etcd and all apiservers to turn to, nothing waits out the restart of the one on its own node.
    const etcdServers = { name: "etcd-servers", value: [cp1, cp2, cp3].map(({ ip }) => `https://${ip}:2379`).join() };
    const join = await cluster.init(cp1, {
      controlPlaneEndpoint: `${balancer.ip}:6443`,
      featureGates: { ControlPlaneKubeletLocalMode: false },
      apiServer: { extraArgs: [...hurriedSettings.clusterConfiguration.apiServer.extraArgs, etcdServers] },
    });
    await Promise.all([w1.run(join.worker), cp2.run(join.controlPlane, { timeout: 300_000 })]);
    await cp3.run(join.controlPlane, { timeout: 300_000 });
    await cluster.network(cp1, cp2, cp3, w1);
    await cluster.apply(...webObjects);
  });
  afterAll(() => lab.close());

  it("is previewed from kubectl's output, and adopted alike by the agent on one node, which changes nothing", async () => {
    await cluster.rollcall.onLaptop('cat >"$KUBECONFIG"', { stdin: await cp1.readFile("/etc/kubernetes/admin.conf") });
    const preview = async () => JSON.parse(await cluster.rollcall.onLaptop("rollcall adopt --dry-run -o json"));
    await expect.poll(async () => (await preview()).components).toHaveLength(13);
    const [fromKubectl, before] = [await preview(), await snapshot()];
    expect(fromKubectl.components).toContainEqual({
      component: "kube-apiserver",
      kind: "StaticPod",
      name: "kube-apiserver-cp1",
      version: previousVersion,
    });

    await enrol(cp1);

    await expect.poll(cluster.etcdVoters).toEqual(["cp1", "cp2", "cp3"]);
    expect((await cluster.call("GET", "")).paused).toBe(true);
    expect(await cluster.node("w1")).toMatchObject({
      status: "Ready",
      addresses: [w1.ip],
      podCIDRs: (await cluster.get("node w1")).spec.podCIDRs,
    });
    const fromAgent = JSON.parse(await cp1.run("rollcall-agent adopt --dry-run"));
    expect(fromAgent).toEqual(fromKubectl);
    expect(await snapshot()).toEqual(before);
  });

  it("cannot be upgraded yet, and the plan says why", async () => {
    const { obstacles } = await cluster.call("POST", "/upgrades?dryRun=true", { version: kubernetesVersion });
    expect(obstacles).toEqual(["The cluster is paused.", "cp2 has no agent installed.", "cp3 has no agent installed."]);
  });

  it("has its other records claimed by agents that leave the nodes as they are", async () => {
    const [{ id }, before] = [await cluster.node("w1"), await snapshot()];
    await Promise.all([cp2, cp3, w1].map((host) => enrol(host)));
    for (const host of [cp2, cp3, w1])
      await expect.poll(() => host.run("rollcall-agent status")).toMatch(/Kubernetes: +joined/);
    expect(await cluster.node("w1")).toMatchObject({ id, agentVersion: expect.any(String) });
    expect(await snapshot()).toEqual(before);
  });

  it("takes a new worker once it is unpaused, on the endpoint that it has", async () => {
    await enrol(w2);
    await expect.poll(async () => (await cluster.node("w2")).progress).toMatch(/paused/);

    await cluster.put({ paused: false });

    await expect.poll(() => cluster.node("w2")).toMatchObject({ status: "Ready", podCIDRs: [expect.any(String)] });
    await cluster.network(w2);
    expect(await w2.readFile("/etc/kubernetes/kubelet.conf")).toContain(`https://${balancer.ip}:6443`);
    expect(await cluster.events("InitGranted")).toEqual([]);
  });

  it("has its control plane upgraded after a snapshot, through a restart of Rollcall and of an agent", async () => {
    await cluster.rolledOut("deployment/web");
    await expect.poll(() => cp1.run(CALL_WEB)).toMatch("ok");
    caller = keepCalling(cp1);
    await w2.run("sed -i 's|/deb/|/deb/gone/|' /etc/apt/sources.list.d/k8s.list");

    await cluster.rollcall.onLaptop(`rollcall upgrade start ${kubernetesVersion} --yes --no-wait`);

    const killOnceEtcdIsReplaced = `until grep -qs 'Moving new manifest' /var/lib/rollcall/upgrade.log; do sleep 0.2; done
      systemctl kill --signal KILL rollcall-agent`;
    await expect.poll(() => cp1.run("cat /var/lib/rollcall/upgrade.log")).toMatch(/preflight/);
    await cluster.rollcall.stop();
    await cluster.rollcall.start();
    await cp2.run(killOnceEtcdIsReplaced, { timeout: 400_000 });

    await expect.poll(async () => (await cluster.upgrade()).status, { timeout: 900_000 }).toBe("paused");
    const { steps } = await cluster.upgrade();
    expect(steps.filter(({ status }) => status !== "done")).toMatchObject([{ node: "w2" }]);
    expect(await cluster.runningVersions()).toEqual([kubernetesVersion]);
    expect(await cp3.readFile("/etc/kubernetes/manifests/kube-scheduler.yaml")).toMatch(/failureThreshold: 240/);
    const snapshot = steps.find(({ action }) => action === "snapshot-etcd");
    const [, host, path] = /on (\w+), as (\S+)/.exec(snapshot.message);
    await { cp1, cp2, cp3 }[host].run(`/opt/lab/bin/etcdctl snapshot restore ${path} --data-dir /tmp/restored`);
  }, 1_300_000);

  it("pauses at a step that fails, with its error, and finishes when resumed", async () => {
    expect((await cluster.upgrade()).message).toMatch(/kubelet of w2.*apt-get update failed.*deb\/gone/);
    expect((await cluster.get("node w2")).spec.unschedulable).toBe(true);

    await w2.run("sed -i 's|/deb/gone/|/deb/|' /etc/apt/sources.list.d/k8s.list");
    expect(await cluster.rollcall.onLaptop("rollcall upgrade resume --watch")).toMatch(/w2: done[\s\S]*Upgraded to/);

    expect((await cluster.upgrade()).status).toBe("completed");
    const { items } = await cluster.get("nodes");
    expect(items.map(({ spec, status }) => [status.nodeInfo.kubeletVersion, spec.unschedulable])).toEqual(
      Array(5).fill([kubernetesVersion, undefined]),
    );
    expect(await w2.run("apt-mark showhold")).toMatch(/^kubeadm\nkubectl\nkubelet/);
    expect((await cluster.call("POST", "/upgrades?dryRun=true", { version: kubernetesVersion })).steps).toEqual([]);
  });

  it("kept a two-replica workload answering throughout", async () => {
    const answers = await caller.stop();
    expect(answers.length).toBeGreaterThan(100);
    expect(answers.filter((answer) => answer !== "ok")).toEqual([]);
  });
});
