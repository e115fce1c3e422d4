import { and, asc, eq, gt, type Placeholder, type SQL, sql } from "drizzle-orm";
import { joinRequests } from "../../db/access-schema.ts";
import { type Db, type PageRequest, requireThat, type Statement, unlessTaken } from "../../db/db.ts";

export type JoinRequest = typeof joinRequests.$inferSelect;

type Key = Pick<JoinRequest, "cluster" | "id">;

/** Three times the longest that an agent waits between tries. */
const LAPSES_MS = 15 * 60_000;

const named = ({ cluster, id }: Key): SQL | undefined =>
  and(eq(joinRequests.cluster, cluster), eq(joinRequests.id, id));

/** Its machine still asks, with a token that has not been revoked. */
export function isStanding(now: number | Placeholder): SQL {
  return sql`last_asked_at > ${now} - ${LAPSES_MS}
    and exists (select 1 from join_tokens where join_tokens.id = token_id and revoked_at is null)`;
}

export function findJoinRequest(db: Db, key: Key, now: number): Promise<JoinRequest | undefined> {
  return db
    .select()
    .from(joinRequests)
    .where(and(named(key), isStanding(now)))
    .get();
}

export function listJoinRequests(
  db: Db,
  { cluster, name }: { cluster: string; name: string | undefined },
  { limit, after = "" }: PageRequest,
  now: number,
): Promise<JoinRequest[]> {
  const ofName = name === undefined ? undefined : eq(joinRequests.name, name);
  const matches = and(eq(joinRequests.cluster, cluster), gt(joinRequests.id, after), ofName, isStanding(now));
  return db.select().from(joinRequests).where(matches).orderBy(asc(joinRequests.id)).limit(limit);
}

export function countJoinRequests(db: Db, cluster: string, tokenId: string, now: number): Promise<number> {
  return db.$count(
    joinRequests,
    and(eq(joinRequests.cluster, cluster), eq(joinRequests.tokenId, tokenId), isStanding(now)),
  );
}

/** It takes the place of what the same machine asked before, and clears away those that have lapsed. */
export function insertJoinRequest(db: Db, request: JoinRequest): Statement[] {
  const { cluster, id, nonceHash, askedAt } = request;
  const isOver = sql`(nonce_hash = ${nonceHash} and id != ${id} or not (${isStanding(askedAt)}))`;
  return [
    db.delete(joinRequests).where(and(eq(joinRequests.cluster, cluster), isOver)),
    unlessTaken([[joinRequests.cluster, joinRequests.id]], db.insert(joinRequests).values(request)),
  ];
}

export function updateJoinRequest(db: Db, key: Key, change: Partial<JoinRequest>): Statement[] {
  return [
    requireThat(db, sql`exists (select 1 from ${joinRequests} where ${named(key)})`),
    db.update(joinRequests).set(change).where(named(key)),
  ];
}

/** Fails unless it is approved. */
export function useApproval(db: Db, key: Key): Statement[] {
  return [
    requireThat(db, sql`select approved_at is not null from ${joinRequests} where ${named(key)}`),
    db.delete(joinRequests).where(named(key)),
  ];
}
