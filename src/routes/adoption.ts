import { createRoute, type z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { adoptionQuery, adoptionShape, type WireAdoption } from "../api/adoption.ts";
import { clusterParams, clusterPath } from "../api/fields.ts";
import { parseDocuments } from "../lib/documents/index.ts";
import { limits } from "../lib/limits.ts";
import { adopt, clusterToAdopt, withoutRemovedNodes } from "../registration/adoption.ts";
import { takeInventory } from "../registration/rules/inventory.ts";
import { readText } from "./body.ts";
import { adminOnly, nodeOnly, withCluster, withOwnNode } from "./guards.ts";
import { type AppEnv, createRouter, jsonReply, problems } from "./router.ts";

const body = {
  description: "`kubectl get` output, as JSON or YAML",
  content: { "*/*": { schema: { type: "string" } } },
} as const;

async function adoptBody(
  c: Context<AppEnv>,
  cluster: string,
  { dryRun, component }: z.infer<typeof adoptionQuery>,
  caller: "admin" | "agent",
): Promise<WireAdoption> {
  const given = takeInventory(parseDocuments(await readText(c.req.raw, limits.manifestBytes)), component);
  const inventory = caller === "admin" ? given : await withoutRemovedNodes(c.var.services.db, cluster, given);
  const { nodes, ...rest } = await adopt(c.var.services, cluster, inventory, dryRun);
  const presented = nodes.map(({ uid: _, providerId, podCidrs, ...node }) => ({
    ...node,
    providerID: providerId,
    podCIDRs: podCidrs,
  }));
  return { nodes: presented, ...rest };
}

const responses = { 200: jsonReply("What was, or would be, recorded", adoptionShape), ...problems };

export const adoptionRoutes = createRouter()
  .openapi(
    createRoute({
      method: "post",
      path: `${clusterPath}/adopt`,
      summary: "Record a cluster that something else built",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: adoptionQuery, body },
      responses,
    }),
    async (c) => c.json(await adoptBody(c, c.var.cluster.name, c.req.valid("query"), "admin"), 200),
  )
  .openapi(
    createRoute({
      method: "post",
      path: "/v1/adopt",
      summary: "The same, from the agent of one of its control-plane nodes",
      security: [{ nodeCredential: [] }],
      middleware: [nodeOnly, withOwnNode],
      request: { query: adoptionQuery, body },
      responses,
    }),
    async (c) => c.json(await adoptBody(c, clusterToAdopt(c.var.node), c.req.valid("query"), "agent"), 200),
  );
