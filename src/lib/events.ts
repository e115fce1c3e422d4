/** One for each kind of rollout. */
export type RolloutEventPrefix = "Upgrade" | `${"Configuration" | "Certificate" | "Reboot" | "Agent"}Rollout`;
export type RolloutEventSuffix =
  "Started" | "Paused" | "Failed" | "Resumed" | "Aborted" | "Completed" | "StepDone" | "StepSkipped";

export type EventReason =
  | `${"DNS" | "Pool" | "ReservedIP" | "Webhook"}${"Saved" | "Deleted" | "Failed" | "Recovered"}`
  | `${RolloutEventPrefix}${RolloutEventSuffix}`
  | "AddressShared"
  | "ApprovalRequested"
  | "ApiserversPublished"
  | "ApiserversStale"
  | `Backup${"Ordered" | "Taken" | "Failed" | "Damaged" | "Downloaded" | "KeyExported" | "PolicySaved" | "PolicyDeleted"}`
  | `Restore${"Started" | "StepDone" | "Stuck" | "Completed" | "Failed" | "Aborted"}`
  | "BackupsOverdue"
  | "BackupsRecovered"
  | "BackupsUnconfigured"
  | "ControlPlaneLost"
  | "EtcdAlarmCleared"
  | "EtcdDefragmented"
  | "EtcdFull"
  | "EtcdSplit"
  | "RecoveryHeld"
  | "CertificateAuthorityExpiring"
  | "CertificateRequested"
  | "CertificateSigned"
  | "CertificatesExpired"
  | "CertificatesExpiring"
  | "CleanupHeld"
  | "CloudCredentialRefused"
  | "CloudRecovered"
  | "CloudUnavailable"
  | "ClusterAdopted"
  | "ClusterDestroying"
  | "ClusterDisrupted"
  | "ClusterFound"
  | "ClusterRecovered"
  | "ClusterSaved"
  | "ClusterUnreadable"
  | "ControlPlaneDegraded"
  | "CordonFailed"
  | "CordonOrdered"
  | "DNSChanged"
  | "EtcdMemberRemoved"
  | "InitCommitted"
  | "InitGranted"
  | "InitReleased"
  | "InitReopened"
  | "JoinExpired"
  | "JoinFailed"
  | "JoinRefused"
  | "JoinStarted"
  | "KubeletRepaired"
  | `Machine${"Created" | "Failed" | "Draining" | "Deleted" | "Gone" | "Reclaimed" | "Abandoned" | "Stray" | "Marked"}`
  | `MachinePool${"Saved" | "Deleted" | "Halted" | "Resumed"}`
  | `MachineTemplate${"OnTrial" | "Proven"}`
  | "ManifestApplied"
  | "ManifestDeleted"
  | "ManifestPruned"
  | "ManifestSaved"
  | "NodeApproved"
  | "NodeCordoned"
  | "NodeCreated"
  | "NodeDrained"
  | "NodeJoined"
  | "NodeJoining"
  | "NodeKept"
  | "NodeNotReady"
  | "NodeObjectGone"
  | "NodeObjectMissing"
  | "NodeReady"
  | "NodeReclaimed"
  | "NodeRegistered"
  | "NodeRemoved"
  | "NodeRoleChanged"
  | "NodeSilent"
  | "NodeStopped"
  | "NodeUncordoned"
  | "NodeUpdated"
  | "PodCIDRWarning"
  | "PodCIDRsLow"
  | "PodCIDRsSufficient"
  | "PoolChanged"
  | "ProviderDeleted"
  | "ProviderSaved"
  | "QuorumLost"
  | "QuorumRestored"
  | "RemovalHeld"
  | "ReplacedNodeCalled"
  | "ReplacementRefused"
  | "ReservedIPAllocated"
  | "ReservedIPAttached"
  | "ReservedIPReleased"
  | "ReservedIPSkipped"
  | "RetirementOrdered"
  | "RetirementStopped"
  | "ServingCertificateApproved"
  | "ServingCertificateRefused"
  | "TaskFailed"
  | "TokenCreated"
  | "TokenRevoked"
  | "TrafficPaused"
  | "WrongProviderID";

/** A worker can cause these as often as it likes, so a repeat is counted and not stored again. */
export function isRepeatable(reason: EventReason): boolean {
  return ["JoinStarted", "JoinFailed", "JoinRefused"].includes(reason);
}

export type Evidence = Record<string, unknown>;

export interface NodeRef {
  id: string;
  name: string;
}

export interface EventDraft {
  reason: EventReason;
  message: string;
  node?: NodeRef | undefined;
  evidence?: Evidence | undefined;
}

/** The state of something that lasts. Its event is recorded when the state changes, and not once a minute. */
export interface Condition {
  subject: string;
  /** Empty when all is well, which is how every subject starts. */
  state: string;
  event?: EventDraft | undefined;
}

export function rfc3339(time: number): string;
export function rfc3339(time: number | null): string | null;
export function rfc3339(time: number | null): string | null {
  return time === null ? null : new Date(time).toISOString();
}
