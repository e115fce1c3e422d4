import type { Cluster } from "../db/clusters.ts";
import { setConditions } from "../db/conditions.ts";
import { commit, type Db } from "../db/db.ts";
import { families } from "../lib/cidr.ts";
import { limits } from "../lib/limits.ts";
import { CENSUS_EVERY_MS, hasSamePoolSizes, leastCapacity } from "./rules/census.ts";
import { type Capacity, capacityEvent, capacityOf, isRunningLow } from "./rules/cidr-allocator.ts";
import { findRecentCensus, isLarge, readTallies, saveCensus } from "./store/census.ts";
import { readTakenBlocks } from "./store/pod-cidrs.ts";

export async function countCapacity(db: Db, cluster: Cluster, now: number): Promise<Capacity[]> {
  return cluster.podCidrs.length === 0 ? [] : capacityOf(cluster, await readTakenBlocks(db, cluster, now));
}

export interface CountedCapacity {
  capacity: Capacity[];
  countedAt: number;
}

/** One block of each family, for as many nodes as a request may read. */
const READABLE_BLOCKS = families.length * limits.sampledNodes;

/** The last census's count, unless there is none, or the pod pools have changed in size and their blocks are few. */
export async function readCapacity(db: Db, cluster: Cluster, now: number): Promise<CountedCapacity> {
  const census = await findRecentCensus(db, cluster.name, now);
  if (!census) return { capacity: await countCapacity(db, cluster, now), countedAt: now };
  const { counts, takenAt } = census;
  if (hasSamePoolSizes(counts, cluster)) return { capacity: counts.capacity, countedAt: takenAt };
  const taken = await readTakenBlocks(db, cluster, now, READABLE_BLOCKS + 1);
  return taken.length > READABLE_BLOCKS
    ? { capacity: leastCapacity(counts, cluster), countedAt: takenAt }
    : { capacity: capacityOf(cluster, taken), countedAt: now };
}

/**
 * Warns of a pod pool that runs low, and counts a large cluster, so that no scrape and no open page has to.
 * Returns whether it made such a count.
 */
export async function takeCensus(db: Db, cluster: Cluster, onDemand: boolean): Promise<boolean> {
  const now = Date.now();
  const last = await findRecentCensus(db, cluster.name, now);
  if (last?.revision === cluster.revision && !onDemand && now - last.takenAt < CENSUS_EVERY_MS) return false;

  const capacity = await countCapacity(db, cluster, now);
  const conditions = capacity.map((pool) => ({
    subject: `pod-cidrs/${pool.family}`,
    state: isRunningLow(pool) ? "low" : "",
    event: capacityEvent(pool),
  }));
  await setConditions(db, cluster.name, conditions, now);
  if (!(await isLarge(db, cluster.name))) return false;
  await commit(db, [saveCensus(db, cluster, { ...(await readTallies(db, cluster.name, now)), capacity }, now)]);
  return true;
}
