import { type EventDraft, type Evidence, type NodeRef, rfc3339 } from "../../lib/events.ts";
import { type CloudRecord, isAbsenceDue, isShown, type Observation, updateCloudRecord } from "./cloud-record.ts";
import { isSilent, type Liveness } from "./health.ts";
import type { Policy } from "./policy.ts";

export const removalCauses = {
  Terminated: "it is silent, and its cloud reports the machine terminated",
  Absent: "it is silent, and two lookups by id found no machine where it was once seen",
  Reimaged: "it is silent, and its machine has registered again with a new disk",
  Deleted: "an admin deleted it",
  Left: "it asked to leave",
  Reset: "Kubernetes was reset on it by hand, and it is joining again",
  TokenRevoked: "an admin revoked the token that let it in, together with its nodes",
  MachineDeleted: "its machine pool is deleting its machine",
} as const;

export type RemovalCause = keyof typeof removalCauses;

export const keepReasons = {
  NoProviderID: "it has no providerID, so no cloud can be asked. Delete it if the machine is gone",
  NotCovered: "no cloud account covers its providerID. Add one, or delete the node if the machine is gone",
  CloudUnknown: "its cloud gave no usable answer",
  MachineRunning: "its cloud says that the machine is running",
  MachineStopped: "its machine is stopped, not gone",
  MachineInTransition: "its cloud shows the machine, neither running nor stopped",
  NeverSeen: "these cloud credentials have never shown its machine. Check the providerID, account and region",
  AwaitingSecondLookup: "its machine is missing, and only a second lookup by id can confirm that",
  MassDisappearance: "every machine in its cloud account vanished at once. Check the account, or delete the node",
  StillHeartbeating: "it is heartbeating, although its cloud says that the machine is gone",
  WrongProviderID: "it went on heartbeating after its cloud called it gone, so its providerID is not its own",
  Paused: "the cluster is paused. Otherwise it would have been removed",
} as const;

export type KeepReason = keyof typeof keepReasons;

export interface JudgedNode extends NodeRef, Liveness {
  providerId: string | null;
  registeredAt: number | null;
  cloud: CloudRecord | null;
  keptBecause: KeepReason | null;
}

/** A null reason means that nothing speaks for removal in the first place. */
export type Verdict = { remove: RemovalCause } | { keep: KeepReason | null };

export interface Judgement {
  cloud: CloudRecord | null;
  verdict: Verdict;
  evidence: Evidence;
}

function judgeHeartbeating(node: JudgedNode, seen: Observation | undefined, policy: Policy): Verdict {
  if (node.cloud?.goneSince != null) return { keep: "StillHeartbeating" };
  if (!seen || seen.seenInScope || isShown(seen.answer)) return { keep: null };
  if (seen.answer === "unknown") return { keep: node.keptBecause === "NeverSeen" ? "NeverSeen" : null };
  // A new machine takes a while to show in its cloud's API.
  const isNew = seen.askedAt - (node.registeredAt ?? 0) < policy.goneAfterSeconds * 1000;
  return { keep: isNew ? null : "NeverSeen" };
}

function judgeSilent(node: JudgedNode, seen: Observation | undefined, policy: Policy): Verdict {
  if (node.providerId === null) return { keep: "NoProviderID" };
  if (!seen) return { keep: "NotCovered" };
  if (seen.answer === "unknown") return { keep: "CloudUnknown" };
  if (seen.answer === "running") return { keep: "MachineRunning" };
  if (seen.answer === "stopped") return { keep: "MachineStopped" };
  if (seen.answer === "transitional") return { keep: "MachineInTransition" };
  if (seen.answer === "terminated") return { remove: "Terminated" };
  if (node.cloud === null || !seen.seenInScope) return { keep: "NeverSeen" };
  if (node.cloud.held) return { keep: "MassDisappearance" };
  if (seen.answer === "absent" && isAbsenceDue(node.cloud, policy, seen.askedAt)) return { remove: "Absent" };
  return { keep: "AwaitingSecondLookup" };
}

/** The removal rule. `seen` is this pass's answer, if any account covers the node: an older one removes nothing. */
export function judgeNode(
  before: JudgedNode,
  seen: Observation | undefined,
  { policy, paused }: { policy: Policy; paused: boolean },
  now: number,
): Judgement {
  const cloud = updateCloudRecord(before, seen, policy);
  const node = { ...before, cloud };
  const silent = isSilent(node, policy, now);
  const judge = silent ? judgeSilent : judgeHeartbeating;
  const verdict: Verdict = cloud?.distrusted ? { keep: "WrongProviderID" } : judge(node, seen, policy);
  const evidence = {
    silent,
    lastSeen: rfc3339(node.lastSeen),
    providerID: node.providerId,
    account: seen?.account ?? null,
    cloudAnswer: seen?.answer ?? null,
    askedAt: rfc3339(seen?.askedAt ?? null),
    absentSince: rfc3339(cloud?.absentSince ?? null),
  };
  return { cloud, verdict: paused && "remove" in verdict ? { keep: "Paused" } : verdict, evidence };
}

export function removalEvent(node: NodeRef, cause: RemovalCause, evidence: Evidence): EventDraft {
  const message = `Removed ${node.name}: ${removalCauses[cause]}.`;
  return { reason: "NodeRemoved", node, message, evidence: { cause, ...evidence } };
}

export function keepEvent(node: NodeRef, why: KeepReason, evidence: Evidence): EventDraft {
  const reason = why === "MassDisappearance" ? "RemovalHeld" : why === "WrongProviderID" ? why : "NodeKept";
  return { reason, node, message: `Kept ${node.name}: ${keepReasons[why]}.`, evidence: { why, ...evidence } };
}

/** A name keeps its role, labels, taints and blocks when its machine dies or starts over. Giving it up wipes them. */
export function leavesInheritance(cause: RemovalCause | null): boolean {
  return cause === "Terminated" || cause === "Absent" || cause === "Reset";
}
