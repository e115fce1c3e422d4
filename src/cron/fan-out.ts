import { readClusterNames } from "../db/reconciler-runs.ts";
import { type Env, openServices, placement } from "../db/services.ts";
import { logFailure } from "../lib/log.ts";
import { runCron, schedule } from "./index.ts";
import type { ClusterReconciler } from "./object.ts";

export interface CronEnv extends Env {
  /** Without it, one invocation takes the clusters in turn. */
  RECONCILERS?: DurableObjectNamespace<ClusterReconciler>;
}

/** Clusters start this far apart, or closer if that would take too long, so that their queries do not reach D1 together. */
const SPACING_MS = { each: 50, all: 45_000 };

/** Has each cluster's own object run the trigger, so that none waits for another, and this makes one query. */
export async function fanOut(env: CronEnv, cron: string): Promise<void> {
  const services = await openServices(env);
  const { RECONCILERS } = env;
  if (!RECONCILERS) return runCron(services, cron);

  const names = await readClusterNames(services.db);
  const spacingMs = Math.min(SPACING_MS.each, SPACING_MS.all / names.length);
  const passes = names.map(async (cluster, index) => {
    if (index > 0) await scheduler.wait(index * spacingMs);
    for (const trigger of cron in schedule ? [cron] : Object.keys(schedule)) {
      try {
        await RECONCILERS.getByName(cluster, placement(env)).run(cluster, trigger);
      } catch (error) {
        // Passes are safe to repeat, and a cluster must be looked after even when objects are out of reach.
        logFailure("a cluster's object failed", error, { cluster });
        await runCron(services, trigger, cluster);
      }
    }
  });
  const failed = (await Promise.allSettled(passes)).find((pass) => pass.status === "rejected");
  if (failed) throw failed.reason;
}
