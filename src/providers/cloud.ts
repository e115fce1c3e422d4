import type { z } from "zod";
import type { MachineState } from "../nodes/rules/cloud-record.ts";
import type { Fleet } from "./fleet.ts";
import type { Fault } from "./rules/faults.ts";
import type { Traffic } from "./traffic.ts";

export interface AddressedMachine {
  id: string;
  state: MachineState;
  /** Private and public. A whole range, where the cloud routes one to the machine. */
  addresses: string[];
}

/** One cloud account. Adapters report and never judge: whatever is not a clear answer is thrown as a CloudError. */
export interface Cloud {
  /** The states of those of the machines that a bulk call shows. Being left out proves nothing. */
  list(ids: string[]): Promise<Map<string, MachineState>>;
  /** `unknown` is for a doubt about this machine alone, which must not hold up the lookups of others. */
  get(id: string): Promise<MachineState | "absent" | "unknown">;
  showsAnyMachine(): Promise<boolean>;
  /** Every machine. Only a join token that is bound to the account needs this, and its permissions. */
  listAddressed(): AsyncGenerator<AddressedMachine>;
  /** The cloud's own name for the account, on clouds that tell it. */
  identify?(): Promise<string>;
  /** The API's base URL, on clouds where signing in is what tells it. */
  discoverUrl?(): Promise<string>;
}

export interface Location {
  region: string | null;
  endpoint: string | null;
}

export interface Provider<Credentials = unknown> {
  credentials: z.ZodType<Credentials>;
  /** The URLs in the credentials that would be fetched, by field. */
  urlsIn?(credentials: Credentials, location: Location): Record<string, string | undefined>;
  /** An example of a region, on clouds where an account reaches only one. */
  exampleRegion?: string;
  /** The machine that a providerID names, if an account at this location could show it. */
  machineId(providerId: string, location: Location): string | undefined;
  /**
   * Only on clouds where an outage of one part can fail the whole list. Machines that fail together get the same name.
   * Where a providerID does not show the part, each machine is a part of its own.
   */
  zoneOf?(providerId: string): string;
  /** Its rate limit leaves room for thousands of lookups by id within minutes. */
  allowsManyLookups?: boolean;
  /** Its ids are names, which another machine can take once the first is deleted. */
  reusesIds?: boolean;
  connect(credentials: Credentials, location: Location): Cloud;
  traffic?: Traffic<Credentials>;
  fleet?: Fleet<Credentials>;
}

/** Its message goes into events, so it quotes a reply only through `cloudWords`: clouds echo keys and signatures. */
export class CloudError extends Error {
  readonly fault: Fault;
  readonly retryAfterSeconds: number | undefined;

  constructor(message: string, fault: Fault = "failed", retryAfterSeconds?: number) {
    super(message);
    this.fault = fault;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** The result, or the cloud's failure as a value. Anything else is a bug, and is still thrown. */
export function orCloudError<T>(pending: Promise<T>): Promise<T | CloudError> {
  return pending.catch((error: unknown) => {
    if (error instanceof CloudError) return error;
    throw error;
  });
}
