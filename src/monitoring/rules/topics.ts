import type { EventReason } from "../../lib/events.ts";
import { commands } from "./commands.ts";
import type { FindingReason } from "./findings/catalog.ts";

export interface Topic {
  title: string;
  /** `node` is given only when one event, about one node, is all there is to tell. */
  next: (cluster: string, node: string | null) => string;
  /** The lasting trouble that it announces, whose cure it then gives. */
  finding?: FindingReason;
  /** Sent only to a webhook that names it. */
  optIn?: true;
}

const { describeCluster, describeNode, getCertificates, getEvents, getNodes, getTasks, rolloutStatus, upgradeStatus } =
  commands;

const { getBackups, getRestores, restore, createBackupPolicy, getMachinePools, getMachines } = commands;

const aboutNodes =
  (otherwise: (cluster: string) => string): Topic["next"] =>
  (cluster, node) =>
    node === null ? otherwise(cluster) : describeNode(cluster, node);

/** `ControlPlaneSilent` is no event of its own: it is `NodeSilent` or `NodeStopped` about a control-plane node. */
const table = {
  EtcdSplit: { title: "Two etcd clusters are serving", next: getNodes, finding: "EtcdSplit" },
  ControlPlaneLost: { title: "The control plane is lost", next: restore, finding: "ControlPlaneLost" },
  QuorumLost: { title: "etcd has lost quorum", next: describeCluster, finding: "QuorumLost" },
  RecoveryHeld: { title: "Automatic recovery is held", next: restore, finding: "ControlPlaneLost" },
  RestoreFailed: { title: "Restore failed", next: getRestores },
  RestoreStuck: { title: "Restore is stuck", next: getRestores },
  RestoreStarted: { title: "Restore started", next: getRestores },
  EtcdFull: { title: "etcd is full", next: describeCluster, finding: "EtcdFull" },
  ClusterDisrupted: { title: "Cluster disrupted", next: getNodes, finding: "ClusterDisrupted" },
  ApiserversStale: { title: "No apiserver is healthy", next: describeCluster, finding: "ApiserversStale" },
  ControlPlaneSilent: { title: "Control-plane node silent", next: aboutNodes(getNodes), finding: "ControlPlaneSilent" },
  CertificatesExpired: { title: "Certificates have expired", next: getCertificates, finding: "CertificatesExpired" },
  ClusterUnreadable: { title: "The cluster cannot be read", next: getTasks, finding: "ClusterUnreadable" },
  ControlPlaneDegraded: {
    title: "Control-plane node degraded",
    next: aboutNodes(getNodes),
    finding: "ControlPlaneDegraded",
  },
  CertificatesExpiring: {
    title: "Certificates are about to expire",
    next: getCertificates,
    finding: "CertificatesExpiring",
  },
  CertificateAuthorityExpiring: {
    title: "A CA is about to expire",
    next: getCertificates,
    finding: "CertificateAuthorityExpiring",
  },
  BackupsOverdue: { title: "Backups are overdue", next: getBackups, finding: "BackupsOverdue" },
  BackupDamaged: { title: "A backup is damaged", next: getBackups },
  ClusterDestroying: { title: "The cluster is being destroyed", next: getMachines },
  CloudCredentialRefused: {
    title: "The cloud refuses an account's credentials",
    next: commands.getProviders,
    finding: "CloudCredentialRefused",
  },
  MachinePoolHalted: { title: "Machine pool halted", next: getMachinePools, finding: "MachinePoolHalted" },
  MachineStray: {
    title: "A machine of no pool has the cluster's tag",
    next: getMachinePools,
    finding: "MachinesUnaccounted",
  },
  MachineAbandoned: { title: "A machine runs outside its pool", next: getMachines, finding: "MachinesUnaccounted" },
  MachineReclaimed: { title: "A pool took back a machine that it had forgotten", next: getMachinePools },
  UpgradeFailed: { title: "Upgrade failed", next: upgradeStatus, finding: "RolloutFailed" },
  ConfigurationRolloutFailed: { title: "Configuration rollout failed", next: rolloutStatus, finding: "RolloutFailed" },
  CertificateRolloutFailed: { title: "Certificate renewal failed", next: rolloutStatus, finding: "RolloutFailed" },
  RebootRolloutFailed: { title: "Reboot rollout failed", next: rolloutStatus, finding: "RolloutFailed" },
  AgentRolloutFailed: { title: "Agent rollout failed", next: rolloutStatus, finding: "RolloutFailed" },
  NodeObjectMissing: { title: "Node object missing", next: aboutNodes(getNodes) },
  ServingCertificateRefused: { title: "Serving certificate refused", next: aboutNodes(getEvents) },
  RemovalHeld: { title: "Removal held", next: aboutNodes(getNodes), finding: "RemovalHeld" },
  CleanupHeld: { title: "Clean-up held", next: aboutNodes(getEvents) },
  WrongProviderID: { title: "Wrong providerID", next: aboutNodes(getNodes) },
  ReplacedNodeCalled: { title: "A node that was replaced is still alive", next: aboutNodes(getEvents) },
  ApprovalRequested: {
    title: "A machine waits for approval",
    next: commands.getJoinRequests,
    finding: "ApprovalPending",
  },
  NodeRemoved: { title: "Node removed", next: aboutNodes(getEvents) },
  JoinFailed: { title: "Join failed", next: aboutNodes(getEvents) },
  JoinRefused: { title: "Join refused", next: aboutNodes(getEvents) },
  JoinExpired: { title: "Join timed out", next: aboutNodes(getEvents) },
  RestoreCompleted: { title: "Restore completed", next: describeCluster },
  BackupsRecovered: { title: "Backups are on time again", next: getBackups },
  QuorumRestored: { title: "etcd has quorum again", next: describeCluster },
  ClusterRecovered: { title: "Cluster recovered", next: getNodes },

  NodeSilent: { title: "Node silent", next: aboutNodes(getNodes), optIn: true },
  NodeStopped: { title: "Node stopped", next: aboutNodes(getNodes), optIn: true },
  NodeNotReady: { title: "Node not ready", next: aboutNodes(getNodes), optIn: true },
  NodeKept: { title: "Node kept", next: aboutNodes(getNodes), optIn: true },
  ReplacementRefused: { title: "Replacement refused", next: aboutNodes(getEvents), optIn: true },
  RetirementStopped: { title: "Retirement stopped", next: aboutNodes(getEvents), optIn: true },
  BackupsUnconfigured: {
    title: "No backup policy",
    next: createBackupPolicy,
    optIn: true,
    finding: "BackupsUnconfigured",
  },
  BackupFailed: { title: "Backup failed", next: getBackups, optIn: true },
  BackupDownloaded: { title: "Backup downloaded", next: getEvents, optIn: true },
  BackupKeyExported: { title: "Backup key exported", next: getEvents, optIn: true },
  MachineFailed: { title: "Machine failed", next: getMachinePools, optIn: true },
  MachineCreated: { title: "Machine created", next: getMachines, optIn: true },
  MachineDeleted: { title: "Machine deleted", next: getMachines, optIn: true },
  TaskFailed: { title: "Task failed", next: getEvents, optIn: true },
  CloudUnavailable: { title: "Cloud account failing", next: getEvents, optIn: true, finding: "CloudUnavailable" },
  PodCIDRsLow: { title: "Pod blocks running low", next: describeCluster, optIn: true, finding: "PodCIDRsLow" },
  EtcdMemberRemoved: { title: "etcd member removed", next: describeCluster, optIn: true },
  CertificateSigned: { title: "Client certificate signed", next: getEvents, optIn: true },
  UpgradeStarted: { title: "Upgrade started", next: upgradeStatus, optIn: true },
  UpgradePaused: { title: "Upgrade paused", next: upgradeStatus, optIn: true },
  UpgradeAborted: { title: "Upgrade aborted", next: upgradeStatus, optIn: true },
  UpgradeCompleted: { title: "Upgrade completed", next: upgradeStatus, optIn: true },
  ConfigurationRolloutStarted: { title: "Configuration rollout started", next: rolloutStatus, optIn: true },
  ConfigurationRolloutPaused: { title: "Configuration rollout paused", next: rolloutStatus, optIn: true },
  ConfigurationRolloutAborted: { title: "Configuration rollout aborted", next: rolloutStatus, optIn: true },
  ConfigurationRolloutCompleted: { title: "Configuration rollout completed", next: rolloutStatus, optIn: true },
  CertificateRolloutStarted: { title: "Certificate renewal started", next: rolloutStatus, optIn: true },
  CertificateRolloutCompleted: { title: "Certificate renewal completed", next: rolloutStatus, optIn: true },
  RebootRolloutStarted: { title: "Reboot rollout started", next: rolloutStatus, optIn: true },
  RebootRolloutCompleted: { title: "Reboot rollout completed", next: rolloutStatus, optIn: true },
  AgentRolloutCompleted: { title: "Agent rollout completed", next: rolloutStatus, optIn: true },
  KubeletRepaired: { title: "Kubelet repaired", next: aboutNodes(getEvents), optIn: true },
  CloudRecovered: { title: "Cloud account recovered", next: getEvents, optIn: true },
  NodeRegistered: { title: "Node registered", next: aboutNodes(getNodes), optIn: true },
  NodeJoined: { title: "Node joined", next: aboutNodes(getNodes), optIn: true },
  NodeReady: { title: "Node ready", next: aboutNodes(getNodes), optIn: true },
} satisfies Partial<Record<EventReason | "ControlPlaneSilent", Topic>>;

export type TopicName = keyof typeof table;

/** What a webhook can ask for, in the order of a message: the most urgent first. */
export const topics: Record<TopicName, Topic> = table;
export const topicNames = Object.keys(topics) as TopicName[];
export const defaultTopics = topicNames.filter((name) => !topics[name].optIn);
