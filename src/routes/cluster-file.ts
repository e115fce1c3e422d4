import { createRoute } from "@hono/zod-openapi";
import { clusterFileShape, filePlanShape } from "../api/cluster-file.ts";
import { clusterParams, clusterPath, noQuery } from "../api/fields.ts";
import { checkFile } from "../cluster-file/check.ts";
import type { Cluster } from "../db/clusters.ts";
import { limits } from "../lib/limits.ts";
import { boundedJson } from "./body.ts";
import { present } from "./cluster-view.ts";
import { patchOf } from "./clusters.ts";
import { adminOnly } from "./guards.ts";
import { createRouter, jsonBody, jsonReply, problems } from "./router.ts";

const view = (cluster: Cluster): object => ({ ...present(cluster), name: null, createdAt: null });

export const clusterFileRoutes = createRouter().openapi(
  createRoute({
    method: "post",
    path: `${clusterPath}/check`,
    summary: "Try all the documents of a cluster file, and save nothing",
    description:
      "Each is the body of its own `PUT`, and is refused as that would refuse it. The cluster need not exist.",
    middleware: [adminOnly, boundedJson(limits.clusterFileBytes)],
    request: { params: clusterParams, query: noQuery, body: jsonBody(clusterFileShape) },
    responses: {
      200: jsonReply("What saving each would do, in the order to save them in", filePlanShape),
      ...problems,
    },
  }),
  async (c) => {
    const { cluster, ...rest } = c.req.valid("json");
    const context = { name: c.req.valid("param").cluster, reachedAt: new URL(c.req.url).origin, view };
    return c.json(
      { items: await checkFile(c.var.services, context, { ...rest, cluster: cluster && patchOf(cluster) }) },
      200,
    );
  },
);
