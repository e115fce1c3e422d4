import { readIp } from "../../lib/addresses.ts";
import { contains, hostCidr, readCidr } from "../../lib/cidr.ts";
import type { MachineState } from "../../nodes/rules/cloud-record.ts";

export interface ListedMachine {
  state: MachineState;
  addresses: string[];
}

/** What an account's last list says of one machine. */
export interface Sighting {
  account: string;
  /** Null while there is no list that is recent enough. */
  listedAt: number | null;
  machine: ListedMachine | null;
  /** Why the last try gave no list. */
  error: string | null;
  /** When the cloud may next be asked. */
  nextAt: number;
}

const LEAST_INTERVAL_MS = 10_000;
const MS_PER_MACHINE = 100;
const LEAST_LIFE_MS = 60_000;

/** At Hetzner's 50 machines a page, lists this far apart take at most a fifth of its 3,600 calls an hour. */
export function listingTerms(machines: number, now: number): { nextAt: number; expiresAt: number } {
  const interval = Math.max(LEAST_INTERVAL_MS, machines * MS_PER_MACHINE);
  return { nextAt: now + interval, expiresAt: now + Math.max(LEAST_LIFE_MS, 2 * interval) };
}

function isAmong(address: string, known: string[]): boolean {
  return known.some((one) => {
    const ip = readIp(one);
    const range = ip ? hostCidr(one) : readCidr(one);
    return typeof range !== "string" && contains(range, hostCidr(address));
  });
}

/** Why the cloud's word does not bear out a machine that states these addresses, if it does not. */
export function doubtAbout({ account, listedAt, machine, error }: Sighting, addresses: string[]): string | undefined {
  const subject = `Cloud account ${account}`;
  if (listedAt === null)
    return error ? `${subject} gave no usable answer (${error}).` : `${subject} has yet to answer.`;
  if (!machine) return `${subject} shows no machine with that providerID.`;
  if (machine.state !== "running") return `${subject} shows that machine as ${machine.state}, and not as running.`;
  // The cloud's own are not told: a thief would only have to repeat them.
  const foreign = addresses.find((address) => !isAmong(address, machine.addresses));
  return foreign && `${subject} does not show the address ${foreign} on that machine.`;
}
