import type { EtcdMember } from "./etcd.ts";
import { ownerOf, quorumOf } from "./etcd.ts";
import type { ControlPlane, KubeadmNode } from "./state.ts";
import { findNode } from "./state.ts";

// Who votes in etcd. It is remembered apart from the report, since a cluster that has lost them gives no report.

export interface Voter {
  memberId: string;
  /** Null if the member is of no node on record. */
  nodeId: string | null;
}

/** A member that is cut off from the rest may list what is no longer so. */
export function rememberVoters({ state, nodes }: ControlPlane, members: EtcdMember[]): void {
  if (members.length > 0 && !quorumOf(members).holds) return;
  state.voters = members
    .filter(({ isLearner }) => !isLearner)
    .map((member) => ({ memberId: member.id, nodeId: ownerOf(member, nodes)?.id ?? null }));
  state.highestRevision = Math.max(state.highestRevision, ...members.map(({ status }) => status?.revision ?? 0));
}

/** As its join ends, since the others may die before the next report. */
export function addVoter({ state }: ControlPlane, voter: Voter): void {
  if (state.voters.length === 0 || state.voters.some(({ nodeId }) => nodeId === voter.nodeId)) return;
  state.voters = [...state.voters.filter(({ memberId }) => memberId !== voter.memberId), voter];
}

/** As its removal is ordered, since that may be done with no report to follow. */
export function forgetVoter({ state }: ControlPlane, memberId: string | undefined): void {
  state.voters = state.voters.filter((voter) => voter.memberId !== memberId);
}

/** By the removal rule. An admin's deletion says nothing of the machine. */
export function isGone(node: KubeadmNode | undefined): boolean {
  return node?.removalCause === "Terminated" || node?.removalCause === "Absent";
}

export interface VoterCount {
  gone: KubeadmNode[];
  /** Every other that votes or may, however long it has been silent. Undefined for a member of no known node. */
  others: (KubeadmNode | undefined)[];
  isQuorumGone: boolean;
}

export function countVoters(controlPlane: Pick<ControlPlane, "nodes" | "state">): VoterCount {
  const known = controlPlane.state.voters.map(({ nodeId }) => findNode(controlPlane, nodeId));
  // One that has been told to join since the last report may have become a voter.
  const newcomers = controlPlane.nodes.filter(
    (node) => node.role === "control-plane" && node.membership !== null && !known.includes(node) && !isGone(node),
  );
  const gone = known.flatMap((node) => (node && isGone(node) ? node : []));
  const others = [...known.filter((node) => !isGone(node)), ...newcomers];
  return { gone, others, isQuorumGone: gone.length > 0 && others.length <= gone.length };
}
