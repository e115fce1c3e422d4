import { and, desc, eq, lt, type Placeholder, type SQL, sql } from "drizzle-orm";
import { type EventDraft, isRepeatable } from "../lib/events.ts";
import { limits } from "../lib/limits.ts";
import { logEvent } from "../lib/log.ts";
import { describedAs } from "./audit.ts";
import { type Db, jsonSets, type PageRequest, type Statement, unlessClusterGone } from "./db.ts";
import { prepared } from "./prepared.ts";
import { events } from "./schema.ts";

export type EventRow = typeof events.$inferSelect;

// A batch returns rows only once it has committed, so logging each as it is decoded skips those that were rolled back.
const logged = sql`json_object('id', id, 'at', at, 'cluster', cluster, 'node', node, 'nodeId', node_id,
  'reason', reason, 'message', message, 'evidence', json(evidence), 'actor', actor, 'actorAddress', actor_address)`.mapWith(
  (row: string) => logEvent(JSON.parse(row)),
);

/** The event that a row of `insertEvents` is counted on: the same one, or the latest where a node keeps rewording it. */
function earlierEvent(at: Placeholder): SQL {
  const series = sql`from ${events} earlier where earlier.node_id = value ->> 3 and earlier.reason = value ->> 4
    and earlier.at > ${at} - ${limits.repeatedEventSeconds * 1000}`;
  return sql`iif(value ->> 7, coalesce(
    (select max(earlier.id) ${series} and earlier.message = value ->> 5),
    (select max(earlier.id) ${series} having count(*) >= ${limits.wordingsPerRepeatedEvent})), null)`;
}

const insertNews = prepared(["rows", "at", "actor", "from"], (db, { rows, at, actor, from }) =>
  db
    .insert(events)
    .select(sql`select null, value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, value ->> 5, value ->> 6,
      ${actor}, ${from}, 1, null from json_each(${rows}) where ${earlierEvent(at)} is null`)
    .returning({ logged: logged.as("logged") }),
);

const countRepeats = prepared(["rows", "at"], (db, { rows, at }) =>
  db
    .update(events)
    .set({ count: sql`count + 1`, lastAt: sql`${at}` })
    .where(sql`id in (select ${earlierEvent(at)} from json_each(${rows}))`),
);

/** A batch that records an event is thereby guarded against the deletion of its cluster. */
export function insertEvents(db: Db, cluster: string, drafts: EventDraft[], at: number): Statement[] {
  const rows = drafts.map(({ node, reason, message, evidence = {} }) => [
    ...[cluster, at, node?.name, node?.id, reason, message, JSON.stringify(evidence)],
    isRepeatable(reason),
  ]);
  const { actor = null, from = null } = db.audited ?? {};
  const mayRepeat = drafts.some(({ reason }) => isRepeatable(reason));
  const statements = jsonSets(rows).flatMap((set) => [
    ...(mayRepeat ? [countRepeats(db, { rows: set, at })] : []),
    unlessClusterGone(cluster, insertNews(db, { rows: set, at, actor, from })),
  ]);
  return statements.map((statement, index) => (index === 0 ? describedAs(summaryOf(drafts), statement) : statement));
}

const EVENTS_IN_SUMMARY = 3;

function summaryOf(drafts: EventDraft[]): string {
  const more = drafts.length > EVENTS_IN_SUMMARY ? [`And ${drafts.length - EVENTS_IN_SUMMARY} more.`] : [];
  return [...drafts.slice(0, EVENTS_IN_SUMMARY).map(({ message }) => message), ...more].join(" ");
}

export interface EventFilter {
  node?: string | undefined;
  nodeId?: string | undefined;
  reason?: string | undefined;
  actor?: string | undefined;
}

/** Newest first. */
export function listEvents(db: Db, cluster: string, filter: EventFilter, page: PageRequest): Promise<EventRow[]> {
  // A plus keeps the planner off a column's index, where another is narrower.
  const isNarrower = filter.node !== undefined || filter.actor !== undefined;
  const matches = and(
    filter.nodeId === undefined ? eq(events.cluster, cluster) : sql`+${events.cluster} = ${cluster}`,
    page.after === undefined ? undefined : lt(events.id, Number(page.after)),
    filter.node === undefined ? undefined : eq(events.node, filter.node),
    filter.nodeId === undefined ? undefined : eq(events.nodeId, filter.nodeId),
    filter.reason === undefined ? undefined : sql`${sql.raw(isNarrower ? "+" : "")}${events.reason} = ${filter.reason}`,
    filter.actor === undefined ? undefined : eq(events.actor, filter.actor),
  );
  return db.select().from(events).where(matches).orderBy(desc(events.id)).limit(page.limit);
}

/** Ids rise with time, so the oldest event tells whether any is due, and no index on time is needed. */
const deleteOldest = prepared(["cluster", "before"], (db, { cluster, before }) => {
  const oldest = sql`select id from ${events} where cluster = ${cluster} order by id`;
  const isDue = sql`(select at from ${events} where id = (${oldest} limit 1)) < ${before}`;
  return db
    .delete(events)
    .where(sql`id in (${oldest} limit iif(${isDue}, ${limits.rowsDeletedPerStep}, 0)) and at < ${before}`)
    .returning({ id: events.id });
});

/** One bounded step. Returns how many it deleted. */
export async function pruneEvents(db: Db, cluster: string, before: number): Promise<number> {
  return (await deleteOldest(db, { cluster, before }).all()).length;
}
