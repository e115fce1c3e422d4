import type { Command } from "commander";
import { changesBetween } from "../../src/configuration/rules/changes.ts";
import { clusterPath } from "../api/client.ts";
import type { Outlook } from "../api/replies.ts";
import { checkFile, planLines } from "../cluster-file/plan.ts";
import { isClusterFile, readClusterFile } from "../cluster-file/read.ts";
import { UsageError } from "../errors.ts";
import { addImplied } from "../implied-kind.ts";
import { type Fields, readSettings } from "../input.ts";
import { once, outputOption, withExamples } from "../options.ts";
import { changeLines, restartLines } from "../output/changes.ts";
import { section } from "../output/layout.ts";
import { isStructured } from "../output/structured.ts";
import type { Line } from "../output/terminal.ts";
import { clusterForm } from "../resources/forms.ts";
import { getOne, kinds } from "../resources/kinds.ts";
import type { Session } from "../session.ts";
import { bodyOf } from "./save.ts";

interface DiffOptions {
  filename?: string;
  output?: string;
}

function describeOutlook(before: Fields, { cluster, pendingChanges, plan }: Outlook): Line[] {
  const isPending = new Set(pendingChanges.map(({ setting }) => setting));
  const saved = Object.fromEntries(Object.keys(cluster).map((key) => [key, before[key]]));
  const atOnce = changesBetween(saved, cluster).filter(({ setting }) => !isPending.has(setting));
  const lines = [
    ...section("Would be saved, and need no rollout", changeLines(atOnce)),
    ...section("Would be pending until rolled out", changeLines(pendingChanges)),
    ...section("That rollout", plan ? restartLines(plan) : []),
  ];
  return lines.length > 0 ? lines.slice(1) : ["Nothing would change, and nothing is pending."];
}

async function diffFile(session: Session, command: Command, documents: Fields[], filename: string): Promise<void> {
  const { out } = session;
  const { output, filename: _, ...flags } = command.opts<DiffOptions>();
  if (Object.keys(flags).length > 0)
    throw new UsageError("A cluster file takes no flags for settings. Put them in it.");
  const file = await readClusterFile(session, documents, filename, command.args[0]);
  const plan = await checkFile(session, file);
  if (isStructured(output)) out.printData(plan, output);
  else out.printAll(planLines(plan));
}

async function diff(session: Session, command: Command): Promise<void> {
  const { out } = session;
  const { output, filename } = command.opts<DiffOptions>();
  const given = await readSettings(filename, session.io);
  if (filename !== undefined && isClusterFile(given)) return diffFile(session, command, given, filename);
  const name = command.args[0] ?? (await session.cluster());
  const before = await getOne<Fields>(session, kinds.cluster, name);
  const body = await bodyOf(session, "apply", clusterForm, command, { name, before, given });
  const outlook = await (await session.client()).send<Outlook>({
    method: "POST",
    path: `${clusterPath(name)}/diff`,
    body,
  });
  if (isStructured(output)) out.printData(outlook, output);
  else out.printAll(describeOutlook(before, outlook));
  out.warn(...outlook.warnings, ...(outlook.plan?.warnings ?? []), ...(outlook.plan?.obstacles ?? []));
}

export function addDiff(program: Command, session: Session): void {
  const parent = program
    .command("diff")
    .description("show what `apply` would change, and what that would restart")
    .helpCommand(false);
  const command = addImplied(parent, "cluster")
    .description("a cluster's settings; with no file or flag, what is pending now")
    .argument("[name]", "else the one of -c, or the only one");
  clusterForm.addFlags(command);
  command
    .option("-f, --filename <file>", "as for `apply` or `apply cluster`; - for stdin", once)
    .addOption(outputOption())
    .action(() => diff(session, command));
  withExamples(parent, "rollcall diff -f cluster.yaml -c prod", "rollcall diff cluster prod");
}
