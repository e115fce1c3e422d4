import { createRouter } from "../router.ts";
import { backupListRoutes } from "./backups.ts";
import { hostRoutes } from "./host.ts";
import { policyRoutes } from "./policy.ts";
import { restoreRoutes } from "./restores.ts";
import { uploadRoutes } from "./uploads.ts";

export const backupRoutes = createRouter();

for (const routes of [policyRoutes, backupListRoutes, uploadRoutes, restoreRoutes, hostRoutes])
  backupRoutes.route("/", routes);
