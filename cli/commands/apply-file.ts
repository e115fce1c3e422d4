import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Command } from "commander";
import { quote } from "../../src/lib/problem.ts";
import type { ClusterDetail, FilePlan } from "../api/replies.ts";
import { checkFile, saveStep, stepSummary } from "../cluster-file/plan.ts";
import { type FileDocument, readClusterFile } from "../cluster-file/read.ts";
import { UsageError } from "../errors.ts";
import { followPools, type WaitOptions, withWait } from "../follow-pools.ts";
import { addImplied } from "../implied-kind.ts";
import { readSettings } from "../input.ts";
import { once, outputOption, withExamples } from "../options.ts";
import { isStructured } from "../output/structured.ts";
import { forms } from "../resources/forms.ts";
import { getOne, kinds } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";
import { isOwnKubeconfig, makeKubeconfig } from "./kubeconfig.ts";

const SIGNING_SECONDS = 180;

interface ApplyOptions extends ChangeOptions, WaitOptions {
  filename?: string;
  kubeconfig?: string;
}

async function kubeconfigPath(session: Session, { kubeconfig }: ApplyOptions): Promise<string> {
  const cluster = await session.cluster();
  const path = kubeconfig ?? `${cluster}.kubeconfig`;
  if (!existsSync(path) || isOwnKubeconfig(await readFile(path, "utf8"), cluster)) return path;
  throw new UsageError(`${path} exists, and is not this cluster's kubeconfig. Choose another with --kubeconfig.`);
}

async function saveAll(
  session: Session,
  plan: FilePlan,
  documents: FileDocument[],
  options: ApplyOptions,
): Promise<void> {
  const { out } = session;
  const hasManifests = documents.some(({ kind }) => kind === kinds.manifest);
  for (const step of plan.items) {
    const reply = step.action === "none" || options.dryRun ? undefined : await saveStep(session, step, documents);
    if (!isStructured(options.output)) out.print(`${stepSummary(step)}${options.dryRun ? " (dry run)" : ""}`);
    const form = forms.find(({ kind }) => kind.name === step.kind);
    const pending = reply && form?.pending?.(reply);
    if (pending) out.note(pending);
    const missing = reply && step.action === "create" && !hasManifests && form?.missing?.(reply);
    if (missing) out.warn(missing);
  }
  if (isStructured(options.output)) out.printData(plan, options.output);
}

async function awaitCluster(session: Session, file: string, timeout: number): Promise<void> {
  await followPools(session, "all", timeout);
  const { bootstrap, controlPlane } = await getOne<ClusterDetail>(session, kinds.cluster, await session.cluster());
  if (controlPlane) {
    await makeKubeconfig(session, { file, yes: true, timeout: SIGNING_SECONDS });
    return session.out.note(`The kubeconfig is ${file}.`);
  }
  if (bootstrap === "kubeadm") {
    throw new Error(
      "The cluster has no control plane, and no pool that makes one. Add a MachinePool whose role is control-plane.",
    );
  }
  session.out.note("Every machine is Ready. The cluster's bootstrap is none, so Rollcall has no kubeconfig to give.");
}

async function applyFile(session: Session, command: Command): Promise<void> {
  const options = command.opts<ApplyOptions>();
  const { filename } = options;
  const [word] = command.args;
  if (word !== undefined) throw new UsageError(`apply knows no ${quote(word)}. See: rollcall apply --help`);
  if (filename === undefined)
    throw new UsageError("Give a cluster file with -f, or a kind. See: rollcall apply --help");
  const documents = await readClusterFile(session, await readSettings(filename, session.io), filename);
  const file = options.wait && !options.dryRun ? await kubeconfigPath(session, options) : undefined;
  await saveAll(session, await checkFile(session, documents), documents, options);
  if (file !== undefined) await awaitCluster(session, file, options.timeout);
}

export function addApplyFile(apply: Command, session: Session): void {
  const command = addImplied(apply, "all")
    .description("every document of a cluster file, once all of them have been checked")
    .allowExcessArguments()
    .option("-f, --filename <file>", "a cluster, its account, machine pools and more; - for stdin", once)
    .option("--dry-run", "check the file, and change nothing")
    .addOption(outputOption());
  withWait(command)
    .option("--kubeconfig <path>", "where --wait writes one; else NAME.kubeconfig", once)
    .action(() => applyFile(session, command));
  withExamples(apply, "rollcall apply -f cluster.yaml --wait");
}
