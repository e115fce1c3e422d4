import type { Command } from "commander";
import type { Plan, Rollout } from "../api/replies.ts";
import type { FollowOptions } from "../follow.ts";
import type { Fields } from "../input.ts";
import { outputOption, wholeNumber, withConfirmation, withDryRun, withExamples, withWaiting } from "../options.ts";
import { table } from "../output/layout.ts";
import { isStructured } from "../output/structured.ts";
import { getOne, type Kind, kinds, pathOf } from "../resources/kinds.ts";
import {
  followRollout,
  planColumns,
  restartsColumn,
  showRollout,
  subjectOf,
  type Wording,
  wordings,
} from "../resources/rollouts.ts";
import type { ChangeOptions, Session } from "../session.ts";

interface StartOptions extends ChangeOptions, FollowOptions {
  maxUnavailable?: number;
  imageTag?: string;
}

async function start(
  session: Session,
  noun: Kind,
  request: { kind: Rollout["kind"] } & Fields,
  options: StartOptions,
): Promise<void> {
  const { out } = session;
  const { output, dryRun, maxUnavailable } = options;
  const client = await session.client();
  const wording = wordings[request.kind] as Wording;
  const body = { ...request, kind: noun === kinds.rollout ? request.kind : undefined, maxUnavailable };
  const call = { method: "POST", path: await pathOf(session, noun), body } as const;
  const plan = await client.send<Plan>({ ...call, query: { dryRun: true } });
  // A script that is run twice has not failed.
  if (plan.steps.length === 0 && plan.obstacles.length === 0) {
    out.warn(...plan.warnings);
    return session.report(plan, wording.nothingToDo(plan), options);
  }
  const columns = plan.steps.some(({ restarts }) => restarts) ? [...planColumns, restartsColumn] : planColumns;
  if (!isStructured(output)) out.printAll(table(columns, plan.steps));
  else if (dryRun) out.printData(plan, output);
  out.warn(...plan.warnings);
  const obstacles =
    plan.obstacles.length > 0 ? `Rollcall cannot run this plan. ${plan.obstacles.join(" ")}` : undefined;
  if (dryRun) return obstacles ? out.warn(obstacles) : undefined;
  if (obstacles) throw new Error(obstacles);

  await session.confirm(wording.question(plan, await session.cluster()), options);
  const rollout = await client.send<Rollout>(call);
  if (!options.wait || !output) session.report(rollout, `${noun.name}/${rollout.id} started`, options);
  if (!options.wait) return;
  out.note("It goes on if you stop watching.");
  await followRollout(session, noun, rollout.id, options);
}

interface SteerOptions extends ChangeOptions {
  skip?: true;
  watch?: true;
}

async function steer(
  session: Session,
  noun: Kind,
  action: "pause" | "resume" | "abort",
  options: SteerOptions,
): Promise<void> {
  // By id from here on, so that the answer is about the rollout that was asked about.
  const { id, kind, version, steps } = await getOne<Rollout>(session, noun, "latest");
  const which = `the ${kind === "upgrade" ? kind : noun.name} to ${version} of cluster ${await session.cluster()}`;
  if (action === "abort") await session.confirm(`Nothing is rolled back. Abort ${which}`, options);
  if (options.skip) {
    const failed = steps.filter((step) => step.status === "failed").map((step) => `${step.action} ${subjectOf(step)}`);
    await session.confirm(`Pass over ${failed.join(", ") || "no step"}, and resume ${which}`, options);
  }
  const path = `${await pathOf(session, noun, id)}/${action}`;
  const rollout = await session.change<Rollout>({ method: "POST", path, query: { skip: options.skip } }, options);
  if (!options.watch || !options.output) session.report(rollout, `${noun.name}/${id} is ${rollout?.status}`, options);
  if (rollout && options.watch) await followRollout(session, noun, id, options);
}

function withStartOptions(command: Command): Command {
  return withWaiting(withConfirmation(command), "return once it has started, as -o does without --wait")
    .option("--max-unavailable <count>", "how many workers at a time", wholeNumber(1))
    .hook("preAction", () => {
      if (command.opts().output && command.getOptionValueSource("wait") === "default")
        command.setOptionValue("wait", false);
    });
}

function addStartUpgrade(command: Command, session: Session, noun: Kind): void {
  withStartOptions(command)
    .description("show the plan, ask, and follow the upgrade; --dry-run stops at the plan")
    .argument("<version>", "such as v1.34.3")
    .option("--image-tag <tag>", "for DaemonSets and Deployments whose tags are more than the version")
    .action((version: string, options: StartOptions) =>
      start(session, noun, { kind: "upgrade", version, imageTag: options.imageTag }, options),
    );
}

function addSteering(command: Command, session: Session, noun: Kind): void {
  command
    .command("status")
    .description("show each step")
    .argument("[id]", `which ${noun.name}`, "latest")
    .option("-w, --watch", "follow it until it stops, and fail unless it completes")
    .addOption(outputOption().conflicts("watch"))
    .action((id: string, options: SteerOptions) => showRollout(session, noun, id, options));
  withDryRun(command.command("pause"))
    .description("start no further step")
    .action((options: SteerOptions) => steer(session, noun, "pause", options));
  withConfirmation(command.command("resume"))
    .description("go on, trying failed steps again")
    .option("--skip", "pass over the failed steps instead")
    .option("-w, --watch", "then follow it")
    .action((options: SteerOptions) => steer(session, noun, "resume", options));
  withConfirmation(command.command("abort"))
    .description("end it where it is")
    .action((options: SteerOptions) => steer(session, noun, "abort", options));
}

export function addUpgrade(program: Command, session: Session): void {
  const upgrade = program.command("upgrade").description("upgrade a cluster's Kubernetes").helpCommand(false);
  addStartUpgrade(upgrade.command("start"), session, kinds.upgrade);
  addSteering(upgrade, session, kinds.upgrade);
  withExamples(upgrade, "rollcall upgrade start v1.34.3 -c prod", "rollcall upgrade status -c prod --watch");
}

/** The kinds that take no argument. */
const PLAIN_KINDS = {
  configuration: "bring every node to the cluster's saved kubeadm settings; --dry-run stops at the plan",
  certificates: "renew the control plane's certificates, and restart what holds them",
  reboot: "drain and reboot the nodes whose OS asks for it",
  agent: "bring every agent to the one that this Rollcall serves",
};

export function addRebootNode(command: Command, session: Session): void {
  withStartOptions(command)
    .argument("[others...]", "more nodes, each in its turn")
    .action((name: string, others: string[], options: StartOptions) =>
      start(session, kinds.rollout, { kind: "reboot", nodes: [name, ...others] }, options),
    );
}

export function addRollout(program: Command, session: Session): void {
  const rollout = program.command("rollout").description("take a change from node to node").helpCommand(false);
  const ofKind = rollout.command("start").description("start a rollout of one kind").helpCommand(false);
  addStartUpgrade(ofKind.command("upgrade"), session, kinds.rollout);
  for (const [kind, about] of Object.entries(PLAIN_KINDS)) {
    withStartOptions(ofKind.command(kind))
      .description(about)
      .action((options: StartOptions) => start(session, kinds.rollout, { kind }, options));
  }
  addSteering(rollout, session, kinds.rollout);
  withExamples(rollout, "rollcall rollout start configuration -c prod", "rollcall rollout status -c prod --watch");
}
