import type { WireCluster, WireClusterDetail, WireControlPlane } from "../api/clusters.ts";
import type { Cluster } from "../db/clusters.ts";
import { rfc3339 } from "../lib/events.ts";
import type { ClusterDetail, ControlPlaneDetail } from "../monitoring/cluster-detail.ts";

export function present(cluster: Cluster): WireCluster {
  const { name, bootstrap, paused, nodeMask, controlPlaneEndpoint, policy } = cluster;
  return {
    name,
    bootstrap,
    paused,
    podCIDRs: cluster.podCidrs,
    serviceCIDRs: cluster.serviceCidrs,
    nodeAddressCIDRs: cluster.nodeAddressCidrs,
    nodeMask,
    controlPlaneEndpoint,
    policy,
    kubeadm: cluster.kubeadm,
    cni: cluster.cni,
    cniSource: cluster.cniSource,
    renewCertificates: cluster.renewCertificates,
    maintenanceWindow: cluster.maintenanceWindow,
    recovery: cluster.recovery,
    createdAt: rfc3339(cluster.createdAt),
  };
}

function presentControlPlane({ etcd, lock, ...rest }: ControlPlaneDetail): WireControlPlane {
  return {
    ...rest,
    etcd: etcd && { ...etcd, reportedAt: rfc3339(etcd.reportedAt) },
    lock: lock && { ...lock, since: rfc3339(lock.since) },
  };
}

export function presentDetail(detail: ClusterDetail): WireClusterDetail {
  const { cluster, disrupted, controlPlane, pendingChanges, capacity, countedAt, runs, lastBackupAt } = detail;
  return {
    ...present(cluster),
    primaryFamily: cluster.primaryFamily,
    disrupted,
    backups: { everySeconds: cluster.backupPolicy?.everySeconds ?? null, lastGoodAt: rfc3339(lastBackupAt) },
    controlPlane: controlPlane && presentControlPlane(controlPlane),
    pendingChanges,
    podCIDRCapacity: capacity,
    podCIDRsCountedAt: rfc3339(countedAt),
    reconcilers: runs.map((run) => ({
      reconciler: run.reconciler,
      error: run.error,
      succeededAt: rfc3339(run.succeededAt),
    })),
  };
}
