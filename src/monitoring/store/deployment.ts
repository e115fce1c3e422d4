import { and, max, min, sql } from "drizzle-orm";
import journal from "../../../drizzle/meta/_journal.json" with { type: "json" };
import { isNotDeleted } from "../../db/clusters.ts";
import { type Db, rowsOf } from "../../db/db.ts";
import { clusters, controlPlanes, nodes, reconcilerRuns } from "../../db/schema.ts";
import { isOnRoll } from "../../nodes/store/nodes.ts";
import type { DeploymentFacts } from "../rules/findings/deployment.ts";
import { fromHeadcount } from "./headcounts.ts";
import { callers, dailyHeartbeats } from "./tallies.ts";

const known = journal.entries.map(({ tag }) => `${tag}.sql`);

/** By wrangler's own ledger, which an empty database lacks. */
export async function compareMigrations(db: Db): Promise<DeploymentFacts["migrations"]> {
  const [ledger] = await db.values(sql`select 1 from sqlite_master where name = 'd1_migrations'`);
  const applied = ledger ? (await db.values<[string]>(sql`select name from d1_migrations`)).flat() : [];
  return {
    missing: known.filter((name) => !applied.includes(name)),
    unknown: applied.filter((name) => !known.includes(name)),
  };
}

export function readCrons(db: Db, only: string[] | null): Promise<DeploymentFacts["crons"]> {
  return db
    .select({ firstClusterAt: min(clusters.createdAt), succeededAt: max(reconcilerRuns.succeededAt) })
    .from(clusters)
    .leftJoin(reconcilerRuns, sql`reconciler_runs.cluster = clusters.name`)
    .where(and(isNotDeleted, only ? sql`clusters.name in (select value from ${rowsOf(only)})` : undefined))
    .get();
}

export async function readUsage(
  db: Db,
  countedSince: number,
): Promise<Pick<DeploymentFacts, "usage" | "databaseBytes">> {
  const ofRoll = sql`select json_object('heartbeats', ${dailyHeartbeats}, 'nodes', ${callers})
    from ${nodes} where nodes.cluster = clusters.name and ${isOnRoll}`;
  const { results, meta } = await db.run(sql`
    with used as materialized (
      select coalesce(${fromHeadcount(sql`clusters.name`, sql`'$.usage'`, countedSince)}, (${ofRoll})) as usage
      from ${clusters} where ${isNotDeleted})
    select total(usage ->> 'heartbeats') as heartbeats, total(usage ->> 'nodes') as nodes, count(*) as clusters,
      (select count(*) from ${controlPlanes} where state ->> 'steward' is not null) as reportingClusters
    from used`);
  return { usage: results[0] as DeploymentFacts["usage"], databaseBytes: meta.size_after };
}
