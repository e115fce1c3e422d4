import { and, asc, eq, getTableColumns, gt, sql } from "drizzle-orm";
import { type Db, type PageRequest, requireThat, type Statement, unlessTaken } from "../../db/db.ts";
import { poolMachines } from "../../db/machine-pool-schema.ts";
import { prepared } from "../../db/prepared.ts";
import { clusters, joinTokens } from "../../db/schema.ts";

export type JoinToken = typeof joinTokens.$inferSelect;

// The token's columns go by other names, because a batch returns the columns of a join by name.
const tokenColumns = {
  ...getTableColumns(joinTokens),
  createdAt: sql<number>`join_tokens.created_at`.as("token_created_at"),
  kubeadm: sql`join_tokens.kubeadm`.mapWith(joinTokens.kubeadm).as("token_kubeadm"),
};

/** For a batch too. */
export const selectTokenByHash = prepared(["hash"], (db, { hash }) =>
  db
    .select({ token: tokenColumns, cluster: clusters })
    .from(joinTokens)
    .innerJoin(clusters, eq(clusters.name, joinTokens.cluster))
    .where(eq(joinTokens.hash, hash)),
);

export async function readTokenHashes(db: Db): Promise<string[]> {
  return (await db.select({ hash: joinTokens.hash }).from(joinTokens)).map(({ hash }) => hash);
}

export function findToken(db: Db, cluster: string, id: string): Promise<JoinToken | undefined> {
  return db
    .select()
    .from(joinTokens)
    .where(and(eq(joinTokens.cluster, cluster), eq(joinTokens.id, id)))
    .get();
}

export function listTokens(db: Db, cluster: string, { limit, after = "" }: PageRequest): Promise<JoinToken[]> {
  return db
    .select()
    .from(joinTokens)
    .where(and(eq(joinTokens.cluster, cluster), gt(joinTokens.id, after)))
    .orderBy(asc(joinTokens.id))
    .limit(limit);
}

export function insertToken(db: Db, token: JoinToken): Statement {
  return unlessTaken([[joinTokens.id]], db.insert(joinTokens).values(token));
}

const requireUses = prepared(["id", "uses"], (db, { id, uses }) =>
  requireThat(
    db,
    sql`select revoked_at is null and coalesce(uses + ${uses} <= max_uses, true) from ${joinTokens} where id = ${id}`,
  ),
);

const countUses = prepared(["id", "uses", "from", "now"], (db, { id, uses, from, now }) =>
  db
    .update(joinTokens)
    .set({ uses: sql`uses + ${uses}`, lastUsedAt: sql`${now}`, lastUsedFrom: sql`${from}` })
    .where(eq(joinTokens.id, id)),
);

export function useToken(db: Db, id: string, uses: number, from: string | null, now: number): Statement[] {
  return [requireUses(db, { id, uses }), countUses(db, { id, uses, from, now })];
}

export function revokeToken(db: Db, id: string, now: number): Statement[] {
  return [
    requireThat(db, sql`select revoked_at is null from ${joinTokens} where id = ${id}`),
    db.update(joinTokens).set({ revokedAt: now }).where(eq(joinTokens.id, id)),
  ];
}

/** Null until the cloud has told it. */
export async function findMachineProviderId(db: Db, cluster: string, machine: string): Promise<string | null> {
  const row = await db
    .select({ providerId: sql<string | null>`state ->> 'providerId'` })
    .from(poolMachines)
    .where(and(eq(poolMachines.cluster, cluster), eq(poolMachines.name, machine)))
    .get();
  return row?.providerId ?? null;
}
