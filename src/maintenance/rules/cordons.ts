import { isAsking } from "../../kubeadm/rules/membership.ts";
import type { KubeadmNode } from "../../kubeadm/rules/state.ts";
import { findNode } from "../../kubeadm/rules/state.ts";
import { Problem } from "../../lib/problem.ts";
import type { Cordon, CordonOwner } from "../../nodes/rules/node-object.ts";
import { holdsCordon, keptCordon } from "../../nodes/rules/node-object.ts";
import type { RolloutFacts } from "../../rollouts/rules/rollout.ts";
import { actionOf, DRAIN, isBegun, isRollingOut } from "../../rollouts/rules/rollout.ts";

export const CORDON_VERB = "cordon-nodes";

/** Why the node must stay cordoned for now, if it must. */
export function whyCordonIsInUse(facts: RolloutFacts, node: KubeadmNode): string | undefined {
  if (node.retireOrder !== null || isAsking(node, "drain", facts.now)) return `${node.name} is being retired.`;
  if (!isRollingOut(facts)) return undefined;
  const { kind, steps } = facts.run;
  const step = steps.find((each) => each.nodeId === node.id && isBegun(each));
  const isDrained = step && actionOf(kind, step).phases.includes(DRAIN);
  return isDrained ? `The ${kind.noun} is at work on ${node.name}. Let it finish, or abort it.` : undefined;
}

function obstacleTo(facts: RolloutFacts, node: KubeadmNode, order: Cordon["order"]): string | undefined {
  if (facts.paused) return "The cluster is paused or its bootstrap is none, so nothing is done in it.";
  if (node.membership?.phase !== "joined") return `${node.name} has not joined the cluster.`;
  if (!findNode(facts, facts.state.steward)?.verbs.includes(CORDON_VERB)) {
    return "No control-plane node has an agent that is heartbeating and is new enough to do it.";
  }
  return order === "uncordon" ? whyCordonIsInUse(facts, node) : undefined;
}

/** It takes the place of the last order, so `cordon` stops a drain and leaves the node cordoned. */
export function orderCordon(facts: RolloutFacts, node: KubeadmNode, order: Cordon["order"]): void {
  const obstacle = obstacleTo(facts, node, order);
  if (obstacle) throw new Problem("cannot_cordon", obstacle);
  if (node.cordon?.order === order && node.cordon.status === "pending") return;
  node.cordon = { order, status: "pending", message: null, at: facts.now };
  facts.events.push({
    reason: "CordonOrdered",
    node,
    message: `Ordered to ${order} ${node.name}.`,
    evidence: { order },
  });
}

/** A node as a report showed it. */
export interface SeenCordon {
  id: string;
  cordonedBy: CordonOwner | null;
  isReady: boolean;
}

export function disagrees({ cordon }: Pick<KubeadmNode, "cordon">, { cordonedBy }: SeenCordon): boolean {
  if (cordon?.status === "pending") return false;
  return cordonedBy === null ? holdsCordon(cordon) : cordonedBy !== "other" && !holdsCordon(cordon);
}

/** Of Rollcall's own cordons, one that nothing accounts for. A restored database has forgotten the drain that made it. */
export function isUnaccountedFor(facts: RolloutFacts, node: KubeadmNode, seen: SeenCordon): boolean {
  const isExplained = whyCordonIsInUse(facts, node) !== undefined || facts.state.toUncordon.includes(node.name);
  return seen.cordonedBy !== null && disagrees(node, seen) && !isExplained;
}

/** Brings a node's record into line with its Node object, or the other way round. */
export function settleCordon(facts: RolloutFacts, node: KubeadmNode, seen: SeenCordon, isLeftToAdmin: boolean): void {
  if (seen.cordonedBy === null && disagrees(node, seen)) node.cordon = null;
  if (!isUnaccountedFor(facts, node, seen)) return;
  if (seen.cordonedBy === "admin" || isLeftToAdmin) node.cordon = keptCordon(facts.now);
  else if (seen.isReady && !facts.paused) {
    const message = `It was cordoned for a ${seen.cordonedBy} that Rollcall has no record of.`;
    node.cordon = { order: "uncordon", status: "pending", message, at: facts.now };
  }
}
