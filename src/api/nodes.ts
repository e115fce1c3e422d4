import { z } from "@hono/zod-openapi";
import { parseTaints } from "../lib/labels.ts";
import { statuses } from "../nodes/rules/health.ts";
import { leaseStates } from "../nodes/rules/long-interval.ts";
import { cordonOrders, cordonOwners, cordonStatuses } from "../nodes/rules/node-object.ts";
import { flag, labelMap, role, taint, time } from "./fields.ts";
import { nodeInfoShape } from "./node-info.ts";
import { pageQuery } from "./paging.ts";

const text = z.string().nullable();

export const nodeShape = z
  .object({
    id: z.string(),
    name: z.string(),
    role,
    status: z.enum([...statuses, "Removed"]),
    labels: labelMap,
    taints: z.array(taint),
    addresses: z.array(z.string()),
    providerID: text,
    podCIDRs: z.array(z.string()),
    kubeletVersion: text,
    agentVersion: text,
    nodeInfo: nodeInfoShape.nullable().openapi({ description: "Null until an agent has said what the machine runs." }),
    apiserverReady: z.boolean(),
    lastSeen: time.nullable(),
    heartbeatSeconds: z.int().nullable().openapi({ description: "The interval that it was last told." }),
    lease: z
      .enum(leaseStates)
      .nullable()
      .openapi({ description: "Null unless that is the long one, with which its Lease is watched." }),
    createdAt: time,
    registeredAt: time.nullable(),
    registeredFrom: text,
    tokenId: text,
    cloudState: text.openapi({ description: "The cloud's last clear answer. Null if none has shown the machine." }),
    cloudAnsweredAt: text.openapi({ description: "It gave that answer then, and may have repeated it since." }),
    fenced: z
      .boolean()
      .openapi({ description: "It was in the control plane before a restore, and has not joined since." }),
    retiring: z.boolean(),
    progress: text.openapi({ description: "What its join or reset waits for, or last failed with." }),
    problems: z
      .array(z.object({ reason: z.string(), message: z.string() }))
      .openapi({ description: "Why it cannot do its job, whatever its status." }),
    cordonedBy: z.enum(cordonOwners).nullable().openapi({ description: "As of the last report on the cluster." }),
    cordon: z
      .object({ order: z.enum(cordonOrders), status: z.enum(cordonStatuses), message: text, at: time })
      .nullable()
      .openapi({ description: "The last order to cordon, drain or uncordon it." }),
    kept: z.object({ why: z.string(), message: z.string() }).nullable(),
    removed: z.object({ at: time, cause: z.string(), message: z.string() }).nullable(),
  })
  .openapi("Node");

export type WireNode = z.infer<typeof nodeShape>;

export const reclaimShape = z.strictObject({
  fingerprint: z.string().regex(/^[0-9a-f]{64}$/, "Give the 64 hex digits that `rollcall-agent status` shows."),
});

export const nodePatchShape = z.strictObject({
  labels: z.record(z.string(), z.string().nullable()).optional(),
  taints: z
    .array(z.strictObject({ key: z.string(), value: z.string().optional(), effect: z.string() }))
    .transform(parseTaints)
    .optional(),
});

export const nodeRoleShape = z.strictObject({ role });

export const createdNodesShape = z.object({ items: z.array(nodeShape), warnings: z.array(z.string()) });

export type WireCreatedNodes = z.infer<typeof createdNodesShape>;

export const nodesQuery = pageQuery.extend({ removed: flag });

export const deleteNodeQuery = z.strictObject({ id: z.string().optional(), force: flag });
