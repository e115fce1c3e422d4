import type { Cluster } from "../db/clusters.ts";
import { readStates, setConditions } from "../db/conditions.ts";
import type { Db } from "../db/db.ts";
import { type Cidr, formatCidr, parseCidr, readCidr } from "../lib/cidr.ts";
import { blockForTicket, candidatesFor, type Pool, poolsOf } from "./rules/cidr-allocator.ts";
import { type Allocation, assignBlocks, EXHAUSTED_RETRY_SECONDS, exhausted, honourBlocks } from "./rules/pod-cidrs.ts";
import { findFirstFree, readBlocksOver, readTakenBlocks } from "./store/pod-cidrs.ts";

/** A cluster with no more than this has them all read. */
const FEW_BLOCKS = 64;
/** With a fiftieth of a pool free, one of these is free in 199 searches of 200. */
const CANDIDATES = 256;

export interface BlockRequest {
  /** The blocks that the node comes with. */
  wanted: string[];
  /** Whose blocks it may have. */
  predecessorId?: string | undefined;
  ticket: number;
}

/** The free blocks that the last search found under these settings, from a place of the ticket's own. */
function readSpares(state: string, { revision }: Cluster, ticket: number): Cidr[] {
  const [foundAt, ...spares] = state.split(" ");
  if (foundAt !== String(revision)) return [];
  const start = ticket % spares.length;
  return [...spares.slice(start), ...spares.slice(0, start)].map(parseCidr);
}

/** Only reading every block finds the last free ones, or shows that there is none. Either is remembered for the next to ask. */
async function searchAll(db: Db, cluster: Cluster, pool: Pool, { ticket }: BlockRequest, now: number): Promise<Cidr> {
  const subject = `pod-cidrs-full/${pool.family} ${cluster.revision}`;
  const sparesSubject = `pod-cidrs-spare/${pool.family}`;
  const stateOf = await readStates(db, cluster.name, [subject, sparesSubject]);
  if (Number(stateOf(subject)) > now) throw exhausted(pool);
  const spare = await findFirstFree(db, cluster, readSpares(stateOf(sparesSubject), cluster, ticket), now);
  if (spare) return spare;

  const taken = await readTakenBlocks(db, cluster, now);
  const block = blockForTicket(pool, taken, ticket);
  if (block) {
    const spares = new Set(candidatesFor(pool, ticket, CANDIDATES, taken).map(formatCidr));
    const state = [cluster.revision, ...spares].join(" ");
    await setConditions(db, cluster.name, [{ subject: sparesSubject, state }], now);
    return block;
  }
  const firstReleasedAt = taken.reduce((first, { releasedAt }) => Math.min(first, releasedAt ?? now), now);
  const fullUntil = Math.min(
    now + EXHAUSTED_RETRY_SECONDS * 1000,
    firstReleasedAt + cluster.policy.cidrCooldownSeconds * 1000,
  );
  await setConditions(db, cluster.name, [{ subject, state: String(fullUntil) }], now);
  throw exhausted(pool);
}

/** Finds a node its blocks among those that are stored, in reads that do not grow with the cluster. */
export async function findBlocks(db: Db, cluster: Cluster, request: BlockRequest, now: number): Promise<Allocation> {
  const { wanted, predecessorId, ticket } = request;
  const isOthers = ({ nodeId }: { nodeId: string }): boolean => nodeId !== predecessorId;
  const some = await readTakenBlocks(db, cluster, now, FEW_BLOCKS + 1);
  if (some.length <= FEW_BLOCKS) return assignBlocks(wanted, cluster, some.filter(isOthers), ticket);

  const ranges = wanted.map(readCidr).filter((block) => typeof block !== "string");
  const inTheWay = (await readBlocksOver(db, cluster, ranges, now)).filter(isOthers);
  const kept = honourBlocks(wanted, cluster, inTheWay).blocks;
  const free: Cidr[] = [];
  for (const pool of poolsOf(cluster).filter(({ family }) => !kept.some((block) => block.family === family))) {
    const found = await findFirstFree(db, cluster, candidatesFor(pool, ticket, CANDIDATES), now);
    free.push(found ?? (await searchAll(db, cluster, pool, request, now)));
  }
  return assignBlocks(wanted, cluster, inTheWay, ticket, free);
}
