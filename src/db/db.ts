import { type Column, eq, getTableName, type SQL, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import { type DrizzleD1Database, drizzle } from "drizzle-orm/d1";
import type { PreparedQueryConfig, SQLitePreparedQuery } from "drizzle-orm/sqlite-core";
import { chunks } from "../lib/chunks.ts";
import { rootMessage } from "../lib/errors.ts";
import { memoize } from "../lib/memoize.ts";
import { Problem } from "../lib/problem.ts";
import { type AuditedRequest, auditStatements } from "./audit.ts";
import { clusters, preconditions } from "./schema.ts";

export type Db = DrizzleD1Database & { $client: D1Database; audited?: AuditedRequest };

/** A write that has not run yet. Statements are composed, then committed together. */
export type Statement = BatchItem<"sqlite">;

export type Preparable = Statement & { prepare(): SQLitePreparedQuery<PreparedQueryConfig> };

export const openDb = memoize((binding: D1Database): Db => drizzle(binding));

export function openAuditedDb(binding: D1Database, request: Omit<AuditedRequest, "isRecorded">): Db {
  return Object.assign(drizzle(binding), { audited: { ...request, isRecorded: false } });
}

/** Rolls back the whole batch unless the condition holds. D1 has no other way to make a batch conditional. */
export function requireThat(db: Db, condition: SQL): Preparable {
  return db.insert(preconditions).select(sql`select 0 where not coalesce((${condition}), 0)`);
}

// A constraint guards a batch at no cost in rows, but only one that a statement names. Any other that breaks is a fault.
const guardingKeys = new WeakMap<Statement, string[]>();
const guardingClusters = new WeakMap<Statement, string>();

/** Makes it a lost race when another writer has taken one of these unique keys first. */
export function unlessTaken(keys: Column[][], insert: Statement): Statement {
  const spell = (key: Column[]): string => key.map(({ table, name }) => `${getTableName(table)}.${name}`).join(", ");
  guardingKeys.set(insert, keys.map(spell));
  return insert;
}

/** Makes it a lost race for the whole batch when the cluster that its rows refer to has been deleted. */
export function unlessClusterGone(cluster: string, insert: Statement): Statement {
  guardingClusters.set(insert, cluster);
  return insert;
}

async function isLostRace(db: Db, statements: Statement[], failure: string): Promise<boolean> {
  if (failure.includes("CHECK constraint failed: precondition_met")) return true;
  const [, key] = /UNIQUE constraint failed: ([\w.]+(?:, [\w.]+)*)/.exec(failure) ?? [];
  if (key) return statements.some((statement) => guardingKeys.get(statement)?.includes(key));
  if (!failure.includes("FOREIGN KEY constraint failed")) return false;
  // SQLite does not say which foreign key it was.
  const cluster = statements.map((statement) => guardingClusters.get(statement)).find((name) => name !== undefined);
  return cluster !== undefined && (await db.$count(clusters, eq(clusters.name, cluster))) === 0;
}

/**
 * Runs the statements as one transaction. False means that one of their guards found the facts changed, and nothing
 * was written. The guards are `requireThat`, `unlessTaken` and `unlessClusterGone`.
 */
export async function commit(db: Db, statements: Statement[]): Promise<boolean> {
  const [first, ...rest] = statements;
  if (first === undefined) return true;
  try {
    await db.batch([first, ...rest, ...auditStatements(db, statements)]);
    if (db.audited) db.audited.isRecorded = true;
    return true;
  } catch (error) {
    if (await isLostRace(db, statements, rootMessage(error))) return false;
    throw error;
  }
}

const MAX_ATTEMPTS = 12;

/** Repeats gather, decide and apply until one attempt wins. An attempt that lost a race returns nothing. */
export async function untilCommitted<T>(attempt: (isRetry: boolean) => Promise<T | undefined>): Promise<T> {
  for (let count = 0; count < MAX_ATTEMPTS; count++) {
    const result = await attempt(count > 0);
    if (result !== undefined) return result;
  }
  throw new Problem("busy", "Other requests kept changing the same records. Nothing was written; try again.", 1);
}

/** A list as a table with the column `value`. It takes one bound parameter, where D1 allows only 100. */
export function rowsOf(values: readonly unknown[]): SQL {
  return sql`json_each(${JSON.stringify(values)})`;
}

/** D1 refuses a value over 2 MB. */
const MAX_PARAMETER_CHARACTERS = 500_000;

/** A list as JSON arrays, as many as it takes to keep each within D1's limit. None for an empty list. */
export function jsonSets(values: readonly unknown[]): string[] {
  const texts = values.map((value) => JSON.stringify(value));
  const longest = texts.reduce((most, text) => Math.max(most, text.length), 1);
  return chunks(texts, Math.ceil(MAX_PARAMETER_CHARACTERS / longest)).map((part) => `[${part.join()}]`);
}

/** Like `rowsOf`, in the parts of `jsonSets`. */
export function rowSets(values: readonly unknown[]): SQL[] {
  return jsonSets(values).map((rows) => sql`json_each(${rows})`);
}

export interface PageRequest {
  limit: number;
  after: string | undefined;
}
