import { type SQL, sql } from "drizzle-orm";
import { type Db, requireThat, rowSets, type Statement } from "../../db/db.ts";
import { insertEvents } from "../../db/events.ts";
import { removalCounts } from "../../db/history-schema.ts";
import { memberships, nodes } from "../../db/schema.ts";
import type { Evidence, NodeRef } from "../../lib/events.ts";
import { turns } from "../rules/backlog.ts";
import { type RemovalCause, removalEvent } from "../rules/removal.ts";
import { unindexAddresses } from "./address-index.ts";
import { releaseBlocks } from "./pod-cidrs.ts";

export interface Removal {
  node: NodeRef;
  cause: RemovalCause;
  evidence: Evidence;
}

const turn = sql`iif((select role from ${nodes} where id = node_id) = 'worker' and membership ->> 'memberId' is null,
  ${turns.removed}, ${turns.controlPlane})`;

function countRemovals(db: Db, ids: SQL): Statement {
  const { cluster, role, cause } = removalCounts;
  return db
    .insert(removalCounts)
    .select(sql`select cluster, role, removal_cause, count(*), 0 from ${nodes} where id in ${ids} group by 1, 2, 3`)
    .onConflictDoUpdate({ target: [cluster, role, cause], set: { removed: sql`removed + excluded.removed` } });
}

/** The only way off the roll: the record, its blocks and the event change together, and once. */
export function removeNodes(db: Db, cluster: string, removals: Removal[], now: number): Statement[] {
  const events = removals.map(({ node, cause, evidence }) => removalEvent(node, cause, evidence));
  const changes = rowSets(removals.map(({ node, cause }) => [node.id, cause])).flatMap((rows) => {
    const ids = sql`(select value ->> 0 from ${rows})`;
    return [
      requireThat(db, sql`not exists (select 1 from ${nodes} where id in ${ids} and removed_at is not null)`),
      db
        .update(nodes)
        .set({ removedAt: now, removalCause: sql`value ->> 1`, keptBecause: null, progress: null })
        .from(sql`${rows} as removal`)
        .where(sql`nodes.id = value ->> 0`),
      db.update(memberships).set({ due: true, turn }).where(sql`node_id in ${ids}`),
      countRemovals(db, ids),
      releaseBlocks(db, ids, now),
      unindexAddresses(db, ids),
    ];
  });
  return [...changes, ...insertEvents(db, cluster, events, now)];
}
