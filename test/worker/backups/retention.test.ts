import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { backupsToPrune } from "../../../src/backups/rules/retention.ts";

const HOUR = 3_600_000;
const keep = { last: 24, daily: 7, weekly: 4 };
const hourly = (from, count) =>
  Array.from({ length: count }, (_, index) => ({ takenAt: Date.parse(from) + index * HOUR }));
const keptOf = (all, retention) => all.filter((backup) => !backupsToPrune(all, retention).includes(backup));
const times = (backups) => backups.map(({ takenAt }) => new Date(takenAt).toISOString().slice(5, 13));

describe("retention", () => {
  it("thins hourly backups to a day of hours, a week of days and a month of weeks", () => {
    // Until Wednesday 30 December, 11:00.
    const kept = times(keptOf(hourly("2026-11-15T00:00Z", 45 * 24 + 12), keep));

    expect(kept.slice(0, 7)).toEqual(
      ["12-13", "12-20", "12-24", "12-25", "12-26", "12-27", "12-28"].map((day) => `${day}T23`),
    );
    expect(kept.slice(7)).toEqual(times(hourly("2026-12-29T12:00Z", 24)));
  });

  it("loses nothing to a month without a backup but the hour that the next one replaces", () => {
    const before = keptOf(hourly("2026-10-01T00:00Z", 3 * 24), keep);

    expect(times(backupsToPrune([...before, ...hourly("2026-11-10T00:00Z", 1)], keep))).toEqual(["10-03T00"]);
  });

  it("never takes the newest, and takes nothing more the second time", () => {
    const count = fc.nat(5);
    const backups = fc
      .uniqueArray(fc.nat(2000), { minLength: 1 })
      .map((hours) => hours.map((hour) => ({ takenAt: hour * HOUR })));
    fc.assert(
      fc.property(backups, fc.record({ last: count, daily: count, weekly: count }), (all, retention) => {
        const kept = keptOf(all, retention);
        expect(kept.map(({ takenAt }) => takenAt)).toContain(Math.max(...all.map(({ takenAt }) => takenAt)));
        expect(backupsToPrune(kept, retention)).toEqual([]);
      }),
      { seed: 1 },
    );
  });
});
