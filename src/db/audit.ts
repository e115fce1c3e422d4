import { and, desc, eq, inArray, lt, sql } from "drizzle-orm";
import { limits } from "../lib/limits.ts";
import { auditEntries } from "./access-schema.ts";
import type { Db, PageRequest, Statement } from "./db.ts";

export type AuditEntry = typeof auditEntries.$inferSelect;

/** An admin's request. A `Db` that has one puts it on record with what it commits. */
export interface AuditedRequest extends Pick<AuditEntry, "cluster" | "actor" | "tokenId" | "from" | "request"> {
  isRecorded: boolean;
}

const DAY_MS = 86_400_000;
const MESSAGE_CHARACTERS = 1000;
/** More than each entry adds, so the old ones go with no cron. */
const PRUNED_PER_ENTRY = 10;

const descriptions = new WeakMap<Statement, string>();

/** Says what a statement does, for the audit trail. */
export function describedAs(message: string, statement: Statement): Statement {
  descriptions.set(statement, message);
  return statement;
}

/** A request's first batch is always recorded, and a later one if it has something to tell. */
export function auditStatements(db: Db, batch: Statement[]): Statement[] {
  if (!db.audited) return [];
  const { isRecorded, ...request } = db.audited;
  const message = batch.flatMap((statement) => descriptions.get(statement) ?? []).join(" ");
  if (isRecorded && message === "") return [];
  const at = Date.now();
  const oldest = sql`id in (select id from ${auditEntries} order by id limit ${PRUNED_PER_ENTRY})`;
  return [
    db.insert(auditEntries).values({ ...request, at, message: message.slice(0, MESSAGE_CHARACTERS) || null }),
    db.delete(auditEntries).where(and(oldest, lt(auditEntries.at, at - limits.auditRetentionDays * DAY_MS))),
  ];
}

export interface AuditFilter {
  /** Null for every entry, also those that are about no cluster. */
  clusters: string[] | null;
  actor: string | undefined;
}

/** Newest first. */
export function listAudit(db: Db, { clusters, actor }: AuditFilter, page: PageRequest): Promise<AuditEntry[]> {
  const matches = and(
    clusters === null ? undefined : inArray(auditEntries.cluster, clusters),
    actor === undefined ? undefined : eq(auditEntries.actor, actor),
    page.after === undefined ? undefined : lt(auditEntries.id, Number(page.after)),
  );
  return db.select().from(auditEntries).where(matches).orderBy(desc(auditEntries.id)).limit(page.limit);
}
