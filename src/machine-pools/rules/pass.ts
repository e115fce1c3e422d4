import { REPORT_SECONDS } from "../../kubeadm/rules/report.ts";
import type { ControlPlane, KubeadmNode, Report } from "../../kubeadm/rules/state.ts";
import { backoffSeconds } from "../../lib/backoff.ts";
import type { EventDraft, EventReason, Evidence } from "../../lib/events.ts";
import { limits } from "../../lib/limits.ts";
import { isHeartbeating } from "../../nodes/rules/health.ts";
import type { KeepReason, RemovalCause } from "../../nodes/rules/removal.ts";
import type { Machine, Phase } from "./machine.ts";
import type { Pool } from "./pool.ts";

// The facts that a decision about a pool starts from, and edits as it goes. The caller stores the difference.

export interface PoolNode extends KubeadmNode {
  readonly ready: boolean;
  readonly providerId: string | null;
  readonly tokenId: string | null;
  readonly keptBecause: KeepReason | null;
}

export interface PoolEdit {
  readonly pool: Pool;
  machines: Machine[];
  readonly now: number;
  readonly events: EventDraft[];
}

export interface PoolFacts extends PoolEdit {
  /** The nodes that the machines' tokens let in, live or removed. */
  readonly nodes: PoolNode[];
  readonly controlPlane: ControlPlane;
}

export interface Pass extends PoolFacts {
  readonly isDisrupted: boolean;
  /** An admin asked for it, so no backoff is waited out. */
  readonly onDemand: boolean;
  readonly isIdempotent: boolean;
  /** These commit with the pool. */
  readonly removals: { node: PoolNode; cause: RemovalCause; evidence: Evidence }[];
  /** These follow the commit. */
  readonly orders: { machine: Machine; node: PoolNode; order: "drain" | "retire" }[];
  readonly creations: Machine[];
  readonly deletions: { machine: Machine; id: string }[];
}

export function nodeOf({ nodes }: PoolFacts, { tokenId }: Machine): PoolNode | undefined {
  return nodes.find((node) => node.tokenId === tokenId);
}

export function isHeard({ controlPlane, now }: PoolFacts, node: PoolNode | undefined): boolean {
  return node?.removedAt === null && isHeartbeating(node, controlPlane.policy, now);
}

export function runsKubeadm({ controlPlane }: PoolFacts): boolean {
  return controlPlane.cluster.bootstrap === "kubeadm";
}

export function recentReport({ controlPlane: { state }, now }: PoolFacts): Report | undefined {
  return state.report && now - state.report.at <= 3 * REPORT_SECONDS * 1000 ? state.report : undefined;
}

/** Ready by its own word and, in a kubeadm cluster, by that of Kubernetes. */
export function isWell(facts: PoolFacts, machine: Machine): boolean {
  const node = nodeOf(facts, machine);
  if (!node?.ready || !isHeard(facts, node)) return false;
  if (!runsKubeadm(facts)) return true;
  const { membership, nodeObject, role, apiserverReady } = node;
  // A report has covered a node that has just joined only once it has no look due.
  const isReported = membership?.nodeUid != null && (machine.phase === "Running" || membership.resyncAt === null);
  const isReady = membership?.phase === "joined" && isReported && (nodeObject?.state ?? "Ready") === "Ready";
  return isReady && (role === "worker" || apiserverReady);
}

export function inPhase({ machines }: PoolEdit, ...wanted: Phase[]): Machine[] {
  return machines.filter(({ phase }) => wanted.includes(phase));
}

export function announce(edit: PoolEdit, machine: Machine, reason: EventReason, message: string): void {
  const { name, providerId, nodeId } = machine;
  const evidence = { pool: edit.pool.name, machine: name, providerID: providerId, nodeId };
  edit.events.push({ reason, message, evidence });
}

export function enter({ now }: PoolEdit, machine: Machine, phase: Phase, message: string | null = null): void {
  Object.assign(machine, { phase, message, since: now, clockAt: now, askedAt: 0 });
}

export function dropRecord(edit: PoolEdit, machine: Machine): void {
  edit.machines = edit.machines.filter((other) => other !== machine);
}

/** `isPassing`: the cloud is short of capacity or patience, so the pool backs off and never halts over it. */
export function recordFailure(edit: PoolEdit, machine: Machine, cause: string, isPassing = false): void {
  const { name, state } = edit.pool;
  const message = `${machine.name} ${cause}`;
  announce(edit, machine, "MachineFailed", message);
  state.failures += 1;
  state.strikes += Number(!isPassing);
  state.lastFailure = message;
  state.retryAt = edit.now + backoffSeconds(state.failures, limits.cloudBackoff) * 1000;
  if (state.strikes < limits.failuresToHaltPool || state.halted !== null) return;
  state.halted = `${state.strikes} machines in a row failed. The last: ${message}`;
  edit.events.push({
    reason: "MachinePoolHalted",
    message: `Machine pool ${name} creates no more machines. ${state.halted}`,
    evidence: { pool: name },
  });
}
