import type { Role } from "../../lib/names.ts";

export interface Policy {
  heartbeatSeconds: number;
  /** For a worker whose Lease is fresh. At 0, none is told it. */
  longHeartbeatSeconds: number;
  missedBeats: number;
  goneAfterSeconds: number;
  cidrCooldownSeconds: number;
}

export const defaultPolicy: Policy = {
  heartbeatSeconds: 30,
  longHeartbeatSeconds: 600,
  missedBeats: 3,
  goneAfterSeconds: 120,
  cidrCooldownSeconds: 600,
};

/** The apiserver list follows these heartbeats, so they are never far apart. */
export const CONTROL_PLANE_HEARTBEAT_SECONDS = 10;

export function heartbeatSecondsFor(role: Role, policy: Policy): number {
  return Math.min(policy.heartbeatSeconds, role === "control-plane" ? CONTROL_PLANE_HEARTBEAT_SECONDS : Infinity);
}
