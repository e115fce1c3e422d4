import { createRoute } from "@hono/zod-openapi";
import {
  heartbeatReplyShape,
  heartbeatShape,
  leaveQuery,
  leaveReplyShape,
  type WireHeartbeatReply,
} from "../api/heartbeat.ts";
import { nodeCredential } from "../lib/secrets/bearer.ts";
import { heartbeat } from "../lifecycle/heartbeat.ts";
import { leave } from "../nodes/records.ts";
import { readSmallJson } from "./body.ts";
import { heartbeatingNodeOnly, nodeOnly } from "./guards.ts";
import { keyValueLines, nodeReply, nodeReplyShape, wantsText } from "./node-reply.ts";
import { createRouter, jsonBody, problems } from "./router.ts";
import { tasksAsText } from "./tasks.ts";

export const heartbeatRoutes = createRouter();

// Nearly every request is a heartbeat, so this route is described and served apart, without the validator's layers.
heartbeatRoutes.openAPIRegistry.registerPath({
  method: "post",
  path: "/v1/heartbeat",
  summary: "Say that the node is alive",
  security: [{ nodeCredential: [] }],
  request: { body: jsonBody(heartbeatShape) },
  responses: { 200: nodeReplyShape("The heartbeat is stored", heartbeatReplyShape), ...problems },
});

heartbeatRoutes.post("/v1/heartbeat", heartbeatingNodeOnly, async (c) => {
  const { services, caller } = c.var;
  const result = await heartbeat(services, caller.nodeId, await readSmallJson(c.req.raw, heartbeatShape));
  const reply: Omit<WireHeartbeatReply, "tasks"> = {
    heartbeatSeconds: result.intervalSeconds,
    checkSeconds: result.checkSeconds ?? undefined,
    soonSeconds: result.soonSeconds,
    doorbell: services.doorbellOf !== undefined,
    joinOutlook: result.joinOutlook,
    apiserversVersion: result.apiserversVersion,
    bootstrap: result.bootstrap,
    primaryFamily: result.primaryFamily,
    nodeAddressCIDRs: result.nodeAddressCidrs,
    role: result.role,
    joined: result.joined,
    epoch: result.epoch,
    servedEpoch: result.servedEpoch,
    reservedAddresses: result.reservedAddresses,
    renewCertificates: result.renewCertificates,
    credential: caller.outdated ? await nodeCredential(services.keyring, caller.nodeId) : undefined,
  };
  if (wantsText(c)) return c.text(keyValueLines(reply) + keyValueLines(tasksAsText(result.tasks)));
  return c.json({ ...reply, tasks: result.tasks } satisfies WireHeartbeatReply);
});

heartbeatRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/leave",
    summary: "Take the node off the roll",
    security: [{ nodeCredential: [] }],
    middleware: [nodeOnly],
    request: { query: leaveQuery },
    responses: { 200: nodeReplyShape("The node is removed", leaveReplyShape), ...problems },
  }),
  async (c) => {
    const reply = { id: c.var.caller.nodeId };
    await leave(c.var.services, reply.id, c.req.valid("query").reset ? "Reset" : "Left");
    return nodeReply(c, reply, reply);
  },
);
