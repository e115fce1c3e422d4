// Cloudflare tells a Worker neither its plan nor what it has used, so a quiet day is worked out from the roll.

export const FREE_PLAN = { requestsPerDay: 100_000, rowsWrittenPerDay: 100_000, databaseBytes: 500e6 };
export const PAID_DATABASE_BYTES = 10e9;

export interface Usage {
  /** A day, at the intervals that the nodes were last told. */
  heartbeats: number;
  nodes: number;
  clusters: number;
  /** Those whose steward reports. */
  reportingClusters: number;
}

const MINUTES_PER_DAY = 1440;
const DOORBELLS_PER_DAY = 25;

/** test/worker/cost.test.ts holds these to what a day really takes. */
export function estimateUsage(usage: Usage): { requests: number; rowsWritten: number } {
  const { heartbeats, nodes, clusters, reportingClusters } = usage;
  return {
    requests: heartbeats + nodes * DOORBELLS_PER_DAY + (3 + 2 * reportingClusters) * MINUTES_PER_DAY,
    rowsWritten: heartbeats + (11 * clusters + 3 * reportingClusters) * MINUTES_PER_DAY,
  };
}
