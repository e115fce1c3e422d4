import { addressBits, type Cidr, cidrAt, type Family } from "../../lib/cidr.ts";

// A bound is an address in fixed-width hex behind its family, so that text order is address order.

function bound(family: Family, address: bigint): string {
  return `${family}:${address.toString(16).padStart(addressBits[family] / 4, "0")}`;
}

export function boundsOf({ family, first, last }: Cidr): { first: string; last: string } {
  return { first: bound(family, first), last: bound(family, last) };
}

/** The range that begins at a bound. Without a prefix, it holds that address alone. */
export function cidrFrom(first: string, prefix?: number): Cidr {
  const family = first.startsWith("ipv4") ? "ipv4" : "ipv6";
  return cidrAt(family, BigInt(`0x${first.slice(family.length + 1)}`), prefix ?? addressBits[family]);
}

/** How many of a bound's characters it takes to tell blocks of this mask apart. */
export function significantLength(family: Family, mask: number): number {
  return `${family}:`.length + Math.ceil(mask / 4);
}
