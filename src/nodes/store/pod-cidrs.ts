import { and, eq, lte, type Placeholder, type SQL, sql } from "drizzle-orm";
import type { Cluster } from "../../db/clusters.ts";
import { type Db, jsonSets, requireThat, rowSets, rowsOf, type Statement } from "../../db/db.ts";
import { insertMany } from "../../db/insert-many.ts";
import { prepared } from "../../db/prepared.ts";
import { clusters, memberships, nodes, podBlocks } from "../../db/schema.ts";
import { type Cidr, formatCidr } from "../../lib/cidr.ts";
import { boundsOf, cidrFrom } from "./bounds.ts";

/** Blocks released up to this time have rested. Where something else allocates, resting is its business. */
function restedBy(cluster: Cluster, now: number): number {
  return cluster.podCidrs.length === 0 ? now : now - cluster.policy.cidrCooldownSeconds * 1000;
}

const countTickets = prepared(["cluster", "count"], (db, { cluster, count }) =>
  db
    .update(clusters)
    .set({ blockTickets: sql`block_tickets + ${count}` })
    .where(eq(clusters.name, cluster))
    .returning({ handedOut: clusters.blockTickets }),
);

/** The first of `count` in a row. A ticket only spreads requests over the pool, and reserves nothing. */
export async function takeBlockTickets(db: Db, cluster: string, count = 1): Promise<number> {
  const [row] = await countTickets(db, { cluster, count }).all();
  return (row?.handedOut ?? count) - count;
}

export interface TakenBlock extends Cidr {
  nodeId: string;
  resting: boolean;
  releasedAt: number | null;
}

const takenColumns = {
  first: podBlocks.first,
  cidr: podBlocks.cidr,
  nodeId: podBlocks.nodeId,
  releasedAt: podBlocks.releasedAt,
};

function toTakenBlock(row: Pick<typeof podBlocks.$inferSelect, keyof typeof takenColumns>): TakenBlock {
  const block = cidrFrom(row.first, Number(row.cidr.split("/")[1]));
  return { ...block, nodeId: row.nodeId, resting: row.releasedAt !== null, releasedAt: row.releasedAt };
}

const isTaken = (rested: number | Placeholder): SQL => sql`(released_at is null or released_at > ${rested})`;

const selectTaken = prepared(["cluster", "rested", "limit"], (db, { cluster, rested, limit }) =>
  db
    .select(takenColumns)
    .from(podBlocks)
    .where(and(eq(podBlocks.cluster, cluster), isTaken(rested)))
    .limit(limit),
);

export async function readTakenBlocks(db: Db, cluster: Cluster, now: number, limit = -1): Promise<TakenBlock[]> {
  return (await selectTaken(db, { cluster: cluster.name, rested: restedBy(cluster, now), limit }).all()).map(
    toTakenBlock,
  );
}

/** Stored blocks never overlap, so only the last one that starts before a range's end can reach into it. */
function overlapsStored(cluster: string | Placeholder, isWanted: SQL = sql`true`): SQL {
  return sql`coalesce((select last >= value ->> 'first' from ${podBlocks}
    where cluster = ${cluster} and first <= value ->> 'last' and ${isWanted} order by first desc limit 1), false)`;
}

/** Of a row of `pod_blocks`, beside a range in `value`. The lower bound keeps the earlier blocks from being read. */
function liesOverRange(cluster: string): SQL {
  const from = sql`coalesce((select max(earlier.first) from ${podBlocks} as earlier
    where earlier.cluster = ${cluster} and earlier.first <= value ->> 'first'), '')`;
  return sql`cluster = ${cluster} and first between ${from} and value ->> 'last' and last >= value ->> 'first'`;
}

/** The taken blocks that overlap any of these. */
export async function readBlocksOver(db: Db, cluster: Cluster, ranges: Cidr[], now: number): Promise<TakenBlock[]> {
  if (ranges.length === 0) return [];
  const rows = await db
    .select(takenColumns)
    .from(sql`${rowsOf(ranges.map(boundsOf))}`)
    .crossJoin(podBlocks)
    .where(sql`${liesOverRange(cluster.name)} and ${isTaken(restedBy(cluster, now))}`);
  return rows.map(toTakenBlock);
}

/** It reads no further than the one that it finds. */
export async function findFirstFree(
  db: Db,
  cluster: Cluster,
  candidates: Cidr[],
  now: number,
): Promise<Cidr | undefined> {
  const [free] = await db
    .select({ index: sql<number>`key` })
    .from(rowsOf(candidates.map(boundsOf)))
    .where(sql`not ${overlapsStored(cluster.name, isTaken(restedBy(cluster, now)))}`)
    .limit(1);
  return free && candidates[free.index];
}

const deleteRested = prepared(["cluster", "rested"], (db, { cluster, rested }) =>
  db.delete(podBlocks).where(and(eq(podBlocks.cluster, cluster), lte(podBlocks.releasedAt, rested))),
);

const requireFree = prepared(["cluster", "bounds"], (db, { cluster, bounds }) =>
  requireThat(db, sql`not exists (select 1 from json_each(${bounds}) where ${overlapsStored(cluster)})`),
);

export interface BlockClaim {
  nodeId: string;
  block: Cidr;
}

/** The claims must not overlap each other. The nodes in `from` give up their blocks first, without a rest. */
export function claimBlocks(db: Db, cluster: Cluster, claims: BlockClaim[], from: string[], now: number): Statement[] {
  const handovers = rowSets(from).map((ids) => db.delete(podBlocks).where(sql`node_id in (select value from ${ids})`));
  if (claims.length === 0) return handovers;
  const bounds = claims.map(({ block }) => boundsOf(block));
  const rows = claims.map(({ nodeId, block }) => ({
    cluster: cluster.name,
    nodeId,
    cidr: formatCidr(block),
    ...boundsOf(block),
  }));
  return [
    ...handovers,
    deleteRested(db, { cluster: cluster.name, rested: restedBy(cluster, now) }),
    ...jsonSets(bounds).map((set) => requireFree(db, { cluster: cluster.name, bounds: set })),
    ...insertMany(db, podBlocks, rows),
  ];
}

/**
 * Begins the rest of the blocks that removed nodes of these ids' names hold, unless a Node object may still have them.
 * It goes by name, since a node that never joined may have inherited its blocks from one that did.
 */
export function releaseBlocks(db: Db, ids: SQL, now: number): Statement {
  const ofName = (alias: string): SQL =>
    sql.raw(`${alias}.cluster = given.cluster and ${alias}.name = given.name and ${alias}.removed_at is not null`);
  const hasNodeObject = sql`exists (select 1 from ${nodes} as earlier cross join ${memberships} on node_id = earlier.id
    where ${ofName("earlier")} and membership ->> 'nodeObjectGone' is not true)`;
  const holders = sql`select holder.id from ${nodes} as given cross join ${nodes} as holder on ${ofName("holder")}
    where given.id in ${ids} and not ${hasNodeObject}`;
  return db.update(podBlocks).set({ releasedAt: now }).where(sql`node_id in (${holders}) and released_at is null`);
}

export function requireNoLiveBlockIn(db: Db, cluster: string, ranges: Cidr[]): Statement {
  return requireThat(
    db,
    sql`not exists (select 1 from ${rowsOf(ranges.map(boundsOf))} cross join ${podBlocks}
      on ${liesOverRange(cluster)} and released_at is null)`,
  );
}
