import type { BackupPolicy } from "../../clusters/rules/backup-settings.ts";
import type { ClusterSettings } from "../../clusters/rules/settings.ts";
import type { ConfigurationState } from "../../configuration/rules/configuration.ts";
import { unknownConfiguration } from "../../configuration/rules/configuration.ts";
import type { Taint } from "../../lib/labels.ts";
import type { Role } from "../../lib/names.ts";
import type { Addressing } from "../../nodes/rules/addresses.ts";
import type { ReportedNodeInfo } from "../../nodes/rules/node-info.ts";
import type { Cordon, NodeObjectStatus } from "../../nodes/rules/node-object.ts";
import type { Policy } from "../../nodes/rules/policy.ts";
import type { RemovalCause } from "../../nodes/rules/removal.ts";
import type { Assignee, TaskBoard } from "../../tasks/rules/task.ts";
import type { CertificateRequest } from "./certificate-requests.ts";
import type { Component } from "./components.ts";
import type { EtcdMember } from "./etcd.ts";
import type { Membership } from "./membership.ts";
import type { Voter } from "./voters.ts";

// What Rollcall keeps of a cluster's control plane, and the facts that every decision about it starts from.

/** A leader election's Lease. */
export interface Leader {
  name: string;
  holder: string;
  renewTime: string;
  /** The report before showed the same holder and an older time, so it has led for the time between. */
  isRenewed: boolean;
}

export interface Report {
  /** When it was asked for, so everything in it is at least this recent. */
  at: number;
  /** Null if etcd could not be read. Empty if it runs outside the cluster's nodes. */
  members: EtcdMember[] | null;
  /** Every page of Node objects arrived. */
  complete: boolean;
  /** Null from an agent that does not look at them. */
  leaders: Leader[] | null;
}

export const operations = ["join", "member-removal", "retirement", "rollout", "defragmentation", "recovery"] as const;
export type Operation = (typeof operations)[number];

/** The right to take a control-plane node or an etcd member out, or to add one. */
export interface Lock {
  operation: Operation;
  /** The node that it is done to. */
  nodeId: string;
  since: number;
  /** The lock lasts while this task is out. A join has none, since the node runs kubeadm unasked. */
  taskId: string | null;
  /** For a join: set once the certificates are uploaded under this key. */
  sealedKey: string | null;
  /** For a join: set once the node has been told to join. */
  toldAt: number | null;
}

/** What Rollcall knows of a cluster once it exists. */
export interface ClusterInfo {
  caHash: string;
  /** What kubeadm was given, which no later setting changes. */
  endpoint: string;
  /** The node that ran init, for as long as no other has been told to join. */
  soleMember: string | null;
}

/** What Rollcall keeps of the files that a cluster was adopted from, beside the nodes. */
export interface Adoption {
  at: number;
  components: Component[];
  /** From kubeadm's ClusterConfiguration, if a file had one. */
  kubeadm: { version: string | null } | null;
}

/** The rollout that has not ended. */
export interface OpenRollout {
  id: string;
  /** Since when its next step has been kept waiting. */
  heldSince: number | null;
  /** Rollcall started it, and no admin has paused it since. */
  isAutomatic: boolean;
  pausedAt: number | null;
}

export const backupCauses = ["schedule", "admin", "rollout", "restore"] as const;

export interface BackupOrder {
  id: string;
  cause: (typeof backupCauses)[number];
  askedAt: number;
}

export interface BackupProgress {
  /** Only the first may be under way. */
  queue: BackupOrder[];
  lastGoodAt: number | null;
  /** In a row. */
  failures: number;
  /** The schedule asks for none before this. */
  retryAt: number;
}

/** One document per cluster, changed only by compare-and-swap. stored.ts has its keys and defaults. */
export interface ControlPlaneState {
  initLock: { nodeId: string; endpoint: string; version: string | null; toldAt: number } | null;
  clusterInfo: ClusterInfo | null;
  adoption: Adoption | null;
  apiserverVersions: string[];
  /** The control-plane node whose agent reports, and carries out the tasks that need an admin's rights. */
  steward: string | null;
  token: { sealed: string; expiresAt: number } | null;
  lock: Lock | null;
  /** Null after any change to the control plane, so that the next one waits for a new report. */
  report: Report | null;
  reportVoidedAt: number;
  rollout: OpenRollout | null;
  /** When the last of each kind ended. */
  rolloutsEndedAt: Record<string, number>;
  /** The last report found kubelets waiting for serving certificates. */
  hasServingRequests: boolean;
  /** `kubeadm upgrade` has begun and not ended on every node, whatever the apiservers' versions say. */
  isHalfUpgraded: boolean;
  /** Nodes that a rollout began to drain, and then left alone. */
  toUncordon: string[];
  certificateRequests: CertificateRequest[];
  /** Init has been reopened, and the add-ons have yet to be told that the cluster which had them is gone. */
  wasReopened: boolean;
  configuration: ConfigurationState;
  /** As of the last report that found a quorum. */
  voters: Voter[];
  /** Of etcd, in any epoch. */
  highestRevision: number;
  backups: BackupProgress;
  /** The restore that has not ended. */
  restoreId: string | null;
  /** When the last one ended, however it did. */
  restoreEndedAt: number;
  /** No restore starts unasked before this. */
  recoverAfter: number;
}

export function initialState(): ControlPlaneState {
  return {
    initLock: null,
    clusterInfo: null,
    adoption: null,
    apiserverVersions: [],
    steward: null,
    token: null,
    lock: null,
    report: null,
    reportVoidedAt: 0,
    rollout: null,
    rolloutsEndedAt: {},
    hasServingRequests: false,
    isHalfUpgraded: false,
    toUncordon: [],
    certificateRequests: [],
    wasReopened: false,
    configuration: unknownConfiguration(),
    voters: [],
    highestRevision: 0,
    backups: { queue: [], lastGoodAt: null, failures: 0, retryAt: 0 },
    restoreId: null,
    restoreEndedAt: 0,
    recoverAfter: 0,
  };
}

/** There only an agent's heartbeat gets an apiserver published: a Node that says Ready may be from restored data. */
export function wasBuiltByRollcall({ configuration }: ControlPlaneState): boolean {
  return configuration.immutable !== null;
}

export const retireOrders = ["retire", "destroy-cluster"] as const;
export type RetireOrder = (typeof retireOrders)[number];

/** The fields of a node that a decision may change. Only these are stored. */
export interface NodeEdits {
  membership: Membership | null;
  /** That the node is being retired, as a deletion timestamp says of an object. Its `reset` task follows from it. */
  retireOrder: RetireOrder | null;
  cordon: Cordon | null;
  progress: string | null;
  /** The note says what the node waits for, so it stops being true when the node stops asking. */
  isWaiting: boolean;
  isFenced: boolean;
}

export interface KubeadmNode extends Readonly<Assignee>, NodeEdits {
  readonly role: Role;
  readonly longSeconds: number;
  readonly addresses: string[];
  readonly taints: Taint[];
  readonly apiserverReady: boolean;
  /** It says that it is in a Kubernetes cluster. */
  readonly member: boolean;
  readonly kubeletVersion: string | null;
  readonly nodeInfo: ReportedNodeInfo | null;
  readonly nodeObject: NodeObjectStatus | null;
  readonly removalCause: RemovalCause | null;
}

export type Member = KubeadmNode & { membership: Membership };

export function isMember<Node extends KubeadmNode>(node: Node): node is Node & Member {
  return node.membership !== null;
}

/** The facts that a decision starts from, which it edits as it goes. The caller stores the difference. */
export interface ControlPlane extends TaskBoard {
  readonly cluster: Readonly<ClusterSettings & Addressing & { backupPolicy: BackupPolicy | null; epoch: number }>;
  /** Also where `bootstrap` is none: either way, the cluster is watched and not changed. */
  readonly paused: boolean;
  readonly policy: Policy;
  /** The control plane and the caller. For the driver, also the first of the workers that have work due. */
  readonly nodes: KubeadmNode[];
  state: ControlPlaneState;
}

export function findNode({ nodes }: Pick<ControlPlane, "nodes">, id: string | null): KubeadmNode | undefined {
  return nodes.find((node) => node.id === id);
}

export function nameOf(controlPlane: ControlPlane, id: string): string {
  return findNode(controlPlane, id)?.name ?? id;
}

export function joinedControlPlane({ nodes }: Pick<ControlPlane, "nodes">): KubeadmNode[] {
  return nodes.filter(
    (node) => node.role === "control-plane" && node.removedAt === null && node.membership?.phase === "joined",
  );
}

export function noteWait(node: KubeadmNode, reason: string): void {
  Object.assign(node, { progress: reason, isWaiting: true });
}

export function endWait(node: KubeadmNode): void {
  if (node.isWaiting) noteOutcome(node, null);
}

/** A note that stays true whatever the node does next, such as what it last failed with. */
export function noteOutcome(node: KubeadmNode, progress: string | null): void {
  Object.assign(node, { progress, isWaiting: false });
}
