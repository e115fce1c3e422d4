import { z } from "@hono/zod-openapi";
import { limits } from "../lib/limits.ts";
import { wordShape } from "../lib/shape.ts";
import { cordonOwners } from "../nodes/rules/node-object.ts";
import { cleanError } from "../tasks/rules/answers.ts";
import { taskStatuses } from "../tasks/rules/task.ts";
import { labelMap, time } from "./fields.ts";

/** What an agent is told to do. */
export const tasksShape = z.array(
  z.object({ id: z.string(), verb: z.string(), args: z.record(z.string(), z.string()) }),
);

export const nextTasksShape = z.object({ tasks: tasksShape });

export const taskParams = z.object({ id: z.string() });

/** Each kind of task adds its own fields. */
export function answerShape(results: z.ZodRawShape[]) {
  const common = { ok: z.boolean(), error: z.string().optional(), note: z.string().optional() };
  return z.object({ ...results.reduce((all, fields) => Object.assign(all, fields), {}), ...common });
}

const readMessage = (encoded: string): string => cleanError(new URLSearchParams(`text=${encoded}`).get("text") ?? "");

export const reportPageShape = z.object({
  after: wordShape,
  through: wordShape.nullable(),
  clusterTime: z.int().openapi({ description: "The steward's clock, in milliseconds since 1970." }),
  stewardRenewTime: wordShape.optional().openapi({ description: "Of the steward's own Lease." }),
  nodes: z
    .array(
      z.object({
        name: wordShape,
        uid: wordShape,
        ready: z.boolean(),
        labels: labelMap,
        podCidrs: z.array(wordShape).max(2),
        renewTime: wordShape,
        leaseSeconds: z.int().min(1),
        message: z
          .string()
          .transform(readMessage)
          .optional()
          .openapi({ description: "Why it is not Ready, URL-encoded." }),
        cordonedBy: z.enum(cordonOwners).nullish().openapi({ description: "Null if it is schedulable." }),
      }),
    )
    .max(limits.pageSize),
});

export const pageStoredShape = z.object({ nodes: z.int() });

const text = z.string().nullable();

export const listedTaskShape = z
  .object({
    id: z.string(),
    verb: z.string(),
    status: z.enum(taskStatuses).openapi({ description: "A task that is `delivered` is running, as far as is known." }),
    node: text.openapi({ description: "Who runs it. Null for one that waits for the steward." }),
    owner: z.string().openapi({ description: "What it is done for, such as `rollout/ID` or `manifest/NAME`." }),
    failures: z.int().openapi({ description: "In a row." }),
    error: text.openapi({ description: "The node's own words for the last failure, until a try succeeds." }),
    message: text.openapi({ description: "What the node noted of its success, or why the task was cancelled." }),
    createdAt: time,
    deliveredAt: time.nullable(),
    deadline: time,
    endedAt: time.nullable(),
    retryAt: time.nullable(),
  })
  .openapi("Task");

export type WireTask = z.infer<typeof listedTaskShape>;
