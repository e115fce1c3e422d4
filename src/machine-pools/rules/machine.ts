import { z } from "zod";
import type { CloudRecord } from "../../nodes/rules/cloud-record.ts";

// A machine as it is stored. Add fields with a default; never rename a key.

/** An `Abandoned` machine is no longer counted, and only an admin has it deleted. */
export const phases = ["Creating", "Booting", "Running", "Draining", "Deleting", "Abandoned"] as const;
export type Phase = (typeof phases)[number];

const text = z.string();
const time = z.number();

export const machineStateShape = z.object({
  phase: z.enum(phases),
  since: time,
  createdAt: time,
  /** Of its blueprint. */
  digest: text,
  zone: text.nullable(),
  tokenId: text,
  tokenExpiresAt: time,
  /** The cloud's id, once the cloud has told it. */
  id: text.nullable(),
  providerId: text.nullable(),
  cloud: z.custom<CloudRecord>().nullable(),
  /** A list has shown it, and not only the reply to its create call. */
  wasListed: z.boolean(),
  fate: text.nullable(),
  nodeId: text.nullable(),
  /** Create calls that may have made it. */
  asks: z.int(),
  /** When it was last asked for, retired or deleted, as its phase has it. */
  askedAt: time,
  /** The last create call has ended. */
  isAnswered: z.boolean(),
  /** How much of its time for joining is spent, as of `clockAt`. */
  waitedMs: time,
  clockAt: time,
  /** It was found in the cloud with no record, as after a restore of the database. */
  isReclaimed: z.boolean(),
  /** An admin wants it replaced. */
  isMarked: z.boolean(),
  /** It has been unwell for too long. That stands until it is seen well, so that its successor outlasts a gap in the reports. */
  isCondemned: z.boolean(),
  unreadySince: time.nullable(),
  /** Why it is in its phase, or what it waits for. */
  message: text.nullable(),
});

export type Machine = z.infer<typeof machineStateShape> & { name: string };

export function newMachine(given: Pick<Machine, "name" | "tokenId" | "digest" | "zone">, now: number): Machine {
  return {
    ...given,
    ...{ phase: "Creating", since: now, createdAt: now, tokenExpiresAt: 0 },
    ...{ id: null, providerId: null, cloud: null, wasListed: false, fate: null, nodeId: null },
    ...{ asks: 0, askedAt: 0, isAnswered: true, waitedMs: 0, clockAt: now },
    ...{ isReclaimed: false, isMarked: false, isCondemned: false, unreadySince: null, message: null },
  };
}

export function isOnItsWay({ phase }: Machine): boolean {
  return phase === "Creating" || phase === "Booting";
}

/** It counts toward the pool's count. */
export function isStaying(machine: Machine): boolean {
  return isOnItsWay(machine) || machine.phase === "Running";
}
