import type { StepProgress } from "../../rollouts/rules/rollout.ts";
import type { NodeTally } from "./overview.ts";
import type { Usage } from "./plan.ts";

/** By a machine's phase, with `Silent` in place of `Running` where its node is. */
export type MachineCounts = Record<string, number>;

export interface StepTally {
  status: StepProgress["status"];
  count: number;
}

/** What takes a row for each node to count, and changes quickly. It leaves out the control plane, which is small. */
export interface Headcount {
  workers: NodeTally[];
  /** By the name of a pool of workers. */
  pools: Record<string, MachineCounts>;
  /** By the id of the rollout that was under way. */
  steps: Record<string, StepTally[]>;
  /** Of the whole roll. */
  usage: Pick<Usage, "heartbeats" | "nodes">;
}

/** One missed sweep. An older headcount means that the crons have stopped, and is not used. */
export const HEADCOUNT_LASTS_MS = 150_000;

/** Nodes report their own versions, so they could make a headcount outgrow its row. Such a roll is counted when asked. */
export const MOST_KINDS_OF_WORKER = 1000;
