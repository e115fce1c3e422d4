import type { EventDraft } from "../../lib/events.ts";
import { effectiveLabels, formatTaint, type Labels, type Taint } from "../../lib/labels.ts";
import type { Role } from "../../lib/names.ts";
import { isLate, isSilent } from "../../nodes/rules/health.ts";
import { hasLongInterval } from "../../nodes/rules/long-interval.ts";
import type { CordonOwner } from "../../nodes/rules/node-object.ts";
import type { Policy } from "../../nodes/rules/policy.ts";
import type { Managed, Membership, NodeChange } from "./membership.ts";
import { isFresh, watchLease } from "./node-leases.ts";
import type { Member } from "./state.ts";

/** A Node object and its Lease, as the steward trims them. */
export interface NodeObject {
  name: string;
  uid: string;
  ready: boolean;
  labels: Labels;
  podCidrs: string[];
  /** Empty if there is no Lease. */
  renewTime: string;
  leaseSeconds: number;
  /** Why it is not Ready. An older agent sends neither this nor the next. */
  message?: string | undefined;
  cordonedBy?: CordonOwner | null | undefined;
}

export interface Observed {
  /** When the report was asked for, and when this page came, by the server's clock. */
  askedAt: number;
  receivedAt: number;
  /** The steward's clock, the nearest thing to the one that wrote the Leases. */
  clusterTime: number;
  /** Some Lease in the report is fresh. */
  takesRenewals: boolean;
  /** A Lease from before this may have come out of a backup, and have been renewed since that was taken. */
  restoredAt: number;
  policy: Policy;
}

/** What an adopted node came with stays its owner's to change. */
export function labelsToKeep(
  node: Parameters<typeof effectiveLabels>[0] & { role: Role; adoptedAt: number | null },
): Labels {
  if (node.adoptedAt !== null) return effectiveLabels({ ...node, ownLabels: {} });
  return { [`node-role.kubernetes.io/${node.role}`]: "", ...effectiveLabels(node) };
}

export interface Intent {
  labels: Labels;
  taints: Taint[];
  podCidrs: string[];
  /** What a Node object is given once, as it is made. Afterwards these are its owner's to change. */
  atCreation: { labels: Labels; taints: string[] };
}

const withoutValue = (taint: string): string => taint.replace(/=[^:]*/, "");

/**
 * Labels are kept as the roll has them. A taint is set only when the roll changes,
 * because a controller may be meant to take it off, as a CNI does once it runs.
 */
function changeFor(node: Member & Intent, object: NodeObject, isRecreated: boolean): NodeChange {
  const once = isRecreated ? node.atCreation : { labels: {}, taints: [] };
  const wanted = { ...once.labels, ...node.labels };
  const before = isRecreated ? { labels: [], taints: [] } : node.membership.managed;
  const managed: Managed = { labels: Object.keys(node.labels), taints: node.taints.map(formatTaint) };
  const keptTaints = managed.taints.map(withoutValue);
  return {
    managed,
    labels: [
      ...Object.entries(wanted).flatMap(([key, value]) => (object.labels[key] === value ? [] : `${key}=${value}`)),
      ...before.labels
        .filter((key) => !Object.hasOwn(wanted, key) && Object.hasOwn(object.labels, key))
        .map((key) => `${key}-`),
    ],
    taints: [
      ...once.taints,
      ...managed.taints.filter((taint) => !before.taints.includes(taint)),
      ...before.taints.map(withoutValue).flatMap((taint) => (keptTaints.includes(taint) ? [] : `${taint}-`)),
    ],
    podCidrs: object.podCidrs.length === 0 ? node.podCidrs : [],
  };
}

function observeLive(node: Member & Intent, object: NodeObject | undefined, observed: Observed): Membership {
  const isLeaseFresh = node.membership.phase === "joined" && isFresh(object?.renewTime, observed.clusterTime);
  const silent = isSilent(node, observed.policy, observed.askedAt);
  // Only another report can tell a node that has died from one whose Lease is about to be renewed.
  const isLeaseInDoubt = hasLongInterval(node) && !isLeaseFresh && !silent;
  const membership = { ...node.membership, isSuperseded: false, isLeaseFresh, isLeaseInDoubt };
  const resyncAt = membership.resyncAt !== null && membership.resyncAt > observed.askedAt ? membership.resyncAt : null;
  if (!object) {
    const lease = silent ? { renewTime: "", since: membership.lease?.since ?? observed.receivedAt, stale: true } : null;
    // The next object of its name is its own kubelet's, even if it has fallen silent by the time a report sees that.
    // One may be deleted before any report has shown it, but a report that was asked for before the join proves nothing.
    const isLost = !silent && membership.phase === "joined" && (membership.nodeUid !== null || resyncAt === null);
    return { ...membership, resyncAt, lease, change: null, ...(isLost && { nodeUid: null, isRecreated: true }) };
  }
  // A control-plane node's watch begins early, since its successor has to wait for the outcome.
  const isWatched = silent || isLeaseInDoubt || (node.role === "control-plane" && isLate(node, observed.askedAt));
  const lease = isWatched ? watchLease(membership.lease, object, observed) : null;
  // A restored database brings back nodes that were replaced. The new object under such a name is the successor's.
  if (silent && object.uid !== (membership.nodeUid ?? object.uid))
    return { ...membership, resyncAt, lease, change: null, isSuperseded: true };
  const isNew = membership.phase === "joined" && object.uid !== (membership.nodeUid ?? object.uid);
  const seen = { ...membership, resyncAt, nodeUid: object.uid, lease, isRecreated: membership.isRecreated || isNew };
  if (membership.phase !== "joined") return seen;
  const change = changeFor(node, object, seen.isRecreated);
  const isInSync = change.labels.length + change.taints.length + change.podCidrs.length === 0;
  return isInSync ? { ...seen, change: null, managed: change.managed, isRecreated: false } : { ...seen, change };
}

function observeRemoved(
  { membership, removedAt }: Member,
  object: NodeObject | undefined,
  observed: Observed,
): Membership {
  if (membership.nodeObjectGone || (removedAt ?? 0) > observed.askedAt) return membership;
  // An object with another UID is another machine's, whoever made it.
  if (!object || object.uid !== (membership.nodeUid ?? object.uid)) return { ...membership, nodeObjectGone: true };
  return { ...membership, nodeUid: object.uid, lease: watchLease(membership.lease, object, observed) };
}

/** A node's membership in the light of a report. `object` is missing only if the page covers its name and lacks it. */
export function observeNodeObject(
  node: Member & Intent,
  object: NodeObject | undefined,
  observed: Observed,
): Membership {
  return node.removedAt === null ? observeLive(node, object, observed) : observeRemoved(node, object, observed);
}

export function observationEvents(node: Member, after: Membership): EventDraft[] {
  const { nodeUid: uid, lease, nodeObjectGone } = node.membership;
  if (node.removedAt === null || nodeObjectGone) return [];
  if (after.nodeObjectGone) {
    return [
      { reason: "NodeObjectGone", node, message: `The Node object of ${node.name} is gone.`, evidence: { uid, lease } },
    ];
  }
  return [];
}

export function isDeletable({ removedAt, membership }: Member): boolean {
  return (
    removedAt !== null && !membership.nodeObjectGone && membership.nodeUid !== null && membership.lease?.stale === true
  );
}
