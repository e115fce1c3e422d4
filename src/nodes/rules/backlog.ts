/**
 * The order in which nodes with work due get their turn. A decision reads only the first `BACKLOG_WINDOW` of them, so
 * that it costs the same however many wait. Work that always ends goes ahead of work that can be stuck.
 */
export const turns = {
  /** Every decision reads all of these, since quorum may rest on them. */
  controlPlane: 0,
  request: 1,
  sync: 2,
  deletion: 3,
  repair: 4,
  /** Only the next report can move these two on. */
  resync: 5,
  removed: 6,
} as const;

export const BACKLOG_WINDOW = 300;
