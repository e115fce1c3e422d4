import { Problem, withFlag } from "../../lib/problem.ts";
import { isHeartbeating } from "../../nodes/rules/health.ts";
import { cleanError } from "../../tasks/rules/answers.ts";
import { cancelTask, findTask } from "../../tasks/rules/task.ts";
import { missingLeaders } from "./leaders.ts";
import { releaseLockOfEndedTask, voidReport } from "./lock.ts";
import { memberRemovals } from "./member-removal.ts";
import type { StepRequest } from "./membership.ts";
import { currentRequest } from "./membership.ts";
import { explain, preflight } from "./preflight.ts";
import type { RetireOrder } from "./state.ts";
import { type ControlPlane, joinedControlPlane, type KubeadmNode, noteOutcome } from "./state.ts";

function lastMemberProblem(node: KubeadmNode): Problem {
  return new Problem(
    "last_member",
    withFlag(
      "destroyCluster",
      (flag) =>
        `${node.name} is the last control-plane node, and the cluster's data goes with it. To do that, add ${flag}.`,
    ),
  );
}

function isLastControlPlane(node: KubeadmNode, controlPlane: ControlPlane): boolean {
  const joined = joinedControlPlane(controlPlane);
  if (!joined.includes(node)) return false;
  const members = controlPlane.state.report?.members;
  return members?.length ? members.length === 1 && members[0]?.id === node.membership?.memberId : joined.length === 1;
}

export function retire(controlPlane: ControlPlane, node: KubeadmNode, order: RetireOrder, by = "An admin"): void {
  const { cluster, policy, now, events } = controlPlane;
  if (cluster.paused) throw new Problem("cannot_retire", "The cluster is paused. Unpause it to retire a node.");
  if (!isHeartbeating(node, policy, now) || !node.verbs.includes("reset")) {
    throw new Problem(
      "cannot_retire",
      `No agent on ${node.name} can reset it now. If its machine is gone, delete the node.`,
    );
  }
  if (order !== "destroy-cluster" && isLastControlPlane(node, controlPlane)) throw lastMemberProblem(node);
  if (node.retireOrder === order) return;
  // The order before this one had other arguments.
  cancelTask(controlPlane, findTask(controlPlane, "reset", node.id), "An admin gave another order.");
  node.retireOrder = order;
  noteOutcome(node, "Waiting for its agent to begin the reset.");
  events.push({
    reason: "RetirementOrdered",
    node,
    message: `${by} is retiring ${node.name}.`,
    evidence: { order },
  });
}

function obstacleTo(step: StepRequest["step"], node: KubeadmNode, controlPlane: ControlPlane): string {
  const { state, paused } = controlPlane;
  if (paused) return "The cluster is paused.";
  if (state.steward === null) return "No control-plane agent is there to do it.";
  if (step === "drain") {
    const error = findTask(controlPlane, "drain", node.id)?.error;
    return explain(missingLeaders(controlPlane)) ?? error ?? "Evicting its pods.";
  }
  if (state.lock?.operation === "retirement" && state.lock.nodeId === node.id) return "Removing its etcd member.";
  const removal = memberRemovals(controlPlane).find((candidate) => candidate.node === node);
  if (!removal) return "Waiting for a report on the cluster.";
  const error = findTask(controlPlane, "remove-member", node.id)?.error;
  return explain(preflight(controlPlane, removal)) ?? error ?? "Waiting for the steward to remove its etcd member.";
}

/** A node asks for a step that takes an admin's rights, until it is done. Returns what it waits for, if anything. */
export function requestStep(
  controlPlane: ControlPlane,
  node: KubeadmNode,
  step: StepRequest["step"],
): string | undefined {
  const { membership } = node;
  if (!membership || (step === "etcd" && node.role !== "control-plane")) return undefined;
  const current = currentRequest(node, step, controlPlane.now);
  if (current?.done) {
    membership.request = null;
    return undefined;
  }
  if (!current && step === "etcd") voidReport(controlPlane);
  membership.request = { step, askedAt: controlPlane.now, done: false };
  return obstacleTo(step, node, controlPlane);
}

export const RESET_SECONDS = 3600;

/** A drain may rightly take days. The reset's time runs only while the node has stopped asking. */
export function extendReset(controlPlane: ControlPlane, node: KubeadmNode): void {
  const task = findTask(controlPlane, "reset", node.id);
  const deadline = controlPlane.now + RESET_SECONDS * 1000;
  if (task?.status === "delivered" && deadline - task.deadline > 60_000) task.deadline = deadline;
}

export function stopRetirement(controlPlane: ControlPlane, node: KubeadmNode, why: string): void {
  if (node.retireOrder === null) return;
  node.retireOrder = null;
  if (node.membership) node.membership.request = null;
  for (const verb of ["reset", "drain", "remove-member"]) {
    cancelTask(controlPlane, findTask(controlPlane, verb, node.id), "The retirement has stopped.");
  }
  releaseLockOfEndedTask(controlPlane);
  const message = cleanError(`The retirement of ${node.name} stopped: ${why}`);
  noteOutcome(node, message);
  controlPlane.events.push({ reason: "RetirementStopped", node, message });
}
