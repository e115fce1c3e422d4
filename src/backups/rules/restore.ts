import type { BackupFacts } from "./backup.ts";

export const restoreStatuses = ["running", "completed", "failed", "aborted"] as const;
export type RestoreStatus = (typeof restoreStatuses)[number];

/** In order. Nothing is stopped before `fence`. */
export const restoreSteps = ["fetch", "fence", "start", "settle"] as const;
export type RestoreStep = (typeof restoreSteps)[number];

export const PREPARE_VERB = "prepare-restore";
export const START_VERB = "start-restored";

export interface Restore {
  id: string;
  status: RestoreStatus;
  step: RestoreStep;
  /** What it waits for, or why it ended. */
  message: string | null;
  isAutomatic: boolean;
  /** Null: from the etcd member of its own node. */
  backupId: string | null;
  /** The node that it is restored on. Null while it waits for one. */
  nodeId: string | null;
  node: string | null;
  /** Set once the old control plane has been told to stop. */
  epoch: number | null;
  /** Where the restored etcd begins. */
  revision: number | null;
  /** The owner's key, for as long as the restore runs. */
  sealedIdentity: string | null;
  startedAt: number;
  endedAt: number | null;
}

export type Restoring = BackupFacts & { restore: Restore };

export function isRestoring<Facts extends BackupFacts>(facts: Facts): facts is Facts & Restoring {
  return facts.restore?.status === "running";
}

export const ownerOfRestore = ({ id }: Restore): string => `restore/${id}`;

export function describeStep(step: RestoreStep, { backupId, node }: Pick<Restore, "backupId" | "node">): string {
  const host = node ?? "a control-plane machine";
  const source =
    backupId === null ? "Take a snapshot of the surviving member" : `Fetch and check the backup ${backupId}`;
  return {
    fetch: `${source}, and unpack it on ${host}. Nothing stops yet.`,
    fence: "Raise the epoch. Every control-plane node stops its static pods, and sets its etcd data aside.",
    start: `Start etcd and the control plane on ${host}, and delete the Node objects of nodes that have left.`,
    settle: "Publish the apiserver, and restart what caches. The other control-plane nodes then join, one at a time.",
  }[step];
}
