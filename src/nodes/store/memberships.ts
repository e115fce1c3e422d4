import { eq, sql } from "drizzle-orm";
import type { Db, Statement } from "../../db/db.ts";
import { memberships } from "../../db/schema.ts";
import { turns } from "../rules/backlog.ts";

/** Has the next report compare a node's object with its record. */
export function requestResync(db: Db, nodeId: string, now: number): Statement {
  return db
    .update(memberships)
    .set({
      state: sql`json_set(membership, '$.lookAt', ${now})`,
      due: true,
      turn: sql`iif(due, turn, ${turns.resync})`,
      serial: sql`serial + 1`,
    })
    .where(eq(memberships.nodeId, nodeId));
}
