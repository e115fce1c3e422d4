import type { Family } from "../../lib/cidr.ts";
import type { CertificateKind } from "./certificates.ts";
import type { Capacity } from "./cidr-allocator.ts";

/** Over all the certificates of one kind. */
export interface CertificateTally {
  kind: CertificateKind;
  firstExpiresAt: number;
  leastShareLeft: number;
}

/** What takes a row for each node to count, and changes slowly. */
export interface CensusCounts {
  certificates: CertificateTally[];
  podBlocks: { family: Family; held: number; resting: number }[];
  capacity: Capacity[];
}

/** A cluster with fewer nodes is counted whenever somebody asks. */
export const CENSUS_FROM_NODES = 50;
export const CENSUS_EVERY_MS = 10 * 60_000;
/** An older one means that the crons have stopped, and is not used. */
export const CENSUS_LASTS_MS = 15 * 60_000;
