import { graceMs, LATE_AFTER_INTERVALS, type Liveness, silentAfter } from "./health.ts";
import type { LongLiveness } from "./long-interval.ts";
import type { Policy } from "./policy.ts";

// Rollcall keeps no log of its own outages. What it knows of them, it learns from the heartbeats of other nodes.

export interface Witness extends LongLiveness {
  registeredAt: number | null;
  /** When the node's latest unbroken run of heartbeats began. */
  heardSince: number | null;
  /** When it was last heard again after a missed beat. */
  lateAt: number | null;
  /** When it last called at the end of a long interval. */
  longEndedAt: number | null;
}

/** Since when it has called often enough to have met any outage. */
export function steadySince({ heardSince, longEndedAt }: Witness): number {
  return Math.max(heardSince ?? 0, longEndedAt ?? 0);
}

/** Any sample errs on the side of the silent node, and this one keeps a large cluster's check linear. */
const WITNESSES_PER_INTERVAL = 20;

export function chooseWitnesses(nodes: Witness[]): Witness[] {
  const byInterval = Map.groupBy(nodes, ({ intervalSeconds }) => intervalSeconds);
  return [...byInterval.values()].flatMap((alike) =>
    alike.sort((a, b) => (b.lastSeen ?? 0) - (a.lastSeen ?? 0)).slice(0, WITNESSES_PER_INTERVAL),
  );
}

/** When the witness last came back from silence; 0 if it was never silent. */
export function returnedAt({ heardSince, registeredAt }: Witness): number {
  return heardSince !== null && heardSince > (registeredAt ?? 0) ? heardSince : 0;
}

/** The time from which the witness shows that Rollcall could have heard the node. */
function vouchesFrom(witness: Witness, node: Liveness, policy: Policy): number {
  const lastSeen = node.lastSeen ?? 0;
  const grace = graceMs(witness.intervalSeconds, policy);
  // A short gap counts if it can have cost the node two beats. It counts only once, since some agents are always late.
  const afterLateBeat = grace > node.intervalSeconds * 1000 ? Math.min(witness.lateAt ?? 0, lastSeen + grace) : 0;
  // An outage that silences the node can fit between two beats of a slower witness.
  const isSlower = witness.intervalSeconds > node.intervalSeconds;
  const blindMs = isSlower ? witness.intervalSeconds * LATE_AFTER_INTERVALS * 1000 : 0;
  // It knows nothing of the time before it came back, or before it registered.
  return Math.max(steadySince(witness), afterLateBeat, lastSeen + blindMs);
}

function wasHeardSince(witness: Witness, node: Liveness, policy: Policy): boolean {
  return (witness.lastSeen ?? 0) > silentAfter(node, policy);
}

/** Whether a silent node has let a whole grace period pass in which Rollcall is known to have been hearing. */
export function isSilenceItsOwn(node: Liveness, witnesses: Witness[], policy: Policy, now: number): boolean {
  return witnesses.some(
    (witness) =>
      wasHeardSince(witness, node, policy) &&
      now > vouchesFrom(witness, node, policy) + graceMs(node.intervalSeconds, policy),
  );
}
