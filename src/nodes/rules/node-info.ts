import type { Certificate } from "./certificates.ts";

/** What a machine runs, under the names of a Node's `status.nodeInfo`. Null where its agent cannot tell. */
export interface NodeInfo {
  osImage: string | null;
  kernelVersion: string | null;
  architecture: string | null;
  /** Such as containerd://1.7.28. */
  containerRuntimeVersion: string | null;
  cgroupVersion: number | null;
  /** Of the member on this node. */
  etcdVersion: string | null;
  /** The digest of the cluster's configuration that it runs. */
  configuration: string | null;
  bootID: string | null;
  /** The OS asks for one, as after a new kernel. */
  rebootRequired: boolean;
  /** Of the agent's script. Null from an agent that cannot update itself. */
  agentDigest: string | null;
  certificates: Certificate[];
  /** What keeps the node from doing its job, as its agent sees it. */
  problem: NodeProblem | null;
  /** Nothing of a control plane from before this epoch runs on it. */
  epoch: number | null;
  /** Of the member on this node. */
  etcdClusterId: string | null;
}

export interface NodeProblem {
  reason: string;
  message: string;
}

export interface ReportedNodeInfo extends NodeInfo {
  reportedAt: number;
}

/** An agent repeats it every ten minutes, or with each heartbeat where those are rarer. */
export const LAPSES_AFTER_MS = 60 * 60_000;

/** Null once heartbeats have gone on without it, as an older agent's do: it may be false by now, and must stop nothing. */
export function currentNodeInfo(node: {
  nodeInfo: ReportedNodeInfo | null;
  lastSeen: number | null;
}): ReportedNodeInfo | null {
  const { nodeInfo, lastSeen } = node;
  return nodeInfo && (lastSeen ?? 0) - nodeInfo.reportedAt <= LAPSES_AFTER_MS ? nodeInfo : null;
}

export function reportedConfiguration(node: Parameters<typeof currentNodeInfo>[0]): string | null {
  return currentNodeInfo(node)?.configuration ?? null;
}

export function reportedCertificates(node: Parameters<typeof currentNodeInfo>[0]): Certificate[] {
  return currentNodeInfo(node)?.certificates ?? [];
}
