import { createRoute } from "@hono/zod-openapi";
import { eventShape, eventsQuery } from "../api/events.ts";
import { clusterParams, clusterPath } from "../api/fields.ts";
import { pageShape } from "../api/paging.ts";
import { listEvents } from "../db/events.ts";
import { rfc3339 } from "../lib/events.ts";
import { adminOnly, withCluster } from "./guards.ts";
import { readPage } from "./paging.ts";
import { createRouter, jsonReply, problems } from "./router.ts";

export const eventRoutes = createRouter().openapi(
  createRoute({
    method: "get",
    path: `${clusterPath}/events`,
    summary: "List events",
    middleware: [adminOnly, withCluster],
    request: {
      params: clusterParams,
      query: eventsQuery,
    },
    responses: { 200: jsonReply("A page of events, newest first", pageShape(eventShape)), ...problems },
  }),
  async (c) => {
    const query = c.req.valid("query");
    const page = await readPage(query, {
      read: (request) => listEvents(c.var.services.db, c.var.cluster.name, query, request),
      keyOf: (event) => String(event.id),
      present: ({ cluster: _, ...event }) => ({
        ...event,
        at: rfc3339(event.at),
        lastAt: rfc3339(event.lastAt ?? event.at),
      }),
    });
    return c.json(page, 200);
  },
);
