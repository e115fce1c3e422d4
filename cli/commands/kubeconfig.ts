import { existsSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDocuments } from "../../src/lib/documents/index.ts";
import { Problem } from "../../src/lib/problem.ts";
import { writePrivateFile } from "../files.ts";
import type { Fields } from "../input.ts";
import { cacheCredential, execUser, printExecCredential } from "../kubeconfig/exec-plugin.ts";
import { ADMIN_GROUP, obtainCredential, type SigningOptions } from "../kubeconfig/signing.ts";
import { duration, repeated, withExamples } from "../options.ts";
import { serialize } from "../output/structured.ts";
import type { Session } from "../session.ts";

/** Every apiserver's certificate has this name. A stable address is in it only if it was set up before init. */
const ALWAYS_CERTIFIED = "kubernetes";

interface KubeconfigOptions extends SigningOptions {
  server?: string;
  tlsServerName?: string;
  file?: string;
  yes?: true;
  exec?: string;
  credential?: true;
}

function serverUrl(text: string): string {
  if (URL.parse(text)?.protocol === "https:") return text;
  throw new InvalidArgumentError("Use an https URL, such as https://203.0.113.7:6443.");
}

const base64 = (text: string): string => Buffer.from(text).toString("base64");

/** It holds nothing but a way into this cluster, so nothing is lost by writing it anew. */
export function isOwnKubeconfig(text: string, cluster: string): boolean {
  try {
    const [{ clusters } = {}, ...others]: Fields[] = parseDocuments(text).map(Object);
    return (
      others.length === 0 && Array.isArray(clusters) && clusters.length === 1 && Object(clusters[0]).name === cluster
    );
  } catch (error) {
    if (error instanceof Problem) return false;
    throw error;
  }
}

export async function makeKubeconfig(session: Session, options: KubeconfigOptions): Promise<void> {
  const { out } = session;
  const { file, exec } = options;
  const cluster = await session.cluster();
  if (file !== undefined && existsSync(file) && !options.yes) await out.confirm(`Replace all of ${file}?`);

  const credential = await obtainCredential(session, options);
  const { user, key, certificate, reply: signed } = credential;
  const authority = signed.certificateAuthority ?? "";
  // An older Worker sends none.
  const { stableServers = [] } = signed;
  const servers = [...stableServers, ...signed.servers];
  const server = options.server ?? servers[0];
  if (server === undefined) throw new Error("Rollcall knows no address for the apiservers. Give one with --server.");

  const context = `${user}@${cluster}`;
  const tlsServerName = options.tlsServerName ?? (stableServers.includes(server) ? ALWAYS_CERTIFIED : undefined);
  const access = { server, "tls-server-name": tlsServerName, "certificate-authority-data": base64(authority) };
  if (exec !== undefined) await cacheCredential(session, options, credential);
  const identity =
    exec === undefined
      ? { "client-certificate-data": base64(certificate.toString()), "client-key-data": base64(key) }
      : await execUser(session, exec, options);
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
  const until =
    exec === undefined ? `until ${certificate.validToDate.toISOString()}` : "for as long as your token works";
  out.note(`${user} can use ${server} ${until}.`);
  const others = servers.filter((other) => other !== server);
  if (others.length > 0) out.note(`Other addresses, for --server: ${others.join(", ")}`);
}

export function addKubeconfig(program: Command, session: Session): void {
  const command = program
    .command("kubeconfig")
    .description("print a short-lived kubeconfig, for a key that never leaves this machine")
    .option("--user <name>", "who you are to Kubernetes; else rollcall: and your token's name, or your login")
    .option("--group <name>", `in place of ${ADMIN_GROUP}; may be repeated, or empty for none`, repeated)
    .option("--ttl <duration>", "from 10m to 24h; else 1h", duration)
    .option("--server <url>", "how to reach the apiservers; else the best address known", serverUrl)
    .option("--tls-server-name <name>", "the name in their certificate, such as `kubernetes` through a tunnel")
    .option("--file <path>", "write it there, readable only by you")
    .option("-y, --yes", "replace that file without asking")
    .addOption(new Option("--timeout <duration>", "how long to wait for it").argParser(duration).default(60, "1m"))
    .addOption(new Option("--exec [command]", "have kubectl renew the certificate by running this").preset("rollcall"))
    .addOption(new Option("--credential", "print only what kubectl asks of that command").conflicts(["exec", "file"]))
    .action((options: KubeconfigOptions) =>
      (options.credential ? printExecCredential : makeKubeconfig)(session, options),
    );
  withExamples(
    command,
    "rollcall kubeconfig -c prod --file prod.conf && kubectl --kubeconfig prod.conf get nodes",
    "rollcall kubeconfig -c prod --exec --file prod.conf",
  );
}
