import { afterAll, beforeAll, describe, expect, it } from "vitest";
import {
  advertiseRouter,
  busyboxImage,
  GATEWAY,
  hurriedSettings,
  kubernetesVersion,
  Lab,
  previousVersion,
  serveAptRepositories,
  serveMirrors,
} from "./lab/index.ts";
import { bootCloudImage, expiredKey } from "./support/cloud-image.ts";
import { allReady, kubeadmCluster } from "./support/kubeadm-cluster.ts";
import { startRollcall } from "./support/rollcall.ts";

const [minor, previousMinor] = [kubernetesVersion, previousVersion].map((version) => version.replace(/\.\d+$/, ""));
const CONTAINERD_CONFIG = "/etc/containerd/config.toml";
const slow = { timeout: 400_000 };

/** Only a comment speaks of the cgroup driver. */
const commentedDriver = `# Ours.
version = 2
root = "/var/lib/our-containerd"

[plugins."io.containerd.grpc.v1.cri"]
  max_concurrent_downloads = 7
  # SystemdCgroup = true
`;

const tightDriver = `version=2
root="/var/lib/our-containerd"
[plugins."io.containerd.grpc.v1.cri"]
max_concurrent_downloads=7
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type="io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
SystemdCgroup=true
`;

/** Stands in for Debian's zram-tools: at each boot there is swap that no file lists. */
const ZRAM_SERVICE = `[Unit]
Before=kubelet.service
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'echo /dev/zram0 partition 1048576 0 100 >>/proc/swaps'
[Install]
WantedBy=multi-user.target
`;

/** Holds dpkg's locks as unattended-upgrades would, until a file appears. */
const HOLD_APT_LOCKS = `
  use Fcntl;
  for my $path ("/var/lib/dpkg/lock-frontend", "/var/lib/apt/lists/lock") {
    open(my $file, ">", $path) or die;
    my $lock = pack("s s x28", F_WRLCK, 0);
    fcntl($file, F_SETLK, $lock) or die;
    push @held, $file;
  }
  syswrite(STDOUT, "held");
  sleep 1 until -e "/run/released";`;

describe("stock machines, as their owners left them", () => {
  let lab, rollcall, mirrors, cluster, debian12, debian13, dnf, bare;
  const hosts = () => [debian12, debian13, dnf, bare];
  const progressOf = async (host) => (await cluster.node(host.name)).progress;
  const advertisedRoute = () => bare.run("ip -6 route show default proto ra");
  const hearsRouter = () => advertiseRouter(lab).then(advertisedRoute);

  const bootDebian12 = async () =>
    bootCloudImage(lab, {
      name: "debian12",
      kind: "debian12",
      octet: 12,
      token: await cluster.token("control-plane"),
      mirror: mirrors.proxiedUrl,
      firstCommand: `export http_proxy=${mirrors.proxy} https_proxy=${mirrors.proxy} no_proxy=${GATEWAY}`,
      imageStore: "lib/our-containerd",
      files: {
        [CONTAINERD_CONFIG]: commentedDriver,
        "/etc/apt/keyrings/k8s.asc": expiredKey,
        "/etc/apt/sources.list.d/pkgs_k8s_io.list": `deb [signed-by=/etc/apt/keyrings/k8s.asc] ${mirrors.proxiedUrl}/kubernetes/${minor}/deb/ /\n`,
        "/etc/sysctl.conf": "net.ipv4.ip_forward=0\nnet.ipv4.tcp_syn_retries=4\n",
      },
    });

  const bootDebian13 = async () =>
    bootCloudImage(lab, {
      name: "debian13",
      kind: "debian13",
      octet: 13,
      token: await cluster.token("worker"),
      mirror: mirrors.url,
      without: "ROLLCALL_CONTAINERD_VERSION",
      imageStore: "lib/our-containerd",
      files: {
        [CONTAINERD_CONFIG]: tightDriver,
        "/etc/apt/sources.list.d/k8s.sources": [
          `Types: deb\nURIs: ${mirrors.url}/kubernetes/${previousMinor}/deb/\nSuites: /\nSigned-By:`,
          ...expiredKey.split("\n").map((line, index, all) => (index === all.length - 1 ? "" : ` ${line || "."}`)),
        ].join("\n"),
        "/etc/sysctl.d/99-hardening.conf": "net.ipv4.ip_forward=0\nnet.ipv4.tcp_syn_retries=4\n",
      },
    });

  beforeAll(async () => {
    lab = await Lab.open("stock-machine");
    [rollcall, mirrors] = await Promise.all([startRollcall(lab), serveMirrors(lab), serveAptRepositories(lab)]);
    cluster = await kubeadmCluster(lab, rollcall, {
      podCIDRs: ["10.244.0.0/16", "fd00:244::/56"],
      kubeadm: { ...hurriedSettings, skipPhases: ["addon/kube-proxy"] },
    });
    const repository = `${mirrors.url}/kubernetes`;
    const forDnf = {
      ROLLCALL_PREPARE: "1",
      ROLLCALL_PACKAGE_REPOSITORY: repository,
      ROLLCALL_CONTAINERD_MIRROR: `${mirrors.url}/docker`,
    };
    [debian12, debian13, dnf, bare] = await Promise.all([
      bootDebian12(),
      bootDebian13(),
      cluster.boot("dnf", 14, { kind: "dnf", env: forDnf }),
      cluster.boot("bare", 15, { kind: "stock", swap: true, env: { ROLLCALL_APT_REPOSITORY: repository } }),
    ]);
    cluster.viewpoint = debian12;
  });
  afterAll(() => lab.close());

  it("what a machine lacks is named before anything is changed", async () => {
    await bare.writeFile("/etc/systemd/system/zramswap.service", ZRAM_SERVICE);
    await bare.run("systemctl enable --now zramswap; systemctl unmask swap.target");
    await expect.poll(hearsRouter).toMatch(/^default via fe80:/);

    await expect
      .poll(() => progressOf(bare))
      .toMatch(/lacks: kubeadm; kubelet; kubectl; .*haproxy; a running container runtime.*ip_forward=1; swap/);
    expect(await bare.exists("/etc/kubernetes")).toBe(false);
  });

  it("a step that hangs is ended, shown in the node's progress and tried again", async () => {
    mirrors.stall = { ip: bare.ip, requests: 0 };
    await bare.run(`
      printf '%s\\n' ROLLCALL_PREPARE=1 ROLLCALL_STEP_SECONDS=5 >>/etc/rollcall/agent.conf
      systemctl restart rollcall-agent`);

    await expect.poll(() => progressOf(bare)).toMatch(/apt-get update did not end in 5 s/);
    const { requests } = mirrors.stall;
    await expect.poll(() => mirrors.stall.requests).toBeGreaterThan(requests);
  });

  it("apt's lock is waited out", async () => {
    await bare.run("systemctl stop rollcall-agent; sed -i /STEP_SECONDS/d /etc/rollcall/agent.conf");
    mirrors.stall = undefined;
    const upgrades = bare.spawn(["perl", "-e", HOLD_APT_LOCKS]);
    await expect.poll(() => upgrades.stdout).toBe("held");
    await bare.run("systemctl start rollcall-agent");

    await expect.poll(() => bare.run("journalctl -u rollcall-agent")).toMatch(/release apt's lock/);
    await bare.run("touch /run/released");
  });

  it("all join, though the repository's key has expired: Debian 12 and 13 by cloud-init alone", async () => {
    for (const host of hosts()) await cluster.connect(host);

    await expect.poll(cluster.nodeObjects, slow).toEqual(allReady("debian12", "debian13", "dnf", "bare"));
    for (const host of [debian12, debian13]) {
      expect(await host.run("cat /run/cloud-init/cloud-id /etc/debian_version")).toMatch(
        new RegExp(`^nocloud\\n${host.name.slice(-2)}\\.`),
      );
      expect(JSON.parse(await host.readFile("/run/cloud-init/result.json")).v1.errors).toEqual([]);
    }
    for (const host of [debian12, debian13, bare]) {
      expect(await host.run("journalctl -u rollcall-agent")).toContain("renewed the Kubernetes repository's key");
      expect(await host.run("apt-mark showhold")).toBe("kubeadm\nkubectl\nkubelet");
    }
    expect(await dnf.run("journalctl -u rollcall-agent")).toContain("renewed the Kubernetes repository's key");
    expect(await bare.readFile("/var/log/stand-ins.log")).toMatch(/modprobe -a overlay br_netfilter/);
  });

  it("the owner's apt entry is the only one for Kubernetes, and apt still works", async () => {
    const entries = (host) => host.run("cd /etc/apt/sources.list.d; grep -r -o 'kubernetes/v[0-9.]*'");
    expect(await entries(debian12)).toBe(`pkgs_k8s_io.list:kubernetes/${minor}`);
    expect(await entries(debian13)).toBe(`k8s.sources:kubernetes/${minor}`);
    expect(await debian12.readFile("/etc/apt/keyrings/k8s.asc")).toBe(expiredKey);
    await debian12.run("apt-get update --error-on=any", { env: { http_proxy: mirrors.proxy } });
    await debian13.run("apt-get update --error-on=any");
  });

  it("forwarding IPv6 keeps the default route that a router advertised", async () => {
    expect(await bare.run("sysctl -n net.ipv6.conf.all.forwarding")).toBe("1");
    expect(await advertisedRoute()).toMatch(/^default via fe80:/);
  });

  it("containerd pulls through the proxy, and nothing of Rollcall's or the cluster's went that way", async () => {
    expect(mirrors.refused).toEqual([]);
    await debian12.exec(
      `kubeadm config images pull --image-repository registry.lab.invalid --kubernetes-version ${kubernetesVersion}`,
    );
    expect(mirrors.refused).toContain("registry.lab.invalid:443");

    const environment = await debian12.run("tr '\\0' '\\n' </proc/$(systemctl show -P MainPID containerd)/environ");
    expect(environment.match(/^NO_PROXY=(.*)/m)[1].split(",")).toEqual(
      expect.arrayContaining([GATEWAY, "127.0.0.1", "10.244.0.0/16", "fd00:244::/56", "10.96.0.0/12", ".svc"]),
    );
    expect(await debian12.readFile("/etc/kubernetes/manifests/kube-apiserver.yaml")).not.toMatch(/_proxy/i);
  });

  it("each is Ready again after a reboot, and runs a pod", async () => {
    await Promise.all(hosts().map((host) => host.powerOff().then(() => host.powerOn())));

    const runtimes = {
      debian12: "containerd://2.",
      debian13: "containerd://1.7.",
      dnf: "containerd://2.",
      bare: "containerd://1.6.",
    };
    for (const host of hosts()) {
      const bootID = await host.run("cat /proc/sys/kernel/random/boot_id");
      await expect
        .poll(async () => (await cluster.get(`node ${host.name}`)).status, slow)
        .toMatchObject({
          nodeInfo: {
            bootID,
            containerRuntimeVersion: expect.stringContaining(runtimes[host.name]),
          },
          conditions: expect.arrayContaining([expect.objectContaining({ type: "Ready", status: "True" })]),
        });
      const spec = { nodeName: host.name, containers: [{ name: "a", image: busyboxImage, args: ["sleep", "999"] }] };
      // An apiserver that has just started may yet fail a check of HAProxy's, which then drops its connections.
      await expect
        .poll(() => cluster.apply([{ apiVersion: "v1", kind: "Pod", metadata: { name: host.name }, spec }]))
        .toContain(`pod/${host.name}`);
    }
    const phases = async () => (await cluster.get("pods")).items.map(({ status }) => status.phase);
    await expect.poll(phases).toEqual(hosts().map(() => "Running"));
    for (const host of hosts()) await expect.poll(async () => (await cluster.node(host.name)).status).toBe("Ready");
  });

  it("Rollcall knows what they run, and no agent has met an unset variable or a missing program", async () => {
    const runs = async (host) => (await cluster.node(host.name)).nodeInfo;
    await expect
      .poll(() => runs(debian12))
      .toMatchObject({
        osImage: expect.stringContaining("bookworm"),
        containerRuntimeVersion: expect.stringMatching(/^containerd:\/\/2\./),
        etcdVersion: expect.stringMatching(/^3\./),
      });
    expect(await runs(debian13)).toMatchObject({ osImage: expect.stringContaining("trixie"), etcdVersion: null });
    for (const host of hosts()) {
      expect(await host.run("journalctl -u rollcall-agent")).not.toMatch(/parameter not set|: not found$/m);
    }
  });

  it("the owner's settings are still there, and forwarding is still on", async () => {
    for (const [host, original] of [
      [debian12, commentedDriver],
      [debian13, tightDriver],
    ]) {
      expect((await host.readFile(CONTAINERD_CONFIG)).split("\n")).toEqual(
        expect.arrayContaining(original.split("\n")),
      );
      const effective = await host.run("containerd config dump");
      expect(effective).toMatch(/^root = .\/var\/lib\/our-containerd.$/m);
      expect(effective).toMatch(/max_concurrent_downloads = 7/);
      expect(effective).toMatch(/SystemdCgroup = true/);
      expect(await host.run("sysctl -n net.ipv4.ip_forward net.ipv4.tcp_syn_retries")).toBe("1\n4");
      expect(await host.run("sysctl --system >/dev/null; sysctl -n net.ipv4.ip_forward")).toBe("1");
    }
  });

  it("swap is still off, and router advertisements are still heard", async () => {
    expect(await bare.run("wc -l </proc/swaps")).toBe("1");
    expect((await bare.exec("systemctl is-enabled swap.target")).stdout).toBe("masked\n");
    await expect.poll(hearsRouter).toMatch(/^default via fe80:/);
  });
});
