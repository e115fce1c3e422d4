import { type KeyObject, X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDocument } from "yaml";
import { poll, segment } from "../api/client.ts";
import type { Kubeconfig } from "../api/replies.ts";
import { writePrivateFile } from "../files.ts";
import type { Fields } from "../input.ts";
import { duration, repeated, withExamples } from "../options.ts";
import { serialize } from "../output/structured.ts";
import type { Session } from "../session.ts";

const ADMIN_GROUP = "kubeadm:cluster-admins";
/** Every apiserver's certificate has this name. A stable address is in it only if it was set up before init. */
const ALWAYS_CERTIFIED = "kubernetes";

interface KubeconfigOptions {
  user?: string;
  group?: string[];
  ttl?: number;
  server?: string;
  tlsServerName?: string;
  file?: string;
  yes?: true;
  timeout: number;
}

function serverUrl(text: string): string {
  if (URL.parse(text)?.protocol === "https:") return text;
  throw new InvalidArgumentError("Use an https URL, such as https://203.0.113.7:6443.");
}

async function awaitSigning(session: Session, id: string, timeout: number): Promise<Kubeconfig> {
  const client = await session.client();
  const path = await session.path(`/kubeconfigs/${segment(id)}`);
  const deadline = Date.now() + timeout * 1000;
  for await (const reply of poll(
    () => client.get<Kubeconfig>(path),
    1,
    (text) => session.out.warn(text),
  )) {
    if (reply.status === "signed") return reply;
    if (reply.status === "failed") throw new Error(`The cluster did not sign the request: ${reply.error}`);
    if (Date.now() > deadline) break;
  }
  const cluster = await session.cluster();
  throw new Error(
    `No control-plane node signed the request in ${timeout} s. See: rollcall describe cluster ${cluster}`,
  );
}

function checkedCertificate(pem: string, authority: string, key: KeyObject): X509Certificate {
  const certificate = new X509Certificate(pem);
  if (!certificate.checkPrivateKey(key)) throw new Error("The certificate that came back is for another key.");
  const authorities = authority.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  if (authorities.some((one) => certificate.verify(new X509Certificate(one).publicKey))) return certificate;
  throw new Error("The certificate that came back is not signed by the authority that came with it.");
}

const base64 = (text: string | Buffer): string => Buffer.from(text).toString("base64");

/** It holds nothing but a way into this cluster, so nothing is lost by writing it anew. */
export function isOwnKubeconfig(text: string, cluster: string): boolean {
  const { clusters }: Fields = Object(parseDocument(text, { logLevel: "silent" }).toJS());
  return Array.isArray(clusters) && clusters.length === 1 && Object(clusters[0]).name === cluster;
}

export async function makeKubeconfig(session: Session, options: KubeconfigOptions): Promise<void> {
  const { out } = session;
  const { file, user = `rollcall:${userInfo().username}`, group = [ADMIN_GROUP] } = options;
  const cluster = await session.cluster();
  if (file !== undefined && existsSync(file) && !options.yes) await out.confirm(`Replace all of ${file}?`);

  const { newSigningRequest } = await import("../signing-request.ts");
  const { key, request } = await newSigningRequest(user, group.filter(Boolean));
  const body = { request, ttlSeconds: options.ttl };
  const call = { method: "POST", path: await session.path("/kubeconfigs"), body } as const;
  const { id } = await (await session.client()).send<Kubeconfig>(call);
  const signed = await awaitSigning(session, id, options.timeout);
  const authority = signed.certificateAuthority ?? "";
  const certificate = checkedCertificate(signed.certificate ?? "", authority, key);
  // An older Worker sends none.
  const { stableServers = [] } = signed;
  const servers = [...stableServers, ...signed.servers];
  const server = options.server ?? servers[0];
  if (server === undefined) throw new Error("Rollcall knows no address for the apiservers. Give one with --server.");

  const context = `${user}@${cluster}`;
  const tlsServerName = options.tlsServerName ?? (stableServers.includes(server) ? ALWAYS_CERTIFIED : undefined);
  const access = { server, "tls-server-name": tlsServerName, "certificate-authority-data": base64(authority) };
  const identity = {
    "client-certificate-data": base64(certificate.toString()),
    "client-key-data": base64(key.export({ type: "pkcs8", format: "pem" })),
  };
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: cluster, cluster: access }],
    users: [{ name: context, user: identity }],
    contexts: [{ name: context, context: { cluster, user: context } }],
    "current-context": context,
  };
  if (file === undefined) out.printData(kubeconfig, "yaml");
  else await writePrivateFile(file, serialize(kubeconfig, "yaml"));
  out.note(`${user} can use ${server} until ${certificate.validToDate.toISOString()}.`);
  const others = servers.filter((other) => other !== server);
  if (others.length > 0) out.note(`Other addresses, for --server: ${others.join(", ")}`);
}

export function addKubeconfig(program: Command, session: Session): void {
  const command = program
    .command("kubeconfig")
    .description("print a short-lived kubeconfig, for a key that never leaves this machine")
    .option("--user <name>", "who you are to Kubernetes; else rollcall:LOGIN")
    .option("--group <name>", `in place of ${ADMIN_GROUP}; may be repeated, or empty for none`, repeated)
    .option("--ttl <duration>", "from 10m to 24h; else 1h", duration)
    .option("--server <url>", "how to reach the apiservers; else the best address known", serverUrl)
    .option("--tls-server-name <name>", "the name in their certificate, such as `kubernetes` through a tunnel")
    .option("--file <path>", "write it there, readable only by you")
    .option("-y, --yes", "replace that file without asking")
    .addOption(new Option("--timeout <duration>", "how long to wait for it").argParser(duration).default(60, "1m"))
    .action((options: KubeconfigOptions) => makeKubeconfig(session, options));
  withExamples(command, "rollcall kubeconfig -c prod --file prod.conf && kubectl --kubeconfig prod.conf get nodes");
}
