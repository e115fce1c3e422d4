import { isHeartbeating } from "../../nodes/rules/health.ts";
import { findTask } from "../../tasks/rules/task.ts";
import type { EtcdMember } from "./etcd.ts";
import { obstacleToAddition, obstacleToRemoval, obstacleToRestart } from "./etcd.ts";
import { joinLockOf, REPORT_VERB } from "./lock.ts";
import type { ControlPlane, KubeadmNode, Operation } from "./state.ts";
import { joinedControlPlane, nameOf } from "./state.ts";

// The one check before anything that can cost the control plane a node or an etcd member.

/** What an operation is about to do. A restart with no node stands for one of any node. */
export type Disruption = { operation: Operation } & (
  | { change: "add"; node: KubeadmNode }
  | { change: "remove"; node: KubeadmNode; member: EtcdMember }
  | { change: "restart"; node: KubeadmNode | undefined }
  | { change: "restore"; node: KubeadmNode }
);

export const preflightReasons = [
  "Paused",
  "Locked",
  "NoSteward",
  "NodeUnhealthy",
  "NoReport",
  "ReportFailed",
  "EtcdUnsafe",
  "NoLeader",
] as const;

export interface PreflightFailure {
  reason: (typeof preflightReasons)[number];
  message: string;
}

/** Nothing is removed on an older report. */
export const EVIDENCE_MS = 30_000;
/** Reports come each minute, and each release of the lock asks for one anew. */
const REPORT_MS = 3 * 60_000;

const HOLDERS: Record<Operation, (name: string) => string> = {
  join: (name) => `${name} is joining, and etcd takes one change at a time.`,
  "member-removal": (name) => `The etcd member of ${name} is being removed.`,
  retirement: (name) => `${name} is leaving etcd.`,
  rollout: (name) => `${name} is still at an earlier step.`,
  defragmentation: (name) => `The etcd member of ${name} is being defragmented.`,
  recovery: (name) => `The cluster is being restored on ${name}.`,
};

function* checkLock(controlPlane: ControlPlane, disruption: Disruption): Generator<PreflightFailure> {
  const { lock } = controlPlane.state;
  if (!lock || (disruption.change === "add" && joinLockOf(controlPlane, disruption.node.id))) return;
  yield { reason: "Locked", message: HOLDERS[lock.operation](nameOf(controlPlane, lock.nodeId)) };
}

function whyUnhealthy({ state, policy, now }: ControlPlane, node: KubeadmNode): string | undefined {
  if (!isHeartbeating(node, policy, now)) return `${node.name} is silent. Start its machine, or delete its node.`;
  if (node.retireOrder !== null) return `${node.name} is being retired.`;
  // Kubernetes places such an apiserver, so a node may rightly have none.
  const isSelfHosted = state.adoption?.components.some(
    ({ component, kind }) => component === "kube-apiserver" && kind !== "StaticPod",
  );
  const mustServe = !isSelfHosted || node.id === state.steward;
  return mustServe && !node.apiserverReady ? `The apiserver of ${node.name} is not ready.` : undefined;
}

function obstacleInEtcd(disruption: Disruption, members: EtcdMember[]): string | undefined {
  if (disruption.change === "add") return obstacleToAddition(members, disruption.node);
  if (disruption.change === "remove") return obstacleToRemoval(disruption.member, members);
  return obstacleToRestart(members, disruption.node?.membership?.memberId);
}

function* checkReport(controlPlane: ControlPlane, disruption: Disruption): Generator<PreflightFailure> {
  const { report } = controlPlane.state;
  const { change } = disruption;
  if (!report || controlPlane.now - report.at > (change === "remove" ? EVIDENCE_MS : REPORT_MS)) {
    yield { reason: "NoReport", message: "Waiting for a report on the cluster." };
    return;
  }
  const hasMembers = joinedControlPlane(controlPlane).some(({ membership }) => membership?.memberId);
  if (change === "restart" && !report.complete) {
    const error = findTask(controlPlane, REPORT_VERB)?.error ?? "no reason given";
    yield { reason: "ReportFailed", message: `The cluster could not be read: ${error}` };
  } else if (!report.members || (change === "restart" && report.members.length === 0 && hasMembers)) {
    yield { reason: "ReportFailed", message: "etcd could not be read." };
  } else {
    const message = obstacleInEtcd(disruption, report.members);
    if (message) yield { reason: "EtcdUnsafe", message };
  }
}

function* checkAll(controlPlane: ControlPlane, disruption: Disruption): Generator<PreflightFailure> {
  if (controlPlane.paused) yield { reason: "Paused", message: "The cluster is paused." };
  yield* checkLock(controlPlane, disruption);
  // It is for when none of the rest holds.
  if (disruption.change === "restore") return;
  if (disruption.change === "restart") {
    // The node itself is left out: it may be what the last try broke.
    const others = joinedControlPlane(controlPlane).filter((node) => node !== disruption.node);
    for (const message of others.flatMap((node) => whyUnhealthy(controlPlane, node) ?? [])) {
      yield { reason: "NodeUnhealthy", message };
    }
    // Alone and broken, it could never give the report that would let it be mended. A removed node may still vote.
    const hasPeer = controlPlane.nodes.some((node) => node !== disruption.node && node.membership?.memberId);
    if (disruption.node && others.length === 0 && !hasPeer) return;
  }
  if (controlPlane.state.steward === null) {
    yield { reason: "NoSteward", message: "No control-plane agent is heartbeating." };
  } else {
    yield* checkReport(controlPlane, disruption);
  }
}

/** Every reason not to go ahead. A report is always on its way, so the wait for one is named only when it is all. */
export function preflight(controlPlane: ControlPlane, disruption: Disruption): PreflightFailure[] {
  const failures = [...checkAll(controlPlane, disruption)];
  return failures.length > 1 ? failures.filter(({ reason }) => reason !== "NoReport") : failures;
}

export function explain(failures: PreflightFailure[]): string | undefined {
  return failures.map(({ message }) => message).join(" ") || undefined;
}

/** Takes the lock if the preflight passes. Returns its failures otherwise. */
export function acquireLock(
  controlPlane: ControlPlane,
  disruption: Disruption & { node: KubeadmNode },
  taskId: string | null,
): PreflightFailure[] {
  const failures = preflight(controlPlane, disruption);
  if (failures.length > 0) return failures;
  const { operation, node } = disruption;
  controlPlane.state.lock = {
    operation,
    nodeId: node.id,
    since: controlPlane.now,
    taskId,
    sealedKey: null,
    toldAt: null,
  };
  return [];
}
