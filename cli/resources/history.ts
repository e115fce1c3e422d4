import type { Query } from "../api/client.ts";
import type { Session } from "../session.ts";

// Lists that the server gives newest first, and whose ids only rise.

/** The latest whose id is greater than `after`, oldest first. */
export async function readHistory<Row extends { id: number }>(
  session: Session,
  path: string,
  filter: Query,
  limit: number,
  after = 0,
): Promise<Row[]> {
  // A watch expects few, so it reads short pages.
  const pageSize = Math.min(limit, after > 0 ? 50 : 1000);
  const rows: Row[] = [];
  for await (const row of (await session.client()).items<Row>(path, { ...filter, limit: pageSize })) {
    if (row.id <= after || rows.push(row) === limit) break;
  }
  return rows.reverse();
}

/** Each call gives what is new since the last. The limit is on the first alone: a watch skips nothing. */
export function followHistory<Row extends { id: number }>(
  session: Session,
  path: string,
  filter: Query,
  firstLimit: number,
): () => Promise<Row[]> {
  let [limit, after] = [firstLimit, 0];
  return async () => {
    const rows = await readHistory<Row>(session, path, filter, limit, after);
    [limit, after] = [Number.POSITIVE_INFINITY, rows.at(-1)?.id ?? after];
    return rows;
  };
}
