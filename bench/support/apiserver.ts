import { execFileSync } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import { connect } from "./load.ts";
import { start } from "./processes.ts";

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

const flags = (values: object): string[] => Object.entries(values).map(([name, value]) => `--${name}=${value}`);
const versionOf = (program: string): string =>
  /\d+\.\d+\.\d+/.exec(String(execFileSync(program, ["--version"])))?.[0] ?? "";

/** One kube-apiserver and one etcd on loopback. `tokens[n]` speaks for the kubelet of node-n. */
export async function startApiserver(scratch: string, nodes: number) {
  const folder = mkdtempSync(join(scratch, "peer-"));
  const installed = execFileSync("bench/install-peer", { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
  const [apiserverProgram = "", etcdProgram = ""] = installed.split("\n");
  const [port, etcdPort, peerPort] = await freePorts(3);
  const [etcdUrl, peerUrl] = [etcdPort, peerPort].map((each) => `http://127.0.0.1:${each}`);

  const tokens = Array.from({ length: nodes }, () => randomUUID());
  const users = tokens.map((token, index) => `${token},system:node:node-${index},${index},system:nodes\n`);
  const adminToken = randomUUID();
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const tokenFile = join(folder, "tokens.csv");
  const keyFile = join(folder, "sa.key");
  const certificate = join(folder, "apiserver.crt");
  writeFileSync(tokenFile, `${users.join("")}${adminToken},admin,admin,system:masters\n`);
  writeFileSync(keyFile, privateKey.export({ type: "sec1", format: "pem" }));

  const etcd = start([
    etcdProgram,
    ...flags({
      "data-dir": join(folder, "etcd"),
      "listen-client-urls": etcdUrl,
      "advertise-client-urls": etcdUrl,
      "listen-peer-urls": peerUrl,
      "log-level": "error",
    }),
  ]);
  const apiserver = start([
    apiserverProgram,
    ...flags({
      "etcd-servers": etcdUrl,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "endpoint-reconciler-type": "none",
      "secure-port": port,
      "cert-dir": folder,
      "token-auth-file": tokenFile,
      "service-account-issuer": "https://kubernetes.default.svc",
      "service-account-key-file": keyFile,
      "service-account-signing-key-file": keyFile,
      "service-cluster-ip-range": "10.96.0.0/16",
      // As kubeadm sets them.
      "authorization-mode": "Node,RBAC",
      "enable-admission-plugins": "NodeRestriction",
      // Nothing may queue or throttle the load.
      "enable-priority-and-fairness": false,
      "max-requests-inflight": 0,
      "max-mutating-requests-inflight": 0,
    }),
  ]);

  const ca = await apiserver.until(() => (existsSync(certificate) && readFileSync(certificate, "utf8")) || undefined);
  const client = connect(`https://127.0.0.1:${port}`, { ca });
  await apiserver.until(() => client.send({ method: "GET", path: "/readyz", headers: {} }).catch(() => undefined));
  return {
    title: `kube-apiserver ${versionOf(apiserverProgram)}, etcd ${versionOf(etcdProgram)}`,
    client,
    tokens,
    admin: { url: `https://127.0.0.1:${port}`, certificate, token: adminToken },
    kubectl: join(dirname(apiserverProgram), "kubectl"),
    cpuMs: () => apiserver.cpuMs() + etcd.cpuMs(),
    stop: () => Promise.all([client.close(), apiserver.stop(), etcd.stop()]),
  };
}

export type Apiserver = Awaited<ReturnType<typeof startApiserver>>;
