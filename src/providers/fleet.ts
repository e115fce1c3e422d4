import { z } from "zod";
import { CloudError, type Location } from "./cloud.ts";
import type { Reply } from "./http.ts";
import type { Fault } from "./rules/faults.ts";
import { type CloudMachine, cloudWords, type MachineOrder, type Template } from "./rules/fleet.ts";

export interface Machines {
  create(order: MachineOrder): Promise<CloudMachine>;
  /** Those with the cluster's tag. Where tags come late, also those that have one of these names. */
  list(clusterId: string, names: ReadonlySet<string>): Promise<CloudMachine[]>;
  /** Success proves nothing, and neither does the cloud's never having heard of the machine. */
  delete(id: string): Promise<void>;
  /** Turns a machine's `fate` into words, on a cloud where that takes a call. */
  explain?(fate: string): Promise<string | undefined>;
}

/** The optional part of a provider that creates and deletes machines. */
export interface Fleet<Credentials> {
  /** Only what Rollcall itself relies on. The cloud judges the rest. */
  template: z.ZodType<Template>;
  /** The owner's own cloud-config. */
  userDataOf(template: Template): string | undefined;
  userDataBytes: number;
  /** A second create call for one name cannot make a second machine. */
  isIdempotent: boolean;
  connect(credentials: Credentials, location: Location): Machines;
}

/** For a field of the create call that a template must leave out. */
export const setByRollcall = z.never("Rollcall sets this, so leave it out").optional();

export const nameOrId = z.union([z.string().min(1), z.int()], "expected a name or an id");

/** Reads a reply, and adds the cloud's own words to a refusal. One about signing in is never quoted. */
export function withWords<T>(reply: Reply, read: () => T, words: string | undefined, fault?: Fault): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof CloudError) || !words || reply.status === 401) throw error;
    throw new CloudError(`${error.message}: ${cloudWords(words)}`, fault ?? error.fault, error.retryAfterSeconds);
  }
}
