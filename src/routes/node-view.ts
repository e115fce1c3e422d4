import type { WireNode } from "../api/nodes.ts";
import type { Cluster } from "../db/clusters.ts";
import { rfc3339 } from "../lib/events.ts";
import { effectiveLabels } from "../lib/labels.ts";
import { statusOf } from "../nodes/rules/health.ts";
import { leaseStateOf } from "../nodes/rules/long-interval.ts";
import { currentNodeInfo } from "../nodes/rules/node-info.ts";
import { problemsOf } from "../nodes/rules/problems.ts";
import { keepReasons, removalCauses } from "../nodes/rules/removal.ts";
import { warningsAbout } from "../nodes/rules/requirements.ts";
import type { Node } from "../nodes/store/nodes.ts";

function presentNodeInfo(node: Node): WireNode["nodeInfo"] {
  const nodeInfo = currentNodeInfo(node);
  if (!nodeInfo) return null;
  const { certificates: _, problem: __, epoch: ___, reportedAt, ...facts } = nodeInfo;
  return { ...facts, reportedAt: rfc3339(reportedAt), warnings: warningsAbout(nodeInfo, node.kubeletVersion) };
}

export function presentNode(node: Node, { policy, paused }: Cluster, now: number): WireNode {
  const { keptBecause, removedAt, removalCause: cause } = node;
  // The next cloud check clears it.
  const why = keptBecause === "Paused" && !paused ? null : keptBecause;
  const cordon = removedAt === null ? node.cordon : null;
  return {
    id: node.id,
    name: node.name,
    role: node.role,
    status: removedAt === null ? statusOf(node, policy, now) : "Removed",
    labels: effectiveLabels(node),
    taints: node.taints,
    addresses: node.addresses,
    providerID: node.providerId,
    podCIDRs: node.podCidrs,
    kubeletVersion: node.kubeletVersion,
    agentVersion: node.agentVersion,
    nodeInfo: presentNodeInfo(node),
    apiserverReady: node.role === "control-plane" && node.apiserverReady,
    lastSeen: rfc3339(node.lastSeen),
    heartbeatSeconds: node.lastSeen === null ? null : node.longSeconds || node.intervalSeconds,
    lease: removedAt === null ? leaseStateOf(node) : null,
    createdAt: rfc3339(node.createdAt),
    registeredAt: rfc3339(node.registeredAt),
    registeredFrom: node.registeredFrom,
    tokenId: node.tokenId,
    fenced: removedAt === null && node.isFenced,
    cloudState: node.cloud?.state ?? null,
    cloudAnsweredAt: rfc3339(node.cloudAnsweredAt),
    retiring: removedAt === null && node.retireOrder !== null,
    progress: node.progress,
    problems: problemsOf(node, policy, now),
    cordonedBy: (removedAt === null && node.nodeObject?.cordonedBy) || null,
    cordon: cordon && { ...cordon, at: rfc3339(cordon.at) },
    kept: why && { why, message: keepReasons[why] },
    removed:
      removedAt === null || cause === null ? null : { at: rfc3339(removedAt), cause, message: removalCauses[cause] },
  };
}
