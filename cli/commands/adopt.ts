import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { type Command, Option } from "commander";
import { limits } from "../../src/lib/limits.ts";
import { NO_CONTROL_PLANE } from "../../src/registration/rules/distributions.ts";
import type { Source } from "../adoption-pages.ts";
import type { Adoption, Cluster } from "../api/replies.ts";
import { messageOf, UsageError } from "../errors.ts";
import { readInput } from "../input.ts";
import { outputOption, repeated, withExamples } from "../options.ts";
import { align, section } from "../output/layout.ts";
import { isStructured } from "../output/structured.ts";
import { getOne, kinds } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";

interface AdoptOptions extends ChangeOptions {
  filename?: string[];
  kubeconfig?: string;
  context?: string;
  component?: string[];
}

const KUBECTL_READS = [
  ["nodes"],
  ["pods,daemonsets,deployments", "--namespace=kube-system"],
  ["configmap", "kubeadm-config", "--namespace=kube-system", "--ignore-not-found"],
];

async function kubectl(args: string[], { kubeconfig, context }: AdoptOptions, env: NodeJS.ProcessEnv): Promise<string> {
  const target = Object.entries({ kubeconfig, context }).flatMap(([flag, value]) =>
    value === undefined ? [] : `--${flag}=${value}`,
  );
  try {
    const options = { env, maxBuffer: limits.listingBytes };
    return (await promisify(execFile)("kubectl", [...args, ...target], options)).stdout;
  } catch (error) {
    const { code, stderr } = Object(error);
    if (code === "ENOENT") throw new Error("kubectl is not on the PATH. Install it, or give its output with -f.");
    throw new Error(`kubectl ${args.join(" ")} failed: ${stderr?.trim().split("\n").at(-1) || messageOf(error)}`);
  }
}

async function readCluster({ io }: Session, options: AdoptOptions): Promise<Source[]> {
  const { filename } = options;
  if (filename)
    return Promise.all(filename.map(async (name) => ({ name, text: await readInput(name, io, limits.listingBytes) })));
  const sources: Source[] = [];
  // One at a time, since a sign-in plugin may open a browser for each.
  for (const read of KUBECTL_READS) {
    sources.push({
      name: `kubectl get ${read[0]}`,
      text: await kubectl(["get", ...read, "--output=json"], options, io.env),
    });
  }
  return sources;
}

async function sendPages(session: Session, pages: object[][], component: string[], dryRun: boolean): Promise<Adoption> {
  const client = await session.client();
  const path = await session.path("/adopt");
  const replies: Adoption[] = [];
  for (const items of pages) {
    const query = { dryRun, component: replies.length === 0 ? component : [] };
    try {
      replies.push(
        await client.send({
          method: "POST",
          path,
          query,
          body: { kind: "List", items },
          maxBytes: limits.manifestBytes,
        }),
      );
    } catch (error) {
      if (dryRun || replies.length === 0) throw error;
      throw new Error(
        `${messageOf(error)} ${replies.length} of ${pages.length} pages were adopted. Running this again is harmless.`,
      );
    }
  }
  const warnings = new Set(replies.flatMap((reply) => reply.warnings));
  // A dry run keeps no page, so the server cannot know that another had the control plane.
  if (!replies.every((reply) => reply.warnings.includes(NO_CONTROL_PLANE))) warnings.delete(NO_CONTROL_PLANE);
  return {
    nodes: replies.flatMap(({ nodes }) => nodes),
    components: replies[0]?.components ?? [],
    warnings: [...warnings],
  };
}

function printPlan({ out }: Session, { nodes, components }: Adoption): void {
  const nodeRows = nodes.map((node) => [node.name, node.role, node.kubeletVersion, node.addresses[0], node.providerID]);
  const componentRows = components.map(({ component, kind, name, version }) => [component, `${kind}/${name}`, version]);
  out.printAll([...section("Nodes", align(nodeRows)), ...section("Components", align(componentRows))].slice(1));
}

async function adopt(session: Session, options: AdoptOptions): Promise<void> {
  const { out } = session;
  const { output, component = [] } = options;
  const cluster = session.namedCluster();
  if (cluster === undefined) throw new UsageError("Name the cluster to adopt into, with -c.");
  await getOne(session, kinds.cluster, cluster);
  const { adoptionPages } = await import("../adoption-pages.ts");
  const pages = adoptionPages(await readCluster(session, options));

  // Every page is tried before any is kept.
  const plan = await sendPages(session, pages, component, true);
  if (!isStructured(output)) printPlan(session, plan);
  for (const warning of plan.warnings) out.warn(warning);
  const count = `${plan.nodes.length} node(s)`;
  if (options.dryRun) return session.report(plan, `Would adopt ${count} into cluster ${cluster} (dry run)`, options);

  await session.confirm(
    `This rules out \`kubeadm init\` there for good. Adopt ${count} into cluster ${cluster}`,
    options,
  );
  const adopted = await sendPages(session, pages, component, false);
  for (const warning of adopted.warnings.filter((text) => !plan.warnings.includes(text))) out.warn(warning);
  session.report(adopted, `Adopted ${count} into cluster ${cluster}.`, options);
  if ((await getOne<Cluster>(session, kinds.cluster, cluster)).paused) {
    out.note(`It is paused, so its events show what Rollcall would do. To let it: rollcall resume cluster ${cluster}`);
  }
}

export function addAdopt(program: Command, session: Session): void {
  const command = program
    .command("adopt")
    .description("record a cluster that something else built, reading it with kubectl")
    .addOption(
      new Option("-f, --filename <file>", "read `kubectl get` output instead; may be repeated; - for stdin")
        .argParser(repeated)
        .conflicts(["kubeconfig", "context"]),
    )
    .option("--kubeconfig <file>", "for kubectl")
    .option("--context <name>", "for kubectl")
    .option("--component <name=kind/name>", "where detection fails: kube-scheduler=Deployment/NAME", repeated)
    .option("--dry-run", "show what would be recorded")
    .option("-y, --yes", "do not ask first")
    .addOption(outputOption())
    .action((options: AdoptOptions) => adopt(session, options));
  withExamples(command, "rollcall create cluster old", "rollcall adopt -c old --context admin@old");
}
