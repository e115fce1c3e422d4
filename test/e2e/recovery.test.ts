import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { encrypting } from "../support/encryption.ts";
import { busyboxImage, eventually, hurriedSettings, Lab, startMoto } from "./lab/index.ts";
import { storedSecret } from "./support/configuration.ts";
import { allReady, kubeadmCluster } from "./support/kubeadm-cluster.ts";
import { commandsOfManual, ETCD_CURL, ec2Fleet, etcdHeader } from "./support/recovery.ts";
import { awsAccount, ROLLCALL_PORT, startRollcall } from "./support/rollcall.ts";

const policy = { heartbeatSeconds: 3, missedBeats: 5, goneAfterSeconds: 10, cidrCooldownSeconds: 10 };
const QUOTA = 48 * 1024 * 1024;
const SLOWLY = { timeout: 400_000 };

function settings() {
  const { files, clusterConfiguration: encryption } = encrypting(["key1"]);
  const { apiServer, etcd, ...rest } = hurriedSettings.clusterConfiguration;
  const keys = Object.entries(encryption.apiServer.extraArgs).map(([name, value]) => ({ name, value }));
  const clusterConfiguration = {
    ...rest,
    apiServer: { extraArgs: [...apiServer.extraArgs, ...keys] },
    etcd: { local: { ...etcd.local, extraArgs: [{ name: "quota-backend-bytes", value: String(QUOTA) }] } },
  };
  return { policy, recovery: { automatic: true }, kubeadm: { ...hurriedSettings, files, clusterConfiguration } };
}

describe("a cluster comes back from the loss of its control plane", () => {
  let lab, rollcall, moto, cluster, fleet, hosts, accountToken, firstContainer;

  const restores = async () => (await cluster.call("GET", "/restores")).items;
  const write = (name) => cluster.kubectl(`create configmap ${name}`);
  const written = async () => (await cluster.get("configmaps")).items.map(({ metadata }) => metadata.name);
  const runOn = (node, name) =>
    cluster.kubectl(
      `run ${name} --image ${busyboxImage} --overrides '{"spec":{"nodeName":"${node}","terminationGracePeriodSeconds":1}}' -- httpd -f -p 80 -h /tmp -r ${name}`,
    );
  const pidOfPod = async (name) => (await hosts.w1.exec(["pgrep", "-f", `^httpd .* -r ${name}$`])).stdout;
  const backUp = async () => JSON.parse(await rollcall.onLaptop("rollcall backup -o json"));
  const tryRestore = (flags) =>
    rollcall.onLaptop(`rollcall restore --yes ${flags} 2>&1 && echo exit 0 || echo exit $?`, { timeout: 600_000 });
  const untilVoters = (...names) => expect.poll(() => cluster.etcdVoters().catch(() => []), SLOWLY).toEqual(names);

  async function untilRestored(count) {
    const { node } = await fleet.until("the restore to complete", async () => {
      const all = await restores();
      return all.length === count && all[0].status !== "running" && all[0];
    });
    expect((await restores())[0]).toMatchObject({ status: "completed" });
    cluster.viewpoint = hosts[node];
  }

  async function expectWorkerUntouched() {
    await expect
      .poll(async () => (await cluster.get("node w1")).status.conditions.at(-1))
      .toMatchObject({ type: "Ready", status: "True" });
    await expect.poll(() => cluster.kubectl("exec web -- echo reached")).toBe("reached");
    expect(await pidOfPod("web")).toBe(firstContainer);
    expect((await cluster.get("pod web")).status.containerStatuses[0].restartCount).toBe(0);
  }

  beforeAll(async () => {
    lab = await Lab.open("recovery");
    [rollcall, moto] = await Promise.all([startRollcall(lab), startMoto(lab)]);
    cluster = await kubeadmCluster(lab, rollcall, settings());
    await cluster.call("PUT", "/providers/aws", awsAccount(moto));
    fleet = ec2Fleet(moto, cluster);
    hosts = fleet.hosts;
  });
  afterAll(() => lab.close());

  it("it has three control-plane nodes, a Secret that is encrypted at rest, and a pod on its worker", async () => {
    await fleet.boot("cp1", 11);
    await expect.poll(() => cluster.events("InitGranted")).toHaveLength(1);
    await fleet.bootAll({ cp2: 12, cp3: 13, w1: 21 });
    cluster.viewpoint = hosts.cp1;
    await fleet.connect("cp1", "cp2", "cp3", "w1");
    await untilVoters("cp1", "cp2", "cp3");

    await cluster.kubectl("create secret generic password --from-literal text=open-sesame");
    accountToken = await cluster.kubectl("create token default --duration 2h");
    await runOn("w1", "web");
    firstContainer = await eventually(async () => (await pidOfPod("web")) || false, { what: "the pod" });
  });

  it("a new cluster is backed up unasked, and the manual's way opens a backup with stock programs", async () => {
    expect(await rollcall.onLaptop("rollcall get backups")).toMatch(
      /good +\S+ +[\d.]+ [KM]iB +\d+ +restored on cp\d +schedule/,
    );
    const { revision } = await backUp();
    await rollcall.onLaptop(
      `rollcall download backup --file ${lab.directory}/b; rollcall download backup-key --file ${lab.directory}/k`,
    );
    await hosts.w1.writeFile("/root/byhand/backup.tar.gz.age", readFileSync(join(lab.directory, "b")));
    await hosts.w1.writeFile("/root/byhand/prod-backups.key", readFileSync(join(lab.directory, "k")));

    const commands = commandsOfManual("docs/etcd-backups.md", "Opening a backup by hand");
    await hosts.w1.run(`cd /root/byhand; PATH=$PATH:/opt/lab/bin; ${commands}`, {
      env: { NAME: "w1", ADDRESS: hosts.w1.ip },
    });

    expect(await hosts.w1.readFile("/root/byhand/record")).toContain(`revision=${revision}\n`);
    expect((await hosts.w1.run("cd /root/byhand/files/etc/kubernetes; find . -type f | sort")).split("\n")).toEqual(
      [
        "encryption/config.yaml",
        ..."ca.crt ca.key etcd/ca.crt etcd/ca.key front-proxy-ca.crt front-proxy-ca.key sa.key sa.pub"
          .split(" ")
          .map((name) => `pki/${name}`),
      ].map((path) => `./${path}`),
    );
    const serve = "/opt/lab/bin/etcd --data-dir /root/byhand/etcd --listen-peer-urls http://127.0.0.1:2380";
    const etcd = hosts.w1.spawn(`exec timeout 60 ${serve}`);
    await expect
      .poll(() => hosts.w1.run("/opt/lab/bin/etcdctl get /registry/secrets/default/password"))
      .toContain("k8s:enc:aescbc:v1:key1");
    await etcd.stop();
  });

  it("a full etcd is defragmented and takes writes again, and is never taken for lost quorum", async () => {
    await hosts.cp1.run(`printf '{"key":"ZmlsbA==","value":"%s"}' "$(head -c 1000000 /dev/urandom | base64 -w0)" >/tmp/put
      until ${ETCD_CURL} --data @/tmp/put https://127.0.0.1:2379/v3/kv/put | grep -q 'space exceeded'; do :; done`);

    await expect.poll(() => cluster.events("EtcdAlarmCleared"), SLOWLY).toHaveLength(1);

    await write("after-full");
    await expect
      .poll(async () => (await cluster.events("EtcdDefragmented")).map(({ node }) => node).sort())
      .toEqual(["cp1", "cp2", "cp3"]);
    expect(await cluster.events("QuorumLost")).toEqual([]);
    await expect
      .poll(() => rollcall.onLaptop("rollcall describe cluster prod"))
      .toMatch(/healthy +leader .* MiB of 48.0 MiB/);
  });

  it.each([
    ["changed", (bytes) => bytes.with(bytes.length >> 1, bytes[bytes.length >> 1] ^ 1)],
    ["shortened", (bytes) => bytes.slice(0, -100)],
  ])("a %s backup is refused before anything is stopped, and the one before it is offered", async (_, damage) => {
    await moto.s3("etcd", { method: "PUT" });
    const storage = { endpoint: moto.endpoint, bucket: "etcd", credentials: moto.backupCredentials };
    await cluster.call("PUT", "/backup-policy", { storage });
    const earlier = await cluster.call("GET", "/backups/latest");
    const { id, objectKey } = await backUp();
    const bytes = new Uint8Array(await (await moto.s3(`etcd/${objectKey}`)).arrayBuffer());
    expect((await moto.s3(`etcd/${objectKey}`, { method: "PUT", body: damage(bytes) })).status).toBe(200);
    const processes = () =>
      Promise.all(["cp1", "cp2", "cp3"].map((name) => hosts[name].run("pidof etcd kube-apiserver")));
    const before = await processes();

    const said = await tryRestore("--backup latest");

    expect(said).toMatch(
      new RegExp(`${id} is damaged: .*SHA-256.* The one before it is ${earlier.id}.* Nothing was stopped.\nexit 1`),
    );
    expect(await processes()).toEqual(before);
    expect(await cluster.call("GET", `/backups/${id}`)).toMatchObject({ status: "damaged", verified: false });
  });

  it("nothing is restored while all three are cut off or stopped, and they start again without Rollcall", async () => {
    const names = ["cp1", "cp2", "cp3"];
    const reconnections = await Promise.all(names.map((name) => hosts[name].cutOff(ROLLCALL_PORT)));
    const areAll = (status) => async () =>
      (await cluster.nodes()).filter((node) => node.status === status && node.kept).length === 3;
    await fleet.until("all three to be silent", areAll("Unknown"));
    await fleet.boot("cp9", 19);
    await fleet.until("a blank machine to wait", async () =>
      /No control-plane node/.test((await cluster.node("cp9")).progress),
    );
    await fleet.stop(...names);
    await fleet.until("all three to be stopped", areAll("Stopped"));
    const waitedUntil = Date.now() + 2 * policy.goneAfterSeconds * 1000;
    await fleet.until("time to pass", () => Date.now() > waitedUntil);
    expect((await restores()).filter(({ automatic }) => automatic)).toEqual([]);

    await fleet.destroy("cp9");
    await fleet.start(...names);
    await expect.poll(written, SLOWLY).toContain("after-full");
    for (const reconnect of reconnections) await reconnect();
    await fleet.until("the spare to be removed", async () => !(await cluster.node("cp9")));
    await expect.poll(cluster.statuses).toEqual({ cp1: "Ready", cp2: "Ready", cp3: "Ready", w1: "Ready" });
    await untilVoters(...names);
  });

  it("`rollcall restore` goes back in time, through a crash of the agent and of Rollcall", async () => {
    await cluster.apply([{ apiVersion: "v1", kind: "Node", metadata: { name: "cp9" } }]);
    await backUp();
    await cluster.kubectl("delete node cp9");
    await cluster.call(
      "PUT",
      "/manifests/later",
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: add-on, namespace: default}}",
    );
    await cluster.call("POST", "/nodes", { metadata: { name: "w2", labels: { "example.com/rack": "r7" } } });
    await Promise.all([write("too-late"), runOn("w1", "late"), fleet.boot("w2", 22)]);
    await fleet.connect("w2");
    await expect.poll(() => pidOfPod("late")).not.toBe("");
    const before = await etcdHeader(hosts.cp1);
    await fleet.stop("cp3");
    await expect.poll(async () => (await cluster.node("cp3")).status).toMatch(/Unknown|Stopped/);

    const said = tryRestore("--backup latest");
    const host = await eventually(
      async () => {
        const [{ node, steps }] = await restores();
        return (
          steps[2].status === "running" &&
          (await hosts[node].exists("/etc/kubernetes/manifests/etcd.yaml")) &&
          hosts[node]
        );
      },
      { what: "the restored etcd's manifest", ...SLOWLY },
    );
    await Promise.all([host.run("systemctl kill --signal KILL rollcall-agent"), rollcall.stop()]);
    await rollcall.start();

    expect(await said).toMatch(
      /Every write to the cluster since[\s\S]*cannot reach cp3[\s\S]*settle: done[\s\S]*exit 0$/,
    );
    cluster.viewpoint = host;
    const after = await etcdHeader(host);
    expect(after.revision).toBeGreaterThan(before.revision + 1e9 - 1000);
    expect(after.clusterId).not.toBe(before.clusterId);
    await expect
      .poll(async () => (await written()).filter((name) => name !== "kube-root-ca.crt"))
      .toEqual(["add-on", "after-full"]);
    await expect.poll(() => pidOfPod("late")).toBe("");
    await expectWorkerUntouched();
  });

  it("the roll and Kubernetes then agree", async () => {
    await untilVoters("cp1", "cp2");
    await expect.poll(cluster.nodeObjects).toEqual(allReady("cp1", "cp2", "w1", "w2"));
    await expect
      .poll(() => cluster.get("node w2"))
      .toMatchObject({
        metadata: { labels: { "example.com/rack": "r7" } },
        spec: { podCIDRs: (await cluster.node("w2")).podCIDRs },
      });
    await fleet.destroy("w2");
  });

  it("an old member that returns never serves, keeps its data, and joins anew", async () => {
    expect(await cluster.node("cp3")).toMatchObject({ fenced: true, apiserverReady: false });

    await fleet.start("cp3");
    await untilVoters("cp1", "cp2", "cp3");

    const journal = await hosts.cp3.run(
      "journalctl --boot --output cat --unit rollcall-fence --unit rollcall-agent --unit containerd",
    );
    const [beforeJoin] = journal.split("running kubeadm join");
    expect(beforeJoin).toContain("its control plane does not start");
    expect(journal).toMatch(/CreateContainer .*Name:etcd/);
    expect(beforeJoin).not.toMatch(/CreateContainer .*Name:(etcd|kube-apiserver)/);
    expect(await hosts.cp3.run("ls /var/lib/etcd-before-*/member/snap")).toContain("db");
    expect(await cluster.events("EtcdSplit")).toEqual([]);
  });

  it("two of three are destroyed, and the cluster returns with a write made after the last backup", async () => {
    await fleet.until("cp3 to be Ready", async () => (await cluster.node("cp3")).status === "Ready");
    const count = (await restores()).length;
    cluster.viewpoint = hosts.cp3;
    await write("after-the-backup");
    await expect
      .poll(() => cluster.kubectl(`--server https://${hosts.cp3.ip}:6443 get configmap after-the-backup`))
      .toBeDefined();

    await fleet.destroy("cp1", "cp2");
    await untilRestored(count + 1);

    expect((await restores())[0]).toMatchObject({ automatic: true, backup: null, node: "cp3" });
    await expect.poll(written).toContain("after-the-backup");
    await expectWorkerUntouched();
    await fleet.bootAll({ cp1: 11, cp2: 12 });
    await untilVoters("cp1", "cp2", "cp3");
  });

  it("all three are destroyed, and with no command three blank machines at new addresses bring it back", async () => {
    await fleet.connect("cp1", "cp2");
    await backUp();
    const [count, before] = [(await restores()).length, await etcdHeader(hosts.cp3)];
    await fleet.destroy("cp1", "cp2", "cp3");
    await fleet.until("the alert", async () =>
      /--backup latest/.test((await cluster.events("ControlPlaneLost")).at(-1)?.message),
    );

    await fleet.bootAll({ cp1: 31, cp4: 32, cp5: 33 });
    await untilRestored(count + 1);

    expect((await restores())[0]).toMatchObject({ automatic: true, backup: expect.any(String) });
    await expect.poll(written).toContain("after-the-backup");
    expect(atob((await cluster.get("secret password")).data.text)).toBe("open-sesame");
    expect(await storedSecret(cluster.viewpoint, "password")).toMatch(/^k8s:enc:aescbc/);
    const asAccount = `--kubeconfig /dev/null --server https://${cluster.viewpoint.ip}:6443 --certificate-authority /etc/kubernetes/pki/ca.crt --token ${accountToken}`;
    expect(await cluster.viewpoint.run(`kubectl ${asAccount} auth whoami`)).toContain(
      "system:serviceaccount:default:default",
    );
    expect((await etcdHeader(cluster.viewpoint)).revision).toBeGreaterThan(before.revision + 1e9 - 1000);
    await expectWorkerUntouched();

    await untilVoters("cp1", "cp4", "cp5");
    await fleet.connect("cp1", "cp4", "cp5");
    await expect.poll(cluster.nodeObjects).toEqual(allReady("cp1", "cp4", "cp5", "w1"));
    expect((await cluster.get("node cp1")).spec.providerID).toBe(fleet.instances.cp1.providerID);
    const addresses = async () =>
      (await cluster.get("endpointslice kubernetes")).endpoints.flatMap((endpoint) => endpoint.addresses).sort();
    await expect.poll(addresses).toEqual(["cp1", "cp4", "cp5"].map((name) => hosts[name].ip));
  });

  it("with automatic recovery off, a survivor whose etcd is down waits for the command, and loses nothing", async () => {
    await cluster.put({ recovery: { automatic: false } });
    cluster.viewpoint = hosts.cp4;
    await write("last-word");
    await expect
      .poll(() => cluster.kubectl(`--server https://${hosts.cp4.ip}:6443 get configmap last-word`))
      .toBeDefined();
    const count = (await restores()).length;
    await fleet.destroy("cp1", "cp5");
    await hosts.cp4.run("kill -KILL $(pidof etcd)");
    await fleet.until("the alert", async () =>
      /run: rollcall restore -c prod$/.test((await cluster.events("ControlPlaneLost")).at(-1)?.message),
    );
    expect(await restores()).toHaveLength(count);

    expect(await tryRestore("")).toMatch(/exit 0$/);

    await expect.poll(written).toContain("last-word");
    await expectWorkerUntouched();
  });
});
