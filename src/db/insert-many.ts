import { getTableColumns, sql } from "drizzle-orm";
import type { SQLiteTable } from "drizzle-orm/sqlite-core";
import { memoize } from "../lib/memoize.ts";
import { type Db, jsonSets, type Statement, unlessClusterGone } from "./db.ts";
import { prepared } from "./prepared.ts";

const insertInto = memoize((table: SQLiteTable) => {
  const columns = Object.entries(getTableColumns(table));
  const picks = sql.raw(columns.map((_, index) => `value ->> ${index}`).join(", "));
  const insert = prepared(["rows"], (db, { rows }) =>
    db.insert(table).select(sql`select ${picks} from json_each(${rows})`),
  );
  return { columns, insert };
});

/** Inserts any number of one cluster's rows in a few statements. `values()` would bind each cell, and D1 stops at 100. */
export function insertMany<Table extends SQLiteTable>(
  db: Db,
  table: Table,
  rows: (Table["$inferInsert"] & { cluster: string })[],
): Statement[] {
  const cluster = rows[0]?.cluster;
  if (cluster === undefined) return [];
  const { columns, insert } = insertInto(table);
  const cells = rows.map((row: Record<string, unknown>) =>
    columns.map(([key, column]) => {
      const value = row[key] ?? column.default ?? null;
      return value === null ? null : column.mapToDriverValue(value);
    }),
  );
  return jsonSets(cells).map((set) => unlessClusterGone(cluster, insert(db, { rows: set })));
}
