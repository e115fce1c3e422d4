import { and, asc, eq, gt, inArray, type Placeholder, type SQL, sql } from "drizzle-orm";
import type { ClusterSettings } from "../clusters/rules/settings.ts";
import { Problem } from "../lib/problem.ts";
import { type Db, type PageRequest, requireThat, type Statement, unlessTaken } from "./db.ts";
import { poolMachines } from "./machine-pool-schema.ts";
import { prepared } from "./prepared.ts";
import { apiserverLists, clusters } from "./schema.ts";

export type Cluster = typeof clusters.$inferSelect;

/** What follows from a cluster's settings and its nodes. Decisions rest on it as they do on the settings. */
export type Derived = Pick<Cluster, "primaryFamily" | "occupiedBlocks">;

export const isNotDeleted = sql`not is_deleted`;

export function clusterNamed(name: string | Placeholder): SQL {
  return sql`${clusters.name} = ${name} and ${isNotDeleted}`;
}

const selectCluster = prepared(["name"], (db, { name }) => db.select().from(clusters).where(clusterNamed(name)));

export async function findCluster(db: Db, name: string): Promise<Cluster | undefined> {
  return (await selectCluster(db, { name }).all())[0];
}

export function listClusters(db: Db, only: string[] | null, { limit, after = "" }: PageRequest): Promise<Cluster[]> {
  const matches = and(isNotDeleted, gt(clusters.name, after), only === null ? undefined : inArray(clusters.name, only));
  return db.select().from(clusters).where(matches).orderBy(asc(clusters.name)).limit(limit);
}

export function insertCluster(db: Db, cluster: Cluster): Statement[] {
  return [
    unlessTaken([[clusters.name]], db.insert(clusters).values(cluster)),
    db.insert(apiserverLists).values({ cluster: cluster.name }),
  ];
}

const guardSettings = prepared(["name", "revision", "createdAt"], (db, { name, revision, createdAt }) =>
  requireThat(
    db,
    sql`select revision = ${revision} and created_at = ${createdAt} from ${clusters} where name = ${name}`,
  ),
);

/** Pausing, or any other change of settings, voids the decisions that were made before it. */
export function requireSettings(db: Db, { name, revision, createdAt }: Cluster): Statement {
  return guardSettings(db, { name, revision, createdAt });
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
