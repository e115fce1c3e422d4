import { createRoute } from "@hono/zod-openapi";
import { etag } from "hono/etag";
import { apiserversQuery, apiserversShape, type WireApiservers } from "../api/apiservers.ts";
import { clusterParams, clusterPath } from "../api/fields.ts";
import { clusterNotFound } from "../db/clusters.ts";
import { urlsOf } from "../nodes/rules/publication.ts";
import { findPublishedList } from "../nodes/store/apiserver-lists.ts";
import { anyOfCluster } from "./guards.ts";
import { keyValueLines, nodeReply, nodeReplyShape, wantsText } from "./node-reply.ts";
import { createRouter, problems } from "./router.ts";

export const apiserverRoutes = createRouter().openapi(
  createRoute({
    method: "get",
    path: `${clusterPath}/apiservers`,
    summary: "The published apiservers",
    security: ["nodeCredential", "joinToken", "adminToken"].map((scheme) => ({ [scheme]: [] })),
    middleware: [anyOfCluster, etag()],
    request: { params: clusterParams, query: apiserversQuery },
    responses: { 200: nodeReplyShape("The list", apiserversShape), 304: { description: "Unchanged" }, ...problems },
  }),
  async (c) => {
    const { cluster } = c.req.valid("param");
    const published = await findPublishedList(c.var.services.db, cluster);
    if (!published) throw clusterNotFound(cluster);
    const { version, stale } = published;
    const apiservers = urlsOf(published);
    const { format = wantsText(c) ? "fields" : "json" } = c.req.valid("query");

    c.header("etag", `"${version}${stale ? "-stale" : ""}-${format}"`);
    c.header("vary", "Accept");
    const list: WireApiservers = { version, stale, apiservers };
    if (format === "json") return c.json(list);
    if (format === "fields") return nodeReply(c, list, list);
    if (format === "text") return c.text(apiservers.map((url) => `${url}\n`).join(""));
    return c.text(
      keyValueLines({
        ROLLCALL_APISERVER: apiservers[0] ?? "",
        ROLLCALL_APISERVERS: apiservers,
        ROLLCALL_APISERVERS_VERSION: version,
      }),
    );
  },
);
