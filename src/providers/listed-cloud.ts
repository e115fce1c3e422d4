import { z } from "zod";
import type { MachineState } from "../nodes/rules/cloud-record.ts";
import type { AddressedMachine, Cloud } from "./cloud.ts";
import { isEmpty, unreadable } from "./http.ts";

export interface Machine {
  id: string;
  state: MachineState;
}

export interface Listing {
  /** Every machine of the account. It may leave out kinds of machine that are not among `wanted`. */
  list(wanted?: ReadonlySet<string>): AsyncGenerator<Machine>;
  get(id: string): Promise<Machine | "absent" | "unknown">;
  listAddressed: Cloud["listAddressed"];
  identify?(): Promise<string>;
}

/** A cloud whose API cannot filter by id, so that the account's list is read until everyone is found. */
export function listedCloud(listing: Listing): Cloud {
  return {
    async list(ids) {
      const wanted = new Set(ids);
      const states = new Map<string, MachineState>();
      for await (const { id, state } of listing.list(wanted)) {
        if (wanted.has(id)) states.set(id, state);
        if (states.size === wanted.size) break;
      }
      return states;
    },

    async get(id) {
      const found = await listing.get(id);
      if (typeof found === "string") return found;
      if (found.id !== id) throw unreadable();
      return found.state;
    },

    showsAnyMachine: async () => !(await isEmpty(listing.list())),
    listAddressed: listing.listAddressed,
    identify: listing.identify,
  };
}

/** Reads a cloud's word for a state. Any that is not in the table means only that the machine exists. */
export function stateBy(table: Partial<Record<MachineState, string[]>>): (word: string) => MachineState {
  const known = ["running", "stopped", "terminated"] as const;
  return (word) => known.find((state) => table[state]?.includes(word)) ?? "transitional";
}

/** A machine as most APIs describe one: an id, and a word for its state. */
export function machineWith(table: Parameters<typeof stateBy>[0]): z.ZodType<Machine> {
  return z
    .object({ id: z.union([z.int(), z.string()]), status: z.string() })
    .transform(({ id, status }) => ({ id: String(id), state: stateBy(table)(status) }));
}

export function addressed(
  machine: z.ZodType<Machine>,
  addresses: z.ZodType<(string | null | undefined)[]>,
): z.ZodType<AddressedMachine> {
  return z.intersection(
    machine,
    addresses.transform((all) => ({ addresses: all.filter((one) => typeof one === "string") })),
  );
}
