import { createRoute, z } from "@hono/zod-openapi";
import { secureHeaders } from "hono/secure-headers";
import { gridQuery, historyQuery, nodePageQuery, searchQuery } from "../../api/dashboard.ts";
import { clusterParams, nodeParams } from "../../api/fields.ts";
import { problemShape } from "../../api/problem.ts";
import { assets } from "../../dashboard/assets/index.ts";
import { ClusterPage } from "../../dashboard/cluster-page.tsx";
import { ClustersPage } from "../../dashboard/clusters-page.tsx";
import { EventsPage } from "../../dashboard/events-page.tsx";
import { NodePage } from "../../dashboard/node-page.tsx";
import { paths } from "../../dashboard/paths.ts";
import { ProblemPage } from "../../dashboard/plain-pages.tsx";
import { SearchPage } from "../../dashboard/search-page.tsx";
import { Problem, quote } from "../../lib/problem.ts";
import { readSummaries, readSummary } from "../../monitoring/health.ts";
import { readClusterView, readHistory, readNodeView, readSearchView } from "../../monitoring/views.ts";
import { withCluster } from "../guards.ts";
import { createRouter } from "../router.ts";
import { yardstickOf } from "./health.ts";
import { SESSION_COOKIE } from "./session.ts";
import { htmlReply, signedIn, signInPage, signInRoutes } from "./sign-in.ts";

const page = {
  method: "get" as const,
  tags: ["dashboard"],
  security: [{ session: [] }],
  responses: {
    200: htmlReply("The page"),
    303: { description: "To the sign-in page" },
    default: htmlReply("A refusal"),
  },
};

export const dashboardRoutes = createRouter();

dashboardRoutes.openAPIRegistry.registerComponent("securitySchemes", "session", {
  type: "apiKey",
  in: "cookie",
  name: `__Host-${SESSION_COOKIE}`,
});

dashboardRoutes.use(
  "/dashboard/*",
  secureHeaders({
    xFrameOptions: "DENY",
    referrerPolicy: "same-origin",
    // It would bind the whole host and its subdomains, which is for their owner to decide.
    strictTransportSecurity: false,
    contentSecurityPolicy: {
      defaultSrc: ["'none'"],
      styleSrc: ["'self'"],
      scriptSrc: ["'self'"],
      imgSrc: ["'self'"],
      connectSrc: ["'self'"],
      formAction: ["'self'"],
      baseUri: ["'none'"],
      frameAncestors: ["'none'"],
    },
  }),
  // A browser is shown the problem that the API would have answered with.
  async (c, next) => {
    await next();
    if (c.res.headers.get("content-type") !== "application/problem+json") return;
    const problem = problemShape.parse(await c.res.json());
    const shown = problem.status === 401 ? signInPage(c, problem.detail) : ProblemPage(problem);
    const headers = { "content-type": "text/html; charset=utf-8" };
    c.res = new Response(String(await shown), { status: problem.status, headers });
  },
);

dashboardRoutes
  .openapi(createRoute({ ...page, path: "/dashboard", summary: "Every cluster", middleware: [signedIn] }), async (c) =>
    c.html(
      ClustersPage({
        summaries: await readSummaries(c.var.services.db, await yardstickOf(c), c.var.operator.clusters),
        now: Date.now(),
      }),
    ),
  )
  .openapi(
    createRoute({
      ...page,
      path: "/dashboard/search",
      summary: "Nodes of every cluster, live or removed",
      middleware: [signedIn],
      request: { query: searchQuery },
    }),
    async (c) => {
      const now = Date.now();
      const view = await readSearchView(c.var.services.db, c.var.operator.clusters, c.req.valid("query").q ?? "", now);
      return c.html(SearchPage({ view, now }));
    },
  )
  .openapi(
    createRoute({
      ...page,
      path: "/dashboard/clusters/{cluster}",
      summary: "A cluster and its nodes",
      middleware: [signedIn],
      request: { params: clusterParams, query: gridQuery },
    }),
    async (c) => {
      const { db } = c.var.services;
      const summary = await readSummary(db, await yardstickOf(c), c.req.valid("param").cluster, { countsAfresh: true });
      return c.html(ClusterPage({ view: await readClusterView(db, summary, c.req.valid("query")), now: summary.now }));
    },
  )
  .openapi(
    createRoute({
      ...page,
      path: "/dashboard/clusters/{cluster}/events",
      summary: "A cluster's events",
      middleware: [signedIn, withCluster],
      request: { params: clusterParams, query: historyQuery },
    }),
    async (c) => {
      const { cluster, services } = c.var;
      const history = await readHistory(services.db, cluster.name, c.req.valid("query").before);
      return c.html(EventsPage({ cluster, history, now: Date.now() }));
    },
  )
  .openapi(
    createRoute({
      ...page,
      path: "/dashboard/clusters/{cluster}/nodes/{name}",
      summary: "A node, live or removed, and its timeline",
      middleware: [signedIn, withCluster],
      request: { params: nodeParams, query: nodePageQuery },
    }),
    async (c) => {
      const now = Date.now();
      const which = { name: c.req.valid("param").name, ...c.req.valid("query") };
      return c.html(NodePage({ view: await readNodeView(c.var.services.db, c.var.cluster, which, now), now }));
    },
  )
  .openapi(
    createRoute({
      ...page,
      path: "/dashboard/assets/{file}",
      summary: "The dashboard's style sheet, script and icon",
      security: [],
      request: { params: z.object({ file: z.string() }) },
      responses: { 200: { description: "The file" }, default: htmlReply("A refusal") },
    }),
    (c) => {
      const { file } = c.req.valid("param");
      const asset = Object.values(assets).find(({ name }) => name === file);
      if (!asset) throw new Problem("route_not_found", `The dashboard has no file ${quote(file)}.`);
      return c.body(asset.text, 200, { "content-type": asset.type, "cache-control": "max-age=31536000, immutable" });
    },
  )
  .route("/", signInRoutes);

for (const path of ["/", `${paths.home}/`]) {
  const responses = { 302: { description: "To the dashboard" } };
  const route = createRoute({ ...page, path, summary: "Where a browser may be sent", security: [], responses });
  dashboardRoutes.openapi(route, (c) => c.redirect(paths.home));
}
