import { graceMs, type Liveness } from "./health.ts";
import type { Policy } from "./policy.ts";

// A worker whose kubelet renews its Lease need not say twice that it is alive, so it is told a long interval. Its agent
// reads that Lease as often as it would have called, and calls when it is not fresh. So once the Lease has stopped, the
// heartbeats that the node misses count as they always do. Only its interval changes, and silence follows from that.

/** Two renewals of a kubelet. The agent has the same figure. */
export const LEASE_FRESH_SECONDS = 20;

/** A cluster that wants to know of a death sooner than this cannot wait for reports. */
export const LEAST_GRACE_SECONDS = 90;

/** Without a report for this long, nobody is looking at the Leases. */
export const LEASES_WATCHED_MS = 3 * 60_000;

export interface LongLiveness extends Liveness {
  /** The long interval that it was last told, or 0. `intervalSeconds` is shorter while its Lease has lapsed. */
  longSeconds: number;
}

export function hasLongInterval({ longSeconds }: Pick<LongLiveness, "longSeconds">): boolean {
  return longSeconds > 0;
}

export function hasLapsed(node: LongLiveness): boolean {
  return hasLongInterval(node) && node.intervalSeconds < node.longSeconds;
}

/** The interval by which a node falls silent one grace period after its agent was due to call, and never sooner. */
export function lapsedInterval(node: LongLiveness, dueAt: number, policy: Policy): number {
  const untilSilentMs = Math.max(0, dueAt - (node.lastSeen ?? dueAt)) + graceMs(policy.heartbeatSeconds, policy);
  return Math.min(node.longSeconds, Math.ceil(untilSilentMs / policy.missedBeats / 1000));
}

export const leaseStates = ["watched", "lapsed"] as const;

/** Null unless the node has the long interval. */
export function leaseStateOf(node: LongLiveness): (typeof leaseStates)[number] | null {
  if (!hasLongInterval(node)) return null;
  return hasLapsed(node) ? "lapsed" : "watched";
}
