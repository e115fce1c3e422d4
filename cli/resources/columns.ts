import type * as Reply from "../api/replies.ts";
import { age, type Column, pairs, status, timeSpan, trouble } from "../output/layout.ts";

const wide = true;
const name: Column<{ name: string }> = { title: "NAME", cell: (row) => row.name };
const lastError: Column<{ lastError: string | null }> = { title: "ERROR", cell: (row) => trouble(row.lastError) };

export const clusterColumns: Column<Reply.Cluster>[] = [
  name,
  { title: "BOOTSTRAP", cell: (cluster) => cluster.bootstrap },
  { title: "PAUSED", cell: (cluster) => cluster.paused },
  { title: "POD-CIDRS", cell: (cluster) => cluster.podCIDRs },
  { title: "AGE", cell: (cluster) => age(cluster.createdAt) },
  { title: "SERVICE-CIDRS", cell: (cluster) => cluster.serviceCIDRs, wide },
  { title: "ENDPOINT", cell: (cluster) => cluster.controlPlaneEndpoint, wide },
];

export function cordonOf({ cordon, cordonedBy }: Reply.Node): string | undefined {
  if (cordon?.status === "pending") return [`Waiting to ${cordon.order}`, cordon.message ?? []].flat().join(": ");
  return cordonedBy ? `Cordoned (${cordonedBy})` : undefined;
}

function noteOn(node: Reply.Node): string {
  // An older server sends no problems.
  const { removed, kept, retiring, progress, problems = [], nodeInfo } = node;
  if (removed) return `${removed.cause}, ${age(removed.at)} ago`;
  const notes = [
    kept && `Kept: ${kept.why}`,
    retiring && "Retiring",
    node.fenced && "Fenced",
    progress,
    problems[0]?.message,
    cordonOf(node),
  ];
  return [...notes, nodeInfo?.rebootRequired && "Reboot required"].filter(Boolean).join("; ");
}

export const nodeColumns: Column<Reply.Node>[] = [
  name,
  { title: "STATUS", cell: (node) => status(node.status) },
  { title: "ROLE", cell: (node) => node.role },
  { title: "LAST-SEEN", cell: (node) => age(node.lastSeen) },
  { title: "AGE", cell: (node) => age(node.createdAt) },
  { title: "VERSION", cell: (node) => node.kubeletVersion },
  { title: "ADDRESS", cell: (node) => node.addresses[0], wide },
  { title: "POD-CIDRS", cell: (node) => node.podCIDRs, wide },
  { title: "PROVIDER-ID", cell: (node) => node.providerID, wide },
  { title: "CLOUD", cell: (node) => node.cloudState, wide },
  { title: "OS-IMAGE", cell: (node) => node.nodeInfo?.osImage, wide },
  { title: "KERNEL-VERSION", cell: (node) => node.nodeInfo?.kernelVersion, wide },
  { title: "ARCH", cell: (node) => node.nodeInfo?.architecture, wide },
  { title: "CONTAINER-RUNTIME", cell: (node) => node.nodeInfo?.containerRuntimeVersion, wide },
  { title: "CGROUP", cell: (node) => node.nodeInfo?.cgroupVersion, wide },
  { title: "ETCD", cell: (node) => node.nodeInfo?.etcdVersion, wide },
  { title: "LABELS", cell: (node) => pairs(node.labels), wide },
  { title: "NOTE", cell: (node) => noteOn(node) || " " },
];

export const tokenColumns: Column<Reply.Token>[] = [
  { title: "ID", cell: (token) => token.id },
  { title: "ROLE", cell: (token) => token.role },
  { title: "STATE", cell: (token) => status(token.state) },
  { title: "USES", cell: ({ uses, maxUses }) => (maxUses === null ? uses : `${uses}/${maxUses}`) },
  { title: "EXPIRES", cell: (token) => token.expiresAt ?? "never" },
  { title: "LAST-USED", cell: (token) => age(token.lastUsedAt) },
  { title: "FROM", cell: (token) => token.lastUsedFrom, wide },
  { title: "BOUND-TO", cell: (token) => token.machine ?? token.provider, wide },
  { title: "APPROVAL", cell: (token) => token.requireApproval, wide },
  { title: "LABELS", cell: (token) => pairs(token.labels), wide },
  { title: "DESCRIPTION", cell: (token) => token.description },
];

function messageOf({ message, count, lastAt, actor }: Reply.Event): string {
  const notes = [count > 1 && `(${count} times, last ${age(lastAt)} ago)`, actor && `(by ${actor})`];
  return [message, ...notes].filter(Boolean).join(" ");
}

export const eventColumns: Column<Reply.Event>[] = [
  { title: "TIME", cell: (event) => event.at.replace(/\.\d+Z$/, "Z") },
  { title: "REASON", cell: (event) => event.reason },
  { title: "NODE", cell: (event) => event.node },
  { title: "MESSAGE", cell: messageOf },
  { title: "FROM", cell: (event) => event.actorAddress, wide },
  { title: "EVIDENCE", cell: (event) => pairs(event.evidence).join(" "), wide },
];

export const providerColumns: Column<Reply.CloudAccount>[] = [
  name,
  { title: "TYPE", cell: (account) => account.type },
  { title: "REGION", cell: (account) => account.region },
  { title: "LAST-SURVEY", cell: (account) => age(account.lastFullSurveyAt) },
  { title: "ENDPOINT", cell: (account) => account.endpoint, wide },
  lastError,
];

export const reservedIpColumns: Column<Reply.ReservedIp>[] = [
  { title: "ADDRESS", cell: (ip) => ip.address },
  { title: "PROVIDER", cell: (ip) => ip.provider },
  { title: "NODE", cell: (ip) => ip.node },
  lastError,
];

export const poolColumns: Column<Reply.Pool>[] = [
  name,
  { title: "PROVIDER", cell: (pool) => pool.provider },
  { title: "BALANCER", cell: (pool) => pool.balancer },
  { title: "TARGETS", cell: (pool) => pool.targets.length },
  { title: "FAILING", cell: (pool) => pool.failing.length },
  { title: "ROLE", cell: (pool) => pool.role, wide },
  { title: "SELECTOR", cell: (pool) => pool.selector, wide },
  lastError,
];

export const dnsColumns: Column<Reply.Dns>[] = [
  name,
  { title: "ADDRESSES", cell: (dns) => dns.addresses },
  { title: "ZONE", cell: (dns) => dns.zoneID, wide },
  lastError,
];

export const manifestColumns: Column<Reply.Manifest>[] = [
  name,
  { title: "SAVED", cell: (manifest) => age(manifest.savedAt) },
  { title: "APPLIED", cell: (manifest) => age(manifest.appliedAt) ?? "not yet" },
  { title: "STATUS", cell: (manifest) => status(manifest.status) },
  { title: "DROPPED", cell: (manifest) => manifest.dropped?.length, wide },
  { title: "SOURCE", cell: (manifest) => manifest.source?.url, wide },
  { title: "MESSAGE", cell: (manifest) => manifest.message },
];

export const webhookColumns: Column<Reply.Webhook>[] = [
  name,
  { title: "HOST", cell: (webhook) => webhook.host },
  { title: "LAST-DELIVERY", cell: (webhook) => age(webhook.lastDeliveredAt) },
  { title: "FAILURES", cell: (webhook) => webhook.failures },
  { title: "REASONS", cell: (webhook) => webhook.reasons, wide },
  lastError,
];

export const upgradeColumns: Column<Reply.RolloutSummary>[] = [
  { title: "ID", cell: (upgrade) => upgrade.id },
  { title: "FROM", cell: (upgrade) => upgrade.from },
  { title: "TO", cell: (upgrade) => upgrade.version },
  { title: "STATUS", cell: (upgrade) => status(upgrade.status) },
  { title: "STEPS", cell: ({ progress }) => `${progress.done}/${progress.total}` },
  { title: "AGE", cell: (upgrade) => age(upgrade.startedAt) },
  { title: "MESSAGE", cell: (upgrade) => upgrade.message },
];

export const rolloutColumns = upgradeColumns.toSpliced(1, 0, { title: "KIND", cell: (rollout) => rollout.kind });

export const taskColumns: Column<Reply.Task>[] = [
  { title: "VERB", cell: (task) => task.verb },
  { title: "NODE", cell: (task) => task.node },
  { title: "STATUS", cell: (task) => status(task.status === "delivered" ? "running" : task.status) },
  { title: "FAILURES", cell: (task) => task.failures },
  { title: "AGE", cell: (task) => age(task.endedAt ?? task.deliveredAt ?? task.createdAt) },
  { title: "OWNER", cell: (task) => task.owner, wide },
  { title: "DEADLINE", cell: (task) => (task.endedAt ? null : task.deadline), wide },
  { title: "ID", cell: (task) => task.id, wide },
  { title: "MESSAGE", cell: (task) => task.message ?? trouble(task.error) },
];

export const certificateColumns: Column<Reply.Certificate>[] = [
  { title: "NODE", cell: (certificate) => certificate.node },
  name,
  { title: "KIND", cell: ({ kind, externallyManaged }) => (externallyManaged ? `${kind} (external CA)` : kind) },
  { title: "STATUS", cell: (certificate) => status(certificate.status) },
  { title: "EXPIRES", cell: (certificate) => certificate.expiresAt.replace(/\.\d+Z$/, "Z") },
  { title: "LEFT", cell: (certificate) => timeSpan(Date.parse(certificate.expiresAt) - Date.now()) },
  { title: "ISSUED", cell: (certificate) => age(certificate.issuedAt), wide },
  { title: "REPORTED", cell: (certificate) => age(certificate.reportedAt) },
];
