import { and, asc, eq, gt, sql } from "drizzle-orm";
import type { Cluster } from "../../db/clusters.ts";
import { type Db, type PageRequest, requireThat, type Statement, unlessTaken } from "../../db/db.ts";
import { poolMachines } from "../../db/machine-pool-schema.ts";
import { clusters, joinTokens } from "../../db/schema.ts";

export type JoinToken = typeof joinTokens.$inferSelect;

export function findTokenByHash(db: Db, hash: string): Promise<{ token: JoinToken; cluster: Cluster } | undefined> {
  return db
    .select({ token: joinTokens, cluster: clusters })
    .from(joinTokens)
    .innerJoin(clusters, eq(clusters.name, joinTokens.cluster))
    .where(eq(joinTokens.hash, hash))
    .get();
}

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

export function useToken(db: Db, id: string, from: string | null, now: number): Statement[] {
  const hasUseLeft = sql`revoked_at is null and (max_uses is null or uses < max_uses)`;
  return [
    requireThat(db, sql`select ${hasUseLeft} from ${joinTokens} where id = ${id}`),
    db
      .update(joinTokens)
      .set({ uses: sql`uses + 1`, lastUsedAt: now, lastUsedFrom: from })
      .where(eq(joinTokens.id, id)),
  ];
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
