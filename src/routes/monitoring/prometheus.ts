import { createRoute, z } from "@hono/zod-openapi";
import { clusterParams } from "../../api/fields.ts";
import { targetQuery, targetsShape } from "../../api/prometheus.ts";
import { VERSION } from "../../lib/version.ts";
import { readSummaries } from "../../monitoring/health.ts";
import { renderMetrics } from "../../monitoring/rules/metrics.ts";
import { listTargets } from "../../monitoring/targets.ts";
import { adminOnly, withCluster } from "../guards.ts";
import { createRouter, jsonReply, problems } from "../router.ts";
import { yardstickOf } from "./health.ts";

export const prometheusRoutes = createRouter()
  .openapi(
    createRoute({
      method: "get",
      path: "/metrics",
      summary: "Metrics of the token's clusters, for Prometheus",
      middleware: [adminOnly],
      responses: {
        200: { description: "The metrics", content: { "text/plain": { schema: z.string() } } },
        ...problems,
      },
    }),
    async (c) => {
      const summaries = await readSummaries(c.var.services.db, await yardstickOf(c), c.var.operator.clusters);
      const text = renderMetrics(summaries, VERSION);
      return c.text(text, 200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" });
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: "/http_sd/{cluster}",
      summary: "A cluster's machines, as targets for Prometheus",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: targetQuery },
      responses: { 200: jsonReply("One group for each node that has a machine", targetsShape), ...problems },
    }),
    async (c) => c.json(await listTargets(c.var.services.db, c.var.cluster, c.req.valid("query")), 200),
  );
