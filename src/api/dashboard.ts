import { z } from "@hono/zod-openapi";
import { statuses } from "../nodes/rules/health.ts";
import { role } from "./fields.ts";

/** A form sends the fields that were left empty too. */
const optional = <Shape extends z.ZodType>(shape: Shape) =>
  z.preprocess((value) => value || undefined, shape.optional());

const position = z.coerce.number().int().min(1);

export const searchQuery = z.object({ q: z.string().trim().max(512).optional() });

export const gridQuery = searchQuery.extend({
  status: optional(z.enum([...statuses, "Removed", "AnyButReady"])),
  role: optional(role),
  page: position.max(1_000_000).default(1),
});

export const historyQuery = z.object({ before: position.optional() });

export const nodePageQuery = historyQuery.extend({ id: z.string().optional() });
