import type { KubeadmSettings } from "../../clusters/rules/kubeadm-settings.ts";
import { filesFor, unknownConfiguration } from "../../configuration/rules/configuration.ts";
import { obstacleInSkew, readVersion, type Tools } from "../../lib/kubernetes-version.ts";
import { formatTaint, type Taint } from "../../lib/labels.ts";
import { Problem } from "../../lib/problem.ts";
import { isHeartbeating } from "../../nodes/rules/health.ts";
import { cureForImpostor } from "../../nodes/rules/impostors.ts";
import type { NodeInfo } from "../../nodes/rules/node-info.ts";
import { allOf, checkMachine, checkVersion, type PreflightResult } from "../../nodes/rules/requirements.ts";
import { obstacleToAddition } from "./etcd.ts";
import { obstacleInAddress } from "./join-address.ts";
import { joinLockOf, releaseLock, voidReport } from "./lock.ts";
import { newMembership } from "./membership.ts";
import { acquireLock, explain, preflight } from "./preflight.ts";
import { type ControlPlane, joinedControlPlane, type KubeadmNode, nameOf } from "./state.ts";
import { addVoter } from "./voters.ts";

/** Long enough for the slowest join that the agent allows. */
const TOKEN_MARGIN_MS = 15 * 60_000;
const LOST_REPLY_MS = 60_000;
const MAX_HOSTNAME_LABEL = 63;

export interface SelfDeclaredMember {
  name: string;
  tokenId: string | null;
}

export interface JoinRequest {
  node: KubeadmNode;
  taints: Taint[];
  tools: Tools;
  /** Null from an older agent. */
  nodeInfo: NodeInfo | null;
  /** What it would join by, which is not what is pending. */
  settings: KubeadmSettings;
  takesFiles: boolean;
  /** Undefined from an older agent, and from one that has yet to be told of any. */
  epoch: number | undefined;
  /** What the machine lacks, in its agent's words. */
  missing: string[];
  /** The endpoint and version that init would be given. */
  endpoint: string;
  version: string | null;
  /** A node that says that it is in a cluster already, while Rollcall knows of none. */
  unconfirmedMember: SelfDeclaredMember | undefined;
}

export type Admission =
  | { action: "init"; endpoint: string; version: string | null }
  | { action: "join"; caHash: string; endpoint: string; sealedToken: string; sealedKey: string | null }
  /** `refused`: waiting alone will not help. */
  | { action: "wait"; reason: string; refused?: true };

const wait = (reason: string): Admission => ({ action: "wait", reason });
const refuse = (reason: string): Admission => ({ action: "wait", reason, refused: true });

/** Whether a control plane from before the last restore may still run on it. */
function isOfOldEpoch({ cluster }: ControlPlane, node: KubeadmNode, epoch: number | undefined): boolean {
  return node.role === "control-plane" && (epoch === undefined ? node.isFenced : epoch < cluster.epoch);
}

function checkRequirements({ tools, nodeInfo, settings }: JoinRequest): PreflightResult {
  const kubelet = readVersion(tools.kubeletVersion ?? "");
  if (!kubelet) return allOf();
  const allowsCgroupV1 = settings.kubeletConfiguration?.failCgroupV1 === false;
  return allOf(checkVersion(kubelet), checkMachine(nodeInfo, kubelet, { allowsCgroupV1 }));
}

function admitToInit(controlPlane: ControlPlane, request: JoinRequest, warnings: string[]): Admission {
  const { state, events } = controlPlane;
  const { node, endpoint, version, unconfirmedMember } = request;
  if (state.adoption) {
    return wait("This cluster was adopted, so init will not run. Start the agent on one of its control-plane nodes.");
  }
  if (unconfirmedMember) {
    return wait(
      `${unconfirmedMember.name} is in a cluster already, so init will not run. Start the agent on one of that cluster's control-plane nodes.` +
        cureForImpostor(unconfirmedMember),
    );
  }
  if (state.initLock && state.initLock.nodeId !== node.id)
    return wait(`${nameOf(controlPlane, state.initLock.nodeId)} is running init.`);
  if (node.role !== "control-plane") return wait("No control-plane node has run init yet.");
  if (!state.initLock)
    events.push({
      reason: "InitGranted",
      node,
      message: [`${node.name} is elected to run kubeadm init.`, ...warnings].join(" "),
    });
  state.initLock = { nodeId: node.id, endpoint, version, toldAt: controlPlane.now };
  return { action: "init", endpoint, version };
}

/** The certificate key once this node has the lock and all is ready; until then, what it waits for. */
function admitToEtcd(controlPlane: ControlPlane, node: KubeadmNode): { sealedKey: string } | string {
  const { now } = controlPlane;
  const held = joinLockOf(controlPlane, node.id);
  if (held?.sealedKey && held.toldAt !== null) {
    if (now - held.toldAt < LOST_REPLY_MS) return { sealedKey: held.sealedKey };
    releaseLock(controlPlane);
  }
  // The lone apiserver may be new while kubeadm's configuration is old: a newcomer's kubelet would outrun its own apiserver.
  const [only, ...others] = joinedControlPlane(controlPlane);
  if (only && others.length === 0 && controlPlane.state.isHalfUpgraded && !controlPlane.state.lock) {
    return `The upgrade of ${only.name} is unfinished. Resume it, or start it again.`;
  }
  const join = { operation: "join", change: "add", node } as const;
  const lock = joinLockOf(controlPlane, node.id);
  const obstacle = explain(lock ? preflight(controlPlane, join) : acquireLock(controlPlane, join, null));
  if (obstacle) return obstacle;
  // The node is told only on a report that is newer than its lock.
  if (!lock) voidReport(controlPlane);
  if (!lock?.sealedKey) return "Waiting for the certificates to be uploaded.";
  lock.toldAt = now;
  if (node.membership) node.membership.memberId = null;
  return { sealedKey: lock.sealedKey };
}

function whyNoSteward(controlPlane: ControlPlane): string {
  const heard = joinedControlPlane(controlPlane).find((node) =>
    isHeartbeating(node, controlPlane.policy, controlPlane.now),
  );
  if (heard) return `Waiting for the agent on ${heard.name} to report on the cluster.`;
  const cure =
    controlPlane.state.backups.lastGoodAt === null ? "" : " If they are gone, run: rollcall restore --backup latest";
  return `No control-plane node that has joined is heartbeating. Init will not run again in this cluster.${cure}`;
}

export function hasFreshToken({ state: { token }, now }: ControlPlane): boolean {
  return token !== null && token.expiresAt - now >= TOKEN_MARGIN_MS;
}

export function admit(controlPlane: ControlPlane, request: JoinRequest): Admission {
  const { state, nodes } = controlPlane;
  const { node, version } = request;
  if (node.membership?.phase === "joined") return wait("This node has joined already.");
  if (node.retireOrder) return wait("This node is being retired.");
  if (node.name.length > MAX_HOSTNAME_LABEL) {
    return refuse(
      `The name has ${node.name.length} characters, and the label kubernetes.io/hostname holds ${MAX_HOSTNAME_LABEL}. ` +
        "Run 'rollcall-agent leave' and 'forget', and join again with a shorter ROLLCALL_NODE_NAME.",
    );
  }
  if (request.missing.length > 0) return refuse(`The machine lacks: ${request.missing.join("; ")}.`);
  if (!request.takesFiles && filesFor(request.settings, node.role).length > 0) {
    return refuse(
      "The cluster's settings have files for this node, and its agent is too old to take them. Install it again.",
    );
  }
  const skew = obstacleInSkew(request.tools, state.clusterInfo ? state.apiserverVersions : version ? [version] : []);
  if (skew) return refuse(skew);
  const wrongAddress = obstacleInAddress(controlPlane, node);
  if (wrongAddress) return refuse(wrongAddress);
  const { obstacles, warnings } = checkRequirements(request);
  if (obstacles.length > 0) return refuse(obstacles.join(" "));
  if (controlPlane.paused) return wait("The cluster is paused.");
  if (state.lock?.operation === "recovery") return wait("The cluster is being restored.");
  if (isOfOldEpoch(controlPlane, node, request.epoch)) return wait("Its agent has yet to hear of the last restore.");
  if (!state.clusterInfo) return admitToInit(controlPlane, request, warnings);

  // Joining over its predecessor's Node object would inherit a providerID that can never be changed.
  const predecessor = nodes.find((other) => other.name === node.name && other.id !== node.id && other.membership);
  const hasToken = hasFreshToken(controlPlane);
  if (state.steward === null && (predecessor || !hasToken || node.role === "control-plane")) {
    return wait(whyNoSteward(controlPlane));
  }
  if (predecessor && !predecessor.membership?.nodeObjectGone) {
    const members = state.report?.members;
    return wait(
      (members && node.role === "control-plane" && obstacleToAddition(members, node)) ||
        `The Node object of the previous ${node.name} is still there. It is deleted once its Lease is stale.`,
    );
  }
  if (!state.token || !hasToken) return wait("Waiting for a fresh bootstrap token.");
  const key = node.role === "control-plane" ? admitToEtcd(controlPlane, node) : { sealedKey: null };
  if (typeof key === "string") return wait(key);

  state.clusterInfo.soleMember = null;
  if (node.membership?.phase !== "joining") {
    controlPlane.events.push({
      reason: "JoinStarted",
      node,
      message: [`${node.name} is told to join.`, ...warnings].join(" "),
    });
  }
  node.membership = {
    ...(node.membership ?? newMembership("joining", request.taints.map(formatTaint))),
    phase: "joining",
  };
  const { caHash, endpoint } = state.clusterInfo;
  return { action: "join", caHash, endpoint, sealedToken: state.token.sealed, sealedKey: key.sealedKey };
}

export interface Success extends Pick<JoinRequest, "unconfirmedMember" | "epoch"> {
  caHash: string | undefined;
  memberId: string | undefined;
  /** The node was in its cluster before this request: Rollcall has forgotten it, or never knew. */
  alreadyMember: boolean;
  /** The endpoint in its kubeconfig. */
  endpoint: string | undefined;
  taints: Taint[];
}

function recordCluster(
  controlPlane: ControlPlane,
  node: KubeadmNode,
  { caHash, alreadyMember, endpoint, unconfirmedMember }: Success,
): void {
  const { state, events } = controlPlane;
  if (!caHash) throw new Problem("invalid_request", "After init, `done` needs the caHash.");
  if (alreadyMember) {
    if (node.role !== "control-plane" || !endpoint) {
      throw new Problem("join_refused", "Rollcall knows of no cluster yet. A control-plane node has to tell it first.");
    }
    state.clusterInfo = { caHash, endpoint, soleMember: null };
    // An init that Rollcall began and never saw end says nothing of this cluster.
    if (state.configuration.immutable) state.configuration = unknownConfiguration();
    events.push({
      reason: "ClusterFound",
      node,
      message: `${node.name} is in a cluster already.`,
      evidence: { caHash },
    });
  } else if (state.initLock?.nodeId === node.id && !unconfirmedMember) {
    state.clusterInfo = { caHash, endpoint: state.initLock.endpoint, soleMember: node.id };
    state.apiserverVersions = state.initLock.version ? [state.initLock.version] : [];
    events.push({ reason: "InitCommitted", node, message: `${node.name} has run init.`, evidence: { caHash } });
  } else {
    throw grantLost();
  }
  state.initLock = null;
}

function grantLost(): Problem {
  return new Problem("grant_lost", "This node no longer holds the grant to init. Reset it, and ask again.");
}

export function recordSuccess(controlPlane: ControlPlane, node: KubeadmNode, success: Success): void {
  const { state, nodes, now } = controlPlane;
  if (node.membership?.phase !== "joined" && isOfOldEpoch(controlPlane, node, success.epoch)) {
    throw new Problem(
      "join_refused",
      "This node has the control plane from before a restore, and must not serve. Install its agent again.",
    );
  }
  if (!state.clusterInfo) recordCluster(controlPlane, node, success);
  else if (!node.membership && !success.alreadyMember) throw grantLost();
  else if ((success.caHash ?? (success.alreadyMember ? "" : state.clusterInfo.caHash)) !== state.clusterInfo.caHash) {
    throw new Problem("join_refused", "This machine is in another cluster: its CA differs. Reset it to join this one.");
  }
  if (node.membership?.phase === "joined") {
    if (node.role === "control-plane") node.membership.memberId = success.memberId ?? node.membership.memberId;
    return;
  }

  if (state.clusterInfo && state.clusterInfo.soleMember !== node.id) state.clusterInfo.soleMember = null;
  if (joinLockOf(controlPlane, node.id)) releaseLock(controlPlane);
  if (node.role === "control-plane") voidReport(controlPlane);
  // The same machine under a new id: what its earlier record left in Kubernetes is in use.
  for (const earlier of nodes.filter(
    (other) => success.alreadyMember && other.name === node.name && other.id !== node.id,
  )) {
    earlier.membership = null;
  }
  const membership =
    node.membership ?? newMembership("joined", success.alreadyMember ? [] : success.taints.map(formatTaint));
  const memberId = node.role === "control-plane" ? (success.memberId ?? membership.memberId) : null;
  if (memberId !== null && node.membership) addVoter(controlPlane, { memberId, nodeId: node.id });
  node.membership = { ...membership, phase: "joined", memberId, resyncAt: now };
  node.isFenced = false;
  controlPlane.events.push({
    reason: "NodeJoined",
    node,
    message: `${node.name} is in the cluster.`,
    evidence: { memberId },
  });
}

/** The node has cleaned up after a failure, or never began. Whatever it held passes on. */
export function recordWithdrawal(controlPlane: ControlPlane, node: KubeadmNode): void {
  const { state } = controlPlane;
  if (state.initLock?.nodeId === node.id) {
    state.initLock = null;
    controlPlane.events.push({ reason: "InitReleased", node, message: `${node.name} gave up the grant to init.` });
  }
  if (joinLockOf(controlPlane, node.id)) releaseLock(controlPlane);
  if (node.membership?.phase === "joining") node.membership.phase = "failed";
}
