import type { Db } from "../db/db.ts";
import type { Summary } from "./health.ts";
import { countWhere, type ShownStatus } from "./rules/overview.ts";
import { countMatches, type NodeFilter, readTiles, type Tile } from "./store/nodes.ts";

const TILES_PER_PAGE = 120;

type StatusCount = { status: ShownStatus; count: number };

export interface Grid {
  filter: NodeFilter;
  /** Of the nodes that pass the rest of the filter. A status may come more than once. */
  counts: StatusCount[];
  page: number;
  pages: number;
  total: number;
  tiles: Tile[];
}

export function countPassing(counts: StatusCount[], wanted: NodeFilter["status"]): number {
  return countWhere(counts, ({ status }) => {
    if (wanted === "AnyButReady") return status !== "Ready" && status !== "Removed";
    return wanted === undefined ? status !== "Removed" : status === wanted;
  });
}

function countsWithoutSearch({ nodes, removals }: Summary, { role }: NodeFilter): StatusCount[] {
  const removed = removals.map((one) => ({ ...one, status: "Removed" as const, count: one.removed - one.pruned }));
  return [...nodes, ...removed].filter((tally) => tally.role === (role ?? tally.role));
}

export async function readGrid(db: Db, summary: Summary, filter: NodeFilter, wantedPage: number): Promise<Grid> {
  const { cluster, now } = summary;
  const counts = filter.q ? await countMatches(db, cluster, filter, now) : countsWithoutSearch(summary, filter);
  const total = countPassing(counts, filter.status);
  const pages = Math.ceil(total / TILES_PER_PAGE);
  // A page that is left open can outlast its nodes.
  const page = wantedPage > pages ? 1 : wantedPage;
  const window = { limit: TILES_PER_PAGE, offset: (page - 1) * TILES_PER_PAGE };
  return { filter, counts, page, pages, total, tiles: await readTiles(db, cluster, filter, window, now) };
}
