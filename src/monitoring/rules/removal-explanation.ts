import { isSilent } from "../../nodes/rules/health.ts";
import type { Policy } from "../../nodes/rules/policy.ts";
import {
  type JudgedNode,
  type KeepReason,
  keepReasons,
  type RemovalCause,
  removalCauses,
} from "../../nodes/rules/removal.ts";
import { commands } from "./commands.ts";

/** Why a node is on the roll, or why it is not. */
export interface RemovalExplanation {
  question: string;
  answer: string;
  /** The stable name of the reason, as the manual lists it. */
  code: KeepReason | RemovalCause | null;
  /** What to run if the machine is known to be gone, where no cloud will ever say so. */
  command: string | null;
}

const OF_THE_HEARTBEATING: KeepReason[] = ["StillHeartbeating", "WrongProviderID", "NeverSeen"];
const LEFT_TO_AN_ADMIN: KeepReason[] = ["NoProviderID", "NotCovered", "NeverSeen", "MassDisappearance"];

const sentence = (clause: string): string => `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;

export function explainRemoval(
  node: JudgedNode & { cluster: string; removalCause: RemovalCause | null },
  { policy, paused }: { policy: Policy; paused: boolean },
  now: number,
): RemovalExplanation {
  const { removalCause, keptBecause } = node;
  if (removalCause !== null) {
    const answer = sentence(removalCauses[removalCause]);
    return { question: "Why was it removed?", answer, code: removalCause, command: null };
  }
  const kept = (clause: string, code: KeepReason | null = null, command: string | null = null): RemovalExplanation => ({
    question: "Why is it still here?",
    answer: sentence(clause),
    code,
    command,
  });
  if (node.lastSeen === null) return kept("it waits for its machine, and is never removed automatically before that");
  if (!isSilent(node, policy, now)) {
    // Any other reason dates from a silence that has ended, and the next cloud check clears it.
    if (keptBecause && OF_THE_HEARTBEATING.includes(keptBecause)) return kept(keepReasons[keptBecause], keptBecause);
    return kept("it is heartbeating, and a node that heartbeats is never removed automatically");
  }
  // The last check's reason may have been overtaken by a silence, or by the end of a pause.
  const isOvertaken = keptBecause === "StillHeartbeating" || (keptBecause === "Paused" && !paused);
  const reason = node.providerId === null ? "NoProviderID" : isOvertaken ? null : keptBecause;
  if (reason === null) {
    return kept("it is silent, but silence never removes a node. The next cloud check looks for its machine");
  }
  const command = LEFT_TO_AN_ADMIN.includes(reason) ? commands.deleteNode(node.cluster, node.name) : null;
  return kept(keepReasons[reason], reason, command);
}
