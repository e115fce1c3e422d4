import { limits } from "../lib/limits.ts";
import { takeHeadcount } from "../monitoring/headcount.ts";
import { sweepHealth } from "../nodes/sweep.ts";
import type { Reconciler } from "./reconciler.ts";

export const healthSweep: Reconciler = {
  name: "health-sweep",
  async run(services, cluster) {
    const { onRoll } = await sweepHealth(services, cluster);
    if (onRoll > limits.sampledNodes) await takeHeadcount(services.db, cluster.name);
  },
};
