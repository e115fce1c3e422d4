import { and, getTableColumns, isNotNull, type SQL, sql } from "drizzle-orm";
import { type Db, rowsOf } from "../../db/db.ts";
import { nodes } from "../../db/schema.ts";
import { liveIn, type Node, wholeRollOf } from "../../nodes/store/nodes.ts";

// What steering traffic has no use for, and would only fill memory in a large cluster.
const { podCidrs, taints, nonceHash, tokenId, registeredFrom, verbs, ...candidateColumns } = getTableColumns(nodes);

export type CandidateRow = Pick<Node, keyof typeof candidateColumns>;

function selectCandidates(db: Db, which: SQL): Promise<CandidateRow[]> {
  return db
    .select(candidateColumns)
    .from(nodes)
    .where(and(which, isNotNull(nodes.lastSeen)));
}

/** Every node that has a machine, with its labels and addresses. */
export function readAllCandidates(db: Db, cluster: string): Promise<CandidateRow[]> {
  return selectCandidates(db, wholeRollOf(cluster));
}

/** A `*` becomes each zone that the cluster's providerIDs have there. That costs a row a zone, not one a node. */
async function spellOut(db: Db, cluster: string, pattern: string): Promise<string[]> {
  const [stem = "", tail] = pattern.split("*");
  if (tail === undefined) return [pattern];
  const zoneFrom = (start: SQL): SQL => sql`(select ${stem} || substr(rest, 1, instr(rest, '/') - 1) from (
    select substr(provider_id, length(${stem}) + 1) || '/' as rest from ${nodes}
    where ${liveIn(cluster)} and provider_id between ${start} and ${`${stem}~`} order by provider_id limit 1))`;
  // A zero is the character after the slash.
  const zones = await db.all<{ zone: string }>(sql`with recursive zones(zone) as (
      select ${zoneFrom(sql`${stem}`)} union all select ${zoneFrom(sql`zone || '0'`)} from zones where zone is not null)
    select zone from zones where zone is not null`);
  return zones.map(({ zone }) => `${zone}${tail}`);
}

/** The control-plane nodes, and the workers whose providerID is one of these. */
export async function readSomeCandidates(db: Db, cluster: string, patterns: string[]): Promise<CandidateRow[]> {
  const providerIds = (await Promise.all(patterns.map((pattern) => spellOut(db, cluster, pattern)))).flat();
  const isNamed = sql`provider_id is not null and provider_id in (select value from ${rowsOf(providerIds)})`;
  const found = await Promise.all([
    selectCandidates(db, sql`${liveIn(cluster)} and role = 'control-plane'`),
    selectCandidates(db, sql`${liveIn(cluster)} and role = 'worker' and ${isNamed}`),
  ]);
  return found.flat();
}
