import {
  type Cidr,
  cidrAt,
  cidrSize,
  contains,
  formatCidr,
  hostCidr,
  overlaps,
  parseCidr,
  readCidr,
} from "../../lib/cidr.ts";
import { Problem } from "../../lib/problem.ts";
import {
  blockForTicket,
  countFree,
  isInPool,
  type Network,
  type Pool,
  poolsOf,
  serviceRangesOf,
} from "./cidr-allocator.ts";

export interface Allocation {
  blocks: Cidr[];
  /** What an admin should know about the blocks that the node came with. */
  warnings: string[];
}

/** Why a node cannot have a block that was chosen elsewhere, if it cannot. */
export function obstacleToBlock(block: Cidr, network: Network, taken: Cidr[]): string | undefined {
  const text = formatCidr(block);
  const service = network.serviceCidrs.map(parseCidr).find((range) => overlaps(range, block));
  if (service) return `${text} overlaps the service range ${formatCidr(service)}.`;
  const held = taken.find((other) => overlaps(other, block));
  if (held) return `${text} overlaps ${formatCidr(held)}, which another node holds or held until recently.`;
  const swallowsRange = poolsOf(network).some(
    (pool) => block.prefix < pool.mask && pool.ranges.some((range) => contains(block, range)),
  );
  return swallowsRange ? `${text} covers a whole pod range.` : undefined;
}

/** Keeps the blocks that a node already has wherever they are free. One odd block costs a warning, never the node. */
export function honourBlocks(wanted: string[], network: Network, taken: Cidr[]): Allocation {
  const pools = poolsOf(network);
  const blocks: Cidr[] = [];
  const warnings: string[] = [];
  for (const block of wanted.map(readCidr)) {
    if (typeof block === "string") {
      warnings.push(`${block} It was ignored.`);
      continue;
    }
    if (blocks.some((kept) => kept.family === block.family)) continue;
    const obstacle = obstacleToBlock(block, network, taken);
    if (obstacle) {
      warnings.push(`${obstacle} It was ignored.`);
      continue;
    }
    blocks.push(block);
    if (pools.length > 0 && !isInPool(pools, block)) {
      warnings.push(`${formatCidr(block)} is outside the cluster's pod ranges. It was kept.`);
    }
  }
  return { blocks, warnings };
}

function obstacleToClaim(block: Cidr, network: Network): string | undefined {
  const mask = network.nodeMask[block.family];
  if (block.prefix < mask) return `${formatCidr(block)} is wider than the /${mask} that a node may claim.`;
  return obstacleToBlock(block, { ...network, serviceCidrs: serviceRangesOf(network) }, []);
}

/** A node's own word goes less far than a record's or a Node object's, or two workers could take the whole pool. */
export function screenClaims(
  claims: string[],
  onRecord: string[],
  network: Network,
): { blocks: string[]; warnings: string[] } {
  const judged = claims.map((text) => {
    const block = readCidr(text);
    const isOwnWord = typeof block !== "string" && !onRecord.includes(formatCidr(block));
    return { text, obstacle: isOwnWord ? obstacleToClaim(block, network) : undefined };
  });
  return {
    blocks: judged.filter(({ obstacle }) => !obstacle).map(({ text }) => text),
    warnings: judged.flatMap(({ obstacle }) => (obstacle ? `${obstacle} It was ignored.` : [])),
  };
}

/** The blocks of the pod ranges that these addresses lie in. */
export function blocksAround(addresses: string[], network: Network): string[] {
  return blocksAroundHosts(addresses.map(hostCidr), network);
}

export function blocksAroundHosts(hosts: Cidr[], network: Network): string[] {
  const pools = poolsOf(network);
  const blocks = hosts
    .filter((host) => isInPool(pools, host))
    .map(({ family, first }) => {
      const mask = network.nodeMask[family];
      return formatCidr(cidrAt(family, first - (first % cidrSize(family, mask)), mask));
    });
  return [...new Set(blocks)];
}

export function describeOccupied(block: string, held: (Cidr & { nodeId: string })[]): string {
  const holder = held.find((other) => overlaps(other, parseCidr(block)));
  const outcome = holder
    ? `Node ${holder.nodeId} holds ${formatCidr(holder)} already, so its pods may hide that machine.`
    : "That block is skipped.";
  return `A node's own address lies in the pod block ${block}. ${outcome} Give podCIDRs that are apart from the nodes' network.`;
}

/** Of the blocks that were kept for a machine, those that it can be given. */
export function withoutOccupied(blocks: string[], { occupiedBlocks = [] }: Network): string[] {
  return blocks.filter((block) => !occupiedBlocks.some((other) => overlaps(parseCidr(block), parseCidr(other))));
}

export const EXHAUSTED_RETRY_SECONDS = 60;

export function exhausted(pool: Pool): Problem {
  const total = countFree({ ...pool, hosts: [] }, []);
  const orSkipped = countFree(pool, []) < total ? ", or overlap the nodes' own network" : "";
  return new Problem(
    "cidr_exhausted",
    `All ${total} /${pool.mask} blocks of ${pool.ranges.map(formatCidr).join(", ")} are held or ` +
      `resting after a removal${orSkipped}. Add a range to the cluster's podCIDRs.`,
    EXHAUSTED_RETRY_SECONDS,
  );
}

/** One block per family: the node's own where it can keep it, else one of `free`, else its ticket's. */
export function assignBlocks(
  wanted: string[],
  network: Network,
  taken: Cidr[],
  ticket: number,
  free: Cidr[] = [],
): Allocation {
  const { blocks: kept, warnings } = honourBlocks(wanted, network, taken);
  const pooled = poolsOf(network).map((pool) => {
    const block =
      [...kept, ...free].find(({ family }) => family === pool.family) ?? blockForTicket(pool, taken, ticket);
    if (block) return block;
    throw exhausted(pool);
  });
  return { blocks: [...new Set([...pooled, ...kept])], warnings };
}
