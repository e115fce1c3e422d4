import { reconcileMachinePools } from "../machine-pools/reconcile.ts";
import type { Reconciler } from "./reconciler.ts";

export const machinePools: Reconciler = {
  name: "machine-pools",
  run: (services, cluster, { onDemand }) => reconcileMachinePools(services, cluster.name, onDemand),
};
