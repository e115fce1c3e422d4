import { voidReport } from "../../kubeadm/rules/lock.ts";
import { findNode } from "../../kubeadm/rules/state.ts";
import { Problem } from "../../lib/problem.ts";
import type { Plan, PlannedNode, RollingOut, Rollout, RolloutFacts, RolloutKind, StepRun } from "./rollout.ts";
import { actionOf, DRAIN, HEALTH, isBegun, pendingStep } from "./rollout.ts";
import { abandon, describeStep, enterPhase, recordEvent } from "./steps.ts";

// What an admin can do to a rollout.

/** The steward's next heartbeat begins its first step. */
export function start(
  facts: RolloutFacts,
  kind: RolloutKind,
  { from, version, steps, warnings, obstacles }: Plan,
  {
    nodes,
    maxUnavailable,
    isAutomatic = false,
  }: { nodes: PlannedNode[]; maxUnavailable: number; isAutomatic?: boolean },
): Rollout {
  if (obstacles.length > 0) throw new Problem("cannot_upgrade", `Nothing was started. ${obstacles.join(" ")}`);
  if (steps.length === 0)
    throw new Problem("cannot_upgrade", kind.nothingToDo ?? `Everything is at ${version} already.`);
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const pending = steps.map((step, order) => {
    const node = byName.get(step.node ?? "");
    return pendingStep(step, actionOf(kind, step).stageOf(step, node), order, node?.id ?? null);
  });
  const rollout: Rollout = {
    ...{ id: facts.newId(), kind: kind.name, from, version, maxUnavailable, warnings },
    ...{ status: "running", message: null, startedAt: facts.now, endedAt: null },
  };
  const run = { kind, rollout, steps: pending, unplanned: null, awaitsCron: false, nextWorkerOrder: steps.length };
  facts.state.rollout = { id: rollout.id, heldSince: null, isAutomatic, pausedAt: null };
  voidReport(facts);
  recordEvent(Object.assign(facts, { run }), "Started", {
    message: `${isAutomatic ? "Rollcall" : "An admin"} started the ${kind.title(rollout)}, from ${from}, in ${steps.length} step(s).`,
    evidence: { maxUnavailable, warnings },
  });
  return rollout;
}

/** A node that is installing carries on to the end, since stopping it halfway would be worse. Nothing else does. */
export function pause(facts: RollingOut, why: string): void {
  const { kind, rollout } = facts.run;
  if (rollout.status === "paused") return;
  Object.assign(rollout, { status: "paused", message: why });
  recordEvent(facts, "Paused", { message: `The ${kind.title(rollout)} is paused. ${why}` });
}

/** The admin may have uncordoned the node meanwhile, and draining an empty one costs nothing. */
function phaseToResume(facts: RollingOut, step: StepRun): string | null {
  const isInstalling = facts.tasks.some(
    ({ nodeId, lane, status }) => nodeId === step.nodeId && lane === "node" && status === "delivered",
  );
  const drains = actionOf(facts.run.kind, step).phases.includes(DRAIN);
  return drains && step.phase !== HEALTH.name && !isInstalling ? DRAIN.name : step.phase;
}

/** A step that is resumed does not begin anew, so it would drain a node that was stopped for being unfit. */
function refuseWhileUnable(facts: RollingOut): void {
  const { kind, rollout, steps } = facts.run;
  for (const step of steps.filter(({ status, isTouched, node }) => status === "failed" && !isTouched && node)) {
    const node = findNode(facts, step.nodeId);
    const why = node && kind.whyUnable(node, step.action, rollout);
    if (why) throw new Problem("cannot_upgrade", `Nothing was resumed, for ${describeStep(facts, step)}: ${why}`);
  }
}

export function resume(facts: RollingOut, skip: boolean): void {
  const { kind, rollout, steps } = facts.run;
  if (facts.paused) throw new Problem("cannot_upgrade", "The cluster is paused, or its bootstrap is none.");
  if (rollout.status === "running") return;
  const vital = steps.find(
    ({ status, stage }) => status === "failed" && ["apiserver", "control-plane"].includes(stage),
  );
  if (skip && vital) {
    throw new Problem(
      "cannot_upgrade",
      `Skipping ${describeStep(facts, vital)} would leave an apiserver behind what follows it. Mend it and resume, or abort.`,
    );
  }
  if (!skip) refuseWhileUnable(facts);
  for (const step of steps.filter(isBegun)) {
    if (skip && step.status === "failed") abandon(facts, step, "An admin skipped it.");
    else enterPhase(facts, step, phaseToResume(facts, step));
  }
  voidReport(facts);
  Object.assign(rollout, { status: "running", message: null });
  recordEvent(facts, "Resumed", { message: `The ${kind.title(rollout)} is resumed.`, evidence: { skip } });
}

export function end(facts: RollingOut, status: "completed" | "aborted", why: string | null = null): void {
  const { kind, rollout, steps } = facts.run;
  for (const step of steps.filter(isBegun)) abandon(facts, step, `The ${kind.noun} was aborted.`);
  Object.assign(rollout, { status, message: why, endedAt: facts.now });
  facts.state.rollout = null;
  facts.state.rolloutsEndedAt[kind.name] = facts.now;
  const isComplete = status === "completed";
  if (isComplete) kind.onCompleted?.(facts);
  recordEvent(facts, isComplete ? "Completed" : "Aborted", {
    message: `The ${kind.title(rollout)} is ${isComplete ? "complete" : "aborted. Nothing is rolled back"}.${why ? ` ${why}` : ""}`,
  });
}
