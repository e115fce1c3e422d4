import { drainPreflight } from "../../kubeadm/rules/leaders.ts";
import type { PreflightFailure } from "../../kubeadm/rules/preflight.ts";
import { explain, preflight } from "../../kubeadm/rules/preflight.ts";
import type { ControlPlane, KubeadmNode } from "../../kubeadm/rules/state.ts";
import { findNode } from "../../kubeadm/rules/state.ts";
import type { Wait } from "../../kubeadm/rules/waits.ts";
import { graceMs, isSilent } from "../../nodes/rules/health.ts";
import { watchedFor } from "../../tasks/rules/task.ts";
import { end, pause } from "./control.ts";
import type { RollingOut, StepRun } from "./rollout.ts";
import { actionOf, DRAIN, isBegun, isOpen } from "./rollout.ts";
import { abandon, addStep, describeStep, enterPhase, failStep, pauseWith, putBack } from "./steps.ts";

const MINUTE_MS = 60_000;
const HELD_MINUTES = 10;
/** The steward tries a few at a time. More would spend their time limit waiting for it. */
const DRAINS_AT_ONCE = 20;

function whyGone(node: KubeadmNode | undefined): string | undefined {
  if (!node || node.removedAt !== null) return "The node was removed.";
  return node.retireOrder === null ? undefined : "The node is being retired.";
}

function review(facts: RollingOut, step: StepRun): void {
  const { kind, rollout } = facts.run;
  const action = actionOf(kind, step);
  const node = findNode(facts, step.nodeId);
  const gone = step.nodeId === null ? undefined : whyGone(node);
  const minutes = action.phases.find(({ name }) => name === step.phase)?.minutes ?? Infinity;
  if (gone && action.isForAnyNode) {
    putBack(step);
  } else if (gone && (step.status !== "pending" || step.stage === "workers" || !node?.retireOrder || node.removedAt)) {
    abandon(facts, step, gone);
  } else if (step.status === "running" && rollout.status === "running") {
    if (watchedFor(facts, step.since ?? 0) <= minutes * MINUTE_MS) return;
    const isOff = node !== undefined && isSilent(node, facts.policy, facts.now);
    const detail = step.message ?? (isOff ? `${node.name} is silent.` : []);
    const cure = isOff && step.stage === "workers" ? "If it is to stay off, resume with --skip." : [];
    failStep(facts, step, [`It did not finish in ${minutes} minutes.`, detail, cure].flat().join(" "));
  }
}

/** Machines come and go while a rollout runs. */
function addSteps(facts: RollingOut): void {
  const { kind, unplanned } = facts.run;
  kind.replan?.(facts);
  for (const node of unplanned ?? []) {
    if (!kind.isCurrent(node, facts)) addStep(facts, kind.nodeAction, node, kind.versionOf(node));
  }
}

/** Returns what it waits for, if it neither began nor was skipped. */
function beginOnNode(facts: RollingOut, step: StepRun, node: KubeadmNode): string | undefined {
  const { policy, now, state, run } = facts;
  const obstacle = isSilent(node, policy, now)
    ? `${node.name} is silent.`
    : run.kind.whyUnable(node, step.action, run.rollout);
  if (step.action === run.kind.nodeAction && run.kind.isCurrent(node, facts, step)) {
    abandon(facts, step, `It is at ${run.kind.versionOf(node)} already.`);
  } else if (!obstacle) {
    const leaderless = actionOf(run.kind, step).phases.includes(DRAIN) ? explain(drainPreflight(facts)) : undefined;
    if (leaderless) return leaderless;
    state.toUncordon = state.toUncordon.filter((name) => name !== node.name);
    enterPhase(facts, step);
  } else if (node.role === "control-plane") {
    enterPhase(facts, step);
    failStep(facts, step, obstacle);
  } else if (isSilent(node, policy, now) && watchedFor(facts, 0) <= graceMs(node.intervalSeconds, policy)) {
    return `Waiting to hear from ${node.name}.`;
  } else {
    abandon(facts, step, obstacle);
  }
  return undefined;
}

function beginOnCluster(facts: RollingOut, step: StepRun): void {
  const action = actionOf(facts.run.kind, step);
  if (action.isForAnyNode) step.nodeId = facts.state.steward;
  const needless = action.whyNeedless?.(facts);
  if (needless) abandon(facts, step, needless);
  else enterPhase(facts, step);
}

/** The control plane's steps go one at a time, and all of them before any worker's. */
function hasRoom({ run }: RollingOut, step: StepRun): boolean {
  const begun = run.steps.filter(isBegun);
  const areWorkers = [step, ...begun].every(({ stage }) => stage === "workers");
  const draining = begun.filter(({ phase }) => phase === DRAIN.name);
  return begun.length < (areWorkers ? run.rollout.maxUnavailable : 1) && draining.length < DRAINS_AT_ONCE;
}

/** Each step takes something down, so everything else must be up. */
export function rolloutPreflight(facts: ControlPlane): PreflightFailure[] {
  return preflight(facts, { operation: "rollout", change: "restart", node: undefined });
}

function whyNotNow(facts: RollingOut, step: StepRun | undefined): string | undefined {
  return explain(rolloutPreflight(facts)) ?? facts.run.kind.gate?.(facts, step);
}

/** Begins what there is room for, in order. Returns what the next step waits for. */
function beginSteps(facts: RollingOut): string | undefined {
  for (const step of facts.run.steps.filter(({ status }) => status === "pending")) {
    if (facts.run.rollout.status !== "running" || !hasRoom(facts, step)) return undefined;
    const node = findNode(facts, step.nodeId);
    // A step that was added just now has its node read with the next decision.
    if (step.node !== undefined && !node) return undefined;
    const wait = whyNotNow(facts, step) ?? (node ? beginOnNode(facts, step, node) : void beginOnCluster(facts, step));
    if (wait) return wait;
  }
  return undefined;
}

function describeWork(facts: RollingOut): string | null {
  const [first, ...others] = facts.run.steps.filter(({ status }) => status === "running");
  return first ? `At ${describeStep(facts, first)}${others.length > 0 ? `, and ${others.length} more` : ""}.` : null;
}

function hold(facts: RollingOut, reason: string | undefined): void {
  const { state, run, now } = facts;
  if (!state.rollout) return;
  const isHeld = reason !== undefined && run.rollout.status === "running";
  state.rollout.heldSince = isHeld ? (state.rollout.heldSince ?? now) : null;
  state.rollout.pausedAt = run.rollout.status === "paused" ? (state.rollout.pausedAt ?? now) : null;
  if (run.rollout.status === "running") run.rollout.message = reason ?? describeWork(facts);
  if (watchedFor(facts, state.rollout.heldSince ?? now) > HELD_MINUTES * MINUTE_MS) {
    state.rollout.heldSince = null;
    pauseWith(facts, `The control plane has not been well for ${HELD_MINUTES} minutes: ${reason}`);
  }
}

/** Takes the rollout as far as the facts allow. The tasks of its running steps follow from where it leaves them. */
export function advance(facts: RollingOut): void {
  const { run } = facts;
  if (facts.paused && run.rollout.status === "running") pause(facts, "The cluster was paused.");
  for (const step of run.steps.filter(isOpen)) review(facts, step);
  addSteps(facts);
  if (run.rollout.status !== "running") {
    hold(facts, undefined);
    return;
  }
  const isAtEnd = run.unplanned !== null && !run.steps.some(isOpen);
  const wait = isAtEnd || run.awaitsCron ? whyNotNow(facts, undefined) : beginSteps(facts);
  hold(facts, wait);
  if (isAtEnd && !wait) end(facts, "completed");
}

/** Puts on each step why its task has yet to be given out. */
export function noteWaits(facts: RollingOut, waits: Wait[]): void {
  for (const step of facts.run.steps.filter(({ status }) => status === "running")) {
    const own = waits.filter(({ operation, nodeId }) => operation === "rollout" && nodeId === step.nodeId);
    step.message = explain(own) ?? step.message;
  }
}
