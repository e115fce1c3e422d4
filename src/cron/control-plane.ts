import { backupConditions } from "../backups/rules/conditions.ts";
import { setConditions } from "../db/conditions.ts";
import { reconcileControlPlane } from "../lifecycle/reconcile.ts";
import { rebootInWindow } from "../maintenance/reboots.ts";
import { upkeepConditions } from "../maintenance/rules/conditions.ts";
import type { Reconciler } from "./reconciler.ts";

/** Long enough for a control-plane node to have called, and short enough that Rollcall was not down meanwhile. */
const STEADY_MS = { least: 30_000, most: 5 * 60_000 };

/** Lets deadlines pass when no node calls. The first pass after an outage cannot tell that from the outage itself. */
export const controlPlane: Reconciler = {
  name: "control-plane",
  async run(services, cluster, { onDemand, previousAt = 0 }) {
    const gap = Date.now() - previousAt;
    const isWatching = onDemand || (gap >= STEADY_MS.least && gap <= STEADY_MS.most);
    const { facts } = await reconcileControlPlane(services, { cluster: cluster.name, isCron: true, isWatching });
    await setConditions(services.db, cluster.name, [...upkeepConditions(facts), ...backupConditions(facts)], facts.now);
    await rebootInWindow(services, facts);
  },
};
