import { type Examined, isBehind, isReportCurrent } from "../overview.ts";
import { type Area, areas } from "./catalog.ts";
import { ofBackups, ofCertificates, ofControlPlaneNodes, ofEtcd, ofLoss } from "./control-plane.ts";
import { findingsOf, type Health, type Sighting } from "./finding.ts";
import { ofPodNetwork, ofRoll, ofVersions } from "./nodes.ts";
import { ofIntegrations, ofMachinePools, ofReconcilers, ofRollouts } from "./work.ts";

const checks = [
  ...[ofLoss, ofEtcd, ofControlPlaneNodes, ofCertificates, ofBackups],
  ...[ofRoll, ofVersions, ofPodNetwork],
  ...[ofMachinePools, ofRollouts, ofIntegrations, ofReconcilers],
];

/** An area is not called well if it has nothing to look at, or if what watches it has stopped. */
function areasIn(overview: Examined): Partial<Record<Area, boolean>> {
  const { nodes, certificates, cluster, machinePools, integrations, hasControlPlane, rollout } = overview;
  const has = (...kinds: string[]): boolean => integrations.some(({ kind }) => kinds.includes(kind));
  const isWatched = (reconciler: string): boolean =>
    overview.reconcilers.some((run) => run.name === reconciler && !isBehind(run));
  const hasMachines = nodes.some(({ status }) => status !== "Pending");
  return {
    crons: true,
    "control plane":
      isWatched("control-plane") && nodes.some(({ role, status }) => role === "control-plane" && status === "Ready"),
    nodes: hasMachines,
    certificates: certificates.length > 0,
    backups: isWatched("control-plane") && cluster.backupPolicy !== null && overview.lastBackupAt !== null,
    "machine pools": isWatched("machine-pools") && machinePools.length > 0,
    rollouts: rollout !== undefined,
    "pending changes": hasControlPlane || machinePools.length > 0,
    versions: hasMachines,
    "pod network": isReportCurrent(overview),
    "cloud accounts": isWatched("cloud-check") && has("CloudAccount"),
    traffic: isWatched("traffic") && has("ReservedIP", "Pool", "DNS"),
    webhooks: isWatched("webhooks") && has("Webhook"),
  };
}

/** `probed` is what only a live call shows. */
export function healthOf(overview: Examined, probed: Sighting[] = []): Health {
  const sightings = [...checks.flatMap((check) => check(overview)), ...probed];
  const findings = findingsOf(sightings, overview.cluster.name, overview.now);
  const applies = areasIn(overview);
  return { checked: areas.filter((area) => applies[area] || findings.some((found) => found.area === area)), findings };
}
