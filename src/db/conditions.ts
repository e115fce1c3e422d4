import { sql } from "drizzle-orm";
import type { Condition } from "../lib/events.ts";
import { commit, type Db, requireThat, rowSets, type Statement, unlessClusterGone } from "./db.ts";
import { insertEvents } from "./events.ts";
import { prepared } from "./prepared.ts";
import { conditions } from "./schema.ts";

type Change = Condition & { before: string };

const selectBetween = prepared(["cluster", "first", "last"], (db, { cluster, first, last }) =>
  db.select().from(conditions).where(sql`cluster = ${cluster} and subject between ${first} and ${last}`),
);

/** By a range, since few subjects have a row: a lookup for each would read more. */
export async function readStates(db: Db, cluster: string, subjects: string[]): Promise<(subject: string) => string> {
  const sorted = subjects.toSorted();
  const rows = await selectBetween(db, { cluster, first: sorted[0] ?? "", last: sorted.at(-1) ?? "" }).all();
  const states = new Map(rows.map(({ subject, state }) => [subject, state]));
  return (subject) => states.get(subject) ?? "";
}

function statementsFor(db: Db, cluster: string, changes: Change[], now: number): Statement[] {
  const writes = rowSets(changes.map(({ subject, before, state }) => [subject, before, state])).flatMap((rows) => [
    requireThat(
      db,
      sql`not exists (select 1 from ${rows} as seen left join ${conditions} on cluster = ${cluster} and subject = value ->> 0
        where coalesce(state, '') != value ->> 1)`,
    ),
    db.delete(conditions).where(sql`cluster = ${cluster} and subject in (select value ->> 0 from ${rows})`),
    unlessClusterGone(
      cluster,
      db
        .insert(conditions)
        .select(sql`select ${cluster}, value ->> 0, value ->> 2 from ${rows} where value ->> 2 != ''`),
    ),
  ]);
  const events = changes.flatMap(({ event }) => event ?? []);
  return [...writes, ...insertEvents(db, cluster, events, now)];
}

/** Records the event of each condition whose state differs from the one last announced, in two queries however many. */
export async function setConditions(db: Db, cluster: string, conditions: Condition[], now: number): Promise<void> {
  if (conditions.length === 0) return;
  const subjects = conditions.map(({ subject }) => subject);
  const announced = await readStates(db, cluster, subjects);
  const differing = conditions
    .map((condition) => ({ ...condition, before: announced(condition.subject) }))
    .filter(({ state, before }) => state !== before);
  let changes = [...Map.groupBy(differing, ({ subject }) => subject).values()].flatMap(([first]) => first ?? []);

  while (!(await commit(db, statementsFor(db, cluster, changes, now)))) {
    // Whoever got in first has the say about those subjects. The rest are still news.
    const latest = await readStates(db, cluster, subjects);
    const rest = changes.filter(({ subject, before }) => latest(subject) === before);
    if (rest.length === changes.length) return;
    changes = rest;
  }
}

/** When a subject was first noted to be in this state. A new state, or a stale time, starts the count again. */
export async function firstNoted(
  db: Db,
  cluster: string,
  { subject, state }: Condition,
  isStale: (since: number) => boolean,
  now: number,
): Promise<number> {
  const [noted, since] = (await readStates(db, cluster, [subject]))(subject).split("@");
  if (noted === state && !isStale(Number(since))) return Number(since);
  await setConditions(db, cluster, [{ subject, state: `${state}@${now}` }], now);
  return now;
}
