import { z } from "@hono/zod-openapi";
import { accessLevels, adminTokenStates, parseTokenName } from "../access/rules/scope.ts";
import { limits } from "../lib/limits.ts";
import { resourceName, time, ttlSeconds } from "./fields.ts";

const access = z.enum(accessLevels);
const clusters = z.array(z.string()).nullable().openapi({ description: "Null stands for all." });

export const adminTokenRequestShape = z.strictObject({
  name: z.string().transform(parseTokenName),
  access,
  clusters: z.array(resourceName).min(1).max(limits.clustersPerAdminToken).nullish(),
  ttlSeconds: ttlSeconds.nullish(),
});

export const adminTokenShape = z
  .object({
    id: z.string(),
    name: z.string(),
    access,
    clusters,
    state: z.enum(adminTokenStates),
    createdBy: z.string(),
    createdAt: time,
    expiresAt: time.nullable(),
    revokedAt: time.nullable(),
    lastUsedAt: time.nullable().openapi({ description: "To within a minute." }),
    lastUsedFrom: z.string().nullable(),
  })
  .openapi("AdminToken");

export type WireAdminToken = z.infer<typeof adminTokenShape>;

export const newAdminTokenShape = adminTokenShape.extend({ token: z.string() });

export type WireNewAdminToken = z.infer<typeof newAdminTokenShape>;

export const adminTokenParams = z.object({ id: z.string() });

export const identityShape = z
  .object({
    name: z.string(),
    id: z.string().nullable(),
    access,
    clusters,
    expiresAt: time.nullable(),
    kubernetesUser: z.string().nullable().openapi({ description: "The user in its kubeconfigs. With null, any." }),
  })
  .openapi("Identity");

export type WireIdentity = z.infer<typeof identityShape>;
