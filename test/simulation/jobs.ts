import { Database } from "./engine/database.ts";
import { loadProduct, type Product } from "./engine/product.ts";
import type { FaultName } from "./faults.ts";
import type { Story } from "./history.ts";
import { type Outcome, runHistory } from "./history.ts";
import { plotOf } from "./plot.ts";
import type { Rule } from "./rule.ts";
import { rules } from "./rules.ts";

/** One history in this many is run twice, to show that its seed decides everything. */
const REPLAY_EVERY = 100;
const SEARCH_HISTORIES = 600;
/** A restore excuses much, and so hides the lack of a rule that is about something else. A rollout is only slow. */
const ONLY_IF_ASKED_FOR: FaultName[] = [
  "the database is restored",
  "an admin starts an upgrade",
  "an admin changes the configuration",
  "upkeep falls due",
];

export type Job = { seed: number } | { rule: string; knownSeed: number | undefined };

/** For a rule: the history that failed without it, if any did. */
export interface Answer {
  outcome: Outcome | undefined;
  histories: number;
}

const database = new Database();
let intact: Product | undefined;

export async function replay(seed: number, without?: Rule, story?: Story): ReturnType<typeof runHistory> {
  intact ??= await loadProduct();
  return runHistory(without ? await loadProduct(without.edits) : intact, database, seed, story);
}

async function examine(seed: number): Promise<Answer> {
  const { trace: _, ...outcome } = await replay(seed);
  if (seed % REPLAY_EVERY === 0 && (await replay(seed)).digest !== outcome.digest) {
    outcome.failure ??= { invariant: undefined, message: "Two runs of this seed differ." };
  }
  return { outcome, histories: 1 };
}

function* seedsFor({ setup = {}, faults = [] }: Rule, knownSeed: number | undefined): Generator<number> {
  if (knownSeed !== undefined) yield knownSeed;
  for (let seed = 1; ; seed++) {
    const plot = plotOf(seed);
    const hasSetup = Object.entries(setup).every(([key, value]) => Reflect.get(plot.setup, key) === value);
    const has = (fault: FaultName): boolean => plot.blows.some((blow) => blow.fault === fault);
    const hasUnwanted = ONLY_IF_ASKED_FOR.some((fault) => has(fault) && !faults.includes(fault));
    const isAlike = (key: "pools" | "gate" | "recovery"): boolean => plot.setup[key] === setup[key];
    const isOfItsKind = isAlike("gate") && isAlike("pools") && (setup.pools || isAlike("recovery"));
    if (hasSetup && faults.every(has) && !hasUnwanted && isOfItsKind) yield seed;
  }
}

async function search(rule: Rule, knownSeed: number | undefined): Promise<Answer> {
  const product = await loadProduct(rule.edits);
  let histories = 0;
  for (const seed of seedsFor(rule, knownSeed)) {
    if (histories === SEARCH_HISTORIES) break;
    histories += 1;
    const { trace: _, ...outcome } = await runHistory(product, database, seed);
    // An edit that merely makes the code throw shows nothing, and neither does a history that fails with the rule on.
    const isViolated = outcome.failure?.invariant !== undefined && outcome.failure.invariant !== "no internal error";
    if (isViolated && !(await replay(seed)).failure) return { outcome, histories };
  }
  return { outcome: undefined, histories };
}

export function findRule(name: string): Rule {
  const rule = rules.find((each) => each.name === name);
  if (!rule) throw new Error(`There is no rule '${name}'. They are in test/simulation/rules.ts.`);
  return rule;
}

export function carryOut(job: Job): Promise<Answer> {
  return "seed" in job ? examine(job.seed) : search(findRule(job.rule), job.knownSeed);
}
