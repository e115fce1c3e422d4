import { isHeartbeating } from "../../nodes/rules/health.ts";
import { leavesInheritance } from "../../nodes/rules/removal.ts";
import { cancelTask } from "../../tasks/rules/task.ts";
import { expireCertificateRequests } from "./certificate-requests.ts";
import { releaseLock, releaseLockOfEndedTask } from "./lock.ts";
import { hasLapsed } from "./membership.ts";
import { preflight } from "./preflight.ts";
import type { ControlPlane, KubeadmNode } from "./state.ts";
import { endWait, findNode, initialState, isMember } from "./state.ts";
import { appointSteward } from "./steward.ts";

const INIT_LOCK_SILENCE_MS = 10 * 60_000;
/** The agent gives kubeadm nine minutes, so an expired lock is no longer being used. */
const JOIN_LOCK_MS = 10 * 60_000;

function liveNode(controlPlane: ControlPlane, id: string): KubeadmNode | undefined {
  const node = findNode(controlPlane, id);
  return node?.removedAt === null ? node : undefined;
}

function expireInitLock(controlPlane: ControlPlane): void {
  const { state, now, events } = controlPlane;
  if (!state.initLock) return;
  const holder = liveNode(controlPlane, state.initLock.nodeId);
  // After an outage, a node may be told to run init before its first heartbeat gets through.
  if (holder && now - Math.max(holder.lastSeen ?? 0, state.initLock.toldAt) < INIT_LOCK_SILENCE_MS) return;
  const message = `The node elected to run init was ${holder ? "silent for ten minutes" : "removed"}. Another may run it.`;
  events.push({ reason: "InitReleased", node: holder, message, evidence: { nodeId: state.initLock.nodeId } });
  state.initLock = null;
}

/** A cluster that only ever had one machine, which its cloud says is gone, and that has no backup, holds nothing that could be lost. */
function reopenInit(controlPlane: ControlPlane): void {
  const founder = findNode(controlPlane, controlPlane.state.clusterInfo?.soleMember ?? null);
  if (!founder || !leavesInheritance(founder.removalCause)) return;
  if (controlPlane.state.backups.lastGoodAt !== null || controlPlane.state.restoreId !== null) return;
  founder.membership = null;
  controlPlane.state = { ...initialState(), rollout: controlPlane.state.rollout, wasReopened: true };
  const message = `${founder.name} is gone, and no other node had been told to join it. Another may run init.`;
  controlPlane.events.push({ reason: "InitReopened", node: founder, message });
}

/** Until it is told to join, a node has begun nothing, and must not keep a dead member from being removed. */
function isStillAboutToJoin(controlPlane: ControlPlane, node: KubeadmNode): boolean {
  const failures = preflight(controlPlane, { operation: "join", change: "add", node });
  return (
    isHeartbeating(node, controlPlane.policy, controlPlane.now) &&
    !failures.some(({ reason }) => reason === "EtcdUnsafe")
  );
}

function expireJoinLock(controlPlane: ControlPlane): void {
  const { state, now, events } = controlPlane;
  if (state.lock?.operation !== "join") return;
  const { nodeId, since, toldAt } = state.lock;
  const holder = liveNode(controlPlane, nodeId);
  // Once told, a node may be joining while it cannot reach Rollcall, so its silence ends nothing.
  const isWaitedFor = holder && (toldAt !== null || isStillAboutToJoin(controlPlane, holder));
  if (isWaitedFor && now - (toldAt ?? since) < JOIN_LOCK_MS) return;
  if (holder && toldAt !== null) {
    events.push({ reason: "JoinExpired", node: holder, message: `${holder.name} did not finish joining in time.` });
  }
  releaseLock(controlPlane);
}

/** A reset that was interrupted on the machine says nothing more. It only stops asking. */
function expireStepRequests({ nodes, now }: ControlPlane): void {
  for (const node of nodes.filter(isMember)) {
    if (!node.membership.request || !hasLapsed(node.membership.request, now)) continue;
    node.membership.request = null;
    endWait(node);
  }
}

function forgetLostSecrets(controlPlane: ControlPlane, canUnseal: (sealed: string) => boolean): void {
  const { state, tasks } = controlPlane;
  const isLost = (sealed: string | null | undefined): boolean => typeof sealed === "string" && !canUnseal(sealed);
  if (isLost(state.token?.sealed)) state.token = null;
  if (isLost(state.lock?.sealedKey) && state.lock?.toldAt === null) releaseLock(controlPlane);
  for (const task of tasks.filter(({ sealed }) => isLost(sealed))) {
    cancelTask(controlPlane, task, "Its secret was sealed with another ROLLCALL_SECRET.");
  }
}

/** Lets go of whatever has run out of time. It precedes every decision. */
export function expireLeases(controlPlane: ControlPlane, canUnseal: (sealed: string) => boolean): void {
  reopenInit(controlPlane);
  expireInitLock(controlPlane);
  expireStepRequests(controlPlane);
  appointSteward(controlPlane);
  expireJoinLock(controlPlane);
  expireCertificateRequests(controlPlane);
  forgetLostSecrets(controlPlane, canUnseal);
  releaseLockOfEndedTask(controlPlane);
}
