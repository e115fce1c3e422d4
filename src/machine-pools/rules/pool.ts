import { z } from "zod";
import type { NodeSettings } from "../../clusters/rules/kubeadm-settings.ts";
import { roles } from "../../lib/names.ts";

// A pool as it is stored. Add fields with a default; never rename a key.

const text = z.string();
const textMap = z.record(text, text);

/** All that goes into a machine, and that only a new machine can change. */
const blueprintShape = z.object({
  template: z.record(text, z.unknown()),
  labels: textMap,
  agentSettings: textMap,
  kubeadm: z.custom<NodeSettings>(),
  digest: text,
});

export type Blueprint = z.infer<typeof blueprintShape>;

export const specShape = z.object({
  role: z.enum(roles),
  count: z.int(),
  zones: z.array(text),
  /** As it was last saved, which machines may not have yet. */
  blueprint: blueprintShape,
  /** Where machines find Rollcall. Null: at `reachedAt`. */
  url: text.nullable(),
  reachedAt: text,
  joinTimeoutSeconds: z.int(),
  replaceUnhealthyAfterSeconds: z.int().nullable(),
});

export type PoolSpec = z.infer<typeof specShape>;

export const stateShape = z.object({
  /** What new machines get. A machine that has another is replaced. */
  proven: blueprintShape,
  /** Being rolled out, and tried on one machine first. */
  trial: blueprintShape.nullable(),
  /** Of any kind, in a row. They set the backoff. */
  failures: z.int(),
  /** Those of them that waiting will not cure. */
  strikes: z.int(),
  lastFailure: text.nullable(),
  retryAt: z.number(),
  halted: text.nullable(),
  /** Why the last pass could not list or delete machines. */
  cloudError: text.nullable(),
  /** What the last pass would have done, and why it did not. */
  waiting: text.nullable(),
  listedAt: z.number().nullable(),
  strays: z.array(z.object({ name: text, providerId: text })),
  /** It has found machines that it had no record of, so its count and template may be those of a restored database. */
  isInDoubt: z.boolean(),
  /** The pool goes once its machines have. `destroy` drains none of them. */
  ending: z.enum(["drain", "destroy"]).nullable(),
});

export type PoolState = z.infer<typeof stateShape>;

export interface Pool {
  cluster: string;
  name: string;
  account: string;
  spec: PoolSpec;
  state: PoolState;
  revision: string;
}

export const DEFAULT_JOIN_SECONDS = 900;

export const NO_FAILURES = { failures: 0, strikes: 0, lastFailure: null, retryAt: 0, halted: null };

/** What follows from any order in which an admin has said what the pool should be. */
export const CONFIRMED = { ...NO_FAILURES, isInDoubt: false };

export function initialState(proven: Blueprint): PoolState {
  const nothingSeen = { cloudError: null, waiting: null, listedAt: null, strays: [] };
  return { proven, trial: null, ...NO_FAILURES, ...nothingSeen, isInDoubt: false, ending: null };
}

export function wantedCount({ spec, state }: Pool): number {
  return state.ending ? 0 : spec.count;
}

export function isPending({ spec, state }: Pool): boolean {
  return spec.blueprint.digest !== (state.trial ?? state.proven).digest;
}

export function blueprintFor({ state }: Pool, digest: string): Blueprint | undefined {
  return [state.proven, state.trial].find((blueprint) => blueprint?.digest === digest) ?? undefined;
}
