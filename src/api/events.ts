import { z } from "@hono/zod-openapi";
import { nodeName, time } from "./fields.ts";
import { pageQuery } from "./paging.ts";

export const eventShape = z
  .object({
    id: z.int(),
    at: time,
    node: z.string().nullable(),
    nodeId: z.string().nullable(),
    reason: z.string(),
    message: z.string(),
    evidence: z.record(z.string(), z.unknown()),
    actor: z.string().nullable().openapi({ description: "The name of the admin token whose request recorded it." }),
    actorAddress: z.string().nullable(),
    count: z.int(),
    lastAt: time,
  })
  .openapi("Event");

export type WireEvent = z.infer<typeof eventShape>;

export const eventsQuery = pageQuery.extend({
  node: nodeName.optional(),
  reason: z.string().optional(),
  actor: z.string().optional(),
});
