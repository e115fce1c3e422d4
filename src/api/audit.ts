import { z } from "@hono/zod-openapi";
import { resourceName, time } from "./fields.ts";
import { pageQuery } from "./paging.ts";

export const auditEntryShape = z
  .object({
    id: z.int(),
    at: time,
    cluster: z.string().nullable(),
    actor: z.string(),
    tokenId: z.string().nullable(),
    from: z.string().nullable(),
    request: z.string(),
    message: z.string().nullable(),
  })
  .openapi("AuditEntry");

export type WireAuditEntry = z.infer<typeof auditEntryShape>;

export const auditQuery = pageQuery.extend({ cluster: resourceName.optional(), actor: z.string().optional() });
