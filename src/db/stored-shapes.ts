import { z } from "zod";
import type { BackupPolicy, Bucket, RecoverySettings } from "../clusters/rules/backup-settings.ts";
import type { KubeadmSettings, NodeSettings } from "../clusters/rules/kubeadm-settings.ts";
import type { MaintenanceWindow } from "../clusters/rules/maintenance-window.ts";
import type { Family } from "../lib/cidr.ts";
import { families } from "../lib/cidr.ts";
import type { Evidence } from "../lib/events.ts";
import { type Labels, type Taint, taintEffects } from "../lib/labels.ts";
import { roles } from "../lib/names.ts";
import type { Headcount, StepTally } from "../monitoring/rules/headcount.ts";
import type { CensusCounts } from "../nodes/rules/census.ts";
import type { Certificate } from "../nodes/rules/certificates.ts";
import type { CloudRecord } from "../nodes/rules/cloud-record.ts";
import type { ReportedNodeInfo } from "../nodes/rules/node-info.ts";
import type { Cordon, NodeObjectStatus } from "../nodes/rules/node-object.ts";
import type { Policy } from "../nodes/rules/policy.ts";
import type { ApiserverEntry } from "../nodes/rules/publication.ts";

// What any release stored must go on parsing, so these check structure and no limits, and a new field needs a default.
// Keys are in the order in which the rules write them, because a change is found by comparing JSON.

export const strings = z.array(z.string());
export const source = z.object({ url: z.string(), sha256: z.string() });
export const labels: z.ZodType<Labels> = z.record(z.string(), z.string());
export const evidence: z.ZodType<Evidence> = z.record(z.string(), z.unknown());

export const taints: z.ZodType<Taint[]> = z.array(
  z.object({ key: z.string(), value: z.string().optional(), effect: z.enum(taintEffects) }),
);

export const nodeMask: z.ZodType<Record<Family, number>> = z.object({
  ipv4: z.number().default(24),
  ipv6: z.number().default(64),
});

export const policy: z.ZodType<Policy> = z.object({
  heartbeatSeconds: z.number().default(30),
  longHeartbeatSeconds: z.number().default(600),
  missedBeats: z.number().default(3),
  goneAfterSeconds: z.number().default(120),
  cidrCooldownSeconds: z.number().default(600),
});

export const cloudRecord: z.ZodType<CloudRecord> = z.object({
  scope: z.object({ fingerprint: z.string(), identity: z.string().nullable().default(null) }),
  state: z.enum(["running", "stopped", "terminated", "transitional", "absent"]),
  absentSince: z.number().nullable().default(null),
  goneSince: z.number().nullable().default(null),
  held: z.boolean().default(false),
  distrusted: z.boolean().default(false),
});

const textOrNull = z.string().nullable().default(null);

export const certificate: z.ZodType<Certificate> = z.object({
  name: z.string(),
  kind: z.enum(["leaf", "kubelet", "ca"]),
  issuedAt: z.number(),
  expiresAt: z.number(),
  externallyManaged: z.boolean(),
});

export const nodeInfo: z.ZodType<ReportedNodeInfo> = z.object({
  osImage: textOrNull,
  kernelVersion: textOrNull,
  architecture: textOrNull,
  containerRuntimeVersion: textOrNull,
  cgroupVersion: z.number().nullable().default(null),
  etcdVersion: textOrNull,
  configuration: textOrNull,
  bootID: textOrNull,
  rebootRequired: z.boolean().default(false),
  agentDigest: textOrNull,
  certificates: z.array(certificate).default([]),
  problem: z.object({ reason: z.string(), message: z.string() }).nullable().default(null),
  epoch: z.number().nullable().default(null),
  etcdClusterId: textOrNull,
  reportedAt: z.number(),
});

export const nodeObject: z.ZodType<NodeObjectStatus> = z.object({
  state: z.enum(["Ready", "NotReady", "Missing"]),
  message: textOrNull,
  cordonedBy: z.enum(["admin", "rollout", "retirement", "other"]).nullable(),
  since: z.number(),
});

export const cordon: z.ZodType<Cordon> = z.object({
  order: z.enum(["cordon", "drain", "uncordon"]),
  status: z.enum(["pending", "done", "failed"]),
  message: textOrNull,
  at: z.number(),
});

export const maintenanceWindow: z.ZodType<MaintenanceWindow> = z.object({
  days: strings,
  start: z.string(),
  end: z.string(),
  timeZone: z.string(),
});

export const recovery: z.ZodType<RecoverySettings> = z.object({
  automatic: z.boolean(),
  maxBackupAgeSeconds: z.number(),
});

export const bucket: z.ZodType<Bucket> = z.object({
  endpoint: z.string(),
  bucket: z.string(),
  region: z.string(),
  prefix: z.string(),
});

export const backupPolicy: z.ZodType<BackupPolicy> = z.object({
  everySeconds: z.number(),
  keep: z.object({ last: z.number(), daily: z.number(), weekly: z.number() }),
  storage: bucket.nullable(),
  recipient: z.string().nullable(),
  createdAt: z.number(),
});

export const apiserverEntries: z.ZodType<ApiserverEntry[]> = z.array(
  z.object({ nodeId: z.string(), node: z.string(), url: z.string() }),
);

// kubeadm's settings are loose at every level: what Rollcall does not merge into passes through.
const argumentList = z.array(z.object({ name: z.string(), value: z.string() })).optional();
const component = z.looseObject({ extraArgs: argumentList });
const document = z.record(z.string(), z.unknown());

export const nodeSettings = z.looseObject({
  nodeRegistration: z
    .looseObject({
      criSocket: z.string().optional(),
      kubeletExtraArgs: argumentList,
      taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() })).optional(),
    })
    .optional(),
  timeouts: z.record(z.string(), z.string()).optional(),
  patches: z.record(z.string(), z.string()).optional(),
}) satisfies z.ZodType<NodeSettings>;

export const kubeadmSettings = nodeSettings.extend({
  clusterConfiguration: z
    .looseObject({
      kubernetesVersion: z.string().optional(),
      imageRepository: z.string().optional(),
      networking: z.looseObject({}).optional(),
      apiServer: component.extend({ certSANs: strings.optional() }).optional(),
      controllerManager: component.optional(),
      scheduler: component.optional(),
    })
    .optional(),
  kubeletConfiguration: document.optional(),
  kubeProxyConfiguration: document.optional(),
  skipPhases: strings.optional(),
  files: z
    .array(z.object({ path: z.string(), digest: z.string(), mode: z.string(), roles: z.array(z.enum(roles)) }))
    .optional(),
}) satisfies z.ZodType<KubeadmSettings>;

const family = z.enum(families);

export const censusCounts: z.ZodType<CensusCounts> = z.object({
  certificates: z.array(
    z.object({ kind: z.enum(["leaf", "kubelet", "ca"]), firstExpiresAt: z.number(), leastShareLeft: z.number() }),
  ),
  podBlocks: z.array(z.object({ family, mask: z.number().optional(), held: z.number(), resting: z.number() })),
  capacity: z.array(z.object({ family, total: z.number(), free: z.number() })),
});

/** A headcount lasts for minutes, so its lists of words are not checked against this release's. */
const word = <Word extends string>(): z.ZodType<Word> => z.custom<Word>((value) => typeof value === "string");
type Worker = Headcount["workers"][number];

export const headcount: z.ZodType<Headcount> = z.object({
  workers: z.array(
    z.object({
      role: z.enum(roles),
      status: word<Worker["status"]>(),
      keptBecause: word<NonNullable<Worker["keptBecause"]>>().nullable(),
      hidesCertificates: z.boolean(),
      agentDigest: z.string().nullable(),
      isMember: z.boolean(),
      kubeletMinor: z.number(),
      trouble: word<NonNullable<Worker["trouble"]>>().nullable(),
      count: z.number(),
    }),
  ),
  pools: z.record(z.string(), z.record(z.string(), z.number())),
  steps: z.record(z.string(), z.array(z.object({ status: word<StepTally["status"]>(), count: z.number() }))),
  usage: z.object({ heartbeats: z.number(), nodes: z.number() }),
});

export const readinessSamples = z.record(z.string(), z.tuple([z.number(), z.number(), z.number()]));
