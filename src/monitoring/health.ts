import { tryStorage } from "../backups/policy.ts";
import { probeAccount } from "../clouds/observe.ts";
import { listCloudAccounts } from "../clouds/store/accounts.ts";
import { type Cluster, clusterNotFound } from "../db/clusters.ts";
import type { Db } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { Problem } from "../lib/problem.ts";
import { healthOf } from "./rules/findings/cluster.ts";
import { type DeploymentFacts, deploymentHealthOf } from "./rules/findings/deployment.ts";
import type { Health, Sighting } from "./rules/findings/finding.ts";
import { HEADCOUNT_LASTS_MS } from "./rules/headcount.ts";
import { type Examined, reconcilerHealth } from "./rules/overview.ts";
import { compareMigrations, readCrons, readUsage } from "./store/deployment.ts";
import { readOverviews, type StoredOverview } from "./store/overview.ts";

/** What this Worker would have a cluster be like. */
export interface Yardstick {
  reconcilers: string[];
  agentDigest: string;
}

/** The one reading of a cluster that the doctor, the dashboard and the metrics share. */
export type Summary = StoredOverview & Examined & Health;

export interface Reading {
  /** What a live call has just shown. */
  probed?: Sighting[];
  /** For a page that lists the nodes, and whose counts must agree with its list. */
  countsAfresh?: boolean;
}

export async function readSummaries(
  db: Db,
  { reconcilers, agentDigest }: Yardstick,
  only: string[] | null,
  { probed, countsAfresh }: Reading = {},
): Promise<Summary[]> {
  const now = Date.now();
  const countedSince = countsAfresh ? Number.MAX_SAFE_INTEGER : now - HEADCOUNT_LASTS_MS;
  return (await readOverviews(db, { now, countedSince, only })).map((overview) => {
    const examined = { ...overview, now, agentDigest, reconcilers: reconcilerHealth(overview, reconcilers, now) };
    return { ...examined, ...healthOf(examined, probed) };
  });
}

export async function readSummary(db: Db, yardstick: Yardstick, name: string, reading?: Reading): Promise<Summary> {
  const [summary] = await readSummaries(db, yardstick, [name], reading);
  if (!summary) throw clusterNotFound(name);
  return summary;
}

async function probeBucket(services: Services, { name, backupPolicy }: Cluster): Promise<Sighting[]> {
  try {
    if (backupPolicy) await tryStorage(services, name, backupPolicy.storage);
    return [];
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return [{ reason: "BucketUnusable", title: "The backups' bucket cannot be used", cause: error.message }];
  }
}

/** Calls each cloud account and the bucket first. What the accounts say is recorded, so every view of them agrees. */
export async function probeCluster(services: Services, yardstick: Yardstick, cluster: Cluster): Promise<Summary> {
  const accounts = await listCloudAccounts(services.db, cluster.name);
  const [probed] = await Promise.all([
    probeBucket(services, cluster),
    ...accounts.map((account) => probeAccount(services, account)),
  ]);
  return readSummary(services.db, yardstick, cluster.name, { probed });
}

export type Setup = Pick<DeploymentFacts, "secretLengths" | "missingBindings" | "plan">;

/** `only` is the token's clusters, of which a scoped one learns no more than it could by reading them. */
export async function readDeploymentHealth(db: Db, setup: Setup, only: string[] | null): Promise<Health> {
  const migrations = await compareMigrations(db);
  const isReadable = migrations.missing.length === 0;
  const [crons, whole] = await Promise.all([
    isReadable ? readCrons(db, only) : undefined,
    isReadable && only === null ? readUsage(db, Date.now() - HEADCOUNT_LASTS_MS) : undefined,
  ]);
  return deploymentHealthOf({ ...setup, migrations, crons, ...whole }, Date.now());
}
