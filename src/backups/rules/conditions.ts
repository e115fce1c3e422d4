import { isFull } from "../../kubeadm/rules/etcd.ts";
import { joinedControlPlane } from "../../kubeadm/rules/state.ts";
import { countVoters } from "../../kubeadm/rules/voters.ts";
import type { Condition, EventDraft } from "../../lib/events.ts";
import { isHeartbeating } from "../../nodes/rules/health.ts";
import { currentNodeInfo } from "../../nodes/rules/node-info.ts";
import { toTheSecond } from "../../rollouts/rules/planning.ts";
import { considerRecovery } from "./automatic.ts";
import type { BackupFacts } from "./backup.ts";
import { chooseSurvivor, liveControlPlane } from "./plan.ts";
import { isEtcdElsewhere, whyNoBackup } from "./schedule.ts";

// What an admin should hear of etcd, its backups, and a control plane that is lost.

export const backupSubjects = [
  "control-plane-lost",
  "etcd-split",
  "etcd-full",
  "backups-overdue",
  "backups-unconfigured",
] as const;

/** It is announced again when `state` changes. */
function condition(subject: (typeof backupSubjects)[number], event: EventDraft | false, state = "yes"): Condition {
  return event ? { subject, state, event } : { subject, state: "" };
}

/** Two missed backups, and time for the next to be taken. */
export function overdueAfterMs(everySeconds: number): number {
  return (2 * everySeconds + 600) * 1000;
}

function ofAge(facts: BackupFacts): Condition {
  const {
    cluster: { backupPolicy },
    state: { backups },
    now,
  } = facts;
  const since = backups.lastGoodAt ?? backupPolicy?.createdAt ?? now;
  const obstacle = whyNoBackup(facts);
  // A cluster may be made long before its first machine.
  const isFirstUnderWay = backups.lastGoodAt === null && backups.failures === 0 && !obstacle;
  if (!backupPolicy || isEtcdElsewhere(facts)) return condition("backups-overdue", false);
  if (isFirstUnderWay || now - since <= overdueAfterMs(backupPolicy.everySeconds)) {
    return {
      subject: "backups-overdue",
      state: "",
      event: { reason: "BackupsRecovered", message: "Backups are on time again." },
    };
  }
  const last =
    backups.lastGoodAt === null ? "There is no good backup." : `The last good backup is of ${toTheSecond(since)}.`;
  return condition("backups-overdue", { reason: "BackupsOverdue", message: [last, obstacle ?? []].flat().join(" ") });
}

function ofSplit(facts: BackupFacts): Condition {
  const heard = liveControlPlane(facts).filter((node) => isHeartbeating(node, facts.policy, facts.now));
  const ids = heard.flatMap((node) => {
    const id = currentNodeInfo(node)?.etcdClusterId;
    return id ? { id, name: node.name } : [];
  });
  const sides = [...Map.groupBy(ids, ({ id }) => id)].map(
    ([id, nodes]) => `${nodes.map(({ name }) => name).join(", ")} (${id})`,
  );
  const message = `Control-plane nodes are in different etcd clusters: ${sides.join(" and ")}. Stop all but one side at once.`;
  return condition("etcd-split", sides.length > 1 && { reason: "EtcdSplit", message });
}

/** Machines seldom die in the same second, so this can change after the first alert. */
function cureForLoss(facts: BackupFacts): string {
  const cluster = `-c ${facts.cluster.name}`;
  if (chooseSurvivor(facts)) return `To bring it back, run: rollcall restore ${cluster}`;
  const fromBackup = `run: rollcall restore --backup latest ${cluster}`;
  const silent = joinedControlPlane(facts).filter((node) => !isHeartbeating(node, facts.policy, facts.now));
  if (silent.length === 0) return `To bring it back, ${fromBackup}`;
  const names = silent.map(({ name }) => name).join(", ");
  return `${names} may have later data than any backup, so start that first. If it is gone too, ${fromBackup}`;
}

function ofLoss(facts: BackupFacts): Condition[] {
  const { gone, others, isQuorumGone } = countVoters(facts);
  const isLost = isQuorumGone || joinedControlPlane(facts).length === 0;
  const what = isQuorumGone
    ? `${gone.length} of etcd's ${gone.length + others.length} voters are gone, so its quorum cannot return.`
    : "No control-plane node is left in the cluster.";
  const cure = cureForLoss(facts);
  const plan = facts.cluster.recovery.automatic && considerRecovery(facts);
  const held = typeof plan === "string" ? plan : "";
  return [
    condition("control-plane-lost", isLost && { reason: "ControlPlaneLost", message: `${what} ${cure}` }, cure),
    {
      subject: "recovery",
      state: held,
      event: held ? { reason: "RecoveryHeld", message: `Rollcall has not restored the cluster. ${held}` } : undefined,
    },
  ];
}

function ofReport(facts: BackupFacts): Condition[] {
  const members = facts.state.report?.members;
  if (!members) return [];
  const full =
    "etcd is over its quota, and takes no writes. Rollcall defragments it. If that is not enough, delete objects.";
  const unprotected = "The cluster has no backup policy, so it cannot outlast the loss of its control plane.";
  return [
    condition("etcd-full", isFull(members) && { reason: "EtcdFull", message: full }),
    condition(
      "backups-unconfigured",
      members.length > 0 && !facts.cluster.backupPolicy && { reason: "BackupsUnconfigured", message: unprotected },
    ),
  ];
}

export function backupConditions(facts: BackupFacts): Condition[] {
  const { cluster, state } = facts;
  if (cluster.bootstrap !== "kubeadm" || !state.clusterInfo) {
    return backupSubjects.map((subject) => condition(subject, false));
  }
  // A restore takes the control plane down on purpose.
  return [ofSplit(facts), ...ofReport(facts), ...(state.restoreId === null ? [ofAge(facts), ...ofLoss(facts)] : [])];
}
