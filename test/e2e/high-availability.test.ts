import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { busyboxImage, Lab, startMoto } from "./lab/index.ts";
import { allReady, kubeadmCluster } from "./support/kubeadm-cluster.ts";
import { awsAccount, ROLLCALL_PORT, startRollcall } from "./support/rollcall.ts";

const policy = { heartbeatSeconds: 3, missedBeats: 5, goneAfterSeconds: 10, cidrCooldownSeconds: 10 };
/** Longer than the grace periods above together, and than a Lease. */
const LONG_MS = 40_000;

const MANIFEST =
  "{apiVersion: v1, kind: ConfigMap, metadata: {name: earlier, namespace: default}, data: {note: intact}}";

describe("one line of user-data builds a cluster that heals itself", () => {
  let lab, rollcall, moto, cluster;
  const hosts = {};
  const instances = {};

  async function bootOnEc2(name, octet) {
    instances[name] = await moto.runInstance();
    hosts[name] = await cluster.boot(name, octet, { instance: instances[name] });
  }
  const terminate = (name) =>
    Promise.all([hosts[name].terminate(), moto.terminateInstance(instances[name].instanceId)]);
  const uidOf = async (name) => (await cluster.get(`node ${name}`)).metadata.uid;

  async function askEtcd(name, what, body = {}) {
    const pki = "/etc/kubernetes/pki/etcd";
    const curl = `curl -sS --cacert ${pki}/ca.crt --cert ${pki}/healthcheck-client.crt --key ${pki}/healthcheck-client.key`;
    const url = `https://127.0.0.1:2379/v3/maintenance/${what}`;
    return JSON.parse(await hosts[name].run(`${curl} --data '${JSON.stringify(body)}' ${url}`));
  }

  beforeAll(async () => {
    lab = await Lab.open("high-availability");
    [rollcall, moto] = await Promise.all([startRollcall(lab), startMoto(lab)]);
    cluster = await kubeadmCluster(lab, rollcall, { policy });
    await cluster.call("PUT", "/providers/aws", awsAccount(moto));
    await cluster.call("PUT", "/manifests/settings", MANIFEST);
    const spec = { taints: [{ key: "dedicated", value: "ml", effect: "PreferNoSchedule" }] };
    const labels = { "node-role.kubernetes.io/gpu": "", rack: "r7" };
    await cluster.call("POST", "/nodes", { metadata: { name: "w1", labels }, spec });
  });
  afterAll(() => lab.close());

  it("three control-plane machines and two workers boot at once, and become Ready with one init", async () => {
    const octets = { w1: 21, cp1: 11, cp2: 12, cp3: 13 };
    await Promise.all([
      ...Object.entries(octets).map(([name, octet]) => bootOnEc2(name, octet)),
      cluster.boot("metal", 22).then((host) => Object.assign(hosts, { metal: host })),
    ]);
    await expect.poll(() => cluster.events("InitCommitted")).toHaveLength(1);
    cluster.viewpoint = hosts[(await cluster.events("InitCommitted"))[0].node];

    // No node has a CNI until it has joined and its apiserver is published.
    await expect
      .poll(async () => (await cluster.call("GET", "/apiservers")).apiservers, { timeout: 300_000 })
      .toHaveLength(3);
    await Promise.all(Object.values(hosts).map(cluster.connect));

    await expect.poll(cluster.nodeObjects).toEqual(allReady("cp1", "cp2", "cp3", "w1", "metal"));
    await expect.poll(cluster.etcdVoters).toEqual(["cp1", "cp2", "cp3"]);
    expect(await cluster.events("InitGranted")).toHaveLength(1);
  });

  it("Rollcall knows what each machine runs, as its kubelet does", async () => {
    const { nodeInfo } = (await cluster.get("node cp2")).status;
    const { osImage, kernelVersion, architecture } = nodeInfo;
    // The CRI leaves out what the packager added, as in 1.6.20~ds1.
    const containerRuntimeVersion = expect.stringContaining(nodeInfo.containerRuntimeVersion);
    const etcdVersion = (await askEtcd("cp2", "status")).version;
    const cgroupVersion = (await hosts.cp2.run("stat -fc %T /sys/fs/cgroup")).includes("cgroup2") ? 2 : 1;
    await expect
      .poll(async () => (await cluster.call("GET", "/nodes/cp2")).nodeInfo)
      .toMatchObject({ osImage, kernelVersion, architecture, containerRuntimeVersion, cgroupVersion, etcdVersion });
  });

  it("an apiserver from a later patch of kubeadm could reach the kubelets", async () => {
    const asked = "auth can-i create nodes --subresource proxy --as kube-apiserver-kubelet-client";
    expect(await cluster.kubectl(asked)).toContain("yes");
  });

  it("a pod on one worker reaches a pod on the other, on Rollcall's CIDRs", async () => {
    for (const name of ["w1", "metal"]) {
      const place = `--overrides '{"spec":{"nodeName":"${name}"}}'`;
      await cluster.kubectl(
        `run on-${name} --image ${busyboxImage} ${place} -- sh -c 'hostname >/tmp/index.html; exec httpd -f -h /tmp'`,
      );
    }
    await expect.poll(async () => (await cluster.get("pod on-metal")).status.phase).toBe("Running");
    const { podIP } = (await cluster.get("pod on-metal")).status;
    expect(podIP.replace(/\d+$/, "0/24")).toBe((await cluster.node("metal")).podCIDRs[0]);
    await expect.poll(() => cluster.kubectl(`exec on-w1 -- timeout 3 wget -qO- http://${podIP}/`)).toMatch(/^on-metal/);
  });

  it("an admin gets a short-lived kubeconfig that works from outside the nodes", async () => {
    await rollcall.onLaptop('rollcall kubeconfig --user ada --ttl 10m --file "$KUBECONFIG"');
    expect(await rollcall.onLaptop("kubectl auth whoami")).toMatch(/ada[\s\S]*kubeadm:cluster-admins/);
    expect(await rollcall.onLaptop("kubectl get nodes -o name")).toContain("node/metal");
    const [{ spec }] = (await cluster.get("csr")).items.filter(({ metadata }) => metadata.name.startsWith("rollcall-"));
    expect(spec.expirationSeconds).toBe(600);
  });

  it("kubectl renews a named token's kubeconfig through its plugin, until the token is deleted", async () => {
    const { id, token } = JSON.parse(
      await rollcall.onLaptop("rollcall create admin-token grace --access admin -o json"),
    );
    const asGrace = (script) =>
      rollcall.onLaptop(
        `export ROLLCALL_ADMIN_TOKEN=${token} KUBECONFIG="$KUBECONFIG-grace" XDG_CACHE_HOME="$KUBECONFIG-cache"; ${script}`,
      );
    const whoAmI = 'rm -rf "$XDG_CACHE_HOME"; kubectl auth whoami 2>&1 || true';
    await asGrace(`printf '#!/bin/sh\\nexec node %s/cli/main.ts "$@"\\n' "$PWD" >"$KUBECONFIG.sh"; chmod +x "$KUBECONFIG.sh"
      rollcall kubeconfig --exec "$KUBECONFIG.sh" --file "$KUBECONFIG"`);

    expect(await asGrace(whoAmI)).toMatch(/Username +rollcall:grace/);
    await rollcall.onLaptop(`rollcall delete admin-token ${id} --yes`);
    expect(await asGrace(whoAmI)).toContain("The token grace was revoked");
  });

  it("Node objects follow the roll", async () => {
    const w1 = () => cluster.get("node w1");
    await expect.poll(w1).toMatchObject({
      metadata: { labels: { "node-role.kubernetes.io/gpu": "", "node-role.kubernetes.io/worker": "", rack: "r7" } },
      spec: { providerID: instances.w1.providerID, taints: [{ key: "dedicated", value: "ml" }] },
      status: { addresses: expect.arrayContaining([{ type: "InternalIP", address: hosts.w1.ip }]) },
    });

    const taints = [{ key: "other", effect: "PreferNoSchedule" }];
    await cluster.call("PATCH", "/nodes/w1", { labels: { rack: null, row: "3" }, taints });

    await expect.poll(w1).toMatchObject({ metadata: { labels: { row: "3" } }, spec: { taints } });
    expect((await w1()).metadata.labels).not.toHaveProperty("rack");
  });

  it("the first control-plane machine is killed, and its replacement becomes a Ready voter with no command typed", async () => {
    const { name, ip } = cluster.viewpoint;
    await expect.poll(() => cluster.get("configmap earlier")).toMatchObject({ data: { note: "intact" } });
    await cluster.kubectl("delete secret kubeadm-certs -n kube-system");
    const readySince = async () => {
      const { items } = await cluster.get("node w1 metal");
      return items.map((node) => node.status.conditions.find(({ type }) => type === "Ready").lastTransitionTime);
    };
    const [before, oldUid] = [await readySince(), await uidOf(name)];
    cluster.viewpoint = hosts[name === "cp1" ? "cp2" : "cp1"];

    await terminate(name);
    await bootOnEc2(name, Number(ip.split(".")[3]));
    await expect.poll(async () => (await cluster.node(name))?.providerID).toBe(instances[name].providerID);
    await cluster.connect(hosts[name]);

    await expect.poll(cluster.nodeObjects).toEqual(allReady("cp1", "cp2", "cp3", "w1", "metal"));
    await expect.poll(cluster.etcdVoters).toEqual(["cp1", "cp2", "cp3"]);
    expect((await cluster.get(`node ${name}`)).spec.providerID).toBe(instances[name].providerID);
    expect(await uidOf(name)).not.toBe(oldUid);
    expect(await cluster.events("EtcdMemberRemoved")).toMatchObject([
      { node: name, evidence: { health: "unreachable" } },
    ]);
    expect(await readySince()).toEqual(before);
    cluster.viewpoint = hosts[name];
    expect((await cluster.get("configmap earlier")).data).toEqual({ note: "intact" });
  });

  it("Rollcall is stopped for longer than every grace period: nothing is removed, and the cluster serves throughout", async () => {
    const removals = await cluster.events("NodeRemoved");
    await rollcall.stop();
    for (const end = Date.now() + LONG_MS; Date.now() < end; await sleep(2000)) {
      await hosts.w1.run("kubectl --kubeconfig /etc/kubernetes/kubelet.conf get node w1");
    }
    await rollcall.start();
    await cluster.call("POST", "/reconcile");

    await expect.poll(async () => Object.values(await cluster.statuses())).toEqual(Array(5).fill("Ready"));
    expect(await cluster.events("NodeRemoved")).toEqual(removals);
    await expect.poll(async () => (await cluster.call("GET", "/apiservers")).apiservers).toHaveLength(3);
    expect(await cluster.nodeObjects()).toEqual(allReady("cp1", "cp2", "cp3", "w1", "metal"));
  });

  it("a terminated worker's Node goes; a stopped one's stays; one cut off from Rollcall alone is untouched", async () => {
    await bootOnEc2("w2", 23);
    await cluster.connect(hosts.w2);
    const [metal, metalUid] = [await cluster.node("metal"), await uidOf("metal")];

    const restore = await hosts.metal.cutOff(ROLLCALL_PORT);
    await Promise.all([terminate("w2"), hosts.w1.powerOff(), moto.stopInstance(instances.w1.instanceId)]);
    // It claims the address too, so only the Lease shows that this is no re-imaged machine.
    const impostor = await cluster.boot("metal", 24, { env: { ROLLCALL_ADDRESS: hosts.metal.ip } });
    await expect.poll(cluster.statuses).not.toMatchObject({ w2: "Ready" });
    await cluster.call("POST", "/reconcile");

    await expect.poll(cluster.nodeObjects).toEqual({ ...allReady("cp1", "cp2", "cp3", "metal"), w1: "Unknown" });
    expect(await cluster.statuses()).toMatchObject({ w1: "Stopped", metal: "Unknown" });
    expect(await cluster.events("ReplacementRefused")).toContainEqual(
      expect.objectContaining({
        nodeId: metal.id,
        evidence: expect.objectContaining({ obstacle: "StillInKubernetes" }),
      }),
    );
    await impostor.terminate();
    await restore();
    await expect.poll(() => cluster.node("metal")).toMatchObject({ id: metal.id, status: "Ready" });
    expect(await uidOf("metal")).toBe(metalUid);
  });

  it("an admin retires the control-plane node that leads etcd, and waits for it", async () => {
    cluster.viewpoint = hosts.cp1;
    const { member_id: retiring } = (await askEtcd("cp3", "status")).header;
    await expect
      .poll(async () => {
        // Only the leader takes the request.
        for (const name of ["cp1", "cp2"]) await askEtcd(name, "transfer-leadership", { targetID: retiring });
        return (await askEtcd("cp3", "status")).leader;
      })
      .toBe(retiring);
    const { raftTerm } = await askEtcd("cp3", "status");

    await expect.poll(async () => (await cluster.request("POST", "/nodes/cp3/retire?wait=60")).status).toBe(200);

    expect((await cluster.events("NodeDrained")).map(({ node }) => node)).toEqual(["cp3"]);
    await expect.poll(cluster.etcdVoters).toEqual(["cp1", "cp2"]);
    // The steward, which may have been on any of the three, asked for it, and etcd saw an order and not a time-out.
    const logs = "journalctl -u rollcall-agent; cat /var/log/pods/kube-system_etcd-*/etcd/*.log";
    const outputs = await Promise.all(["cp1", "cp2", "cp3"].map((name) => hosts[name].exec(["sh", "-c", logs])));
    const lines = outputs.flatMap(({ stdout }) => stdout.split("\n")).filter((line) => /leadership/.test(line));
    expect(lines.join("\n")).toContain(`moved etcd's leadership from member ${retiring} to member `);
    expect(lines.join("\n")).toContain(
      `[term ${raftTerm}] received MsgTimeoutNow from ${BigInt(retiring).toString(16)}`,
    );
    await expect.poll(() => hosts.cp3.exists("/var/lib/rollcall")).toBe(false);
    const leftovers =
      "find /etc/kubernetes /var/lib/etcd /etc/rollcall /usr/local/bin -type f; systemctl list-unit-files --no-legend 'rollcall-[ah]*'";
    expect((await hosts.cp3.exec(["sh", "-c", leftovers])).stdout).toBe("");
  });

  it("where quorum is lost, Rollcall changes nothing and says so", async () => {
    const removals = await cluster.events("EtcdMemberRemoved");
    await terminate("cp2");
    await cluster.call("DELETE", "/nodes/cp2?force=true");

    await expect.poll(() => cluster.events("QuorumLost")).not.toEqual([]);
    await expect
      .poll(() => cluster.events("CleanupHeld"))
      .toContainEqual(expect.objectContaining({ node: "cp2", message: expect.stringMatching(/lost quorum/) }));
    expect(await cluster.events("EtcdMemberRemoved")).toEqual(removals);
  });
});
