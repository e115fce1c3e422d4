import type { OpenAPIHono } from "@hono/zod-openapi";
import { openServices } from "../db/services.ts";
import { Problem, quote } from "../lib/problem.ts";
import { VERSION } from "../lib/version.ts";
import { openHeartbeats } from "../nodes/group-commit/index.ts";
import { adminTokenRoutes } from "./admin-tokens.ts";
import { adoptionRoutes } from "./adoption.ts";
import { apiserverRoutes } from "./apiservers.ts";
import { auditRoutes } from "./audit.ts";
import { backupRoutes } from "./backups/index.ts";
import { certificateRoutes } from "./certificates.ts";
import { clusterFileRoutes } from "./cluster-file.ts";
import { clusterRoutes } from "./clusters.ts";
import { cordonRoutes } from "./cordons.ts";
import { doorbellRoutes } from "./doorbell.ts";
import { endpointRoutes } from "./endpoints/index.ts";
import { answerFailure, problemResponse } from "./errors.ts";
import { eventRoutes } from "./events.ts";
import { heartbeatRoutes } from "./heartbeat.ts";
import { joinRoutes } from "./join.ts";
import { joinRequestRoutes } from "./join-requests.ts";
import { kubeconfigRoutes } from "./kubeconfigs.ts";
import { machinePoolRoutes } from "./machine-pools/index.ts";
import { manifestRoutes } from "./manifests.ts";
import { monitoringRoutes } from "./monitoring/index.ts";
import { nodeConfigurationRoutes } from "./node-configuration.ts";
import { nodeRoutes } from "./nodes.ts";
import { providerRoutes } from "./providers.ts";
import { publicRoutes } from "./public.ts";
import { registerRoutes } from "./register.ts";
import { retirementRoutes } from "./retirement.ts";
import { rolloutRoutes } from "./rollouts.ts";
import type { AppEnv, Reconcilers } from "./router.ts";
import { createRouter } from "./router.ts";
import { shedLoad } from "./shedding.ts";
import { taskRoutes } from "./tasks.ts";
import { tokenRoutes } from "./tokens.ts";
import { warmUp } from "./warm-up.ts";

const routers = [
  publicRoutes,
  registerRoutes,
  heartbeatRoutes,
  doorbellRoutes,
  joinRoutes,
  taskRoutes,
  nodeConfigurationRoutes,
  apiserverRoutes,
  clusterRoutes,
  clusterFileRoutes,
  tokenRoutes,
  joinRequestRoutes,
  adminTokenRoutes,
  auditRoutes,
  nodeRoutes,
  retirementRoutes,
  cordonRoutes,
  certificateRoutes,
  manifestRoutes,
  adoptionRoutes,
  rolloutRoutes,
  backupRoutes,
  kubeconfigRoutes,
  providerRoutes,
  machinePoolRoutes,
  endpointRoutes,
  eventRoutes,
  monitoringRoutes,
];

export function createApp(reconcilers: Reconcilers): OpenAPIHono<AppEnv> {
  const app = createRouter();

  app.use(async (c, next) => {
    const recordBeat = openHeartbeats(c.env, (work) => c.executionCtx.waitUntil(work));
    c.set("services", { ...(await openServices(c.env, c.req.url)), recordBeat });
    c.set("reconcilers", reconcilers);
    c.header("cache-control", "no-store");
    c.header("x-content-type-options", "nosniff");
    shedLoad(c);
    await next();
  });

  for (const router of routers) app.route("/", router);

  for (const name of ["adminToken", "joinToken", "nodeCredential"]) {
    app.openAPIRegistry.registerComponent("securitySchemes", name, { type: "http", scheme: "bearer" });
  }
  app.doc31("/openapi.json", {
    openapi: "3.1.0",
    info: { title: "Rollcall", version: VERSION },
    security: [{ adminToken: [] }],
  });

  app.notFound((c) => {
    const detail = `There is no route ${c.req.method} ${quote(c.req.path)}. See /openapi.json.`;
    return problemResponse(new Problem("route_not_found", detail));
  });
  app.onError(answerFailure);
  warmUp(app);
  return app;
}
