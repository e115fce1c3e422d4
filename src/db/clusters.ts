import { and, asc, eq, gt, inArray, sql } from "drizzle-orm";
import type { ClusterSettings } from "../clusters/rules/settings.ts";
import { Problem } from "../lib/problem.ts";
import { describedAs } from "./audit.ts";
import { clusterTables } from "./cluster-tables.ts";
import { type Db, type PageRequest, requireThat, type Statement, unlessTaken } from "./db.ts";
import { poolMachines } from "./machine-pool-schema.ts";
import { apiserverLists, clusters } from "./schema.ts";

export type Cluster = typeof clusters.$inferSelect;

/** What follows from a cluster's settings and its nodes. Decisions rest on it as they do on the settings. */
export type Derived = Pick<Cluster, "primaryFamily" | "occupiedBlocks">;

export function findCluster(db: Db, name: string): Promise<Cluster | undefined> {
  return db.select().from(clusters).where(eq(clusters.name, name)).get();
}

export function listClusters(db: Db, only: string[] | null, { limit, after = "" }: PageRequest): Promise<Cluster[]> {
  const matches = and(gt(clusters.name, after), only === null ? undefined : inArray(clusters.name, only));
  return db.select().from(clusters).where(matches).orderBy(asc(clusters.name)).limit(limit);
}

export function insertCluster(db: Db, cluster: Cluster): Statement[] {
  return [
    unlessTaken([[clusters.name]], db.insert(clusters).values(cluster)),
    db.insert(apiserverLists).values({ cluster: cluster.name }),
  ];
}

/** Pausing, or any other change of settings, voids the decisions that were made before it. */
export function requireSettings(db: Db, { name, revision, createdAt }: Cluster): Statement {
  const same = and(eq(clusters.name, name), eq(clusters.revision, revision), eq(clusters.createdAt, createdAt));
  return requireThat(db, sql`exists (select 1 from ${clusters} where ${same})`);
}

export function updateSettings(
  db: Db,
  cluster: Cluster,
  settings: Partial<ClusterSettings & Derived & Pick<Cluster, "backupPolicy">>,
): Statement[] {
  return [
    requireSettings(db, cluster),
    db
      .update(clusters)
      .set({ ...settings, revision: cluster.revision + 1 })
      .where(eq(clusters.name, cluster.name)),
  ];
}

export function deleteCluster(db: Db, name: string): Statement[] {
  return [
    ...clusterTables.map((table) => db.delete(table).where(eq(table.cluster, name))),
    describedAs(`Deleted cluster ${name}.`, db.delete(clusters).where(eq(clusters.name, name))),
  ];
}

export function countPoolMachines(db: Db, name: string): Promise<number> {
  return db.$count(poolMachines, eq(poolMachines.cluster, name));
}

export function clusterNotFound(name: string): Problem {
  const cause = `There is no cluster named ${name}.`;
  return new Problem("cluster_not_found", {
    http: `${cause} Create it with PUT /v1/clusters/${name}.`,
    command: `${cause} Create it with: rollcall create cluster ${name}`,
  });
}

export async function getCluster(db: Db, name: string): Promise<Cluster> {
  const cluster = await findCluster(db, name);
  if (!cluster) throw clusterNotFound(name);
  return cluster;
}
