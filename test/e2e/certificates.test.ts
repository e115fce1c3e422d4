import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { eventually, hurriedSettings, Lab } from "./lab/index.ts";
import { kubeadmCluster } from "./support/kubeadm-cluster.ts";
import { startRollcall } from "./support/rollcall.ts";
import { webObjects } from "./support/workload.ts";

const LIFE_MINUTES = 6;
const LIFE_MS = LIFE_MINUTES * 60_000;
const CONTROL_PLANE = ["cp1", "cp2", "cp3"];
const KUBELET_CERTIFICATE = "/var/lib/kubelet/pki/kubelet-client-current.pem";
const patiently = { timeout: 300_000, interval: 2000 };

const { clusterConfiguration, kubeletConfiguration } = hurriedSettings;
const kubeadm = {
  ...hurriedSettings,
  clusterConfiguration: {
    ...clusterConfiguration,
    certificateValidityPeriod: `${LIFE_MINUTES}m`,
    controllerManager: {
      extraArgs: [
        ...clusterConfiguration.controllerManager.extraArgs,
        { name: "cluster-signing-duration", value: `${LIFE_MINUTES}m` },
      ],
    },
  },
  kubeletConfiguration: { ...kubeletConfiguration, serverTLSBootstrap: true },
};

const isValid = async (host, path) => (await host.exec(`openssl x509 -noout -checkend 0 -in ${path}`)).code === 0;

/** The status of an anonymous call to a kubelet, by a client that trusts the cluster's CA alone. */
const callKubelet = (host) =>
  host.run(
    `curl -s -o /dev/null -w '%{http_code}' --cacert /etc/kubernetes/pki/ca.crt https://${host.ip}:10250/pods || :`,
  );

describe("a cluster whose certificates last minutes", () => {
  let lab, rollcall, cluster, hosts, bornAt, workerUid;
  const certificates = async () => (await cluster.call("GET", "/certificates")).items;
  const readyPods = async () => (await cluster.get("deployment web")).status.readyReplicas;

  beforeAll(async () => {
    lab = await Lab.open("certificates");
    rollcall = await startRollcall(lab);
    cluster = await kubeadmCluster(lab, rollcall, { kubeadm, policy: { heartbeatSeconds: 3, missedBeats: 20 } });
  });
  afterAll(() => lab.close());

  it("has three control-plane nodes and two workers, which report every expiry", async () => {
    hosts = await cluster.build({ cp1: 11, cp2: 12, cp3: 13, w1: 21, w2: 22 });
    workerUid = (await cluster.get("node w1")).metadata.uid;

    const namesOn = async (node) => (await certificates()).flatMap((one) => (one.node === node ? one.name : []));
    const known = JSON.parse(
      await hosts.cp1.run("kubeadm certs check-expiration -o json 2>/dev/null | sed -n '/^{/,$p'"),
    );
    const ofKubeadm = [...known.certificates, ...known.certificateAuthorities].map(({ name }) => name);
    await expect.poll(() => namesOn("cp1")).toEqual([...ofKubeadm, "kubelet-client", "kubelet-server"].sort());
    await expect.poll(() => namesOn("w1")).toEqual(["ca", "kubelet-client", "kubelet-server"]);
    bornAt = Date.parse((await certificates()).find(({ name }) => name === "ca").issuedAt);
    await expect
      .poll(() => rollcall.onLaptop("rollcall get certificates --node cp2"))
      .toMatch(/cp2 +admin\.conf +leaf +\w+ +20/);
  });

  it("gives each kubelet a serving certificate, but none for another node's address", async () => {
    for (const host of Object.values(hosts)) await expect.poll(() => callKubelet(host)).toBe("401");

    const request =
      await hosts.w1.run(`openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null \
      -subj /O=system:nodes/CN=system:node:w1 -addext subjectAltName=DNS:w1,IP:${hosts.w2.ip} 2>/dev/null | base64 -w0`);
    const spec = { request, signerName: "kubernetes.io/kubelet-serving", usages: ["digital signature", "server auth"] };
    const stdin = JSON.stringify({
      apiVersion: "certificates.k8s.io/v1",
      kind: "CertificateSigningRequest",
      metadata: { name: "borrowed" },
      spec,
    });
    await eventually(() => hosts.w1.run("kubectl --kubeconfig /etc/kubernetes/kubelet.conf create -f -", { stdin }), {
      what: "a request",
    });

    await expect
      .poll(() => cluster.events("ServingCertificateRefused"), patiently)
      .toContainEqual(expect.objectContaining({ node: "w1", message: expect.stringContaining(hosts.w2.ip) }));
    await expect.poll(async () => (await cluster.get("csr borrowed")).status).toEqual({});
  });

  it(
    "lives through two lifetimes untouched, in which no leaf expires",
    async () => {
      const rolledOut = async () =>
        new Set((await cluster.events("CertificateRolloutStepDone")).map(({ node }) => node));
      // On a slow machine three steps outlast a third of so short a life. The last node then renews itself, and has its
      // step in a later rollout.
      const livesToWatch = async () => ((await rolledOut()).size < CONTROL_PLANE.length ? 4 : 2);
      for (; Date.now() < bornAt + (await livesToWatch()) * LIFE_MS; await sleep(3000)) {
        for (const name of CONTROL_PLANE)
          expect(await isValid(hosts[name], "/etc/kubernetes/pki/apiserver.crt"), name).toBe(true);
      }
      expect(await rolledOut()).toEqual(new Set(CONTROL_PLANE));
      expect(await cluster.events("CertificateRolloutFailed")).toEqual([]);
    },
    5 * LIFE_MS,
  );

  it("then gives a new Deployment its pods", async () => {
    await eventually(() => cluster.apply(webObjects), { what: "the Deployment", timeout: 120_000 });
    await expect.poll(readyPods).toBe(2);
  });

  it(
    "returns after every machine was off past expiry, with Rollcall down",
    async () => {
      await Promise.all(Object.values(hosts).map((host) => host.powerOff()));
      const offAt = Date.now();
      await cluster.call("DELETE", "/nodes/w2?force=true");
      await rollcall.stop();
      await sleep(offAt + LIFE_MS + 2000 - Date.now());

      await Promise.all(Object.values(hosts).map((host) => host.powerOn()));

      await expect.poll(cluster.nodeObjects, patiently).toMatchObject({ cp1: "True", cp2: "True", cp3: "True" });
      for (const name of CONTROL_PLANE) {
        const ask = `kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://${hosts[name].ip}:6443 get --raw /readyz`;
        await expect.poll(() => hosts[name].run(ask), patiently).toBe("ok");
        expect(await isValid(hosts[name], KUBELET_CERTIFICATE)).toBe(true);
      }
      expect(await isValid(hosts.w1, KUBELET_CERTIFICATE)).toBe(false);
    },
    3 * LIFE_MS,
  );

  it("takes a worker whose certificate expired back as the same Node, once Rollcall is up", async () => {
    await rollcall.start();

    await expect
      .poll(() => cluster.events("KubeletRepaired"), patiently)
      .toContainEqual(expect.objectContaining({ node: "w1" }));
    await expect.poll(async () => (await cluster.nodeObjects()).w1).toBe("True");
    await expect.poll(async () => (await cluster.get("node w1")).metadata.uid).toBe(workerUid);
    expect(await hosts.w1.exists("/etc/kubernetes/bootstrap-kubelet.conf")).toBe(false);
  });

  it("gives nothing to one that was taken off the roll", async () => {
    await expect.poll(() => hosts.w2.run("rollcall-agent status")).toContain("Removed:");
    await expect.poll(async () => Object.keys(await cluster.nodeObjects())).not.toContain("w2");
    expect(await isValid(hosts.w2, KUBELET_CERTIFICATE)).toBe(false);
    expect(await hosts.w2.exists("/etc/kubernetes/bootstrap-kubelet.conf")).toBe(false);
  });
});
