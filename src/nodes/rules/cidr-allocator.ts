import { type Cidr, cidrAt, cidrSize, contains, type Family, formatCidr, overlaps, parseCidr } from "../../lib/cidr.ts";
import type { EventDraft } from "../../lib/events.ts";
import { limits } from "../../lib/limits.ts";
import { Problem } from "../../lib/problem.ts";
import type { Addressing } from "./addresses.ts";

/** For a kubeadm cluster that was given no service range. The first is kubeadm's own, and it has none for IPv6. */
const DEFAULT_SERVICES: Record<Family, string> = { ipv4: "10.96.0.0/12", ipv6: "fd00:10:96::/112" };

export interface Network extends Partial<Addressing> {
  bootstrap?: string;
  podCidrs: string[];
  serviceCidrs: string[];
  nodeMask: Record<Family, number>;
  /** Blocks of the pod ranges that a node's own address lies in. */
  occupiedBlocks?: string[];
}

/** The blocks that one address family's ranges are cut into. */
export interface Pool {
  family: Family;
  mask: number;
  ranges: Cidr[];
  services: Cidr[];
  /** Where the nodes' own addresses are. */
  hosts: Cidr[];
}

/** Consecutive blocks of a pool. */
interface Run {
  first: bigint;
  count: number;
}

export function serviceRangesOf({ bootstrap, serviceCidrs, primaryFamily }: Network): string[] {
  return bootstrap === "kubeadm" && serviceCidrs.length === 0
    ? [DEFAULT_SERVICES[primaryFamily ?? "ipv4"]]
    : serviceCidrs;
}

/** In the order in which the families were given, since Kubernetes takes the first as the primary one. */
export function poolsOf(network: Network): Pool[] {
  const services = serviceRangesOf(network).map(parseCidr);
  const pods = network.podCidrs.map(parseCidr);
  // A range as wide as 10.0.0.0/8 picks an interface, and says nothing of where in it the nodes are.
  const networks = (network.nodeAddressCidrs ?? [])
    .map(parseCidr)
    .filter((range) => !pods.some((pod) => contains(range, pod)));
  const hosts = [...networks, ...(network.occupiedBlocks ?? []).map(parseCidr)];
  const byFamily = Map.groupBy(pods, (range) => range.family);
  return [...byFamily].map(([family, ranges]) => ({ family, mask: network.nodeMask[family], ranges, services, hosts }));
}

function freeRuns(pool: Pool, taken: Cidr[]): Run[] {
  const step = cidrSize(pool.family, pool.mask);
  const obstacles = [...pool.services, ...pool.hosts, ...taken].sort((a, b) => (a.first < b.first ? -1 : 1));
  return pool.ranges.flatMap((range) => {
    const blockOf = (address: bigint): number => Number((address - range.first) / step);
    const end = Math.min(blockOf(range.last) + 1, limits.blocksPerRange);
    const runs: Run[] = [];
    let next = 0;
    const freeUpTo = (stop: number): void => {
      if (next < stop) runs.push({ first: range.first + BigInt(next) * step, count: stop - next });
    };
    for (const obstacle of obstacles.filter((cidr) => overlaps(cidr, range))) {
      freeUpTo(Math.min(blockOf(obstacle.first), end));
      next = Math.max(next, blockOf(obstacle.last) + 1);
    }
    freeUpTo(end);
    return runs;
  });
}

const blocksIn = (runs: Run[]): number => runs.reduce((sum, run) => sum + run.count, 0);

export function countFree(pool: Pool, taken: Cidr[]): number {
  return blocksIn(freeRuns(pool, taken));
}

/**
 * The free block that a ticket stands for, or nothing when the pool is full.
 * Consecutive tickets get different blocks, so machines that boot together do not compete for the lowest one.
 */
export function blockForTicket(pool: Pool, taken: Cidr[], ticket: number): Cidr | undefined {
  return blockIn(pool, freeRuns(pool, taken), ticket);
}

/** A prime above the size of any pool, so that its multiples come to every block, and far apart. */
const STRIDE = 15_485_863;

/** Blocks from all over the pool, some of which are likely to be free. Each ticket has others. */
export function candidatesFor(pool: Pool, ticket: number, count: number, taken: Cidr[] = []): Cidr[] {
  const runs = freeRuns(pool, taken);
  const start = ticket % blocksIn(runs);
  return Array.from(
    { length: count },
    (_, index) => blockIn(pool, runs, (start * count + index) * STRIDE) ?? [],
  ).flat();
}

function blockIn(pool: Pool, runs: Run[], place: number): Cidr | undefined {
  let index = place % blocksIn(runs);
  for (const run of runs) {
    if (index < run.count) {
      return cidrAt(pool.family, run.first + BigInt(index) * cidrSize(pool.family, pool.mask), pool.mask);
    }
    index -= run.count;
  }
  return undefined;
}

export function isInPool(pools: Pool[], block: Cidr): boolean {
  return pools.some((pool) => pool.ranges.some((range) => contains(range, block)));
}

export interface Capacity {
  family: Family;
  total: number;
  free: number;
}

export function capacityOf(network: Network, taken: Cidr[]): Capacity[] {
  return poolsOf(network).map((pool) => ({
    family: pool.family,
    total: countFree(pool, []),
    free: countFree(pool, taken),
  }));
}

export function isRunningLow({ total, free }: Capacity): boolean {
  return free * 5 <= total && free < total;
}

export function capacityEvent(capacity: Capacity): EventDraft {
  const summary = `${capacity.free} of ${capacity.total} ${capacity.family} pod blocks are free.`;
  return isRunningLow(capacity)
    ? { reason: "PodCIDRsLow", message: `${summary} Add a range to the cluster's podCIDRs.`, evidence: { ...capacity } }
    : { reason: "PodCIDRsSufficient", message: summary, evidence: { ...capacity } };
}

export function checkNetwork(network: Network): void {
  for (const pool of poolsOf(network)) {
    for (const [index, range] of pool.ranges.entries()) {
      const refuse = (fault: string): Problem => new Problem("invalid_cidr", `Pod range ${formatCidr(range)} ${fault}`);
      if (range.prefix > pool.mask) {
        throw refuse(`is smaller than one node's /${pool.mask}. Widen it, or raise nodeMask.${pool.family}.`);
      }
      const other = pool.ranges.slice(0, index).find((earlier) => overlaps(earlier, range));
      if (other) throw refuse(`overlaps pod range ${formatCidr(other)}.`);
      if (countFree({ ...pool, ranges: [range], hosts: [] }, []) === 0)
        throw refuse(`has no block outside the service ranges (${pool.services.map(formatCidr).join(", ")}).`);
    }
  }
}
