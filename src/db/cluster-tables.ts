import { cloudListings, joinRequests } from "./access-schema.ts";
import { backupSecrets, backups, restores } from "./backup-schema.ts";
import { configurations, fileContents } from "./configuration-schema.ts";
import { trafficBindings } from "./endpoint-schema.ts";
import { machinePools, poolMachines } from "./machine-pool-schema.ts";
import { manifestParts, manifests } from "./manifest-schema.ts";
import { rolloutSteps, rollouts } from "./rollout-schema.ts";
import {
  apiserverLists,
  cloudAccounts,
  conditions,
  controlPlanes,
  events,
  joinTokens,
  memberships,
  nodes,
  podBlocks,
  reconcilerRuns,
} from "./schema.ts";
import { tasks } from "./task-schema.ts";
import { webhooks } from "./webhook-schema.ts";

/** Every table whose rows belong to a cluster. They go when it does. */
export const clusterTables = [
  cloudListings,
  joinRequests,
  backups,
  backupSecrets,
  restores,
  machinePools,
  poolMachines,
  trafficBindings,
  rolloutSteps,
  rollouts,
  tasks,
  webhooks,
  apiserverLists,
  cloudAccounts,
  conditions,
  configurations,
  controlPlanes,
  events,
  fileContents,
  joinTokens,
  manifestParts,
  manifests,
  memberships,
  nodes,
  podBlocks,
  reconcilerRuns,
];
