import { hasLapsed, hasLongInterval, LEASE_FRESH_SECONDS, lapsedInterval } from "../../nodes/rules/long-interval.ts";
import type { LeaseWatch } from "./membership.ts";
import type { NodeObject, Observed } from "./node-objects.ts";
import type { Member } from "./state.ts";

/** A kubelet renews every ten seconds. */
const UNRENEWED_MS = 15_000;

function isLeaseOld({ renewTime, ready, leaseSeconds }: NodeObject, { clusterTime }: Observed): boolean {
  return renewTime === "" ? !ready : clusterTime - Date.parse(renewTime) > leaseSeconds * 1000;
}

/** Whether the report amounts to a heartbeat, for a node that has no agent to send one. */
export function showsLife(object: NodeObject, observed: Observed): boolean {
  return object.ready || !isLeaseOld(object, observed);
}

/** Stale takes two signs: an old time, and no renewal between two reports. A kubelet's slow clock gives only the first. */
export function watchLease(before: LeaseWatch | null, object: NodeObject, observed: Observed): LeaseWatch {
  const { renewTime } = object;
  if (before?.renewTime !== renewTime) return { renewTime, since: observed.receivedAt, stale: false };
  return { ...before, stale: isLeaseOld(object, observed) && observed.askedAt - before.since >= UNRENEWED_MS };
}

/** A time far ahead comes from a fast clock, and would still look fresh long after the last renewal. */
export function isFresh(renewTime: string | undefined, clusterTime: number): boolean {
  const ageSeconds = (clusterTime - Date.parse(renewTime ?? "")) / 1000;
  return ageSeconds <= LEASE_FRESH_SECONDS && ageSeconds > -2 * LEASE_FRESH_SECONDS;
}

/**
 * The interval of a node that was told the long one, in the light of a report. `lease` is the watch as the report
 * leaves it. A Lease lapses only while another shows that the apiserver takes renewals.
 */
export function intervalFor(
  node: Member,
  object: NodeObject | undefined,
  lease: LeaseWatch | null,
  observed: Observed,
): number {
  const { receivedAt, clusterTime, policy, takesRenewals, restoredAt } = observed;
  if (node.removedAt !== null || !hasLongInterval(node)) return node.intervalSeconds;
  if (isFresh(object?.renewTime, clusterTime)) return node.longSeconds;
  if (hasLapsed(node) || !takesRenewals) return node.intervalSeconds;
  // Its Lease went with its Node object, at a time that no report shows.
  if (!object) return lapsedInterval(node, receivedAt, policy);
  if (!lease?.stale) return node.intervalSeconds;
  const renewedAt = Math.min(lease.since, receivedAt - (clusterTime - Date.parse(object.renewTime)) || lease.since);
  const dueAt = renewedAt + LEASE_FRESH_SECONDS * 1000;
  return lapsedInterval(node, renewedAt < restoredAt ? Math.max(dueAt, receivedAt) : dueAt, policy);
}
