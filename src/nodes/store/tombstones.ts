import { and, eq, sql } from "drizzle-orm";
import { commit, type Db, requireThat, rowsOf } from "../../db/db.ts";
import { removalCounts, tombstones } from "../../db/history-schema.ts";
import { prepared } from "../../db/prepared.ts";
import { memberships, nodes, podBlocks } from "../../db/schema.ts";
import { limits } from "../../lib/limits.ts";

export type Tombstone = typeof tombstones.$inferSelect;

export function findTombstone(db: Db, id: string): Promise<Tombstone | undefined> {
  return db.select().from(tombstones).where(eq(tombstones.id, id)).get();
}

/** For a batch. */
export function selectTombstoneOf(db: Db, cluster: string, name: string, nonceHash: string) {
  const { cluster: of, name: named, nonceHash: withNonce } = tombstones;
  return db
    .select()
    .from(tombstones)
    .where(and(eq(of, cluster), eq(named, name), eq(withNonce, nonceHash)));
}

// A control-plane node's record stays, since its machine may come back with etcd's old data and has to be fenced.
const selectPrunable = prepared(["cluster", "before"], (db, { cluster, before }) =>
  db
    .select({ id: nodes.id })
    .from(nodes)
    .where(sql`cluster = ${cluster} and role = 'worker' and removed_at < ${before}
      and not exists (select 1 from ${memberships} where node_id = nodes.id)
      and not exists (select 1 from ${podBlocks} where node_id = nodes.id and released_at is null)`)
    .limit(limits.rowsDeletedPerStep),
);

/** One bounded step: turns the records of workers that were removed long ago into tombstones. Returns how many. */
export async function pruneRemovedNodes(db: Db, cluster: string, before: number): Promise<number> {
  const ids = (await selectPrunable(db, { cluster, before }).all()).map(({ id }) => id);
  if (ids.length === 0) return 0;
  const chosen = sql`id in (select value from ${rowsOf(ids)})`;
  const isPruned = await commit(db, [
    requireThat(db, sql`select count(*) = ${ids.length} from ${nodes} where ${chosen}`),
    db
      .insert(tombstones)
      .select(sql`select id, cluster, name, nonce_hash, removed_at, removal_cause from ${nodes} where ${chosen}`),
    db
      .update(removalCounts)
      .set({ pruned: sql`pruned + step.count` })
      .from(sql`(select removal_cause, count(*) as count from ${nodes} where ${chosen} group by 1) as step`)
      .where(sql`cluster = ${cluster} and role = 'worker' and cause = step.removal_cause`),
    db.delete(nodes).where(chosen),
  ]);
  return isPruned ? ids.length : 0;
}
