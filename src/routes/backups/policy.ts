import { createRoute } from "@hono/zod-openapi";
import type { WireBackupPolicy } from "../../api/backups.ts";
import { policyPatchShape, policyShape, savedPolicyShape } from "../../api/backups.ts";
import { clusterParams, clusterPath, noQuery } from "../../api/fields.ts";
import { deletePolicy, getPolicy, policyWarnings, savePolicy } from "../../backups/policy.ts";
import type { BackupPolicy } from "../../clusters/rules/backup-settings.ts";
import { smallJson } from "../body.ts";
import { adminOnly, withCluster } from "../guards.ts";
import { createRouter, jsonBody, jsonReply, problems } from "../router.ts";

const path = `${clusterPath}/backup-policy`;

const present = ({ createdAt: _, ...policy }: BackupPolicy): WireBackupPolicy => policy;

export const policyRoutes = createRouter()
  .openapi(
    createRoute({
      method: "put",
      path,
      summary: "Make or change the backup policy",
      description: "An omitted field is left as it is, and null puts back its default. A new bucket is tried first.",
      middleware: [adminOnly, withCluster, smallJson],
      request: { params: clusterParams, query: noQuery, body: jsonBody(policyPatchShape) },
      responses: { 200: jsonReply("The policy", savedPolicyShape), ...problems },
    }),
    async (c) => {
      const policy = await savePolicy(c.var.services, c.var.cluster.name, c.req.valid("json"));
      return c.json({ ...present(policy), warnings: policyWarnings(c.var.cluster, policy) }, 200);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path,
      summary: "Read the backup policy",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams },
      responses: { 200: jsonReply("The policy", policyShape), ...problems },
    }),
    (c) => c.json(present(getPolicy(c.var.cluster)), 200),
  )
  .openapi(
    createRoute({
      method: "delete",
      path,
      summary: "Take no more backups, and keep those that exist",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: noQuery },
      responses: { 200: jsonReply("The policy as it was", policyShape), ...problems },
    }),
    async (c) => c.json(present(await deletePolicy(c.var.services, c.var.cluster.name)), 200),
  );
