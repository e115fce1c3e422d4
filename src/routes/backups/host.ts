import { createRoute } from "@hono/zod-openapi";
import { instructionsShape } from "../../api/join.ts";
import { epochShape, hostParams, restoredNodesShape, staleNodesShape } from "../../api/restores.ts";
import { epochFor, fetchBackup, findStaleNodes, instructionsForRestore } from "../../backups/host.ts";
import { limits } from "../../lib/limits.ts";
import { boundedJson } from "../body.ts";
import { atWorkOnly, nodeOnly, withOwnNode } from "../guards.ts";
import { instructionsAsText } from "../join.ts";
import { nodeReply, nodeReplyShape } from "../node-reply.ts";
import { createRouter, jsonBody, problems } from "../router.ts";
import { ageFile, ageFileHeaders } from "./content.ts";

const security = [{ nodeCredential: [] }];

export const hostRoutes = createRouter()
  .openapi(
    createRoute({
      method: "get",
      path: "/v1/epoch",
      summary: "Ask whether this node's control plane is from before a restore. A removed node may too",
      security,
      middleware: [nodeOnly],
      responses: { 200: nodeReplyShape("The cluster's epoch", epochShape), ...problems },
    }),
    async (c) => {
      const reply = { ...(await epochFor(c.var.services, c.var.caller.nodeId)) };
      return nodeReply(c, reply, reply);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: "/v1/restores/{id}/backup",
      summary: "Fetch the backup that is being restored on this node",
      security,
      middleware: [nodeOnly, withOwnNode],
      request: { params: hostParams },
      responses: { 200: ageFile, ...problems },
    }),
    async (c) => c.body(await fetchBackup(c.var.services, c.var.node, c.req.valid("param").id), 200, ageFileHeaders),
  )
  .openapi(
    createRoute({
      method: "get",
      path: "/v1/restores/{id}/instructions",
      summary: "Get this node's own part of kubeadm's configuration",
      security,
      middleware: [nodeOnly, withOwnNode],
      request: { params: hostParams },
      responses: { 200: nodeReplyShape("What to put in place", instructionsShape), ...problems },
    }),
    async (c) => {
      const instructions = await instructionsForRestore(c.var.services, c.var.node, c.req.valid("param").id);
      return nodeReply(c, instructions, instructionsAsText(instructions));
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: "/v1/restores/{id}/nodes",
      summary: "Send a page of the restored Node objects, and learn which to delete",
      security,
      middleware: [nodeOnly, withOwnNode, atWorkOnly, boundedJson(limits.settingsBytes)],
      request: { params: hostParams, body: jsonBody(restoredNodesShape) },
      responses: { 200: nodeReplyShape("Their names", staleNodesShape), ...problems },
    }),
    async (c) => {
      const { services, node } = c.var;
      const reply = { stale: await findStaleNodes(services, node, c.req.valid("param").id, c.req.valid("json").nodes) };
      return nodeReply(c, reply, reply);
    },
  );
