import { isHeartbeating, isLate, isSilent, silentAfter } from "../../nodes/rules/health.ts";
import type { EtcdMember } from "./etcd.ts";
import { bindMembers, ownerOf, quorumOf } from "./etcd.ts";
import { missingLeaders } from "./leaders.ts";
import { isAsking } from "./membership.ts";
import type { ControlPlane, KubeadmNode, Member } from "./state.ts";
import { isMember } from "./state.ts";

export const REPORT_SECONDS = 60;

/** Between the steward's heartbeats, while it is in a hurry. */
export const HURRIED_SECONDS = 2;

const URGENT_REPORT_MS = 4000;
/** How long a death, a removal or an election is watched closely. One that drags on falls back to the quiet pace. */
const URGENT_FOR_MS = 5 * 60_000;

function isNewlyInTrouble(node: Member, { policy, now }: ControlPlane): boolean {
  const isMissed = isSilent(node, policy, now) || (node.role === "control-plane" && isLate(node, now));
  return now - (node.removedAt ?? (isMissed ? silentAfter(node, policy) : -Infinity)) < URGENT_FOR_MS;
}

/** A control-plane node has just been lost. Each step to its successor waits for a report, and so for the steward. */
export function isInAHurry(controlPlane: ControlPlane): boolean {
  const isLost = (node: Member): boolean => node.role === "control-plane" && isNewlyInTrouble(node, controlPlane);
  return controlPlane.nodes.filter(isMember).some(isLost);
}

function isUrgent(controlPlane: ControlPlane): boolean {
  const { state, nodes, now } = controlPlane;
  const members = nodes.filter(isMember);
  const needsLook = members.some((node) => {
    const { resyncAt, isLeaseInDoubt } = node.membership;
    return isNewlyInTrouble(node, controlPlane) || resyncAt !== null || isLeaseInDoubt || isAsking(node, "etcd", now);
  });
  const awaitsDrain = ({ cordon }: KubeadmNode): boolean => cordon?.order === "drain" && cordon.status === "pending";
  const mayDrain = state.rollout !== null || members.some((node) => isAsking(node, "drain", now) || awaitsDrain(node));
  const awaitsLeader =
    mayDrain && missingLeaders(controlPlane).length > 0 && now - state.reportVoidedAt < URGENT_FOR_MS;
  return needsLook || awaitsLeader || state.rollout?.heldSince != null;
}

/** An urgent report is only `due`, and waits for other work: in a large cluster there is always a reason for one. */
export function reportNeed(controlPlane: ControlPlane): "overdue" | "due" | undefined {
  const age = controlPlane.now - (controlPlane.state.report?.at ?? -Infinity);
  if (age >= REPORT_SECONDS * 2000) return "overdue";
  return age >= REPORT_SECONDS * 1000 || (age >= URGENT_REPORT_MS && isUrgent(controlPlane)) ? "due" : undefined;
}

/** Brings the nodes' memberships into line with etcd's own list. */
export function observeMembers({ nodes, policy, now }: ControlPlane, members: EtcdMember[]): void {
  // Restoring etcd from a snapshot gives every member a new id. A silent node's address may be another machine's by now.
  for (const { membership } of nodes
    .filter(isMember)
    .filter((node) => node.removedAt === null && node.apiserverReady && isHeartbeating(node, policy, now))) {
    if (quorumOf(members).holds && !members.some(({ id }) => id === membership.memberId)) membership.memberId = null;
  }
  bindMembers(members, nodes);
  // A member cut off from the rest may list what is no longer so.
  if (members.length > 0 && !quorumOf(members).holds) return;
  const owners = new Set<KubeadmNode | undefined>(members.map((member) => ownerOf(member, nodes)));
  for (const node of nodes.filter((candidate) => !owners.has(candidate))) {
    if (node.removedAt !== null && node.membership?.nodeObjectGone) node.membership = null;
    if (node.membership?.request?.step === "etcd") node.membership.request.done = true;
  }
}
