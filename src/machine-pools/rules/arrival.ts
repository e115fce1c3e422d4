import { servingNode } from "../../backups/rules/plan.ts";
import { startLeaving } from "./departure.ts";
import type { Machine } from "./machine.ts";
import type { Pass, PoolNode } from "./pass.ts";
import { announce, enter, inPhase, isHeard, isWell, nodeOf, recordFailure, runsKubeadm } from "./pass.ts";
import { NO_FAILURES } from "./pool.ts";

// A machine's way from the cloud's answer to the cluster, and its deadline.

/** Passes further apart than this mean that Rollcall was away, or that its database has gone back in time. */
const GAP_MS = 5 * 60_000;
export const TOKEN_MS = 15 * 60_000;

export function abandon(pass: Pass, machine: Machine, why: string): void {
  const message = `${why} It is kept, and no longer counted. To delete it, run: rollcall delete machine ${machine.name}`;
  enter(pass, machine, "Abandoned", message);
  announce(pass, machine, "MachineAbandoned", `${machine.name} has left pool ${pass.pool.name}. ${message}`);
}

/** The machine has done its part, and the cluster cannot take it now. */
function isKeptWaiting(pass: Pass, node: PoolNode | undefined): boolean {
  if (!node || !runsKubeadm(pass) || !isHeard(pass, node)) return false;
  const { clusterInfo, initLock, lock, restoreId } = pass.controlPlane.state;
  if (restoreId !== null || (clusterInfo && !servingNode(pass.controlPlane))) return true;
  if (!node.isWaiting) return false;
  const holder = clusterInfo ? lock : initLock;
  return node.role === "worker" ? !clusterInfo : holder !== null && holder.nodeId !== node.id;
}

function runClock(pass: Pass, machine: Machine): void {
  const elapsed = pass.now - machine.clockAt;
  const allowed = pass.pool.spec.joinTimeoutSeconds * 1000;
  machine.clockAt = pass.now;
  if (elapsed > GAP_MS) machine.waitedMs = Math.max(0, Math.min(machine.waitedMs, allowed - GAP_MS));
  else if (!isKeptWaiting(pass, nodeOf(pass, machine))) machine.waitedMs += elapsed;
}

/** In a cluster that has no pod network yet no node is Ready, so a machine need do no better than the rest. */
function hasArrived(pass: Pass, machine: Machine, node: PoolNode | undefined): boolean {
  if (isWell(pass, machine)) return true;
  const isOnTrial = machine.digest === pass.pool.state.trial?.digest;
  const hasBetter = inPhase(pass, "Running").some((other) => isWell(pass, other));
  return runsKubeadm(pass) && node?.membership?.phase === "joined" && !isOnTrial && !hasBetter;
}

function arrive(pass: Pass, machine: Machine): void {
  const { name, state } = pass.pool;
  enter(pass, machine, "Running");
  if (state.halted === null && !machine.isReclaimed) Object.assign(state, NO_FAILURES);
  if (machine.digest !== state.trial?.digest) return;
  Object.assign(state, { proven: state.trial, trial: null });
  const message = `${machine.name} is Ready on the new template of pool ${name}, so the others are replaced.`;
  announce(pass, machine, "MachineTemplateProven", message);
}

function progressOf(node: PoolNode | undefined): string {
  if (!node) return "Its agent has not called.";
  if (node.membership?.phase === "joined") return node.nodeObject?.message ?? "It has joined, and is not Ready.";
  return node.progress ?? "It has registered, and is not ready.";
}

function giveUpOn(pass: Pass, machine: Machine, node: PoolNode | undefined): void {
  if (machine.isReclaimed && !node) {
    // It may be in the cluster, with pods, and there is no node to drain.
    abandon(pass, machine, "Its record was lost, and its agent has not called.");
  } else {
    recordFailure(pass, machine, `did not join within ${pass.pool.spec.joinTimeoutSeconds} s. ${machine.message}`);
    startLeaving(pass, machine, "it did not join in time");
  }
}

export function followArrival(pass: Pass, machine: Machine): void {
  const node = nodeOf(pass, machine);
  if (hasArrived(pass, machine, node)) {
    arrive(pass, machine);
    return;
  }
  runClock(pass, machine);
  if (node || !machine.isReclaimed) machine.message = progressOf(node);
  const allowed = Math.max(pass.pool.spec.joinTimeoutSeconds * 1000, machine.isReclaimed ? GAP_MS : 0);
  if (machine.waitedMs >= allowed) giveUpOn(pass, machine, node);
}

/** A token lasts for as long as its machine is awaited, and a few minutes more. */
export function renewToken(pass: Pass, machine: Machine): void {
  if (machine.tokenExpiresAt - pass.now < GAP_MS && !nodeOf(pass, machine))
    machine.tokenExpiresAt = pass.now + TOKEN_MS;
}
