import { sweepHealth } from "../nodes/sweep.ts";
import type { Reconciler } from "./reconciler.ts";

export const healthSweep: Reconciler = {
  name: "health-sweep",
  run: sweepHealth,
};
