import { type SQL, sql } from "drizzle-orm";
import { type Db, jsonSets, rowSets, rowsOf, type Statement } from "../../db/db.ts";
import { prepared } from "../../db/prepared.ts";
import { nodeAddresses, nodes } from "../../db/schema.ts";
import { type Cidr, hostCidr } from "../../lib/cidr.ts";
import type { Pool } from "../rules/cidr-allocator.ts";
import { boundsOf, cidrFrom, significantLength } from "./bounds.ts";

interface Addressed {
  id: string;
  addresses: string[];
}

const insertBounds = prepared(["rows"], (db, { rows }) =>
  db.insert(nodeAddresses).select(sql`select cluster, nodes.id, value ->> 1 from json_each(${rows})
    cross join ${nodes} on nodes.id = value ->> 0 where removed_at is null`),
);

/** For nodes that are not in the index. It follows their insertion. */
export function indexAddresses(db: Db, added: Addressed[]): Statement[] {
  const bounds = added.flatMap(({ id, addresses }) => addresses.map((one) => [id, boundsOf(hostCidr(one)).first]));
  return jsonSets(bounds).map((rows) => insertBounds(db, { rows }));
}

export function unindexAddresses(db: Db, ids: SQL): Statement {
  return db.delete(nodeAddresses).where(sql`node_id in ${ids}`);
}

/** If a node has moved again meanwhile, `indexed_addresses` shows that to its next heartbeat. */
export function reindexAddresses(db: Db, moved: Addressed[]): Statement[] {
  const withdrawals = rowSets(moved.map(({ id, addresses }) => [id, addresses])).flatMap((rows) => [
    unindexAddresses(db, sql`(select value ->> 0 from ${rows})`),
    db
      .update(nodes)
      .set({ indexedAddresses: sql`value ->> 1` })
      .from(sql`${rows} as move`)
      .where(sql`nodes.id = value ->> 0`),
  ]);
  return [...withdrawals, ...indexAddresses(db, moved)];
}

/** An address or a few from each of the pools' blocks that holds any. It steps over the rest, however many they are. */
export async function findHostsIn(db: Db, cluster: string, pools: Pool[]): Promise<Cidr[]> {
  const searches = pools.flatMap(({ family, mask, ranges }) =>
    ranges.map((range) => ({ ...boundsOf(range), length: significantLength(family, mask) })),
  );
  // During a deploy, the release before the index can remove a node and leave its rows.
  const lowestFrom = (
    start: SQL,
  ): SQL => sql`(select bound from ${nodeAddresses} cross join ${nodes} on nodes.id = node_id
    where node_addresses.cluster = ${cluster} and bound between ${start} and search ->> 'last' and removed_at is null
    order by bound limit 1)`;
  // A "g" sorts after every hex digit.
  const found = await db.all<{ host: string }>(sql`with recursive found(search, host) as (
      select search, ${lowestFrom(sql`search ->> 'first'`)} from (select value as search from ${rowsOf(searches)})
      union all
      select search, ${lowestFrom(sql`substr(host, 1, search ->> 'length') || 'g'`)} from found where host is not null)
    select host from found where host is not null order by host`);
  return found.map(({ host }) => cidrFrom(host));
}
