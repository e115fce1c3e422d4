import { fillPlaceholders, type Placeholder, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import type { Db, Preparable, Statement } from "./db.ts";

// Building a statement takes longer than running it, and a cold call has 10 ms. So those that most requests and crons
// run are built as the Worker starts. Drizzle's own `prepare` needs a database by then, and cannot join a batch.

const unbound: Db = drizzle({ prepare: () => undefined } as unknown as D1Database);

/** A statement with its values. It can join a batch, or run alone. */
export type Bound<Query extends Statement> = Pick<Query, "_"> & { all(): Promise<Query["_"]["result"]> };

/** `build` is given a placeholder for each of `names`. */
export function prepared<const Name extends string, Query extends Preparable>(
  names: Name[],
  build: (db: Db, values: Record<Name, Placeholder>) => Query,
): (db: Db, values: Record<Name, string | number | null>) => Bound<Query> {
  const placeholders: Record<string, Placeholder> = Object.fromEntries(
    names.map((name) => [name, sql.placeholder(name)]),
  );
  const query = build(unbound, placeholders).prepare();
  const built = query.getQuery();
  const mapResult = query.mapResult.bind(query);
  return (db, values) => {
    const stmt = db.$client.prepare(built.sql);
    const params = fillPlaceholders(built.params, values);
    const bound = {
      _prepare: () => ({ stmt, getQuery: () => ({ sql: built.sql, params }), mapResult }),
      all: async () => query.mapAllResult(await stmt.bind(...params).raw()),
    };
    return bound as unknown as Bound<Query>;
  };
}
