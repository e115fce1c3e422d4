import { createRoute, z } from "@hono/zod-openapi";
import { completionShape, partParams, partShape, uploadParams, uploadShape } from "../../api/backups.ts";
import { beginUpload, uploadPart } from "../../backups/uploads.ts";
import { limits } from "../../lib/limits.ts";
import { Problem } from "../../lib/problem.ts";
import { finishBackup } from "../../lifecycle/backups.ts";
import { boundedJson } from "../body.ts";
import { atWorkOnly, nodeOnly, withOwnNode } from "../guards.ts";
import { nodeReply, nodeReplyShape } from "../node-reply.ts";
import { createRouter, jsonBody, problems } from "../router.ts";
import { ageFile } from "./content.ts";

const security = [{ nodeCredential: [] }];

/** A store takes a stream only if its length is known. */
function partOf({ body, headers }: Request): ReadableStream {
  const bytes = Number(headers.get("content-length"));
  if (bytes > limits.backupPartBytes)
    throw new Problem("body_too_large", `A part may have ${limits.backupPartBytes} bytes.`);
  if (!body || !(bytes > 0)) throw new Problem("invalid_request", "A part needs a body and a Content-Length.");
  return body;
}

export const uploadRoutes = createRouter()
  .openapi(
    createRoute({
      method: "post",
      path: "/v1/backups/{id}/upload",
      summary: "Begin the upload of the backup that this node has been told to take",
      security,
      middleware: [nodeOnly, withOwnNode],
      request: { params: uploadParams },
      responses: { 200: nodeReplyShape("The size of every part but the last", uploadShape), ...problems },
    }),
    async (c) => {
      await beginUpload(c.var.services, c.var.node, c.req.valid("param").id);
      const reply = { partBytes: limits.backupPartBytes };
      return nodeReply(c, reply, reply);
    },
  )
  .openapi(
    createRoute({
      method: "put",
      path: "/v1/backups/{id}/parts/{part}",
      summary: "Send a part of it",
      security,
      middleware: [nodeOnly, withOwnNode],
      request: { params: partParams, body: { ...ageFile, description: "The part" } },
      responses: { 200: nodeReplyShape("The part is stored", partShape), ...problems },
    }),
    async (c) => {
      const { id, part } = c.req.valid("param");
      const reply = { etag: await uploadPart(c.var.services, c.var.node, id, part, partOf(c.req.raw)) };
      return nodeReply(c, reply, reply);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: "/v1/backups/{id}/complete",
      summary: "Say that it has passed its trial restore, and that every part is sent",
      security,
      middleware: [nodeOnly, withOwnNode, atWorkOnly, boundedJson(limits.settingsBytes)],
      request: { params: uploadParams, body: jsonBody(completionShape) },
      responses: { 200: nodeReplyShape("The backup is good", z.object({ id: z.string() })), ...problems },
    }),
    async (c) => {
      const reply = c.req.valid("param");
      await finishBackup(c.var.services, c.var.node, reply.id, c.req.valid("json"));
      return nodeReply(c, reply, reply);
    },
  );
