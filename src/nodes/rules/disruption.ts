import type { EventDraft } from "../../lib/events.ts";
import { graceMs, isSilent, type NodeHealth, silentAfter, statusOf } from "./health.ts";
import { hasLongInterval } from "./long-interval.ts";
import type { Policy } from "./policy.ts";
import { chooseWitnesses, isSilenceItsOwn, returnedAt, steadySince, type Witness } from "./witnesses.ts";

const MINIMUM_SILENT = 3;
const MINIMUM_SILENT_PERCENT = 55;
const WRITE_OFF_MS = 10 * 60_000;

export interface HeartbeatHistory extends NodeHealth, Witness {
  id: string;
  /** Never heard, or found to have stayed silent while others were. Its next heartbeat clears this. */
  writtenOff: boolean;
}

export interface Disruption {
  /** Null while silence can be believed. */
  cause: "mostlySilent" | "justResumed" | null;
  silent: number;
  counted: number;
  /** The ids of the nodes whose silence is their own, and says nothing about Rollcall. */
  writtenOff: Set<string>;
  /** The ids of the silent nodes that Rollcall may have failed to hear. Their silence takes them out of nothing. */
  excused: Set<string>;
}

/**
 * The start of the latest stretch in which at least one node was being heard.
 * It comes from the heartbeats themselves, since the crons may have been down along with everything else.
 */
function hearingSince(nodes: HeartbeatHistory[], policy: Policy): number {
  const runs = nodes.map((node) => ({ start: steadySince(node), end: silentAfter(node, policy) }));
  let since = -Infinity;
  let until = -Infinity;
  for (const run of runs.sort((a, b) => a.start - b.start)) {
    if (run.start > until) since = run.start;
    until = Math.max(until, run.end);
  }
  return since;
}

/** Whether the silence in a cluster might be Rollcall's own fault. */
export function assessDisruption(records: HeartbeatHistory[], policy: Policy, now: number): Disruption {
  const nodes = records.filter((node) => node.lastSeen !== null);
  // An outage can fit in a long interval, so those that have one show nothing about Rollcall.
  const frequent = nodes.filter((node) => !hasLongInterval(node));
  const since = hearingSince(frequent, policy);
  const lastHeard = nodes.reduce((latest, node) => Math.max(latest, node.lastSeen ?? 0), 0);
  const isWrittenOff = (node: HeartbeatHistory): boolean =>
    node.writtenOff || lastHeard - Math.max(since, silentAfter(node, policy)) >= WRITE_OFF_MS;

  const counted = nodes.filter((node) => !isWrittenOff(node) && statusOf(node, policy, now) !== "Stopped");
  const silent = counted.filter((node) => isSilent(node, policy, now));
  // They are heard of through the steward, so with nobody heard at all they would be silent by now.
  const unheardOf =
    now > lastHeard + graceMs(policy.heartbeatSeconds, policy)
      ? counted.filter((node) => hasLongInterval(node) || isSilent(node, policy, now))
      : silent;
  const mostlySilent =
    unheardOf.length >= MINIMUM_SILENT && unheardOf.length * 100 >= counted.length * MINIMUM_SILENT_PERCENT;

  // A new cluster's first heartbeats are a beginning, not a resumption.
  const resumed = nodes.some((node) => (node.registeredAt ?? Infinity) < since);
  const justResumed = resumed && now <= since + graceMs(policy.heartbeatSeconds, policy);

  // An outage can be long enough to silence the control plane, and too short to silence a worker.
  const witnesses = silent.length > 0 ? chooseWitnesses(frequent) : [];
  const unheard = silent.filter((node) => !isSilenceItsOwn(node, witnesses, policy, now));
  const partlyResumed = unheard.some((node) => witnesses.some((witness) => returnedAt(witness) > (node.lastSeen ?? 0)));

  const cause = mostlySilent ? "mostlySilent" : justResumed || partlyResumed ? "justResumed" : null;
  const excused = cause === null ? unheard : nodes.filter((node) => isSilent(node, policy, now));
  return {
    cause,
    silent: unheardOf.length,
    excused: new Set(excused.map((node) => node.id)),
    counted: counted.length,
    writtenOff: new Set(nodes.filter(isWrittenOff).map((node) => node.id)),
  };
}

export function disruptionEvent({ cause, silent, counted }: Disruption): EventDraft {
  const evidence = { cause, silent, counted };
  if (cause === null) return { reason: "ClusterRecovered", message: "The cluster is no longer disrupted.", evidence };
  const summary =
    cause === "mostlySilent" ? `${silent} of ${counted} nodes are silent` : "Heartbeats have resumed after a gap";
  return {
    reason: "ClusterDisrupted",
    message: `${summary}. The fault may be Rollcall's, so silence alone changes nothing for now.`,
    evidence,
  };
}
