import { and, desc, eq, lt, type SQL, sql } from "drizzle-orm";
import { type EventDraft, isRepeatable } from "../lib/events.ts";
import { limits } from "../lib/limits.ts";
import { logEvent } from "../lib/log.ts";
import { describedAs } from "./audit.ts";
import { type Db, type PageRequest, rowSets, type Statement, unlessClusterGone } from "./db.ts";
import { events } from "./schema.ts";

export type EventRow = typeof events.$inferSelect;

// A batch returns rows only once it has committed, so logging each as it is decoded skips those that were rolled back.
const logged = sql`json_object('id', id, 'at', at, 'cluster', cluster, 'node', node, 'nodeId', node_id,
  'reason', reason, 'message', message, 'evidence', json(evidence), 'actor', actor, 'actorAddress', actor_address)`.mapWith(
  (row: string) => logEvent(JSON.parse(row)),
);

/** The event that a row of `insertEvents` is counted on: the same one, or the latest where a node keeps rewording it. */
function earlierEvent(at: number): SQL {
  const series = sql`from ${events} earlier where earlier.node_id = value ->> 3 and earlier.reason = value ->> 4
    and earlier.at > ${at - limits.repeatedEventSeconds * 1000}`;
  return sql`iif(value ->> 7, coalesce(
    (select max(earlier.id) ${series} and earlier.message = value ->> 5),
    (select max(earlier.id) ${series} having count(*) >= ${limits.wordingsPerRepeatedEvent})), null)`;
}

/** A batch that records an event is thereby guarded against the deletion of its cluster. */
export function insertEvents(db: Db, cluster: string, drafts: EventDraft[], at: number): Statement[] {
  const rows = drafts.map(({ node, reason, message, evidence = {} }) => [
    ...[cluster, at, node?.name, node?.id, reason, message, JSON.stringify(evidence)],
    isRepeatable(reason),
  ]);
  const { actor = null, from = null } = db.audited ?? {};
  const columns = sql`null, value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, value ->> 5, value ->> 6,
    ${actor}, ${from}, 1, null`;
  const mayRepeat = drafts.some(({ reason }) => isRepeatable(reason));
  const statements = rowSets(rows).flatMap((set) => {
    const news = mayRepeat ? sql`${set} where ${earlierEvent(at)} is null` : set;
    const insert = db
      .insert(events)
      .select(sql`select ${columns} from ${news}`)
      .returning({ logged: logged.as("logged") });
    return [...(mayRepeat ? [countRepeats(db, set, at)] : []), unlessClusterGone(cluster, insert)];
  });
  return statements.map((statement, index) => (index === 0 ? describedAs(summaryOf(drafts), statement) : statement));
}

function countRepeats(db: Db, rows: SQL, at: number): Statement {
  const repeated = sql`id in (select ${earlierEvent(at)} from ${rows})`;
  return db.update(events).set({ count: sql`count + 1`, lastAt: at }).where(repeated);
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
  const matches = and(
    eq(events.cluster, cluster),
    page.after === undefined ? undefined : lt(events.id, Number(page.after)),
    filter.node === undefined ? undefined : eq(events.node, filter.node),
    filter.nodeId === undefined ? undefined : eq(events.nodeId, filter.nodeId),
    filter.reason === undefined ? undefined : sql`${events.reason} = ${filter.reason}`,
    filter.actor === undefined ? undefined : eq(events.actor, filter.actor),
  );
  return db.select().from(events).where(matches).orderBy(desc(events.id)).limit(page.limit);
}

const PRUNED_PER_PASS = 10_000;

/** Ids rise with time, so this reads only as far as the first event that stays, and needs no index on time. */
export async function pruneEvents(db: Db, cluster: string, before: number): Promise<void> {
  const ofCluster = sql`select id from ${events} where cluster = ${cluster}`;
  const firstKept = sql`coalesce((${ofCluster} and at >= ${before} order by id limit 1), ${Number.MAX_SAFE_INTEGER})`;
  await db.delete(events).where(sql`id in (${ofCluster} and id < ${firstKept} order by id limit ${PRUNED_PER_PASS})`);
}
