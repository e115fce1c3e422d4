import type { Bucket } from "../../clusters/rules/backup-settings.ts";
import type { ConfigurationState } from "../../configuration/rules/configuration.ts";
import type { BackupOrder } from "../../kubeadm/rules/state.ts";
import type { RolloutFacts } from "../../rollouts/rules/rollout.ts";
import type { Restore } from "./restore.ts";

/** `damaged`: the store no longer has what was put there. `expired`: it is about to be deleted. */
export const backupStatuses = ["pending", "running", "good", "failed", "damaged", "expired"] as const;
export type BackupStatus = (typeof backupStatuses)[number];
export type BackupCause = BackupOrder["cause"];

export interface Backup {
  id: string;
  status: BackupStatus;
  cause: BackupCause;
  error: string | null;
  askedAt: number;
  takenAt: number | null;
  node: string | null;
  storage: Bucket | null;
  objectKey: string | null;
  uploadId: string | null;
  bytes: number | null;
  sha256: string | null;
  revision: number | null;
  recipient: string | null;
  caHash: string | null;
  kubernetesVersion: string | null;
  etcdVersion: string | null;
  configuration: ConfigurationState | null;
}

export type GoodBackup = Backup & { takenAt: number };

export interface Backups {
  /** Newest first. Read only while a restore is under way or may be called for, and when one is added. */
  goodBackups: GoodBackup[];
  /** Read with them: those whose keys Rollcall has. */
  heldRecipients: string[];
  /** To be stored with the decision. An order is a new row. */
  newOrders: BackupOrder[];
  backupEdits: (Pick<Backup, "id"> & Partial<Backup>)[];
  /** The one that is under way, or that this decision has ended. */
  restore: Restore | null;
  /** Any that it has ended before starting that one. */
  endedRestores: Restore[];
}

export type BackupFacts = RolloutFacts & Backups & { cluster: { name: string; createdAt: number } };

/** A name can be deleted and used again, and another deployment may share the bucket. */
export function objectKeyFor({ cluster, now }: BackupFacts, prefix: string, id: string): string {
  const time = new Date(now).toISOString().replace(/[-:]|\.\d+/g, "");
  return `${prefix}${cluster.name}/${cluster.createdAt.toString(36)}/${time}-${id}.tar.gz.age`;
}
