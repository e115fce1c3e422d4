import { type SQL, sql } from "drizzle-orm";
import type { SQLiteTable } from "drizzle-orm/sqlite-core";
import { chunks } from "../lib/chunks.ts";
import { limits } from "../lib/limits.ts";
import type { Db, Statement } from "./db.ts";
import { commit } from "./db.ts";

const CHANGES_PER_BATCH = 500;

/** A batch that loses a race is dropped whole. Its changes follow from the state, so the next pass finds them again. */
export async function applyInBatches<Change>(
  db: Db,
  changes: Change[],
  statementsFor: (batch: Change[]) => Statement[],
): Promise<void> {
  for (const batch of chunks(changes, CHANGES_PER_BATCH)) await commit(db, statementsFor(batch));
}

/** Repeats a step that deletes old rows and says how many, while it finds its fill. The next pass does the rest. */
export async function inSteps(step: () => Promise<number>): Promise<void> {
  for (let count = 0; count < limits.deletionStepsPerPass; count++)
    if ((await step()) < limits.rowsDeletedPerStep) return;
}

/** One step's worth of the rows that match, for a `delete`. Not every build of SQLite lets that have a `limit`. */
export function oneStepOf(table: SQLiteTable, matches: SQL | undefined): SQL {
  return sql`rowid in (select rowid from ${table} where ${matches} limit ${limits.rowsDeletedPerStep})`;
}
