import type { Family } from "../../lib/cidr.ts";
import type { CertificateKind } from "./certificates.ts";
import { type Capacity, capacityOf, type Network } from "./cidr-allocator.ts";

/** Over all the certificates of one kind. */
export interface CertificateTally {
  kind: CertificateKind;
  firstExpiresAt: number;
  leastShareLeft: number;
}

/** What takes a row for each node to count, and changes slowly. */
export interface CensusCounts {
  certificates: CertificateTally[];
  /** In blocks of `mask`, which earlier releases did not note. */
  podBlocks: { family: Family; mask?: number | undefined; held: number; resting: number }[];
  capacity: Capacity[];
}

/** A cluster with fewer nodes is counted whenever somebody asks. */
export const CENSUS_FROM_NODES = 50;
export const CENSUS_EVERY_MS = 10 * 60_000;
/** An older one means that the crons have stopped, and is not used. */
export const CENSUS_LASTS_MS = 15 * 60_000;

export function hasSamePoolSizes({ capacity }: CensusCounts, network: Network): boolean {
  const sizes = (pools: Capacity[]): string => pools.map(({ family, total }) => `${family} ${total}`).join();
  return sizes(capacity) === sizes(capacityOf(network, []));
}

/** For pools that have changed since the count. Every block that it found is taken to lie in them. */
export function leastCapacity({ podBlocks }: CensusCounts, network: Network): Capacity[] {
  return capacityOf(network, []).map(({ family, total }) => {
    const present = network.nodeMask[family];
    const { held = 0, resting = 0, mask = present } = podBlocks.find((tally) => tally.family === family) ?? {};
    return { family, total, free: Math.max(0, total - (held + resting) * 2 ** Math.max(0, present - mask)) };
  });
}
