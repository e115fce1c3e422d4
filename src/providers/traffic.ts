import type { Displaced, ShownUplink } from "../endpoints/rules/displacement.ts";
import type { PoolContents, PoolSpec } from "../endpoints/rules/pool.ts";
import type { ReservedIp } from "../endpoints/rules/reserved-ip.ts";
import type { Location } from "./cloud.ts";

/** The address that a list must not leave out, for a cloud that may be able to list only some. */
export interface Sought {
  address: string | null;
  tag: string | null;
  /** Machines that had it or were offered it, and so are in its region. */
  machines: string[];
}

/** The machines' own external addresses. */
export interface Uplinks {
  /** Of the interface that has `address`, or else of the named one, or else of the first. Nothing, if it is gone. */
  read(machine: string, address: string | null, nic?: string | null): Promise<ShownUplink | undefined>;
  /** Gives the machine its own static address back, or else an ephemeral one. */
  restore(owed: Displaced, own: ReservedIp | undefined): Promise<void>;
}

export interface ReservedIps {
  list(sought: Sought): Promise<ReservedIp[]>;
  /** Makes an address that the machine could hold. Some clouds attach it in the same call. */
  allocate(tag: string, machine: string): Promise<ReservedIp>;
  /** Takes it from its holder, if it has one. */
  attach(ip: ReservedIp, machine: string): Promise<void>;
  release(ip: ReservedIp): Promise<void>;
  /** On clouds where a reserved IP takes the place of a machine's own. Giving that back is up to the caller. */
  uplinks?: Uplinks;
}

export interface Pool extends PoolContents {
  targetsPerCall: number;
  add(targets: string[]): Promise<void>;
  remove(targets: string[]): Promise<void>;
}

/** What a cloud can do to steer traffic, beyond telling whether machines exist. */
export interface Traffic<Credentials> {
  /** How a load balancer is named. The name goes into URLs, so the pattern is strict. */
  balancer: { pattern: RegExp; example: string };
  /** The cloud routes a reserved address to the machine, and leaves it to the guest to answer for it. */
  guestConfiguresAddress?: boolean;
  /** On a cloud with `uplinks`: every providerID that names the machine. A `*` stands for the rest of a zone's name. */
  providerIdsOf?(machine: string, location: Location): string[];
  reservedIps(credentials: Credentials, location: Location): ReservedIps;
  readPool(credentials: Credentials, location: Location, spec: PoolSpec): Promise<Pool>;
}
