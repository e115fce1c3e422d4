import type { NodeRef } from "../../lib/events.ts";
import type { Labels } from "../../lib/labels.ts";
import type { Role } from "../../lib/names.ts";
import { isHeartbeating, type NodeHealth } from "../../nodes/rules/health.ts";
import type { Policy } from "../../nodes/rules/policy.ts";

/** A node whose machine is in the cloud account at hand. */
export interface Candidate extends NodeRef, NodeHealth {
  machine: string;
  role: Role;
  /** As they stand, from the three sources below. */
  labels: Labels;
  ownLabels: Labels;
  tokenLabels: Labels;
  adminLabels: Labels;
  adoptedAt: number | null;
  addresses: string[];
  apiserverReady: boolean;
  isFenced: boolean;
}

export interface Candidates {
  nodes: Candidate[];
  policy: Policy;
  /** The ids of the silent nodes that Rollcall may have failed to hear. */
  excused: ReadonlySet<string>;
  /** When the nodes were read, so that a slow cloud cannot make one look silent. */
  now: number;
}

export function servesApi(node: Candidate, { policy, now }: Candidates): boolean {
  return node.role === "control-plane" && node.apiserverReady && isHeartbeating(node, policy, now);
}
