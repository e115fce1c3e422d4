// The server's own types, under short names. Replies are not parsed against the schemas, because a newer server may
// add fields and enum values: a command must print a value that it does not know, and `-o json` passes on everything.

export type {
  WireAdminToken as AdminToken,
  WireIdentity as Identity,
  WireNewAdminToken as NewAdminToken,
} from "../../src/api/admin-tokens.ts";
export type { WireAdoption as Adoption } from "../../src/api/adoption.ts";
export type { WireApiservers as Apiservers } from "../../src/api/apiservers.ts";
export type { WireAuditEntry as AuditEntry } from "../../src/api/audit.ts";
export type {
  WireBackup as Backup,
  WireBackupKeys as BackupKeys,
  WireBackupPolicy as BackupPolicy,
} from "../../src/api/backups.ts";
export type { WireCertificate as Certificate } from "../../src/api/certificates.ts";
export type { WireCloudAccount as CloudAccount } from "../../src/api/cloud-accounts.ts";
export type { WireFilePlan as FilePlan } from "../../src/api/cluster-file.ts";
export type {
  WireCluster as Cluster,
  WireClusterDetail as ClusterDetail,
  WireOutcome as Outcome,
  WireOutlook as Outlook,
} from "../../src/api/clusters.ts";
export type { WireDns as Dns } from "../../src/api/dns.ts";
export type { WireEvent as Event } from "../../src/api/events.ts";
export type { WireFinding as Finding, WireHealth as Health } from "../../src/api/health.ts";
export type { WireJoinRequest as JoinRequest } from "../../src/api/join-requests.ts";
export type { WireKubeconfig as Kubeconfig } from "../../src/api/kubeconfigs.ts";
export type {
  WireInventory as Inventory,
  WireMachine as Machine,
  WireMachinePool as MachinePool,
} from "../../src/api/machine-pools.ts";
export type { WireManifest as Manifest, WireSavedManifest as SavedManifest } from "../../src/api/manifests.ts";
export type { WireCreatedNodes as CreatedNodes, WireNode as Node } from "../../src/api/nodes.ts";
export type { Page } from "../../src/api/paging.ts";
export type { WirePool as Pool } from "../../src/api/pools.ts";
export type { WireTargets as Targets } from "../../src/api/prometheus.ts";
export type { WireReservedIp as ReservedIp } from "../../src/api/reserved-ip.ts";
export type { WireRestore as Restore, WireRestorePlan as RestorePlan } from "../../src/api/restores.ts";
export type {
  WirePlan as Plan,
  WireRollout as Rollout,
  WireRolloutSummary as RolloutSummary,
} from "../../src/api/rollouts.ts";
export type { WireTask as Task } from "../../src/api/tasks.ts";
export type {
  WireNewToken as NewToken,
  WireRevokedToken as RevokedToken,
  WireToken as Token,
} from "../../src/api/tokens.ts";
export type { WireWebhook as Webhook } from "../../src/api/webhooks.ts";
