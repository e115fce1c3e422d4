import { z } from "@hono/zod-openapi";
import { nodeName, role, time } from "./fields.ts";
import { pageQuery } from "./paging.ts";

export const joinRequestShape = z
  .object({
    id: z.string(),
    name: z.string(),
    role,
    tokenId: z.string(),
    providerID: z.string().nullable(),
    addresses: z.array(z.string()),
    from: z.string().nullable().openapi({ description: "Where it called from. The fields before are its own word." }),
    askedAt: time,
    lastAskedAt: time,
    approvedAt: time.nullable(),
    cloud: z
      .object({
        provider: z.string(),
        listedAt: time.nullable(),
        state: z.string().nullable(),
        addresses: z.array(z.string()),
        doubt: z
          .string()
          .nullable()
          .openapi({ description: "Null if the machine runs, at the addresses that it states." }),
      })
      .nullable()
      .openapi({ description: "Null if no cloud account covers its providerID." }),
  })
  .openapi("JoinRequest");

export type WireJoinRequest = z.infer<typeof joinRequestShape>;

export const joinRequestsQuery = pageQuery.extend({ name: nodeName.optional() });

export const approveQuery = z.strictObject({ id: z.string().optional() });
