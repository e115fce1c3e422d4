import { z } from "@hono/zod-openapi";

export const doorbellQuery = z.object({
  apiserversVersion: z
    .string()
    .regex(/^\d{1,15}$/, "expected a whole number")
    .transform(Number)
    .openapi({ description: "From the reply to the node's last heartbeat." }),
});

export const doorbellReplyShape = z.object({
  news: z.boolean().openapi({ description: "If so, send a heartbeat. If not, ask again." }),
});
