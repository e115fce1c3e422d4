import { cloudListings, joinRequests } from "./access-schema.ts";
import { backupSecrets, backups, restores } from "./backup-schema.ts";
import { configurations, fileContents } from "./configuration-schema.ts";
import { trafficBindings } from "./endpoint-schema.ts";
import { censuses, headcounts, readiness, removalCounts, tombstones } from "./history-schema.ts";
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
  nodeAddresses,
  nodes,
  podBlocks,
  reconcilerRuns,
} from "./schema.ts";
import { tasks } from "./task-schema.ts";
import { webhooks } from "./webhook-schema.ts";

/** The tables in which a cluster has rows for each node, or for each thing that has happened. */
export const largeTables = [
  nodes,
  nodeAddresses,
  memberships,
  podBlocks,
  tasks,
  rolloutSteps,
  conditions,
  events,
  tombstones,
];

/** Every table whose rows belong to a cluster. They go when it does. */
export const clusterTables = [
  ...largeTables,
  apiserverLists,
  backups,
  backupSecrets,
  censuses,
  cloudAccounts,
  cloudListings,
  configurations,
  controlPlanes,
  fileContents,
  headcounts,
  joinRequests,
  joinTokens,
  machinePools,
  manifestParts,
  manifests,
  poolMachines,
  readiness,
  reconcilerRuns,
  removalCounts,
  restores,
  rollouts,
  trafficBindings,
  webhooks,
];
