import { type Placeholder, type SQL, sql } from "drizzle-orm";
import { type Db, type Statement, unlessClusterGone } from "../../db/db.ts";
import { headcounts } from "../../db/history-schema.ts";
import { machinePools } from "../../db/machine-pool-schema.ts";
import { prepared } from "../../db/prepared.ts";
import { clusters, nodes } from "../../db/schema.ts";
import { wholeRollOf } from "../../nodes/store/nodes.ts";
import type { Headcount } from "../rules/headcount.ts";
import {
  callers,
  dailyHeartbeats,
  machinePhases,
  nodeKinds,
  tallyNodes,
  tallyOpenSteps,
  tallyPhases,
} from "./tallies.ts";

/** The part at a JSON `path` of the cluster's headcount. It is null unless that was taken after `since`. */
export function fromHeadcount(cluster: SQL, path: SQL, since: Placeholder | number): SQL {
  return sql`(select counts ->> (${path}) from ${headcounts} where headcounts.cluster = ${cluster} and taken_at > ${since})`;
}

const countRoll = prepared(["cluster", "now"], (db, { cluster, now }) =>
  db
    .select({
      kinds: nodeKinds(now).as("kinds"),
      nodes: callers.as("callers"),
      heartbeats: dailyHeartbeats.as("heartbeats"),
    })
    .from(clusters)
    .crossJoin(nodes)
    .where(sql`clusters.name = ${cluster} and ${wholeRollOf(cluster)}`),
);

const countPools = prepared(["cluster", "now"], (db, { cluster, now }) =>
  db
    .select({ name: machinePools.name, phases: machinePhases(now).as("phases") })
    .from(machinePools)
    .where(sql`machine_pools.cluster = ${cluster} and spec ->> 'role' = 'worker'`),
);

const countSteps = prepared(["cluster"], (db, { cluster }) => tallyOpenSteps(db, sql`upgrades.cluster = ${cluster}`));

export async function countHeads(db: Db, cluster: string, now: number): Promise<Headcount> {
  const [[roll], pools, steps] = await db.batch([
    countRoll(db, { cluster, now }),
    countPools(db, { cluster, now }),
    countSteps(db, { cluster }),
  ]);
  const { kinds = null, nodes = 0, heartbeats = 0 } = roll ?? {};
  return {
    workers: tallyNodes(kinds).filter(({ role }) => role === "worker"),
    pools: Object.fromEntries(pools.map(({ name, phases }) => [name, tallyPhases(phases)])),
    steps: steps[0] ? { [steps[0].rolloutId]: steps.map(({ status, count }) => ({ status, count })) } : {},
    usage: { nodes, heartbeats },
  };
}

/** Of two sweeps that overlap, the later count stays. */
export function saveHeadcount(db: Db, cluster: string, counts: Headcount, takenAt: number): Statement {
  const set = { counts, takenAt };
  return unlessClusterGone(
    cluster,
    db
      .insert(headcounts)
      .values({ cluster, ...set })
      .onConflictDoUpdate({ target: headcounts.cluster, set, setWhere: sql`taken_at <= ${takenAt}` }),
  );
}
