import type { Role } from "../../lib/names.ts";
import { turns } from "../../nodes/rules/backlog.ts";

export interface LeaseWatch {
  /** As the Lease spells it. Empty if there is no Lease. */
  renewTime: string;
  /** When a report first showed that value, by the server's clock. */
  since: number;
  stale: boolean;
}

/** The labels and taints that Rollcall put on a Node object, and so the only ones that it takes off. */
export interface Managed {
  labels: string[];
  taints: string[];
}

/** Arguments for `kubectl label` and `kubectl taint`, and the blocks to set. */
export interface NodeChange {
  labels: string[];
  taints: string[];
  podCidrs: string[];
  managed: Managed;
}

export const retirementSteps = ["drain", "etcd"] as const;

export interface StepRequest {
  step: (typeof retirementSteps)[number];
  /** The node asks until it is done. A request that is no longer being asked lapses. */
  askedAt: number;
  done: boolean;
}

/**
 * What a node has, or may have, in Kubernetes. It begins when the node is told to join,
 * and outlasts the node's removal until its Node object and etcd member are gone.
 */
export interface Membership {
  phase: "joining" | "failed" | "joined";
  nodeUid: string | null;
  memberId: string | null;
  managed: Managed;
  /** When something happened that the next report should look at. */
  resyncAt: number | null;
  change: NodeChange | null;
  /** Watched only while the node is removed or silent, or may be about to be. */
  lease: LeaseWatch | null;
  /** As of the last report. Only then is a worker told the long interval. */
  isLeaseFresh: boolean;
  /** It has the long interval and is not silent yet, but its Lease is not fresh. */
  isLeaseInDoubt: boolean;
  nodeObjectGone: boolean;
  /** When another machine asked for the name. */
  contestedAt: number | null;
  request: StepRequest | null;
  /** What the last report found wrong with its kubelet, that its agent can mend. */
  repair: Repair | null;
  /** Its kubelet has made a new Node object, which has yet to get what the old one had. */
  isRecreated: boolean;
  /** It is silent, and the Node object of its name is another's. */
  isSuperseded: boolean;
}

export const repairs = ["NodeObjectMissing", "KubeletCertificateExpired", "AddressChanged"] as const;
export type Repair = (typeof repairs)[number];

export function newMembership(phase: Membership["phase"], taints: string[] = []): Membership {
  return {
    phase,
    nodeUid: null,
    memberId: null,
    managed: { labels: [], taints },
    resyncAt: null,
    change: null,
    lease: null,
    isLeaseFresh: false,
    isLeaseInDoubt: false,
    nodeObjectGone: false,
    contestedAt: null,
    request: null,
    repair: null,
    isRecreated: false,
    isSuperseded: false,
  };
}

/** A node's place in the backlog, or nothing if there is nothing to do for it. */
export function turnOf(node: { role: Role; removedAt: number | null; membership: Membership }): number | undefined {
  const { resyncAt, change, request, repair, lease, isLeaseInDoubt, nodeObjectGone, memberId } = node.membership;
  const isRemoved = node.removedAt !== null;
  if (!isRemoved && resyncAt === null && !isLeaseInDoubt && !change && !request && !repair) return undefined;
  if (node.role === "control-plane" || memberId !== null) return turns.controlPlane;
  if (isRemoved) return nodeObjectGone || lease?.stale ? turns.deletion : turns.removed;
  if (request) return turns.request;
  if (change) return turns.sync;
  return repair ? turns.repair : turns.resync;
}

const REQUEST_LAPSES_MS = 30_000;

export function hasLapsed({ askedAt }: StepRequest, now: number): boolean {
  return now - askedAt >= REQUEST_LAPSES_MS;
}

type Asker = { membership: Membership | null };

export function currentRequest({ membership }: Asker, step: StepRequest["step"], now: number): StepRequest | undefined {
  const request = membership?.request;
  return request?.step === step && !hasLapsed(request, now) ? request : undefined;
}

export function isAsking(node: Asker, step: StepRequest["step"], now: number): boolean {
  return currentRequest(node, step, now)?.done === false;
}
