import { createRoute } from "@hono/zod-openapi";
import { createAdminToken, revokeAdminToken } from "../access/admin-tokens.ts";
import { adminTokenState, kubernetesUserOf } from "../access/rules/scope.ts";
import { type AdminToken, listAdminTokens } from "../access/store.ts";
import type { WireAdminToken } from "../api/admin-tokens.ts";
import {
  adminTokenParams,
  adminTokenRequestShape,
  adminTokenShape,
  identityShape,
  newAdminTokenShape,
} from "../api/admin-tokens.ts";
import { noQuery } from "../api/fields.ts";
import { pageQuery, pageShape } from "../api/paging.ts";
import { rfc3339 } from "../lib/events.ts";
import { smallJson } from "./body.ts";
import { adminOnly } from "./guards.ts";
import { readPage } from "./paging.ts";
import { createRouter, jsonBody, jsonReply, problems } from "./router.ts";

const path = "/v1/admin-tokens";

function present(token: AdminToken): WireAdminToken {
  const { id, name, access, clusters, createdBy, lastUsedFrom } = token;
  return {
    ...{ id, name, access, clusters, state: adminTokenState(token, Date.now()), createdBy },
    createdAt: rfc3339(token.createdAt),
    expiresAt: rfc3339(token.expiresAt),
    revokedAt: rfc3339(token.revokedAt),
    lastUsedAt: rfc3339(token.lastUsedAt),
    lastUsedFrom,
  };
}

export const adminTokenRoutes = createRouter()
  .openapi(
    createRoute({
      method: "post",
      path,
      summary: "Create a named token",
      description: "It may do no more than the caller's, whose `clusters` and end it has unless they are given.",
      middleware: [adminOnly, smallJson],
      request: { query: noQuery, body: jsonBody(adminTokenRequestShape) },
      responses: { 201: jsonReply("The token, shown this once", newAdminTokenShape), ...problems },
    }),
    async (c) => {
      const { token, secret } = await createAdminToken(c.var.services.db, c.var.operator, c.req.valid("json"));
      return c.json({ ...present(token), token: secret }, 201);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path,
      summary: "List the named tokens that reach no cluster beyond the caller's",
      middleware: [adminOnly],
      request: { query: pageQuery },
      responses: { 200: jsonReply("A page of tokens", pageShape(adminTokenShape)), ...problems },
    }),
    async (c) => {
      const page = await readPage(c.req.valid("query"), {
        read: (request) => listAdminTokens(c.var.services.db, c.var.operator.clusters, request),
        keyOf: ({ id }) => id,
        present,
      });
      return c.json(page, 200);
    },
  )
  .openapi(
    createRoute({
      method: "delete",
      path: `${path}/{id}`,
      summary: "Revoke a named token, and those that it made",
      middleware: [adminOnly],
      request: { params: adminTokenParams, query: noQuery },
      responses: { 200: jsonReply("The token", adminTokenShape), ...problems },
    }),
    async (c) =>
      c.json(present(await revokeAdminToken(c.var.services.db, c.var.operator, c.req.valid("param").id)), 200),
  )
  .openapi(
    createRoute({
      method: "get",
      path: "/v1/whoami",
      summary: "Describe the caller's own token",
      middleware: [adminOnly],
      responses: { 200: jsonReply("What it may do", identityShape), ...problems },
    }),
    (c) => {
      const { name, tokenId: id, access, clusters, expiresAt } = c.var.operator;
      const kubernetesUser = kubernetesUserOf(c.var.operator);
      return c.json({ name, id, access, clusters, expiresAt: rfc3339(expiresAt), kubernetesUser }, 200);
    },
  );
