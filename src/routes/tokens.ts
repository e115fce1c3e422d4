import { createRoute } from "@hono/zod-openapi";
import { clusterParams, clusterPath, noQuery } from "../api/fields.ts";
import { pageQuery, pageShape } from "../api/paging.ts";
import {
  newTokenShape,
  revokedTokenShape,
  revokeQuery,
  tokenParams,
  tokenRequestShape,
  tokenShape,
  type WireToken,
} from "../api/tokens.ts";
import { kubeadmWarnings } from "../clusters/rules/kubeadm/warnings.ts";
import { rfc3339 } from "../lib/events.ts";
import { tokenState } from "../registration/rules/tokens.ts";
import { type JoinToken, listTokens } from "../registration/store/tokens.ts";
import { createToken, revoke } from "../registration/tokens.ts";
import { smallJson } from "./body.ts";
import { adminOnly, withCluster } from "./guards.ts";
import { shownTo } from "./operators.ts";
import { readPage } from "./paging.ts";
import { createRouter, jsonBody, jsonReply, problems } from "./router.ts";

function present(token: JoinToken): WireToken {
  return {
    id: token.id,
    role: token.role,
    description: token.description,
    labels: token.labels,
    kubeadm: token.kubeadm,
    provider: token.provider,
    requireApproval: token.requireApproval,
    machine: token.machine,
    state: tokenState(token, Date.now()),
    uses: token.uses,
    maxUses: token.maxUses,
    createdAt: rfc3339(token.createdAt),
    expiresAt: rfc3339(token.expiresAt),
    revokedAt: rfc3339(token.revokedAt),
    lastUsedAt: rfc3339(token.lastUsedAt),
    lastUsedFrom: token.lastUsedFrom,
  };
}

export const tokenRoutes = createRouter()
  .openapi(
    createRoute({
      method: "post",
      path: `${clusterPath}/tokens`,
      summary: "Create a join token",
      middleware: [adminOnly, withCluster, smallJson],
      request: { params: clusterParams, query: noQuery, body: jsonBody(tokenRequestShape) },
      responses: {
        201: jsonReply("The token, shown this once", newTokenShape),
        ...problems,
      },
    }),
    async (c) => {
      const { token, secret } = await createToken(c.var.services.db, c.var.cluster.name, c.req.valid("json"));
      const warnings = kubeadmWarnings(c.var.cluster.bootstrap, token.kubeadm);
      return c.json({ ...present(token), token: secret, warnings }, 201);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: `${clusterPath}/tokens`,
      summary: "List join tokens",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: pageQuery },
      responses: { 200: jsonReply("A page of tokens", pageShape(tokenShape)), ...problems },
    }),
    async (c) => {
      const page = await readPage(c.req.valid("query"), {
        read: (request) => listTokens(c.var.services.db, c.var.cluster.name, request),
        keyOf: (token) => token.id,
        present: (token) => shownTo(c.var.operator, present(token)),
      });
      return c.json(page, 200);
    },
  )
  .openapi(
    createRoute({
      method: "delete",
      path: `${clusterPath}/tokens/{id}`,
      summary: "Revoke a join token",
      description: "With `removeNodes`, the nodes that it let in are removed too, heartbeating or not.",
      middleware: [adminOnly, withCluster],
      request: { params: tokenParams, query: revokeQuery },
      responses: { 200: jsonReply("The token", revokedTokenShape), ...problems },
    }),
    async (c) => {
      const { cluster, id } = c.req.valid("param");
      const { token, removedNodes } = await revoke(c.var.services, cluster, id, c.req.valid("query").removeNodes);
      return c.json({ ...present(token), removedNodes }, 200);
    },
  );
