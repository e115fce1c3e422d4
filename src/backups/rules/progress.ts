import { releaseLock } from "../../kubeadm/rules/lock.ts";
import { acquireLock, explain } from "../../kubeadm/rules/preflight.ts";
import type { KubeadmNode } from "../../kubeadm/rules/state.ts";
import { findNode } from "../../kubeadm/rules/state.ts";
import { countVoters } from "../../kubeadm/rules/voters.ts";
import type { EventDraft } from "../../lib/events.ts";
import { Problem } from "../../lib/problem.ts";
import { isHeartbeating } from "../../nodes/rules/health.ts";
import { nameSome, toTheSecond } from "../../rollouts/rules/planning.ts";
import type { BackupFacts, GoodBackup } from "./backup.ts";
import { cutOver, yetToStop } from "./cutover.ts";
import type { RestorePlan } from "./plan.ts";
import { chooseHost, failuresOn, servingNode } from "./plan.ts";
import type { Restore, RestoreStatus, RestoreStep, Restoring } from "./restore.ts";
import { ownerOfRestore } from "./restore.ts";
import { orderBackup, whyNoBackup } from "./schedule.ts";

// Every change to a restore is one of the functions here. Its tasks follow from the step that they leave it at.

/** An order that has stopped nothing by then is dropped: the cluster has moved on since it was given. */
const ORDER_MS = 60 * 60_000;
const AUTOMATIC_RETRY_MS = 5 * 60_000;
const TRIES_ON_A_NODE = 3;

function recordEvent(facts: Restoring, reason: EventDraft["reason"], message: string, evidence = {}): void {
  const { id, nodeId, backupId, epoch } = facts.restore;
  facts.events.push({
    reason,
    node: findNode(facts, nodeId),
    message,
    evidence: { restore: id, backup: backupId, epoch, ...evidence },
  });
}

export function backupOf({ goodBackups, restore }: Restoring): GoodBackup | undefined {
  return goodBackups.find(({ id }) => id === restore.backupId);
}

export function startRestore(
  facts: BackupFacts,
  { backup, host, lost, warnings, obstacles }: RestorePlan,
  order: Pick<Restore, "isAutomatic" | "sealedIdentity">,
): Restore {
  if (!host || obstacles.length > 0) throw new Problem("cannot_restore", `Nothing was started. ${obstacles.join(" ")}`);
  const restore: Restore = {
    ...{ id: facts.newId(), status: "running", step: "fetch", message: null, backupId: backup?.id ?? null, ...order },
    ...{ nodeId: host.id, node: host.name, epoch: null, revision: null, startedAt: facts.now, endedAt: null },
  };
  if (facts.restore) facts.endedRestores.push(facts.restore);
  facts.state.restoreId = restore.id;
  const { gone, others } = countVoters(facts);
  const who = order.isAutomatic
    ? `${gone.length} of ${gone.length + others.length} voters are gone, so Rollcall`
    : "An admin";
  const source = backup ? `the backup ${backup.id}` : "its own etcd member";
  recordEvent(
    Object.assign(facts, { restore }),
    "RestoreStarted",
    `${who} started a restore on ${host.name}, from ${source}. Lost: ${lost}`,
    {
      automatic: order.isAutomatic,
      gone: gone.map(({ name, removalCause }) => ({ name, removalCause })),
      warnings,
    },
  );
  return restore;
}

export function endRestore(facts: Restoring, status: Exclude<RestoreStatus, "running">, why: string): void {
  const { state, restore, now } = facts;
  const outcome =
    restore.epoch === null ? "Nothing was stopped." : "The old data is set aside on each control-plane node.";
  const message = status === "completed" ? why : `${why} ${outcome}`;
  Object.assign(restore, { status, message, endedAt: now, sealedIdentity: null });
  state.restoreId = null;
  state.restoreEndedAt = now;
  state.recoverAfter = status === "completed" ? 0 : now + AUTOMATIC_RETRY_MS;
  if (state.lock?.operation === "recovery") releaseLock(facts);
  const reason = ({ completed: "RestoreCompleted", failed: "RestoreFailed", aborted: "RestoreAborted" } as const)[
    status
  ];
  recordEvent(
    facts,
    reason,
    `The restore ${restore.id} has ${status === "aborted" ? "been aborted" : status}. ${message}`,
  );
}

export function finishStep(facts: Restoring, next: RestoreStep): void {
  recordEvent(facts, "RestoreStepDone", `The restore has finished the step ${facts.restore.step}.`);
  Object.assign(facts.restore, { step: next, message: null });
}

/** It begins again there. A new epoch then stops whatever the node before had started. */
function moveTo({ restore, state }: Restoring, host: KubeadmNode | undefined): void {
  Object.assign(restore, {
    step: "fetch",
    nodeId: host?.id ?? null,
    node: host?.name ?? null,
    revision: null,
    message: null,
  });
  if (host && state.lock?.operation === "recovery") state.lock.nodeId = host.id;
}

/** The task itself is tried again after a backoff. */
export function noteFailure(facts: Restoring, host: KubeadmNode, failures: number, error: string): void {
  const { restore } = facts;
  if (failures % TRIES_ON_A_NODE !== 0) return;
  const other = restore.backupId !== null && restore.step !== "settle" ? chooseHost(facts) : undefined;
  const trouble = `The step ${restore.step} keeps failing on ${host.name}: ${error}`;
  if (other && failuresOn(facts, other) < failuresOn(facts, host)) moveTo(facts, other);
  else if (restore.epoch === null) endRestore(facts, "failed", trouble);
  else if (failures === TRIES_ON_A_NODE) recordEvent(facts, "RestoreStuck", trouble);
}

export function refuseBackup(facts: Restoring, said: string): void {
  const { state, restore, events } = facts;
  const error = said.replace(/^error: /, "");
  // That event promises another try.
  if (events.at(-1)?.reason === "TaskFailed") events.pop();
  const older = facts.goodBackups.filter(({ takenAt }) => takenAt < (backupOf(facts)?.takenAt ?? 0));
  const damaged = `The backup ${restore.backupId} is damaged: ${error}`;
  facts.backupEdits.push({ id: restore.backupId ?? "", status: "damaged", error });
  facts.goodBackups = facts.goodBackups.filter(({ id }) => id !== restore.backupId);
  state.backups.lastGoodAt = facts.goodBackups[0]?.takenAt ?? null;
  recordEvent(facts, "BackupDamaged", damaged);
  const offer = older[0]
    ? `The one before it is ${older[0].id}, of ${toTheSecond(older[0].takenAt)}.`
    : "There is none before it.";
  endRestore(facts, "failed", `${damaged} ${offer}`);
  state.recoverAfter = 0;
}

/** The host has the new data ready. */
export function beginFencing(facts: Restoring, host: KubeadmNode, revision: number): void {
  facts.restore.revision = revision;
  const why = facts.paused ? "The cluster was paused." : whyDrop(facts);
  if (why && facts.restore.epoch === null) {
    endRestore(facts, "failed", why);
  } else {
    cutOver(facts, host, backupOf(facts));
    finishStep(facts, "fence");
  }
}

export function completeRestore(facts: Restoring): void {
  endRestore(
    facts,
    "completed",
    `${facts.restore.node} serves the restored data, from revision ${facts.restore.revision}.`,
  );
  Object.assign(facts.state.backups, { failures: 0, retryAt: 0 });
  if (!whyNoBackup(facts)) orderBackup(facts, "restore");
}

/** Only for a restore that has stopped nothing yet. */
function whyDrop(facts: Restoring): string | undefined {
  const { restore, cluster, now } = facts;
  const serving = (restore.backupId === null || restore.isAutomatic) && servingNode(facts);
  if (serving) return `The apiserver of ${serving.name} is ready, so etcd has quorum again.`;
  if (restore.isAutomatic && !cluster.recovery.automatic) return "recovery.automatic was turned off.";
  return now - restore.startedAt > ORDER_MS ? "It could not begin within an hour." : undefined;
}

/** Once it may have started a control plane, a silent host is waited for: only its removal shows that it has stopped. */
function replaceLostHost(facts: Restoring): void {
  const { restore, policy, now } = facts;
  const host = findNode(facts, restore.nodeId);
  const isOnRoll = host?.removedAt === null;
  if (isOnRoll && (isHeartbeating(host, policy, now) || restore.step !== "fetch")) return;
  const other = restore.backupId === null ? undefined : chooseHost(facts);
  if (other || (!isOnRoll && restore.backupId !== null && restore.epoch !== null)) moveTo(facts, other);
  else if (!isOnRoll) endRestore(facts, "failed", `${restore.node} is off the roll.`);
}

function whyWaiting(facts: Restoring): string | undefined {
  const { restore, state, policy, now } = facts;
  const host = findNode(facts, restore.nodeId);
  if (!host) return "Waiting for a control-plane machine.";
  if (facts.paused) return "The cluster is paused.";
  if (!isHeartbeating(host, policy, now)) return `${host.name} is silent. Start its machine, or delete its node.`;
  if (state.lock?.operation !== "recovery")
    return explain(acquireLock(facts, { operation: "recovery", change: "restore", node: host }, null));
  if (restore.step !== "fence") return undefined;
  const running = yetToStop(facts, host).map(({ name }) => name);
  return running.length > 0 ? `Waiting for ${nameSome(running)} to stop.` : undefined;
}

export function advanceRestore(facts: Restoring): void {
  const { restore } = facts;
  const why = restore.epoch === null && whyDrop(facts);
  if (why) endRestore(facts, "failed", why);
  else replaceLostHost(facts);
  if (restore.status !== "running") return;
  const wait = whyWaiting(facts);
  const failure = facts.tasks.find(
    ({ owner, nodeId, error }) => owner === ownerOfRestore(restore) && nodeId === restore.nodeId && error,
  );
  restore.message = wait ?? failure?.error ?? null;
  if (!wait && restore.step === "fence") finishStep(facts, "start");
}
