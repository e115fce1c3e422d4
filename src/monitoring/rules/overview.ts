import type { BackupPolicy } from "../../clusters/rules/backup-settings.ts";
import type { ClusterSettings } from "../../clusters/rules/settings.ts";
import type { Report } from "../../kubeadm/rules/state.ts";
import type { Role } from "../../lib/names.ts";
import type { CensusCounts } from "../../nodes/rules/census.ts";
import type { Status } from "../../nodes/rules/health.ts";
import type { ApiserverList } from "../../nodes/rules/publication.ts";
import type { KeepReason, RemovalCause } from "../../nodes/rules/removal.ts";
import type { Rollout, StepProgress } from "../../rollouts/rules/rollout.ts";

export type ShownStatus = Status | "Removed";

/** How many nodes are alike in all of these. */
export interface NodeTally {
  role: Role;
  status: Status;
  keptBecause: KeepReason | null;
  /** It is in a kubeadm cluster's control plane, and its agent is too old to report certificates. */
  hidesCertificates: boolean;
  count: number;
}

/** Something outside that Rollcall calls, and whether it answers. */
export interface Integration {
  kind: string;
  name: string;
  failures: number;
  lastError: string | null;
}

export interface PoolSummary {
  name: string;
  count: number;
  running: number;
  /** Machines that cost money, and that the pool does not count. */
  unaccounted: number;
  halted: string | null;
  lastError: string | null;
}

/** What the metrics and the dashboard say of a cluster. Its size does not grow with the number of nodes. */
export interface Overview extends Omit<CensusCounts, "capacity"> {
  cluster: ClusterSettings & { name: string; createdAt: number; backupPolicy: BackupPolicy | null; epoch: number };
  nodes: NodeTally[];
  removals: { cause: RemovalCause; removed: number; pruned: number }[];
  /** When the certificates and pod blocks were counted. */
  countedAt: number;
  /** Known only from a census. */
  capacity: CensusCounts["capacity"] | undefined;
  apiservers: ApiserverList | undefined;
  report: Report | null;
  lastBackupAt: number | null;
  isRestoring: boolean;
  /** The subjects of the conditions that were last announced as not well. */
  conditions: string[];
  runs: { reconciler: string; succeededAt: number | null; error: string | null }[];
  integrations: Integration[];
  machinePools: PoolSummary[];
  /** The latest of all, and the latest of each kind. */
  rollout: Rollout | undefined;
  rollouts: Rollout[];
  /** Counted only while the rollout is under way. */
  rolloutSteps: { status: StepProgress["status"]; count: number }[];
}

export function countWhere<Row extends { count: number }>(rows: Row[], matches: (row: Row) => boolean): number {
  return rows.reduce((sum, row) => sum + (matches(row) ? row.count : 0), 0);
}

export interface ReconcilerHealth {
  name: string;
  succeededAt: number | null;
  /** Since its last success or, before the first, since the cluster was made. */
  ageSeconds: number;
  error: string | null;
}

/** By the names in the schedule, so that a reconciler which has never run is not simply missing. */
export function reconcilerHealth({ cluster, runs }: Overview, names: string[], now: number): ReconcilerHealth[] {
  return names.map((name) => {
    const { succeededAt = null, error = null } = runs.find((run) => run.reconciler === name) ?? {};
    return { name, succeededAt, error, ageSeconds: Math.max(0, now - (succeededAt ?? cluster.createdAt)) / 1000 };
  });
}
