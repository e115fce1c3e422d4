import { createRoute } from "@hono/zod-openapi";
import {
  instructionsShape,
  joinRequestShape,
  requirementsShape,
  resetReplyShape,
  resetRequestShape,
} from "../api/join.ts";
import { type Instructions, join, requirementsFor } from "../kubeadm/join.ts";
import { askForStep } from "../kubeadm/retirement.ts";
import { toBase64 } from "../lib/secrets/bytes.ts";
import { smallJson } from "./body.ts";
import { nodeOnly, withOwnNode } from "./guards.ts";
import { filesAsText } from "./node-configuration.ts";
import { nodeReply, nodeReplyShape, type TextFields } from "./node-reply.ts";
import { createRouter, jsonBody, problems } from "./router.ts";

export function instructionsAsText(instructions: Instructions): TextFields {
  if (instructions.action === "wait") return instructions;
  const { config, patches, files, ...rest } = instructions;
  return { ...rest, config: toBase64(config), ...filesAsText(patches, files) };
}

export const joinRoutes = createRouter()
  .openapi(
    createRoute({
      method: "get",
      path: "/v1/join",
      summary: "What a machine must have before it joins",
      security: [{ nodeCredential: [] }],
      middleware: [nodeOnly, withOwnNode],
      responses: { 200: nodeReplyShape("The requirements", requirementsShape), ...problems },
    }),
    async (c) => {
      const requirements = { ...(await requirementsFor(c.var.services, c.var.node)) };
      return nodeReply(c, requirements, requirements);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: "/v1/join",
      summary: "Ask to run kubeadm, or say how it went",
      security: [{ nodeCredential: [] }],
      middleware: [nodeOnly, withOwnNode, smallJson],
      request: { body: jsonBody(joinRequestShape) },
      responses: { 200: nodeReplyShape("What to do", instructionsShape), ...problems },
    }),
    async (c) => {
      const pending = join(c.var.services, c.var.node, c.req.valid("json"));
      // Attaching a reserved IP can replace the caller's own address, and so cut this very connection.
      c.executionCtx.waitUntil(Promise.allSettled([pending]));
      const instructions = await pending;
      return nodeReply(c, instructions, instructionsAsText(instructions));
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: "/v1/reset",
      summary: "Ask for this node to be drained, or for its etcd member to be removed",
      description: "Ask every few seconds until `done`. A request that is no longer being asked lapses.",
      security: [{ nodeCredential: [] }],
      middleware: [nodeOnly, withOwnNode, smallJson],
      request: { body: jsonBody(resetRequestShape) },
      responses: {
        200: nodeReplyShape("How far it is", resetReplyShape),
        ...problems,
      },
    }),
    async (c) => {
      const reason = await askForStep(c.var.services, c.var.node, c.req.valid("json"));
      const reply = { done: reason === undefined, reason };
      return nodeReply(c, reply, reply);
    },
  );
