import { isUnfinished, obstacleToRemoval, quorumOf } from "../../kubeadm/rules/etcd.ts";
import { rfc3339 } from "../../lib/events.ts";
import type { Machine } from "./machine.ts";
import type { Pass, PoolEdit, PoolNode } from "./pass.ts";
import { announce, dropRecord, enter, isHeard, nodeOf, recentReport, runsKubeadm } from "./pass.ts";

// A machine's way out: drained, off the roll, out of etcd, and only then deleted.

/** A retirement or a drain that has stopped is ordered again after this. */
const REORDER_MS = 5 * 60_000;
/** A machine that no list has shown for this long after its create call was never made. */
export const DOUBT_MS = 5 * 60_000;

export function startLeaving(edit: PoolEdit, machine: Machine, why: string): void {
  const { askedAt } = machine;
  enter(edit, machine, "Draining");
  if (machine.id === null) machine.askedAt = askedAt;
  announce(edit, machine, "MachineDraining", `${machine.name} is leaving pool ${edit.pool.name}, because ${why}.`);
}

function takeOffRoll(pass: Pass, machine: Machine, node: PoolNode): void {
  const evidence = { pool: pass.pool.name, machine: machine.name, lastSeen: rfc3339(node.lastSeen) };
  pass.removals.push({ node, cause: "MachineDeleted", evidence });
}

function order(pass: Pass, machine: Machine, node: PoolNode, what: "drain" | "retire"): string {
  if (pass.now - machine.askedAt < REORDER_MS && !pass.onDemand) return machine.message ?? "";
  machine.askedAt = pass.now;
  pass.orders.push({ machine, node, order: what });
  return what === "drain" ? "Evicting its pods." : "Retiring its node.";
}

// Each of these returns what the machine waits for, or nothing once it may be deleted.

function drainWorker(pass: Pass, machine: Machine, node: PoolNode): string | undefined {
  const { cordon } = node;
  if (cordon?.order !== "drain") return order(pass, machine, node, "drain");
  if (cordon.status === "failed") {
    order(pass, machine, node, "drain");
    return `Its drain failed, and is tried again. ${cordon.message}`;
  }
  if (cordon.status === "pending") return cordon.message ?? "Evicting its pods.";
  if (cordon.at < machine.since) return order(pass, machine, node, "drain");
  takeOffRoll(pass, machine, node);
  return undefined;
}

function whyMemberStays(pass: Pass, node: PoolNode): string | undefined {
  const members = recentReport(pass)?.members;
  if (!members) return "Waiting for a report on etcd.";
  const member = members.find(({ id }) => id === node.membership?.memberId);
  if (!member || isUnfinished(member)) return undefined;
  if (member.health === "unreachable") return obstacleToRemoval(member, members);
  return "Its etcd member still answers, and only its agent can stop that. Start the agent, or stop the machine.";
}

function leaveControlPlane(pass: Pass, machine: Machine, node: PoolNode): string {
  if (node.membership?.phase === "joined" && isHeard(pass, node)) {
    return node.retireOrder ? (node.progress ?? "Retiring its node.") : order(pass, machine, node, "retire");
  }
  const obstacle = whyMemberStays(pass, node);
  if (obstacle) return obstacle;
  if (node.membership?.phase === "joined" && drainWorker(pass, machine, node) !== undefined)
    return "Evicting its pods.";
  if (node.membership?.phase !== "joined") takeOffRoll(pass, machine, node);
  return "Waiting for its etcd member to be removed.";
}

function awaitMemberRemoval(pass: Pass, { role, membership, removedAt }: PoolNode): string | undefined {
  if (role === "worker" || !membership || !runsKubeadm(pass)) return undefined;
  const { at = 0, members } = recentReport(pass) ?? {};
  const isTelling = members && at > (removedAt ?? at) && (members.length === 0 || quorumOf(members).holds);
  const hasGone = isTelling && !members.some((member) => member.id === membership.memberId || isUnfinished(member));
  return hasGone ? undefined : "Waiting for its etcd member to be removed.";
}

function obstacleToDeletion(pass: Pass, machine: Machine): string | undefined {
  const node = nodeOf(pass, machine);
  const isDestroying = pass.pool.state.ending === "destroy";
  if (!node) return undefined;
  if (node.removedAt !== null) return isDestroying ? undefined : awaitMemberRemoval(pass, node);
  if (isDestroying || !runsKubeadm(pass) || (!node.membership && !node.member)) {
    takeOffRoll(pass, machine, node);
    return undefined;
  }
  if (pass.controlPlane.state.restoreId !== null) return "The cluster is being restored.";
  if (pass.isDisrupted && !isHeard(pass, node)) return "It is silent, and the cluster is disrupted.";
  if (!node.membership && isHeard(pass, node)) return "Waiting for its agent to say what it is in the cluster.";
  if (node.membership?.phase === "joining" && isHeard(pass, node)) return "Waiting for its join to end.";
  if (node.role === "control-plane") return leaveControlPlane(pass, machine, node);
  if (node.membership?.phase === "joined") return drainWorker(pass, machine, node);
  if (node.member) return "It says that it is in the cluster, and cannot be drained. If it may go, delete its node.";
  takeOffRoll(pass, machine, node);
  return undefined;
}

export function followDeparture(pass: Pass, machine: Machine): void {
  if (machine.id === null) {
    machine.message = "Waiting to see whether the cloud has created it.";
    const hasLapsed = machine.asks === 0 || (pass.pool.state.listedAt ?? 0) - machine.askedAt >= DOUBT_MS;
    if (hasLapsed && !nodeOf(pass, machine)) dropRecord(pass, machine);
    return;
  }
  const obstacle = obstacleToDeletion(pass, machine);
  if (obstacle === undefined) enter(pass, machine, "Deleting");
  else machine.message = obstacle;
}
