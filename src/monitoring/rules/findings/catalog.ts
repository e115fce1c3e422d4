import { commands } from "../commands.ts";

// Everything that can be wrong, and what to do about it. The doctor, the dashboard, metrics, webhooks and the runbook
// all take their words from here.

export const areas = [
  ...(["secrets", "migrations", "crons", "storage", "headroom"] as const),
  ...(["control plane", "nodes", "certificates", "backups", "machine pools", "rollouts", "pending changes"] as const),
  ...(["versions", "pod network", "cloud accounts", "traffic", "webhooks"] as const),
] as const;
export type Area = (typeof areas)[number];

/** `broken`: something that the owner relies on does not work, or soon will not. */
export const levels = ["broken", "advice"] as const;
export type Level = (typeof levels)[number];

export interface FindingKind {
  area: Area;
  level: Level;
  /** What is left for a person. */
  cure: string;
  /** `name` is that of the pool, account or webhook that the finding is about. */
  next: (cluster: string, name: string) => string;
}

const kind =
  (level: Level) =>
  (area: Area, next: FindingKind["next"], cure: string): FindingKind => ({ area, level, cure, next });
const broken = kind("broken");
const advice = kind("advice");

const { describeCluster, describeMachinePool, getBackups, getCertificates, getNodes, restore, rolloutStatus } =
  commands;

/** The most urgent first. */
export const clusterFindingKinds = {
  EtcdSplit: broken("control plane", getNodes, "Stop the control-plane machines of all but one side, at once."),
  ControlPlaneLost: broken(
    "control plane",
    restore,
    "Restore the cluster. If no control-plane node survives, add --backup latest.",
  ),
  Restoring: broken("control plane", commands.getRestores, "Wait, and see that its steps go on."),
  QuorumLost: broken(
    "control plane",
    describeCluster,
    "Start the members that are down. If they are gone for good, restore the cluster.",
  ),
  EtcdFull: broken("control plane", describeCluster, "If the alarm returns, delete objects or raise etcd's quota."),
  ApiserversStale: broken(
    "control plane",
    describeCluster,
    "Look at the control-plane machines, and start any that are off.",
  ),
  ClusterUnreadable: broken(
    "control plane",
    commands.getTasks,
    "Read the report's error. If admin.conf has expired, renew the certificates.",
  ),
  ControlPlaneSilent: broken(
    "control plane",
    getNodes,
    "Start its machine or its agent. If it is gone for good, delete it at its cloud.",
  ),
  ControlPlaneDegraded: broken(
    "control plane",
    getNodes,
    "Read the node's note, which has the failing program's own words.",
  ),
  ClusterDisrupted: broken(
    "nodes",
    getNodes,
    "Check that the machines can reach Rollcall, and that its account is within its limits.",
  ),
  RemovalHeld: broken(
    "nodes",
    commands.getProviders,
    "Check the account. If the machines really are gone, delete their nodes.",
  ),
  CertificatesExpired: broken(
    "certificates",
    getCertificates,
    "Renew them, with a rollout of certificates or on the node itself.",
  ),
  CertificatesExpiring: broken(
    "certificates",
    getCertificates,
    "Remove what holds the renewal up, or start a rollout of certificates yourself.",
  ),
  BackupsOverdue: broken("backups", getBackups, "Read the last backup's error, fix its cause, and take a backup."),
  BucketUnusable: broken(
    "backups",
    commands.getBackupPolicy,
    "Check the bucket, and save the backup policy with working credentials.",
  ),
  CloudCredentialRefused: broken(
    "cloud accounts",
    commands.setCredentials,
    "Save working credentials for the account.",
  ),
  MachinePoolHalted: broken(
    "machine pools",
    describeMachinePool,
    "Fix the template or the quota, and resume the pool.",
  ),
  RolloutFailed: broken("rollouts", rolloutStatus, "Fix the cause and resume it, or abort it."),
  PodNetworkMissing: broken(
    "pod network",
    commands.getManifests,
    "Set the cluster's cni, or save a pod network as a manifest.",
  ),
  ReconcilersBehind: broken(
    "crons",
    commands.reconcile,
    "Check the Worker's cron triggers. Deploying again sets them.",
  ),

  ReconcilerFailing: advice("crons", commands.reconcile, "Run it again. If it still fails, read the Worker's log."),
  ReportStale: advice(
    "control plane",
    commands.getTasks,
    "Check that a control-plane node's agent runs, and reaches Rollcall.",
  ),
  NodesSilent: advice("nodes", getNodes, "Read why each is kept. Start its machine, or delete it if it is gone."),
  NodesUnwell: advice("nodes", getNodes, "Read each node's note."),
  ApprovalPending: advice("nodes", commands.getJoinRequests, "Approve each machine that you know to be yours."),
  ClusterPaused: advice("nodes", commands.resumeCluster, "Resume the cluster when you are ready."),
  CertificateAuthorityExpiring: advice(
    "certificates",
    getCertificates,
    "Plan a new CA or a new cluster. Nothing renews a CA.",
  ),
  KubeletCertificateExpiring: advice(
    "certificates",
    getCertificates,
    "Check that the kubelet runs, and reaches the apiservers.",
  ),
  CertificatesUnwatched: advice("certificates", commands.planAgents, "Update the agents of the control plane."),
  BackupsUnconfigured: advice("backups", commands.createBackupPolicy, "Give the cluster a backup policy."),
  MachinePoolFailing: advice(
    "machine pools",
    describeMachinePool,
    "If the error lasts, fix the template, the quota or the account.",
  ),
  MachinesUnaccounted: advice("machine pools", describeMachinePool, "Delete the machines that you do not want."),
  RolloutPaused: advice("rollouts", rolloutStatus, "Resume it, or abort it."),
  ConfigurationPending: advice(
    "pending changes",
    commands.planConfiguration,
    "Read the plan, and start a configuration rollout.",
  ),
  TemplatePending: advice("pending changes", commands.replacePool, "Roll the template out."),
  VersionSkew: advice("versions", getNodes, "Upgrade the cluster, so that every node runs one minor version."),
  AgentsOutdated: advice(
    "versions",
    commands.planAgents,
    "Start a rollout of agents, or run each node's join line again.",
  ),
  ManifestFailing: advice("pod network", commands.getManifests, "Correct the manifest, and save it again."),
  PodCIDRsLow: advice("pod network", describeCluster, "Add a range to the cluster's podCIDRs."),
  CloudUnavailable: advice(
    "cloud accounts",
    commands.getProviders,
    "If the error lasts, check the cloud's status and the account's endpoint.",
  ),
  TrafficFailing: advice(
    "traffic",
    commands.describe,
    "If the error lasts, check the account's permissions, and that the thing still exists.",
  ),
  WebhookFailing: advice("webhooks", commands.testWebhook, "Fix the receiver, or save the webhook with another URL."),
} satisfies Record<string, FindingKind>;

const { deploy } = commands;

export const deploymentFindingKinds = {
  RollcallUnusable: broken("secrets", deploy, "Check the address and the token. If a secret is missing, deploy again."),
  MigrationsMissing: broken("migrations", deploy, "Deploy again, which applies them."),
  CronsStopped: broken(
    "crons",
    deploy,
    "Deploy again, which sets the cron triggers. New ones take up to 15 minutes to start.",
  ),
  DatabaseAhead: advice("migrations", deploy, "Install the newer Rollcall, and deploy it."),
  SecretWeak: advice("secrets", () => "openssl rand -hex 32", "Rotate it to a long random value."),
  RotationUnfinished: advice(
    "secrets",
    () => "npx wrangler secret delete ROLLCALL_PREVIOUS_SECRET",
    "Delete it, once two hours have passed since the rotation.",
  ),
  BindingMissing: advice("storage", deploy, "Deploy again. For R2, first enable it in Cloudflare's dashboard."),
  DatabaseFilling: advice(
    "storage",
    () => "rollcall get clusters",
    "Delete clusters that you no longer need, or change the plan.",
  ),
  HeadroomLow: advice(
    "headroom",
    () => "rollcall deploy --var PLAN=paid",
    "Move to the Workers Paid plan and say so, or have the nodes call less often.",
  ),
} satisfies Record<string, FindingKind>;

export const findingKinds = { ...clusterFindingKinds, ...deploymentFindingKinds };
export type FindingReason = keyof typeof findingKinds;
export const findingReasons = Object.keys(findingKinds) as FindingReason[];
