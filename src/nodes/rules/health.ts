import { type EventDraft, type NodeRef, rfc3339 } from "../../lib/events.ts";
import type { CloudRecord } from "./cloud-record.ts";
import type { Policy } from "./policy.ts";

export const statuses = ["Pending", "Joining", "Ready", "NotReady", "Unknown", "Stopped"] as const;
export type Status = (typeof statuses)[number];

export interface Liveness {
  /** When the server last heard from the node. Null until a machine claims the record. */
  lastSeen: number | null;
  /** The interval that the node was last told. A new policy must not silence nodes that have yet to hear of it. */
  intervalSeconds: number;
}

export interface NodeHealth extends Liveness {
  ready: boolean;
  everReady: boolean;
  cloud: CloudRecord | null;
}

/** A heartbeat that comes after more intervals than this shows that one was missed. */
export const LATE_AFTER_INTERVALS = 1.5;

/** How long a node with this interval may go unheard. db/silence.ts says the same in SQL. */
export function graceMs(intervalSeconds: number, policy: Policy): number {
  return intervalSeconds * policy.missedBeats * 1000;
}

/** The last moment at which the node is not yet silent. A record without a machine never falls silent. */
export function silentAfter(node: Liveness, policy: Policy): number {
  return node.lastSeen === null ? Infinity : node.lastSeen + graceMs(node.intervalSeconds, policy);
}

export function isSilent(node: Liveness, policy: Policy, now: number): boolean {
  return now > silentAfter(node, policy);
}

/** It has missed a heartbeat, and may be about to fall silent. */
export function isLate({ lastSeen, intervalSeconds }: Liveness, now: number): boolean {
  return lastSeen !== null && now > lastSeen + intervalSeconds * LATE_AFTER_INTERVALS * 1000;
}

export function isHeartbeating(node: Liveness, policy: Policy, now: number): boolean {
  return node.lastSeen !== null && !isSilent(node, policy, now);
}

export function statusOf(node: NodeHealth, policy: Policy, now: number): Status {
  if (node.lastSeen === null) return "Pending";
  if (isSilent(node, policy, now)) return node.cloud?.state === "stopped" ? "Stopped" : "Unknown";
  if (node.ready) return "Ready";
  return node.everReady ? "NotReady" : "Joining";
}

const TRANSITIONS: Record<Status, [EventDraft["reason"], string]> = {
  Pending: ["NodeCreated", "waits for its machine"],
  Joining: ["NodeJoining", "is heartbeating, and not yet ready"],
  Ready: ["NodeReady", "is ready"],
  NotReady: ["NodeNotReady", "says that it is not ready"],
  Unknown: ["NodeSilent", "has gone silent"],
  Stopped: ["NodeStopped", "is silent, and its cloud says that the machine is stopped"],
};

export function transitionEvent(node: NodeRef & Liveness, from: Status, to: Status, lease: string | null): EventDraft {
  const [reason, predicate] = TRANSITIONS[to];
  const evidence = { from, to, lastSeen: rfc3339(node.lastSeen), ...(lease && { lease }) };
  return { reason, node, message: `${node.name} ${predicate}.`, evidence };
}
