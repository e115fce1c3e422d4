import type { ControlPlane } from "../../kubeadm/rules/state.ts";
import { joinedControlPlane } from "../../kubeadm/rules/state.ts";
import type { Action, Plan } from "./rollout.ts";

export const BACKUP_VERB = "back-up";
export const BACKUP_PHASE = "backup";

/** The first step of a rollout that restarts etcd. */
export const snapshotEtcd: Action = {
  phases: [{ name: "snapshot", minutes: 15 }],
  describe: () => "the snapshot of etcd",
  stageOf: () => "first",
  isForAnyNode: true,
  whyNeedless: ({ state }) => (state.report?.members?.length === 0 ? "etcd does not run on the nodes." : undefined),
};

/** The backups' own schedule carries it out. */
export const backUp: Action = {
  phases: [{ name: BACKUP_PHASE, minutes: 120 }],
  describe: () => "the backup",
  stageOf: () => "first",
  whyNeedless: (facts) =>
    facts.cluster.backupPolicy ? snapshotEtcd.whyNeedless?.(facts) : "The cluster has no backup policy.",
};

/** Puts a backup ahead of the steps, where the cluster has a policy and an agent that can take one. */
export function withBackup(controlPlane: ControlPlane, plan: Plan): Plan {
  const { cluster, state } = controlPlane;
  const isAble = joinedControlPlane(controlPlane).some(({ verbs }) => verbs.includes(BACKUP_VERB));
  if (plan.steps.length === 0 || !cluster.backupPolicy || !isAble || state.report?.members?.length === 0) return plan;
  return { ...plan, steps: [{ action: BACKUP_VERB, from: null }, ...plan.steps] };
}
