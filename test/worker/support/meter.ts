import { env } from "cloudflare:workers";

/** The real database, with a count of what D1 would bill, and a hook that runs ahead of each call. */
export function meteredDatabase(beforeCall = (_sql, _values) => {}) {
  const usage = { queries: 0, rowsRead: 0, rowsWritten: 0 };
  let statements = 0;
  const count = (result) => {
    statements += 1;
    usage.rowsRead += result.meta.rows_read;
    usage.rowsWritten += result.meta.rows_written;
    return result;
  };
  const begin = async (sql, values = []) => {
    usage.queries += 1;
    await beforeCall(sql, values);
  };
  const wrap = (sql, real, bound) => {
    const all = async () => {
      await begin(sql, bound);
      return count(await real.all());
    };
    // raw() reports no usage, and all() merges the columns of a join that share a name.
    const raw = async () => {
      if (!/ join /.test(sql) || !sql.startsWith("select")) return (await all()).results.map(Object.values);
      await all();
      return real.raw();
    };
    return { sql, real, all, run: all, raw, bind: (...values) => wrap(sql, real.bind(...values), values) };
  };
  const DB = {
    prepare: (sql) => wrap(sql, env.DB.prepare(sql)),
    async batch(statements) {
      await begin(statements.map((statement) => statement.sql).join(";\n"));
      return (await env.DB.batch(statements.map((statement) => statement.real))).map(count);
    },
  };
  return { usage, statements: () => statements, bindings: { DB } };
}
