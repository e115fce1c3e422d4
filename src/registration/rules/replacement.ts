import type { NodeRef } from "../../lib/events.ts";
import type { Role } from "../../lib/names.ts";
import { Problem } from "../../lib/problem.ts";
import { isSilent, type Liveness, silentAfter } from "../../nodes/rules/health.ts";
import { cureForImpostor } from "../../nodes/rules/impostors.ts";
import type { Policy } from "../../nodes/rules/policy.ts";

interface Machine {
  providerId: string | null;
  addresses: string[];
}

/** The node that has the name. */
export interface ExistingNode extends Machine, NodeRef, Liveness {}

export interface ReimageFacts {
  existing: ExistingNode;
  newcomer: Machine;
  /** A cloud account covers the existing node's providerID. */
  covered: boolean;
  disrupted: boolean;
  paused: boolean;
  policy: Policy;
}

export const replacementObstacles = {
  HolderAlive: "it is heartbeating",
  DifferentMachine: "it is silent, but nothing shows that its machine is gone or that this is the same machine",
  Disrupted: "it is silent, but the cluster is disrupted, so its silence proves nothing",
  NobodyHeard:
    "it is silent, but so is every node, or none was heard throughout, so it gets one more grace period in case Rollcall was down",
  StillInKubernetes: "it is silent, but no report has yet shown its Lease stale and its etcd member unreachable",
  Paused: "it is silent, but the cluster is paused",
} as const;

export type ReplacementObstacle = keyof typeof replacementObstacles;

function isSameMachine({ existing, newcomer, covered }: ReimageFacts): boolean {
  if (existing.providerId !== null && existing.providerId === newcomer.providerId) return true;
  // Only the preferred address counts: every Docker host also has 172.17.0.1.
  return !covered && existing.addresses[0] === newcomer.addresses[0];
}

/** Why the newcomer cannot be taken for the existing node's machine with a new disk, if it cannot. */
export function obstacleToReimage(facts: ReimageFacts, now: number): ReplacementObstacle | undefined {
  if (!isSilent(facts.existing, facts.policy, now)) return "HolderAlive";
  if (facts.paused) return "Paused";
  if (!isSameMachine(facts)) return "DifferentMachine";
  return facts.disrupted ? "Disrupted" : undefined;
}

/**
 * With no node heard, the newcomer's request may be the first to get through after an outage. So the node must stay
 * silent for a grace period from that request, as it would from the first heartbeat.
 */
export function hadTimeToReturn(existing: ExistingNode, firstAskedAt: number, policy: Policy, now: number): boolean {
  return isSilent({ ...existing, lastSeen: firstAskedAt }, policy, now);
}

const ASK_AGAIN_WITHIN_MS = 60_000;

/** A newcomer that comes back long after that period may have been kept away by another outage, and so may the node. */
export function isCountStale(existing: ExistingNode, firstAskedAt: number, policy: Policy, now: number): boolean {
  return hadTimeToReturn(existing, firstAskedAt + ASK_AGAIN_WITHIN_MS, policy, now);
}

/** A successor asks more often as the holder nears silence. Half the time, since an agent adds up to as much again. */
function retrySeconds(existing: ExistingNode, policy: Policy, now: number): number {
  const untilSilent = isSilent(existing, policy, now) ? Infinity : (silentAfter(existing, policy) - now) / 1000;
  return Math.min(existing.intervalSeconds, policy.heartbeatSeconds, Math.max(1, Math.ceil(untilSilent / 2)));
}

export function nameInUse(
  existing: ExistingNode & { tokenId: string | null },
  obstacle: ReplacementObstacle,
  policy: Policy,
  now: number,
): Problem {
  return new Problem(
    "name_in_use",
    `Node ${existing.id} holds the name ${existing.name}, and ${replacementObstacles[obstacle]}. ` +
      `Choose another name, or delete that node if its machine is gone.${cureForImpostor(existing)}`,
    retrySeconds(existing, policy, now),
  );
}

export function checkRole(predecessor: { name: string; role: Role }, role: Role): void {
  if (predecessor.role !== "control-plane" || role === "control-plane") return;
  throw new Problem(
    "role_mismatch",
    `${predecessor.name} is a control-plane name, and this is a worker token. Use a control-plane token, or another name.`,
  );
}
