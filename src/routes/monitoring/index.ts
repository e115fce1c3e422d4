import { createRouter } from "../router.ts";
import { dashboardRoutes } from "./dashboard.ts";
import { healthRoutes } from "./health.ts";
import { prometheusRoutes } from "./prometheus.ts";
import { webhookRoutes } from "./webhooks.ts";

export const monitoringRoutes = createRouter();

for (const routes of [healthRoutes, webhookRoutes, prometheusRoutes, dashboardRoutes])
  monitoringRoutes.route("/", routes);
