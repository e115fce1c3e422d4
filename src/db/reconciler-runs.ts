import { asc, between, eq, sql } from "drizzle-orm";
import type { Cluster } from "./clusters.ts";
import { type Db, type Statement, unlessClusterGone } from "./db.ts";
import { prepared } from "./prepared.ts";
import { clusters, reconcilerRuns } from "./schema.ts";

export type ReconcilerRun = typeof reconcilerRuns.$inferSelect;
export type NewRun = typeof reconcilerRuns.$inferInsert;
export type RunOutcome = Pick<ReconcilerRun, "reconciler" | "error">;

export interface LastRuns {
  cluster: Cluster;
  /** When each reconciler last took its turn on the cluster, by the reconciler's name. */
  attempts: Record<string, number>;
}

const attempts = sql`(select json_group_object(reconciler, attempted_at) from ${reconcilerRuns}
  where reconciler_runs.cluster = clusters.name)`.mapWith((text: string): LastRuns["attempts"] => JSON.parse(text));

const selectLastRuns = prepared(["first", "last"], (db, { first, last }) =>
  db
    .select({ cluster: clusters, attempts })
    .from(clusters)
    .where(between(clusters.name, first, last))
    .orderBy(asc(clusters.name)),
);

/** One cluster, or all of them by name. Those that are being deleted are among them. */
export function readLastRuns(db: Db, only?: string): Promise<LastRuns[]> {
  return selectLastRuns(db, { first: only ?? "", last: only ?? "~" }).all();
}

const selectNames = prepared([], (db) => db.select({ name: clusters.name }).from(clusters));

export async function readClusterNames(db: Db): Promise<string[]> {
  return (await selectNames(db, {}).all()).map(({ name }) => name);
}

const upsertRun = prepared(["cluster", "reconciler", "attemptedAt", "succeededAt", "error", "hasEnded"], (db, run) => {
  const { hasEnded, ...values } = run;
  // Setting the key, even to itself, would write the index too.
  const set = {
    attemptedAt: sql`excluded.attempted_at`,
    succeededAt: sql`coalesce(excluded.succeeded_at, succeeded_at)`,
    error: sql`iif(${hasEnded}, excluded.error, error)`,
  };
  return db
    .insert(reconcilerRuns)
    .values(values)
    .onConflictDoUpdate({ target: [reconcilerRuns.cluster, reconcilerRuns.reconciler], set });
});

/** What the run leaves out keeps its value. */
export function recordRun(db: Db, { error, succeededAt = null, ...run }: NewRun): Statement {
  const values = { ...run, succeededAt, error: error ?? null, hasEnded: Number(error !== undefined) };
  return unlessClusterGone(run.cluster, upsertRun(db, values));
}

export function listRuns(db: Db, cluster: string): Promise<ReconcilerRun[]> {
  return db.select().from(reconcilerRuns).where(eq(reconcilerRuns.cluster, cluster));
}
