import { and, asc, eq, gt, isNull, sql } from "drizzle-orm";
import { adminTokens } from "../db/access-schema.ts";
import { type Db, type PageRequest, requireThat, rowsOf, type Statement, unlessTaken } from "../db/db.ts";

export type AdminToken = typeof adminTokens.$inferSelect;

export function findAdminToken(db: Db, by: "id" | "hash", value: string): Promise<AdminToken | undefined> {
  return db.select().from(adminTokens).where(eq(adminTokens[by], value)).get();
}

export async function readAdminTokenHashes(db: Db): Promise<string[]> {
  return (await db.select({ hash: adminTokens.hash }).from(adminTokens)).map(({ hash }) => hash);
}

/** Those that reach no cluster but these. */
export function listAdminTokens(db: Db, within: string[] | null, page: PageRequest): Promise<AdminToken[]> {
  const isWithin = sql`clusters is not null
    and not exists (select 1 from json_each(clusters) where value not in (select value from ${rowsOf(within ?? [])}))`;
  const matches = and(gt(adminTokens.id, page.after ?? ""), within === null ? undefined : isWithin);
  return db.select().from(adminTokens).where(matches).orderBy(asc(adminTokens.id)).limit(page.limit);
}

export function requireUnrevoked(db: Db, id: string): Statement {
  return requireThat(db, sql`select revoked_at is null from ${adminTokens} where id = ${id}`);
}

export function insertAdminToken(db: Db, token: AdminToken): Statement {
  return unlessTaken([[adminTokens.id]], db.insert(adminTokens).values(token));
}

export function revokeWithDescendants(db: Db, id: string, now: number): Statement {
  const family = sql`with recursive family (id) as
    (select ${id} union select child.id from ${adminTokens} child join family on child.parent_id = family.id)
    select id from family`;
  return db
    .update(adminTokens)
    .set({ revokedAt: now })
    .where(and(sql`id in (${family})`, isNull(adminTokens.revokedAt)));
}

export function noteUse(db: Db, id: string, from: string | null, now: number): Statement {
  return db.update(adminTokens).set({ lastUsedAt: now, lastUsedFrom: from }).where(eq(adminTokens.id, id));
}
