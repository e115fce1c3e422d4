import { formatWindow } from "../../src/clusters/rules/maintenance-window.ts";
import { REPORT_LASTS_MS } from "../../src/monitoring/rules/overview.ts";
import { clusterPath, isProblem } from "../api/client.ts";
import type { Apiservers, ClusterDetail, Event, Health, Node, Page, Plan } from "../api/replies.ts";
import { changeLines, restartLines } from "../output/changes.ts";
import { healthLines } from "../output/findings.ts";
import {
  age,
  align,
  type Cell,
  fields,
  moment,
  pairs,
  section,
  size,
  status,
  timeSpan,
  trouble,
} from "../output/layout.ts";
import type { Line } from "../output/terminal.ts";
import type { Session } from "../session.ts";
import { timeline } from "./describe-node.ts";

const MOST_SHOWN = 10;
const RECENT_MS = 60_000;

function backups({ bootstrap, backups }: ClusterDetail): Cell {
  if (bootstrap !== "kubeadm" || !backups) return undefined;
  if (backups.everySeconds === null)
    return { text: "none are taken. Run: rollcall create backup-policy", tone: "yellow" };
  const last = backups.lastGoodAt ? `the last good one is ${age(backups.lastGoodAt)} old` : "there is no good one";
  return `every ${timeSpan(backups.everySeconds * 1000)}, and ${last}`;
}

function podBlocks({ podCIDRCapacity, podCIDRsCountedAt: countedAt }: ClusterDetail): Cell {
  const free = podCIDRCapacity.map(({ family, free, total }) => `${free} of ${total} free (${family})`).join(", ");
  const isOld = Date.now() - Date.parse(countedAt) > RECENT_MS;
  return free && isOld ? `${free}, as counted ${age(countedAt)} ago` : free || undefined;
}

function settings(cluster: ClusterDetail, nodes: Node[]): Line[] {
  const counts = [...Map.groupBy(nodes, (node) => node.status)].map(([word, { length }]) => `${length} ${word}`);
  const lock = cluster.controlPlane?.lock;
  return fields({
    Name: cluster.name,
    Bootstrap: cluster.bootstrap,
    Paused: cluster.paused
      ? { text: "yes: nothing is removed, or changed in Kubernetes or a cloud", tone: "yellow" }
      : "no",
    Disrupted: cluster.disrupted ? { text: "yes: so many are silent that silence changes nothing", tone: "red" } : "no",
    Nodes: counts.join(", "),
    "Pod CIDRs": cluster.podCIDRs,
    "Pod blocks": podBlocks(cluster),
    CNI: cluster.cni ? `${cluster.cni}, from ${cluster.cniSource?.url}` : undefined,
    "Service CIDRs": cluster.serviceCIDRs,
    "Address CIDRs": cluster.nodeAddressCIDRs.join(", ") || undefined,
    "IP family": cluster.primaryFamily ?? undefined,
    Endpoint: cluster.controlPlane?.endpoint ?? cluster.controlPlaneEndpoint,
    Versions: cluster.controlPlane?.apiserverVersions,
    Steward: cluster.controlPlane?.steward,
    Lock: lock ? `${lock.operation} of ${lock.node}, for ${age(lock.since)}` : undefined,
    Backups: backups(cluster),
    "Automatic recovery": cluster.bootstrap === "kubeadm" ? cluster.recovery?.automatic : undefined,
    Epoch: cluster.controlPlane?.epoch || undefined,
    "Renew certificates": cluster.renewCertificates ?? undefined,
    "Maintenance window": cluster.maintenanceWindow ? formatWindow(cluster.maintenanceWindow) : undefined,
    Policy: pairs(cluster.policy).join(" "),
    Created: moment(cluster.createdAt),
  });
}

function etcd({ controlPlane }: ClusterDetail, nodes: Node[]): Line[] {
  if (!controlPlane?.etcd) return [];
  const { quorum, reportedAt, members } = controlPlane.etcd;
  const isHeard = nodes.some(
    (node) => node.role === "control-plane" && !["Pending", "Unknown", "Stopped"].includes(node.status),
  );
  const isCurrent = isHeard && Date.now() - Date.parse(reportedAt) <= REPORT_LASTS_MS;
  const rows = members.map((member) => [
    member.name,
    isCurrent ? status(member.health) : `was ${member.health}`,
    member.isLearner ? "learner" : member.status?.isLeader ? "leader" : "voter",
    member.peerUrl,
    member.status
      ? `${size(member.status.dbSize)} of ${size(member.status.quota) ?? "?"}, ${size(member.status.dbSizeInUse)} in use`
      : " ",
    trouble(member.status?.alarms.join() || null) ?? " ",
  ]);
  const summary = quorum
    ? isCurrent
      ? "Quorum holds"
      : "Unknown now. Quorum held"
    : { text: "QUORUM IS LOST", tone: "red" as const };
  return [[summary, `, as reported ${age(reportedAt)} ago.`], ...align(rows)];
}

function waiting({ controlPlane }: ClusterDetail): Line[] {
  const rows = controlPlane?.waiting?.map(({ operation, node, reason, message }) => [
    operation,
    node ?? " ",
    reason,
    message,
  ]);
  return align(rows ?? []);
}

function needingAttention(nodes: Node[]): Line[] {
  const unhealthy = nodes.filter(
    (node) => node.kept || node.problems?.length || !["Ready", "Pending"].includes(node.status),
  );
  const rows = unhealthy.map((node) => [
    node.name,
    status(node.status),
    node.kept?.message ?? node.problems?.[0]?.message ?? node.progress ?? " ",
  ]);
  const more = rows.length > MOST_SHOWN ? [`and ${rows.length - MOST_SHOWN} more`] : [];
  return [...align(rows.slice(0, MOST_SHOWN)), ...more];
}

function reconcilers(cluster: ClusterDetail): Line[] {
  const rows = cluster.reconcilers.map(({ reconciler, succeededAt, error }) => [
    reconciler,
    succeededAt ? `succeeded ${age(succeededAt)} ago` : "never succeeded",
    trouble(error) ?? " ",
  ]);
  return rows.length > 0 ? align(rows) : ["None has run yet."];
}

export async function describeCluster(session: Session, name: string): Promise<void> {
  const client = await session.client();
  const path = clusterPath(name);
  const cluster = await client.get<ClusterDetail>(path);
  const [nodes, list, events, plan, health] = await Promise.all([
    client.list<Node>(`${path}/nodes`),
    client.get<Apiservers>(`${path}/apiservers`),
    client.get<Page<Event>>(`${path}/events`, { limit: MOST_SHOWN }),
    // An older server lacks these.
    cluster.pendingChanges ? client.get<Plan>(`${path}/configuration/plan`) : undefined,
    client
      .get<Health>(`${path}/health`)
      .catch((error) => (isProblem(error, "route_not_found") ? undefined : Promise.reject(error))),
  ]);
  session.out.printAll([
    ...settings(cluster, nodes),
    ...section("Health", health ? healthLines(health) : []),
    ...section(list.stale ? "Apiservers (stale: none is healthy)" : "Apiservers", list.apiservers),
    ...section("etcd", etcd(cluster, nodes)),
    ...section("Pending until `rollout start configuration`", changeLines(cluster.pendingChanges ?? [])),
    ...section(
      "Not known to run the saved configuration",
      plan && cluster.bootstrap === "kubeadm" ? restartLines(plan) : [],
    ),
    ...section("Waiting", waiting(cluster)),
    ...section("Nodes to look at", needingAttention(nodes)),
    ...section("Reconcilers", reconcilers(cluster)),
    ...section("Latest events", timeline(events.items.reverse())),
  ]);
}
