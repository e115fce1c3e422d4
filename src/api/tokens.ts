import { z } from "@hono/zod-openapi";
import { nodeSettingsShape } from "../clusters/rules/kubeadm-settings.ts";
import { tokenStates } from "../registration/rules/tokens.ts";
import { clusterParams, flag, labelMap, labels, resourceName, role, time, ttlSeconds, warnings } from "./fields.ts";

export const tokenRequestShape = z.strictObject({
  role,
  description: z
    .string()
    .max(200)
    .regex(/^\P{C}*$/u, "expected one line of text")
    .nullish(),
  ttlSeconds: ttlSeconds.nullish(),
  maxUses: z.int().min(1).nullish(),
  labels: labels.nullish(),
  kubeadm: nodeSettingsShape.nullish(),
  provider: resourceName.nullish().openapi({ description: "A cloud account that must show the machine." }),
  requireApproval: z.boolean().nullish(),
});

export const tokenShape = z
  .object({
    id: z.string(),
    role,
    description: z.string().nullable(),
    labels: labelMap,
    kubeadm: z.record(z.string(), z.unknown()),
    provider: z.string().nullable(),
    requireApproval: z.boolean(),
    machine: z.string().nullable().openapi({ description: "The one machine of a pool that it lets in." }),
    state: z.enum(tokenStates),
    uses: z.int(),
    maxUses: z.int().nullable(),
    createdAt: time,
    expiresAt: time.nullable(),
    revokedAt: time.nullable(),
    lastUsedAt: time.nullable(),
    lastUsedFrom: z.string().nullable(),
  })
  .openapi("JoinToken");

export type WireToken = z.infer<typeof tokenShape>;

export const newTokenShape = tokenShape.extend({ token: z.string(), warnings });

export type WireNewToken = z.infer<typeof newTokenShape>;

export const tokenParams = clusterParams.extend({ id: z.string() });

export const revokeQuery = z.strictObject({ removeNodes: flag });

export const revokedTokenShape = tokenShape.extend({ removedNodes: z.array(z.string()) });

export type WireRevokedToken = z.infer<typeof revokedTokenShape>;
