import { z } from "@hono/zod-openapi";
import { areas, findingReasons, levels } from "../monitoring/rules/findings/catalog.ts";

export const healthShape = z.object({ ok: z.literal(true) });

export const findingShape = z
  .object({
    reason: z.enum(findingReasons).openapi({ description: "Later releases add more. The runbook has each." }),
    level: z.enum(levels),
    area: z.enum(areas),
    title: z.string(),
    cause: z.string(),
    doing: z.string().nullable().openapi({ description: "What Rollcall does about it meanwhile." }),
    cure: z.string().openapi({ description: "What is left for a person." }),
    command: z.string().openapi({ description: "What to run next." }),
    asOf: z.iso.datetime().openapi({ description: "When its facts were learned." }),
  })
  .openapi("Finding");

export const findingsShape = z
  .object({
    healthy: z.boolean().openapi({ description: "Nothing is broken. There may be advice." }),
    checked: z.array(z.enum(areas)).openapi({ description: "Those with no finding are well." }),
    findings: z.array(findingShape).openapi({ description: "The most urgent first." }),
    workersCountedAt: z.iso.datetime().optional().openapi({
      description: "Where a large cluster's workers are judged by the last health sweep's count, the time of that.",
    }),
  })
  .openapi("Health");

export type WireFinding = z.infer<typeof findingShape>;
export type WireHealth = z.infer<typeof findingsShape>;
