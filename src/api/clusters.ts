import { z } from "@hono/zod-openapi";
import { cniNames } from "../clusters/rules/cni.ts";
import { kubeadmSettingsShape } from "../clusters/rules/kubeadm-settings.ts";
import { maintenanceWindowShape } from "../clusters/rules/maintenance-window.ts";
import { bootstrapModes } from "../clusters/rules/settings.ts";
import { memberHealths } from "../kubeadm/rules/etcd.ts";
import { preflightReasons } from "../kubeadm/rules/preflight.ts";
import { operations } from "../kubeadm/rules/state.ts";
import { parseControlPlaneEndpoint } from "../lib/addresses.ts";
import { canonicalCidr, families } from "../lib/cidr.ts";
import { limits } from "../lib/limits.ts";
import { flag, primaryFamily, time, warnings } from "./fields.ts";
import { sourceFields, sourceShape } from "./manifests.ts";
import { planShape } from "./rollouts.ts";

export const clusterShape = z
  .object({
    name: z.string(),
    bootstrap: z.enum(bootstrapModes),
    paused: z.boolean(),
    podCIDRs: z.array(z.string()),
    serviceCIDRs: z.array(z.string()),
    nodeAddressCIDRs: z.array(z.string()),
    nodeMask: z.object({ ipv4: z.int(), ipv6: z.int() }),
    controlPlaneEndpoint: z.string().nullable(),
    policy: z.object({
      heartbeatSeconds: z.int(),
      longHeartbeatSeconds: z.int(),
      missedBeats: z.int(),
      goneAfterSeconds: z.int(),
      cidrCooldownSeconds: z.int(),
    }),
    kubeadm: z.record(z.string(), z.unknown()),
    cni: z.enum(cniNames).nullable(),
    cniSource: sourceShape.nullable(),
    renewCertificates: z
      .boolean()
      .nullable()
      .openapi({ description: "With null, only if Rollcall built the cluster." }),
    maintenanceWindow: z
      .object({ days: z.array(z.string()), start: z.string(), end: z.string(), timeZone: z.string() })
      .nullable(),
    recovery: z.object({ automatic: z.boolean(), maxBackupAgeSeconds: z.int() }),
    createdAt: time,
  })
  .openapi("Cluster");

export type WireCluster = z.infer<typeof clusterShape>;

const outcomeShape = z.object({ reconciler: z.string(), error: z.string().nullable() });

export type WireOutcome = z.infer<typeof outcomeShape>;

const text = z.string().nullable();

const memberStatusShape = z.object({
  isLeader: z.boolean(),
  dbSize: z.int(),
  dbSizeInUse: z.int(),
  quota: z.int().nullable(),
  alarms: z.array(z.string()),
  revision: z.int(),
  raftTerm: z.int(),
  raftIndex: z.int(),
});

const controlPlaneShape = z.object({
  caHash: z.string(),
  endpoint: z.string(),
  apiserverVersions: z.array(z.string()),
  steward: text,
  epoch: z.int().openapi({ description: "Rises with each restore. 0 before the first." }),
  etcd: z
    .object({
      reportedAt: time,
      quorum: z.boolean(),
      members: z.array(
        z.object({
          id: z.string(),
          name: z.string(),
          peerUrl: z.string(),
          isLearner: z.boolean(),
          health: z.enum(memberHealths),
          nodeId: text,
          status: memberStatusShape
            .nullable()
            .openapi({ description: "Null if it did not answer, or the agent is too old to ask." }),
        }),
      ),
    })
    .nullable(),
  lock: z
    .object({ operation: z.enum(operations), node: z.string(), since: time })
    .nullable()
    .openapi({ description: "What may be taking a control-plane node or an etcd member out, or adding one." }),
  waiting: z
    .array(
      z.object({ operation: z.enum(operations), node: text, reason: z.enum(preflightReasons), message: z.string() }),
    )
    .openapi({ description: "What has yet to pass the preflight, once for each reason." }),
});

export type WireControlPlane = z.infer<typeof controlPlaneShape>;

const pendingChanges = z
  .array(z.object({ setting: z.string(), from: z.unknown(), to: z.unknown() }))
  .openapi({ description: "What is saved, and takes a `configuration` rollout to apply. Null where it is not given." });

export const clusterDetailShape = clusterShape
  .extend({
    primaryFamily,
    disrupted: z.boolean(),
    backups: z.object({
      everySeconds: z.int().nullable().openapi({ description: "Null with no backup policy." }),
      lastGoodAt: time.nullable(),
    }),
    controlPlane: controlPlaneShape.nullable(),
    pendingChanges,
    podCIDRCapacity: z.array(z.object({ family: z.enum(families), total: z.int(), free: z.int() })),
    podCIDRsCountedAt: time.openapi({
      description: "When `podCIDRCapacity` was counted. In a large cluster, up to 15 minutes ago.",
    }),
    reconcilers: z.array(outcomeShape.extend({ succeededAt: time.nullable() })),
  })
  .openapi("ClusterDetail");

export type WireClusterDetail = z.infer<typeof clusterDetailShape>;

export const savedClusterShape = clusterDetailShape.extend({ warnings }).openapi("SavedCluster");

export const outlookShape = z
  .object({
    cluster: clusterShape,
    pendingChanges,
    // `nullable()` would make the named schema itself nullable, for every route that has it.
    plan: z
      .union([planShape, z.null()])
      .openapi({ description: "Of the rollout that would apply them. Null before init." }),
    warnings,
  })
  .openapi("Outlook");

export type WireOutlook = z.infer<typeof outlookShape>;

const DAY_SECONDS = 86_400;

const ranges = z.array(z.string().transform(canonicalCidr)).max(limits.rangesPerCluster).nullish();

const upTo = (most: number) => z.int().min(1).max(most).nullish();

// Strict, because a misspelt "paused" must not pass for success.
export const clusterPatchShape = z.strictObject({
  bootstrap: z.enum(bootstrapModes).nullish(),
  paused: z.boolean().nullish(),
  podCIDRs: ranges,
  serviceCIDRs: ranges,
  nodeAddressCIDRs: ranges,
  nodeMask: z.strictObject({ ipv4: upTo(32), ipv6: upTo(128) }).nullish(),
  controlPlaneEndpoint: z.string().transform(parseControlPlaneEndpoint).nullish(),
  kubeadm: kubeadmSettingsShape.nullish(),
  renewCertificates: z.boolean().nullish(),
  maintenanceWindow: maintenanceWindowShape.nullish(),
  recovery: z
    .strictObject({ automatic: z.boolean().nullish(), maxBackupAgeSeconds: upTo(365 * DAY_SECONDS) })
    .nullish(),
  cni: z.enum(cniNames).nullish(),
  cniSource: z
    .strictObject({
      url: sourceFields.url.refine(
        (url) => !/[?#]/.test(url),
        "it is shown with the settings, so it may have no query",
      ),
      sha256: sourceFields.sha256.optional(),
    })
    .nullish(),
  policy: z
    .strictObject({
      heartbeatSeconds: upTo(3600),
      longHeartbeatSeconds: z.int().min(0).max(3600).nullish(),
      missedBeats: upTo(3600),
      goneAfterSeconds: upTo(30 * DAY_SECONDS),
      cidrCooldownSeconds: upTo(30 * DAY_SECONDS),
    })
    .nullish(),
});

export const deleteClusterQuery = z.strictObject({ force: flag });

export const outcomesShape = z.object({ items: z.array(outcomeShape) });
