import { type Command, Option } from "commander";
import type { Restore, RestorePlan } from "../api/replies.ts";
import { UsageError } from "../errors.ts";
import { type FollowOptions, follow } from "../follow.ts";
import { readInput } from "../input.ts";
import { once, outputOption, withExamples, withWaiting } from "../options.ts";
import { section, status } from "../output/layout.ts";
import { isStructured } from "../output/structured.ts";
import type { Line } from "../output/terminal.ts";
import { getOne, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";

const POLL_SECONDS = 1;

interface RestoreOptions extends ChangeOptions, FollowOptions {
  backup?: string;
  identity?: string;
  follow?: true;
  abort?: true;
}

function describePlan({ steps, lost, warnings }: RestorePlan): Line[] {
  return [
    ...section(
      "Steps",
      steps.map(({ name, description }, index) => `${index + 1}. ${name}: ${description}`),
    ),
    ...section("What would be lost", [lost]),
    ...section("Warnings", warnings),
    "",
  ].slice(1);
}

/** Prints each step as it changes. Anything but completion is a failure. */
async function followRestore(session: Session, id: string, options: RestoreOptions): Promise<void> {
  const { out } = session;
  const shown = new Map<string, string>();
  let waitingFor: string | null = null;
  const read = (): Promise<Restore> => getOne(session, kinds.restore, id);
  for await (const restore of follow(session, read, POLL_SECONDS, options.timeout)) {
    const { steps, message } = restore;
    for (const [index, step] of steps.entries()) {
      if (step.status !== (shown.get(step.name) ?? "pending"))
        out.note([`[${index + 1}/${steps.length}] ${step.name}: `, status(step.status)]);
      shown.set(step.name, step.status);
    }
    if (restore.status === "completed") return session.report(restore, `Restored. ${message}`, options);
    if (restore.status !== "running") throw new Error(`The restore is ${restore.status}. ${message}`);
    if (message && message !== waitingFor) out.note(message);
    waitingFor = message;
  }
}

function refusal({ obstacles, needsIdentity, backup }: RestorePlan): Error {
  const flags = [
    backup === null ? "For a backup, add --backup latest or --backup ID." : [],
    needsIdentity ? "Add --identity KEY_FILE." : [],
  ];
  return new Error(["The cluster cannot be restored so.", ...obstacles, ...flags.flat()].join(" "));
}

async function restore(session: Session, options: RestoreOptions): Promise<void> {
  const client = await session.client();
  const path = await pathOf(session, kinds.restore);
  if (/^AGE-SECRET-KEY-/i.test(options.identity ?? ""))
    throw new UsageError("--identity takes the key's file, or - for stdin, and not the key itself.");
  const identity = options.identity === undefined ? undefined : await readInput(options.identity, session.io);
  const plan = await client.send<RestorePlan>({
    method: "POST",
    path,
    query: { dryRun: true },
    body: { backup: options.backup, identity },
  });
  if (!isStructured(options.output)) session.out.printAll(plan.obstacles.length > 0 ? [] : describePlan(plan));
  else if (options.dryRun) session.out.printData(plan, options.output);
  if (plan.obstacles.length > 0) throw refusal(plan);
  if (options.dryRun) return;
  await session.confirm(`Stop the control plane of cluster ${await session.cluster()}, and restore it`, options);
  // By its id, since `latest` may be another by now.
  const started = await client.send<Restore>({
    method: "POST",
    path,
    body: { backup: plan.backup ?? undefined, identity },
  });
  if (options.wait) await followRestore(session, started.id, options);
  else session.report(started, `${titleOf(kinds.restore, started.id)} started`, options);
}

async function abort(session: Session, options: RestoreOptions): Promise<void> {
  const { id, epoch } = await getOne<Restore>(session, kinds.restore, "latest");
  const consequence =
    epoch === null
      ? "It has stopped nothing."
      : "The old control plane stays stopped, and only another restore brings one back.";
  await session.confirm(`${consequence} Abort ${titleOf(kinds.restore, id)}`, options);
  const reply = await session.change<Restore>(
    { method: "POST", path: `${await pathOf(session, kinds.restore, id)}/abort` },
    options,
  );
  session.report(reply, `${titleOf(kinds.restore, id)} aborted`, options);
}

export function addRestore(program: Command, session: Session): void {
  const ofNewOne = ["backup", "identity", "wait"];
  const command = withWaiting(program.command("restore"), "only start it")
    .description("bring the control plane back, from a surviving etcd member or a backup")
    .option("--backup <id>", "from this backup, or `latest`; without it, from a survivor", once)
    .option("--identity <file>", "your age key, where the policy has a recipient; - for stdin", once)
    .addOption(
      new Option("--follow", "start none, and show the progress of the latest").conflicts([...ofNewOne, "abort"]),
    )
    .addOption(new Option("-w, --watch", "the same").implies({ follow: true }).conflicts([...ofNewOne, "abort"]))
    .addOption(new Option("--abort", "end the one that is under way").conflicts(ofNewOne))
    .option("--dry-run", "show the steps and what would be lost, and change nothing")
    .option("-y, --yes", "do not ask first")
    .addOption(outputOption())
    .action(async (options: RestoreOptions) => {
      if (options.follow)
        return followRestore(session, (await getOne<Restore>(session, kinds.restore, "latest")).id, options);
      return options.abort ? abort(session, options) : restore(session, options);
    });
  withExamples(command, "rollcall restore -c prod", "rollcall restore --backup latest -c prod");
}
