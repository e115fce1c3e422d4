import { createRoute } from "@hono/zod-openapi";
import { ownTokenShape, registerRequestShape, registrationShape, type WireRegistration } from "../api/registration.ts";
import { effectiveLabels, formatTaint } from "../lib/labels.ts";
import { nodeCredential } from "../lib/secrets/bearer.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { checkToken } from "../registration/rules/tokens.ts";
import { readSmallJson } from "./body.ts";
import { joinTokenOnly } from "./guards.ts";
import { nodeReply, nodeReplyShape } from "./node-reply.ts";
import { callerAddress } from "./operators.ts";
import { admitToQueue, queueRegistration } from "./registration-queue.ts";
import { createRouter, jsonBody, problems } from "./router.ts";

export const registerRoutes = createRouter();

// Thousands come at once, so this route is described and served apart, without the validator's layers.
registerRoutes.openAPIRegistry.registerPath({
  method: "post",
  path: "/v1/register",
  summary: "Register a machine",
  security: [{ joinToken: [] }],
  request: { body: jsonBody(registerRequestShape) },
  responses: {
    201: nodeReplyShape("A new node", registrationShape),
    200: nodeReplyShape("The node that this name and nonce already have", registrationShape),
    ...problems,
  },
});

registerRoutes.post("/v1/register", async (c) => {
  const { services } = c.var;
  const known = await admitToQueue(c);
  const body = await readSmallJson(c.req.raw, registerRequestShape);
  // A member keeps the address that it joined with.
  const candidates = body.member ? [] : (body.candidateAddresses ?? []);
  const { node, cluster, isRepeat } = await queueRegistration(c, known, {
    name: body.name,
    nonceHash: await sha256(body.nonce),
    addresses: body.addresses,
    candidateAddresses: candidates,
    providerId: body.providerID ?? null,
    labels: body.labels ?? {},
    kubeletVersion: body.kubeletVersion || undefined,
    agentVersion: body.agentVersion || undefined,
    apiserverPort: body.apiserverPort ?? 6443,
    podCidrs: body.podCIDRs ?? [],
    member: body.member ?? undefined,
    from: callerAddress(c),
  });
  const reply: WireRegistration = {
    id: node.id,
    cluster: node.cluster,
    name: node.name,
    role: node.role,
    bootstrap: cluster.bootstrap,
    credential: await nodeCredential(services.keyring, node.id),
    podCIDRs: node.podCidrs,
    primaryFamily: cluster.primaryFamily,
    nodeAddressCIDRs: cluster.nodeAddressCidrs,
    labels: effectiveLabels(node),
    taints: node.taints,
    heartbeatSeconds: node.intervalSeconds,
  };
  const labels = Object.entries(reply.labels).map(([key, value]) => `${key}=${value}`);
  return nodeReply(c, reply, { ...reply, labels, taints: reply.taints.map(formatTaint) }, isRepeat ? 200 : 201);
});

registerRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/register",
    summary: "What a machine that registers with this token would become",
    security: [{ joinToken: [] }],
    middleware: [joinTokenOnly],
    responses: { 200: nodeReplyShape("Its cluster and role", ownTokenShape), ...problems },
  }),
  (c) => {
    const { token, cluster } = c.var.authorization;
    checkToken(token, Date.now(), ["used-up"]);
    const reply = { cluster: token.cluster, role: token.role, bootstrap: cluster.bootstrap };
    return nodeReply(c, reply, reply);
  },
);
