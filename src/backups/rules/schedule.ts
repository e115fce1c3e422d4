import { ownerOf, quorumOf } from "../../kubeadm/rules/etcd.ts";
import type { BackupOrder, ControlPlane, KubeadmNode } from "../../kubeadm/rules/state.ts";
import { findNode, joinedControlPlane } from "../../kubeadm/rules/state.ts";
import { backoffSeconds } from "../../lib/backoff.ts";
import { rfc3339 } from "../../lib/events.ts";
import { graceMs, isHeartbeating, isSilent } from "../../nodes/rules/health.ts";
import type { StepRun } from "../../rollouts/rules/rollout.ts";
import { isRollingOut, runningIn } from "../../rollouts/rules/rollout.ts";
import { BACKUP_PHASE, BACKUP_VERB } from "../../rollouts/rules/snapshot.ts";
import { failStep, finishPhase } from "../../rollouts/rules/steps.ts";
import type { Task } from "../../tasks/rules/task.ts";
import { isOpenTask, watchedFor } from "../../tasks/rules/task.ts";
import type { Backup, BackupCause, BackupFacts } from "./backup.ts";
import { backupsToPrune } from "./retention.ts";

// When a backup is taken, on which node, and what follows from how it ends.

const FIRST_RETRY_SECONDS = 30;
/** An order that no node could take in this time would no longer be what was asked for. */
const ORDER_MS = 10 * 60_000;

export const ownerOfBackup = ({ id }: Pick<BackupOrder, "id">): string => `backup/${id}`;

export function taskOf({ tasks }: ControlPlane, order: BackupOrder): Task | undefined {
  return tasks.find((task) => task.owner === ownerOfBackup(order) && isOpenTask(task));
}

export function isEtcdElsewhere({ state }: ControlPlane): boolean {
  return state.report?.members?.length === 0;
}

export function nodesThatBackUp(controlPlane: ControlPlane): KubeadmNode[] {
  const { policy, now } = controlPlane;
  return joinedControlPlane(controlPlane).filter(
    (node) => isHeartbeating(node, policy, now) && node.verbs.includes(BACKUP_VERB) && node.retireOrder === null,
  );
}

/** A member with no quorum still gives a snapshot, of unknown age. After a failure the next in line has its turn. */
export function chooseSource(controlPlane: ControlPlane): KubeadmNode | undefined {
  const { report, backups } = controlPlane.state;
  const members = report?.members ?? [];
  const able = nodesThatBackUp(controlPlane);
  const sources = members
    .filter(({ health, isLearner }) => health === "healthy" && !isLearner)
    .toSorted((a, b) => Number(a.status?.isLeader ?? false) - Number(b.status?.isLeader ?? false))
    .flatMap((member) => ownerOf(member, able) ?? []);
  return quorumOf(members).holds ? sources[backups.failures % sources.length] : undefined;
}

export function whyNoBackup(controlPlane: ControlPlane): string | undefined {
  const { cluster, state } = controlPlane;
  if (!cluster.backupPolicy) return "The cluster has no backup policy.";
  if (cluster.bootstrap !== "kubeadm" || !state.clusterInfo) return "No kubeadm cluster runs yet.";
  if (isEtcdElsewhere(controlPlane)) return "etcd does not run on the nodes.";
  if (state.restoreId !== null) return "The cluster is being restored.";
  if (nodesThatBackUp(controlPlane).length > 0) return undefined;
  return "No control-plane node is heartbeating with an agent that takes backups. An older agent must be updated.";
}

/** One that has yet to begin serves whoever asks meanwhile. */
export function orderBackup(facts: BackupFacts, cause: BackupCause): BackupOrder {
  const { queue } = facts.state.backups;
  const waiting = queue.find((order) => taskOf(facts, order)?.status !== "delivered");
  if (waiting) return waiting;
  const order = { id: facts.newId(), cause, askedAt: facts.now };
  queue.push(order);
  facts.newOrders.push(order);
  return order;
}

function awaitingStep(facts: BackupFacts): StepRun | undefined {
  return isRollingOut(facts) ? runningIn(facts, BACKUP_PHASE)[0] : undefined;
}

/** One that was already under way when a rollout's step began may lack the last writes before it. */
function stepServedBy(facts: BackupFacts, order: BackupOrder): StepRun | undefined {
  const step = awaitingStep(facts);
  return (taskOf(facts, order)?.deliveredAt ?? facts.now) >= (step?.since ?? 0) ? step : undefined;
}

function dequeue({ state: { backups } }: BackupFacts, { id }: BackupOrder): void {
  backups.queue = backups.queue.filter((order) => order.id !== id);
}

export function failBackup(facts: BackupFacts, order: BackupOrder, error: string): void {
  const { state, cluster, now } = facts;
  const step = stepServedBy(facts, order);
  dequeue(facts, order);
  state.backups.failures += 1;
  const curve = { firstSeconds: FIRST_RETRY_SECONDS, mostSeconds: cluster.backupPolicy?.everySeconds ?? 0 };
  state.backups.retryAt = now + backoffSeconds(state.backups.failures, curve) * 1000;
  facts.backupEdits.push({ id: order.id, status: "failed", error });
  if (state.backups.failures === 1 || order.cause !== "schedule") {
    facts.events.push({
      reason: "BackupFailed",
      message: `The backup ${order.id} failed: ${error}`,
      evidence: { backup: order.id },
    });
  }
  if (step && isRollingOut(facts)) failStep(facts, step, error);
}

export type Proof = Pick<Backup, "bytes" | "sha256" | "revision" | "recipient" | "etcdVersion">;

/** Its node has restored it on trial, and the store has confirmed its size. Nothing else prunes. */
export function acceptBackup(facts: BackupFacts, order: BackupOrder, task: Task, proof: Proof): void {
  const { state, cluster, now } = facts;
  const { id } = order;
  const takenAt = task.deliveredAt ?? now;
  const step = stepServedBy(facts, order);
  dequeue(facts, order);
  Object.assign(state.backups, { lastGoodAt: takenAt, failures: 0, retryAt: 0 });
  const good = [{ id, takenAt }, ...facts.goodBackups];
  const pruned = cluster.backupPolicy ? backupsToPrune(good, cluster.backupPolicy.keep) : [];
  const expired = pruned.filter((backup) => backup.id !== facts.restore?.backupId);
  facts.backupEdits.push(
    { id, status: "good", uploadId: null, ...proof },
    ...expired.map((backup) => ({ id: backup.id, status: "expired" as const })),
  );
  facts.events.push({
    reason: "BackupTaken",
    node: findNode(facts, task.nodeId),
    message: `Took the backup ${id}, of revision ${proof.revision}.`,
    evidence: { backup: id, cause: order.cause, takenAt: rfc3339(takenAt), bytes: proof.bytes, pruned: expired.length },
  });
  if (step && isRollingOut(facts)) finishPhase(facts, step, `It is the backup ${id}.`);
}

function whyGiveUp(facts: BackupFacts, order: BackupOrder): string | undefined {
  const { policy, now } = facts;
  const task = taskOf(facts, order);
  const node = findNode(facts, task?.nodeId ?? null);
  if (task?.status !== "delivered") {
    const isLate = watchedFor(facts, order.askedAt) > ORDER_MS;
    if (isLate || !facts.cluster.backupPolicy)
      return whyNoBackup(facts) ?? "No healthy voter of etcd was free to take it.";
  }
  const hasFallenSilent =
    node && isSilent(node, policy, now) && watchedFor(facts, 0) > graceMs(node.intervalSeconds, policy);
  return hasFallenSilent ? `${node.name} fell silent.` : undefined;
}

function isDue(facts: BackupFacts): boolean {
  const { cluster, state, now } = facts;
  const { lastGoodAt, retryAt, queue } = state.backups;
  const dueAt = Math.max(retryAt, (lastGoodAt ?? -Infinity) + (cluster.backupPolicy?.everySeconds ?? 0) * 1000);
  return queue.length === 0 && now >= dueAt && !state.lock && !whyNoBackup(facts) && chooseSource(facts) !== undefined;
}

export function scheduleBackups(facts: BackupFacts): void {
  const [first] = facts.state.backups.queue;
  const why = first && whyGiveUp(facts, first);
  if (why) failBackup(facts, first, why);
  const isAwaited = awaitingStep(facts) && !facts.state.backups.queue.some((order) => stepServedBy(facts, order));
  if (isAwaited) orderBackup(facts, "rollout");
  else if (isDue(facts)) orderBackup(facts, "schedule");
}
