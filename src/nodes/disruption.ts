import type { Cluster } from "../db/clusters.ts";
import { readStates } from "../db/conditions.ts";
import type { Db } from "../db/db.ts";
import { assessDisruption } from "./rules/disruption.ts";
import { isSilent } from "./rules/health.ts";
import type { RollEntry } from "./store/roll.ts";
import { sampleRoll } from "./store/sample.ts";

export const DISRUPTION_SUBJECT = "disruption";

export interface SampledDisruption {
  /** The nodes that it was judged by. */
  roll: RollEntry[];
  isDisrupted: boolean;
  /** Those of them whose silence takes them out of nothing. */
  excused: Set<string>;
}

/** For a request. A sample can miss a disruption that is near its threshold, so the last sweep's word counts as well. */
export async function readDisruption(
  db: Db,
  { name, policy }: Pick<Cluster, "name" | "policy">,
  now: number,
  subjectId?: string,
): Promise<SampledDisruption> {
  const { roll, isWhole } = await sampleRoll(db, name, subjectId);
  const wasSweptDisrupted = !isWhole && (await readStates(db, name, [DISRUPTION_SUBJECT]))(DISRUPTION_SUBJECT) !== "";
  if (wasSweptDisrupted) {
    const silent = roll.filter((node) => isSilent(node, policy, now));
    return { roll, isDisrupted: true, excused: new Set(silent.map(({ id }) => id)) };
  }
  const { cause, excused } = assessDisruption(roll, policy, now);
  return { roll, isDisrupted: cause !== null, excused };
}
