import type { Plan, Rollout } from "../api/replies.ts";
import { type FollowOptions, follow } from "../follow.ts";
import { type Column, fields, moment, section, status, table } from "../output/layout.ts";
import { isStructured } from "../output/structured.ts";
import type { Line } from "../output/terminal.ts";
import type { ChangeOptions, Session } from "../session.ts";
import { getOne, type Kind } from "./kinds.ts";

const POLL_SECONDS = 2;

type PlannedStep = Plan["steps"][number];
type Step = Rollout["steps"][number];

export const subjectOf = ({ node, component, kind, name }: PlannedStep): string =>
  node ?? (kind && name ? `${kind}/${name}` : (component ?? name ?? "cluster"));
const detailOf = ({ phase, message }: Step): string => [phase, message].filter(Boolean).join(": ");

export const planColumns: Column<PlannedStep>[] = [
  { title: "ACTION", cell: (step) => step.action },
  { title: "ON", cell: subjectOf },
  { title: "FROM", cell: (step) => step.from },
];

export const restartsColumn: Column<PlannedStep> = { title: "RESTARTS", cell: (step) => step.restarts ?? " " };

/** How the command speaks of one kind of rollout. */
export interface Wording {
  question(plan: Plan, cluster: string): string;
  nothingToDo(plan: Plan): string;
  done(version: string): string;
  /** What to do about a step that failed, other than to try it again. */
  cure?: string;
}

export const wordings: Record<Rollout["kind"], Wording> = {
  upgrade: {
    question: ({ from, version }, cluster) => `Upgrade cluster ${cluster} from ${from} to ${version}`,
    nothingToDo: ({ version }) => `Nothing is behind ${version}.`,
    done: (version) => `Upgraded to ${version}.`,
  },
  configuration: {
    question: ({ version }, cluster) => `Roll configuration ${version} out to cluster ${cluster}`,
    nothingToDo: ({ version }) => `Everything runs configuration ${version}.`,
    done: (version) => `Rolled out configuration ${version}.`,
    cure: "If a setting is at fault, correct it, abort this rollout and start another.",
  },
  certificates: {
    question: (_, cluster) =>
      `Renew the certificates of cluster ${cluster}, and restart its control plane node by node`,
    nothingToDo: () => "No node has a certificate that it can renew.",
    done: () => "Renewed the certificates.",
  },
  reboot: {
    question: ({ steps }, cluster) => `Drain and reboot ${steps.length} node(s) of cluster ${cluster}`,
    nothingToDo: () => "No node that can be rebooted asks for it.",
    done: () => "Rebooted.",
  },
  agent: {
    question: ({ steps }, cluster) => `Update the agent on ${steps.length} node(s) of cluster ${cluster}`,
    nothingToDo: ({ version }) => `No agent that can update itself is behind ${version}.`,
    done: (version) => `Rolled out agent ${version}.`,
  },
};

const stepColumns: Column<Step>[] = [
  ...planColumns,
  { title: "STATUS", cell: (step) => status(step.status) },
  { title: "DETAIL", cell: (step) => detailOf(step) || " " },
];

function describeRollout(rollout: Rollout): Line[] {
  const { progress } = rollout;
  return [
    ...fields({
      Id: rollout.id,
      Kind: rollout.kind,
      Version: `${rollout.from} to ${rollout.version}`,
      Status: status(rollout.status),
      Progress: `${progress.done} of ${progress.total} steps${progress.skipped > 0 ? `, ${progress.skipped} skipped` : ""}`,
      Message: rollout.message ?? undefined,
      Started: moment(rollout.startedAt),
      Ended: moment(rollout.endedAt) ?? undefined,
    }),
    ...section("Warnings", rollout.warnings),
    ...section("Steps", table(stepColumns, rollout.steps)),
  ];
}

function conclusion({ kind = "upgrade", version, progress: { skipped } }: Rollout): string {
  const done = skipped === 0 ? wordings[kind]?.done(version) : undefined;
  return (
    done ?? `The ${kind === "upgrade" ? kind : "rollout"} to ${version} has ended, with ${skipped} step(s) skipped.`
  );
}

/** Prints each step as it changes, until the rollout stops running. Anything but completion is a failure. */
export async function followRollout(
  session: Session,
  noun: Kind,
  id: string,
  options: Omit<FollowOptions, "wait"> & ChangeOptions,
): Promise<void> {
  const { out } = session;
  const stream = options.output ? "note" : "print";
  const shown = new Map<number, string>();
  let waitingFor: string | null = null;
  const read = (): Promise<Rollout> => getOne(session, noun, id);
  for await (const rollout of follow(session, read, POLL_SECONDS, options.timeout)) {
    for (const [index, step] of rollout.steps.entries()) {
      const detail = detailOf(step);
      if (step.status === "pending" || shown.get(index) === step.status + detail) continue;
      shown.set(index, step.status + detail);
      const title = `[${index + 1}/${rollout.steps.length}] ${step.action} ${subjectOf(step)}: `;
      out[stream]([title, status(step.status), detail && ` (${detail})`]);
    }
    const { message } = rollout;
    if (rollout.status === "completed") return session.report(rollout, conclusion(rollout), options);
    if (rollout.status !== "running") {
      const next =
        rollout.status === "paused"
          ? [wordings[rollout.kind]?.cure ?? [], `To go on: rollcall ${noun.name} resume -c ${await session.cluster()}`]
          : [];
      throw new Error([`The ${noun.name} is ${rollout.status}.`, message ?? [], next].flat(2).join(" "));
    }
    if (message && message !== waitingFor) out.note(message);
    waitingFor = message;
  }
}

export async function showRollout(
  session: Session,
  noun: Kind,
  id: string,
  options: { watch?: true; output?: string },
): Promise<void> {
  const rollout = await getOne<Rollout>(session, noun, id);
  if (options.watch) await followRollout(session, noun, rollout.id, options);
  else if (isStructured(options.output)) session.out.printData(rollout, options.output);
  else session.out.printAll(describeRollout(rollout));
}
