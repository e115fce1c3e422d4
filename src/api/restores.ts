import { z } from "@hono/zod-openapi";
import { restoreStatuses, restoreSteps } from "../backups/rules/restore.ts";
import { limits } from "../lib/limits.ts";
import { wordShape } from "../lib/shape.ts";
import { clusterParams, time } from "./fields.ts";

export const restoreRequestShape = z.strictObject({
  backup: z.string().trim().optional().openapi({ description: "An id, or `latest`. With none, from a survivor." }),
  identity: z.string().max(4096).optional().openapi({
    description:
      "Your age identity file, for a backup whose key Rollcall lacks. It is kept, sealed, until the restore ends.",
  }),
});

export const restoreParams = clusterParams.extend({ id: z.string().openapi({ description: "Or `latest`." }) });

const text = z.string().nullable();
const stepShape = z.object({ name: z.enum(restoreSteps), description: z.string() });
const source = { backup: text.openapi({ description: "Null: from a survivor." }), node: text };

export const restorePlanShape = z
  .object({
    ...source,
    steps: z.array(stepShape),
    lost: z.string().openapi({ description: "What the cluster would no longer have." }),
    needsIdentity: z.boolean(),
    warnings: z.array(z.string()),
    obstacles: z.array(z.string()).openapi({ description: "Why it would be refused. Empty if it would not." }),
  })
  .openapi("RestorePlan");

export const restoreShape = z
  .object({
    id: z.string(),
    status: z.enum(restoreStatuses),
    automatic: z.boolean(),
    ...source,
    steps: z.array(stepShape.extend({ status: z.enum(["pending", "running", "done", "failed"]) })),
    message: text.openapi({ description: "What it waits for, or how it ended." }),
    epoch: z.int().nullable().openapi({ description: "Null while it has stopped nothing." }),
    revision: z.int().nullable(),
    startedAt: time,
    endedAt: time.nullable(),
  })
  .openapi("Restore");

export type WireRestorePlan = z.infer<typeof restorePlanShape>;
export type WireRestore = z.infer<typeof restoreShape>;

export const hostParams = z.object({ id: z.string() });

export const restoredNodesShape = z.object({
  nodes: z.array(z.object({ name: wordShape, uid: wordShape })).max(limits.pageSize),
});

export const staleNodesShape = z.object({ stale: z.array(z.string()) });

export const epochShape = z.object({
  epoch: z.int(),
  fenced: z.boolean().openapi({ description: "The node was in the control plane before that epoch." }),
  caHash: text,
});
