import type { Change } from "../configuration/rules/changes.ts";
import type { Cluster } from "../db/clusters.ts";
import { listRuns, type ReconcilerRun } from "../db/reconciler-runs.ts";
import type { Services } from "../db/services.ts";
import { type EtcdMember, ownerOf, quorumOf } from "../kubeadm/rules/etcd.ts";
import type { Operation } from "../kubeadm/rules/state.ts";
import { findNode, nameOf } from "../kubeadm/rules/state.ts";
import type { ControlPlaneStatus, Wait } from "../kubeadm/rules/waits.ts";
import { readPendingChanges } from "../kubeadm/settings.ts";
import { readControlPlaneStatus } from "../lifecycle/status.ts";
import { type CountedCapacity, readCapacity } from "../nodes/census.ts";
import { readDisruption } from "../nodes/disruption.ts";

export interface ControlPlaneDetail {
  caHash: string;
  endpoint: string;
  apiserverVersions: string[];
  /** The steward's name. */
  steward: string | null;
  epoch: number;
  etcd: { reportedAt: number; quorum: boolean; members: (EtcdMember & { nodeId: string | null })[] } | null;
  lock: { operation: Operation; node: string; since: number } | null;
  waiting: (Omit<Wait, "nodeId"> & { node: string | null })[];
}

export interface ClusterDetail extends CountedCapacity {
  cluster: Cluster;
  disrupted: boolean;
  lastBackupAt: number | null;
  controlPlane: ControlPlaneDetail | null;
  pendingChanges: Change[];
  runs: ReconcilerRun[];
}

function describeControlPlane({ controlPlane, waits }: ControlPlaneStatus): ControlPlaneDetail | null {
  const { nodes, state } = controlPlane;
  const { clusterInfo, apiserverVersions, report, lock } = state;
  if (!clusterInfo) return null;
  const members = (report?.members ?? []).map((member) => ({ ...member, nodeId: ownerOf(member, nodes)?.id ?? null }));
  return {
    caHash: clusterInfo.caHash,
    endpoint: clusterInfo.endpoint,
    apiserverVersions,
    steward: findNode(controlPlane, state.steward)?.name ?? null,
    epoch: controlPlane.cluster.epoch,
    etcd: report && members.length > 0 ? { reportedAt: report.at, quorum: quorumOf(members).holds, members } : null,
    lock: lock && { operation: lock.operation, node: nameOf(controlPlane, lock.nodeId), since: lock.since },
    waiting: waits.map(({ nodeId, ...wait }) => ({ ...wait, node: nodeId && nameOf(controlPlane, nodeId) })),
  };
}

export async function describeCluster(services: Services, cluster: Cluster): Promise<ClusterDetail> {
  const { db } = services;
  const now = Date.now();
  const [{ isDisrupted }, counted, runs, status] = await Promise.all([
    readDisruption(db, cluster, now),
    readCapacity(db, cluster, now),
    listRuns(db, cluster.name),
    readControlPlaneStatus(services, cluster.name),
  ]);
  return {
    cluster,
    disrupted: isDisrupted,
    lastBackupAt: status.controlPlane.state.backups.lastGoodAt,
    controlPlane: describeControlPlane(status),
    pendingChanges: await readPendingChanges(db, { cluster, state: status.controlPlane.state }),
    ...counted,
    runs,
  };
}
