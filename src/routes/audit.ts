import { createRoute } from "@hono/zod-openapi";
import { checkReaches } from "../access/rules/scope.ts";
import { auditEntryShape, auditQuery } from "../api/audit.ts";
import { pageShape } from "../api/paging.ts";
import { listAudit } from "../db/audit.ts";
import { rfc3339 } from "../lib/events.ts";
import { adminOnly } from "./guards.ts";
import { readPage } from "./paging.ts";
import { createRouter, jsonReply, problems } from "./router.ts";

export const auditRoutes = createRouter().openapi(
  createRoute({
    method: "get",
    path: "/v1/audit",
    summary: "List what admins have changed and taken, also in clusters that have been deleted",
    middleware: [adminOnly],
    request: { query: auditQuery },
    responses: { 200: jsonReply("A page of entries, newest first", pageShape(auditEntryShape)), ...problems },
  }),
  async (c) => {
    const { operator, services } = c.var;
    const { cluster, actor, ...query } = c.req.valid("query");
    if (cluster !== undefined) checkReaches(operator, cluster);
    const clusters = cluster === undefined ? operator.clusters : [cluster];
    const page = await readPage(query, {
      read: (request) => listAudit(services.db, { clusters, actor }, request),
      keyOf: ({ id }) => String(id),
      present: (entry) => ({ ...entry, at: rfc3339(entry.at) }),
    });
    return c.json(page, 200);
  },
);
