import type { Retention } from "../../clusters/rules/backup-settings.ts";

const DAY_MS = 86_400_000;
/** 1 January 1970 was a Thursday, and weeks begin on Monday. */
const WEEK_OFFSET_MS = 3 * DAY_MS;

type Dated = { takenAt: number };

function newestOfEach<Item extends Dated>(
  newestFirst: Item[],
  count: number,
  periodOf: (time: number) => number,
): Item[] {
  const periods = Map.groupBy(newestFirst, ({ takenAt }) => Math.floor(periodOf(takenAt)));
  return [...periods.values()].slice(0, count).flatMap(([newest]) => newest ?? []);
}

/** Only days and weeks that have a backup count, so a month of failures costs none of the earlier ones. */
export function backupsToPrune<Item extends Dated>(good: Item[], { last, daily, weekly }: Retention): Item[] {
  const newestFirst = good.toSorted((a, b) => b.takenAt - a.takenAt);
  const kept = new Set([
    ...newestFirst.slice(0, Math.max(last, 1)),
    ...newestOfEach(newestFirst, daily, (time) => time / DAY_MS),
    ...newestOfEach(newestFirst, weekly, (time) => (time + WEEK_OFFSET_MS) / (7 * DAY_MS)),
  ]);
  return newestFirst.filter((backup) => !kept.has(backup));
}
