import { createRoute } from "@hono/zod-openapi";
import { doorbellQuery, doorbellReplyShape } from "../api/doorbell.ts";
import { clusterParams, clusterPath } from "../api/fields.ts";
import { parseResourceName } from "../lib/names.ts";
import { listen } from "../nodes/doorbell/listen.ts";
import { nodeOnly } from "./guards.ts";
import { heldNodeReply, nodeReplyShape } from "./node-reply.ts";
import { createRouter, problems } from "./router.ts";

export const doorbellRoutes = createRouter().openapi(
  createRoute({
    method: "get",
    path: `${clusterPath}/doorbell`,
    summary: "Wait until there is a task or a new apiserver list",
    description: "The reply is held open for up to an hour, with an empty line now and then. It is no sign of life.",
    security: [{ nodeCredential: [] }],
    middleware: [nodeOnly],
    request: { params: clusterParams, query: doorbellQuery },
    responses: { 200: nodeReplyShape("Whether there is news", doorbellReplyShape), ...problems },
  }),
  async (c) => {
    const cluster = parseResourceName(c.req.valid("param").cluster);
    const wait = await listen(c.var.services, { cluster, nodeId: c.var.caller.nodeId, ...c.req.valid("query") });
    return heldNodeReply(c, async (hold) => ({ news: await wait(hold) }));
  },
);
