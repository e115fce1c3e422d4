import { and, desc, eq, sql } from "drizzle-orm";
import { restores } from "../../db/backup-schema.ts";
import type { Db, PageRequest, Statement } from "../../db/db.ts";
import { rowsOf } from "../../db/db.ts";
import { clusters, memberships, nodes } from "../../db/schema.ts";
import type { Restore } from "../rules/restore.ts";
import type { NameHolder } from "../rules/stale-nodes.ts";

const toRestore = ({ cluster: _, ...restore }: typeof restores.$inferSelect): Restore => restore;

export async function findRestore(db: Db, cluster: string, id: string): Promise<Restore | undefined> {
  const row = await db
    .select()
    .from(restores)
    .where(and(eq(restores.cluster, cluster), eq(restores.id, id)))
    .get();
  return row && toRestore(row);
}

export const restoreCursor = ({ startedAt, id }: Restore): string => `${startedAt} ${id}`;

/** Newest first. */
export async function listRestores(db: Db, cluster: string, { limit, after }: PageRequest): Promise<Restore[]> {
  const [startedAt, id = ""] = after?.split(" ") ?? [];
  const rest = after === undefined ? undefined : sql`(started_at, id) < (${Number(startedAt) || 0}, ${id})`;
  const rows = await db
    .select()
    .from(restores)
    .where(and(eq(restores.cluster, cluster), rest))
    .orderBy(desc(restores.startedAt), desc(restores.id))
    .limit(limit);
  return rows.map(toRestore);
}

/** The epoch is kept with the cluster, where every heartbeat reads it. */
export function saveRestore(db: Db, cluster: string, restore: Restore): Statement[] {
  const { epoch, step } = restore;
  const epochs = epoch !== null && { epoch, ...(step === "settle" && { servedEpoch: epoch }) };
  return [
    db
      .insert(restores)
      .values({ ...restore, cluster })
      .onConflictDoUpdate({ target: restores.id, set: restore }),
    ...(epochs ? [db.update(clusters).set(epochs).where(eq(clusters.name, cluster))] : []),
  ];
}

/** The live node of each name, or else one that had it. */
export async function readNameHolders(db: Db, cluster: string, names: string[]): Promise<Map<string, NameHolder>> {
  const { id, name, role, removedAt, registeredAt } = nodes;
  const rows = await db
    .select({ id, name, role, removedAt, registeredAt, nodeUid: sql<string | null>`membership ->> 'nodeUid'` })
    .from(nodes)
    .leftJoin(memberships, eq(memberships.nodeId, id))
    .where(and(eq(nodes.cluster, cluster), sql`${name} in (select value from ${rowsOf(names)})`))
    .orderBy(sql`removed_at is null`);
  return new Map(rows.map((row) => [row.name, row]));
}
