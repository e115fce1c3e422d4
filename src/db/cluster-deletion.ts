import { eq, sql } from "drizzle-orm";
import { limits } from "../lib/limits.ts";
import { describedAs } from "./audit.ts";
import { oneStepOf } from "./batches.ts";
import { clusterTables, largeTables } from "./cluster-tables.ts";
import { commit, type Db, requireThat, type Statement } from "./db.ts";
import { clusters } from "./schema.ts";

// D1 runs one statement at a time, so deleting all of a large cluster at once would hold up every other's heartbeats.

const smallTables = clusterTables.filter((table) => !largeTables.some((large) => large === table));

/** From this on the cluster is not found, and its tokens, accounts and webhooks are gone. */
export function markDeleted(db: Db, name: string): Statement[] {
  const mark = db.update(clusters).set({ isDeleted: true, revision: sql`revision + 1` }).where(eq(clusters.name, name));
  return [
    describedAs(`Deleted cluster ${name}.`, mark),
    ...smallTables.map((table) => db.delete(table).where(eq(table.cluster, name))),
  ];
}

/** Deletes some of what a deleted cluster has left, and its own row with the last. It does nothing to any other cluster. */
export async function purgeStep(db: Db, name: string): Promise<void> {
  const isDeleted = requireThat(db, sql`select is_deleted from ${clusters} where name = ${name}`);
  const isEmpty = sql.join(
    clusterTables.map((table) => sql`not exists (select 1 from ${table} where cluster = ${name})`),
    sql` and `,
  );
  await commit(db, [
    isDeleted,
    // The small tables too, since a request that was under way may have written to them.
    ...clusterTables.map((table) => db.delete(table).where(oneStepOf(table, eq(table.cluster, name)))),
    db.delete(clusters).where(sql`name = ${name} and ${isEmpty}`),
  ]);
}

export async function isBeingPurged(db: Db, name: string): Promise<boolean> {
  return (await db.$count(clusters, sql`name = ${name} and is_deleted`)) > 0;
}

/** One pass's share of the steps. */
export async function purgeCluster(db: Db, name: string): Promise<void> {
  for (let step = 0; step < limits.deletionStepsPerPass && (await isBeingPurged(db, name)); step++)
    await purgeStep(db, name);
}
