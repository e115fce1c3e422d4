import type { BackupPolicy } from "../../clusters/rules/backup-settings.ts";
import type { ClusterSettings } from "../../clusters/rules/settings.ts";
import type { Operation, Report } from "../../kubeadm/rules/state.ts";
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
  /** Null until its agent has been ready, and empty where that does not say. */
  agentDigest: string | null;
  /** It says that it is in a Kubernetes cluster. */
  isMember: boolean;
  /** 0 where it is unknown. */
  kubeletMinor: number;
  /** By its agent's word, or by Kubernetes' for some minutes. */
  trouble: "unwell" | "no-network" | null;
  count: number;
}

/** Something outside that Rollcall calls, and whether it answers. */
export interface Integration {
  kind: string;
  name: string;
  failures: number;
  lastError: string | null;
  /** For a cloud account: the cloud said no to its credentials. */
  isRefused: boolean;
}

export interface PoolSummary {
  name: string;
  role: Role;
  /** Its saved template has not been rolled out. */
  isPending: boolean;
  waiting: string | null;
  /** Machines that are being made, or taken out. */
  coming: number;
  going: number;
  count: number;
  running: number;
  /** Of those, the ones whose node is. */
  silent: number;
  /** Machines that cost money, and that the pool does not count. */
  unaccounted: number;
  halted: string | null;
  lastError: string | null;
}

/** What the metrics and the dashboard say of a cluster. Its size does not grow with the number of nodes. */
export interface Overview extends Omit<CensusCounts, "capacity"> {
  cluster: ClusterSettings & { name: string; createdAt: number; backupPolicy: BackupPolicy | null; epoch: number };
  nodes: NodeTally[];
  /** When the workers, their pools' machines and a rollout's steps were counted. The control plane is as of now. */
  workersCountedAt: number;
  removals: { role: Role; cause: RemovalCause; removed: number; pruned: number }[];
  /** When the certificates and pod blocks were counted. */
  countedAt: number;
  /** Known only from a census. */
  capacity: CensusCounts["capacity"] | undefined;
  apiservers: ApiserverList | undefined;
  /** Init has committed, or the cluster was adopted. */
  hasControlPlane: boolean;
  apiserverVersions: string[];
  report: Report | null;
  reportVoidedAt: number;
  hasPendingChanges: boolean;
  /** How many machines wait for approval. */
  unapproved: number;
  failingManifests: { name: string; error: string }[];
  lastBackupAt: number | null;
  isRestoring: boolean;
  /** What has the control plane's lock. */
  lockedFor: Operation | null;
  /** By subject, the states of the conditions that were last announced as not well. */
  conditions: Map<string, string>;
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

/** An overview at a moment. */
export interface Examined extends Overview {
  reconcilers: ReconcilerHealth[];
  /** Of the agent that this Worker serves. */
  agentDigest: string;
  now: number;
}

/** By the names in the schedule, so that a reconciler which has never run is not simply missing. */
export function reconcilerHealth({ cluster, runs }: Overview, names: string[], now: number): ReconcilerHealth[] {
  return names.map((name) => {
    const { succeededAt = null, error = null } = runs.find((run) => run.reconciler === name) ?? {};
    return { name, succeededAt, error, ageSeconds: Math.max(0, now - (succeededAt ?? cluster.createdAt)) / 1000 };
  });
}

/** Several missed passes, since the platform may skip one. */
export const BEHIND_SECONDS = 300;

export function isBehind({ ageSeconds }: ReconcilerHealth): boolean {
  return ageSeconds > BEHIND_SECONDS;
}

/** When the reconciler last confirmed what it watches. */
export function checkedAt({ runs }: Overview, reconciler: string): number | null | undefined {
  return runs.find((run) => run.reconciler === reconciler)?.succeededAt;
}

export function isSilentTally({ status }: NodeTally): boolean {
  return status === "Unknown" || status === "Stopped";
}

export function hearsControlPlane({ nodes }: Overview): boolean {
  return nodes.some((tally) => tally.role === "control-plane" && tally.status !== "Pending" && !isSilentTally(tally));
}

/** Three missed reports. */
export const REPORT_LASTS_MS = 3 * 60_000;

/** A report says nothing of now once it is old, or once every node that could correct it is silent. */
export function isReportCurrent(overview: Examined): boolean {
  const { report, now } = overview;
  return report !== null && now - report.at <= REPORT_LASTS_MS && hearsControlPlane(overview);
}
