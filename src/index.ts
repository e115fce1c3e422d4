import { type CronEnv, fanOut } from "./cron/fan-out.ts";
import { reconcilers } from "./cron/index.ts";
import { createApp } from "./routes/index.ts";
import type { Bindings } from "./routes/router.ts";

export { ClusterReconciler } from "./cron/object.ts";
export { Doorbells } from "./nodes/doorbell/object.ts";
export { HeartbeatWriter } from "./nodes/group-commit/writer.ts";

export default {
  fetch: createApp(reconcilers).fetch,
  scheduled: (controller, env): Promise<void> => fanOut(env, controller.cron),
} satisfies ExportedHandler<Bindings & CronEnv>;
