import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { eventually, kubernetesVersion, Lab } from "./lab/index.ts";
import { handBuiltCluster } from "./support/hand-built.ts";

/** Installs with dpkg alone, and leaves a note of each call. */
const HOOK = `#!/bin/sh -e
echo "$ROLLCALL_VERSION $ROLLCALL_PROGRAMS" >>/root/hook-calls
repository=$(cut -d' ' -f3 /etc/apt/sources.list.d/k8s.list | sed "s|/v1[.0-9]*/|/\${ROLLCALL_VERSION%.*}/|")
for program in $ROLLCALL_PROGRAMS; do
  architecture=$(dpkg --print-architecture)
  curl -fsS "$repository$architecture/\${program}_\${ROLLCALL_VERSION#v}-1.1_$architecture.deb" >/tmp/program.deb
  dpkg --force-hold --install /tmp/program.deb
done
`;

describe("a control plane whose scheduler is a Deployment and whose controller manager is a DaemonSet", () => {
  let lab, cluster, cp1;

  /** A static pod's manifest as a workload's, with no port that a second copy could want. */
  async function asWorkload(component, kind, name) {
    const { spec } = parse(await cp1.readFile(`/etc/kubernetes/manifests/${component}.yaml`));
    const [{ image, command, volumeMounts }] = spec.containers;
    const flags = ["--secure-port=0", "--leader-elect-lease-duration=8s", "--leader-elect-renew-deadline=7s"];
    const container = { name: "main", image, command: [...command, ...flags], volumeMounts };
    const pod = {
      hostNetwork: true,
      volumes: spec.volumes,
      tolerations: [{ operator: "Exists" }],
      containers: [container],
    };
    const template = { metadata: { labels: { name } }, spec: pod };
    const metadata = { name, namespace: "kube-system" };
    return { apiVersion: "apps/v1", kind, metadata, spec: { selector: { matchLabels: { name } }, template } };
  }

  beforeAll(async () => {
    lab = await Lab.open("self-hosted");
    cluster = await handBuiltCluster(lab);
    cp1 = await cluster.machine("cp1", 11);
    await cluster.init(cp1);
    await cluster.apply(
      await asWorkload("kube-scheduler", "Deployment", "placer"),
      await asWorkload("kube-controller-manager", "DaemonSet", "steersman"),
    );
    await cluster.network(cp1);
    await cluster.rolledOut("deployment/placer daemonset/steersman -n kube-system");
    await cp1.run("cd /etc/kubernetes/manifests; rm kube-scheduler.yaml kube-controller-manager.yaml");
    await eventually(
      async () => !/kube-(scheduler|controller)/.test(await cluster.kubectl("get pods -n kube-system")),
      { what: "the static pods to go" },
    );
    // Spares the wait for the leases to expire, and then shows that both workloads have taken over.
    await cluster.kubectl("delete lease -n kube-system kube-scheduler kube-controller-manager");
    await cluster.kubectl("rollout restart daemonset/kube-proxy -n kube-system");
    await cluster.rolledOut("daemonset/kube-proxy -n kube-system");

    await cp1.writeFile("/root/hook", HOOK, 0o755);
    await cluster.rollcall.join(cp1, await cluster.token("control-plane"), { ROLLCALL_UPGRADE_HOOK: "/root/hook" });
  });
  afterAll(() => lab.close());

  it("has its apiserver upgraded, and pauses before a rollout that would stop the only controller manager", async () => {
    await expect.poll(cluster.etcdVoters).toEqual(["cp1"]);
    await cluster.put({ paused: false });
    const { steps } = await cluster.call("POST", "/upgrades", { version: kubernetesVersion });
    expect(steps.map(({ action, kind, name, node }) => [action, kind, name, node].filter(Boolean).join(" "))).toEqual([
      "back-up",
      "snapshot-etcd",
      "upgrade-control-plane cp1",
      "set-image DaemonSet steersman",
      "set-image Deployment placer",
      "set-image DaemonSet kube-proxy",
      "upgrade-kubelet cp1",
    ]);

    await expect.poll(async () => (await cluster.upgrade()).status, { timeout: 400_000 }).toBe("paused");
    expect((await cluster.upgrade()).message).toMatch(/DaemonSet steersman.*maxSurge: 1/);
    expect(JSON.parse(await cluster.kubectl("get --raw /version")).gitVersion).toMatch(kubernetesVersion);
  });

  it("has both rolled out once that is mended, and keeps its only scheduler through the drain", async () => {
    const patch = { spec: { updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } } };
    await cluster.kubectl(`patch daemonset steersman -n kube-system --patch '${JSON.stringify(patch)}'`);
    await cluster.call("POST", "/upgrades/latest/resume");

    await expect.poll(async () => (await cluster.upgrade()).status, { timeout: 300_000 }).not.toBe("running");
    expect(await cluster.upgrade()).toMatchObject({ status: "completed", progress: { skipped: 0 } });
    await expect.poll(cluster.runningVersions).toEqual([kubernetesVersion]);
    expect((await cluster.get("deployment placer -n kube-system")).status.readyReplicas).toBe(1);
    expect(await cp1.run("ls /etc/kubernetes/manifests")).toMatch(/^etcd.yaml\nkube-apiserver.yaml\s*$/);
    expect(await cp1.readFile("/root/hook-calls")).toContain(`${kubernetesVersion} kubelet kubectl`);
  });
});
