import { and, asc, desc, eq, getTableColumns, gt, lte, type Placeholder, type SQL, sql } from "drizzle-orm";
import { type Db, requireThat, rowsOf, type Statement, unlessTaken } from "../../db/db.ts";
import { prepared } from "../../db/prepared.ts";
import { events } from "../../db/schema.ts";
import { webhooks } from "../../db/webhook-schema.ts";
import type { News } from "../rules/notification.ts";
import { type TopicName, topics } from "../rules/topics.ts";
import { webhookLimits } from "../rules/webhook.ts";

export type Webhook = Omit<typeof webhooks.$inferSelect, "reasons"> & { reasons: TopicName[] | null };

const isTopic = (name: string): name is TopicName => Object.hasOwn(topics, name);

function named({ cluster, name }: Webhook): SQL | undefined {
  return and(eq(webhooks.cluster, cluster), eq(webhooks.name, name));
}

function latestEventId(cluster: string | Placeholder): SQL<number> {
  return sql`(select coalesce(max(id), 0) from ${events} where events.cluster = ${cluster})`;
}

const selectWebhooks = prepared(["cluster"], (db, { cluster }) =>
  db
    .select({ webhook: webhooks, latest: latestEventId(cluster) })
    .from(webhooks)
    .where(eq(webhooks.cluster, cluster))
    .orderBy(asc(webhooks.name)),
);

/** By name, each with the id of the cluster's newest event. */
export async function listWebhooks(db: Db, cluster: string): Promise<{ webhook: Webhook; latest: number }[]> {
  const rows = await selectWebhooks(db, { cluster }).all();
  return rows.map(({ webhook, latest }) => ({
    webhook: { ...webhook, reasons: webhook.reasons?.filter(isTopic) ?? null },
    latest,
  }));
}

/** A new webhook hears of what happens from now on. */
export function insertWebhook(db: Db, webhook: Webhook): Statement[] {
  const { cluster } = webhook;
  return [
    requireThat(db, sql`select count(*) < ${webhookLimits.perCluster} from ${webhooks} where cluster = ${cluster}`),
    unlessTaken(
      [[webhooks.cluster, webhooks.name]],
      db.insert(webhooks).values({ ...webhook, sentThrough: latestEventId(cluster) }),
    ),
  ];
}

function requireUnchanged(db: Db, webhook: Webhook): Statement {
  return requireThat(db, sql`select revision = ${webhook.revision} from ${webhooks} where ${named(webhook)}`);
}

export function replaceWebhook(db: Db, before: Webhook, after: Webhook): Statement[] {
  const { cluster: _, name: __, ...set } = after;
  return [requireUnchanged(db, before), db.update(webhooks).set(set).where(named(before))];
}

export function deleteWebhook(db: Db, webhook: Webhook): Statement[] {
  return [requireUnchanged(db, webhook), db.delete(webhooks).where(named(webhook))];
}

/** Leaves the revision alone, so that a pass which is sending keeps its lease. */
export function setLastDelivered(db: Db, webhook: Webhook, lastDeliveredAt: number): Statement {
  return db.update(webhooks).set({ lastDeliveredAt }).where(named(webhook));
}

/** The newest few events of each topic in a span of ids, newest first. One query, however many there are. */
export function readNews(db: Db, webhook: Webhook, wanted: TopicName[], through: number): Promise<News[]> {
  const isAboutControlPlane = sql`(select role from nodes where nodes.id = events.node_id) = 'control-plane'`;
  const topic = wanted.includes("ControlPlaneSilent")
    ? sql<TopicName>`iif(reason in ('NodeSilent', 'NodeStopped') and ${isAboutControlPlane}, 'ControlPlaneSilent', reason)`
    : sql<TopicName>`reason`;
  const { cluster: _, ...columns } = getTableColumns(events);
  const ranked = db
    .select({
      ...columns,
      topic: topic.as("topic"),
      total: sql<number>`count(*) over (partition by ${topic})`.as("total"),
      rank: sql<number>`row_number() over (partition by ${topic} order by id desc)`.as("rank"),
    })
    .from(events)
    .where(
      and(
        eq(events.cluster, webhook.cluster),
        gt(events.id, webhook.sentThrough),
        lte(events.id, through),
        sql`${topic} in (select value from ${rowsOf(wanted)})`,
      ),
    )
    .as("ranked");
  const { id, at, node, nodeId, reason, message, evidence, actor, actorAddress, total } = ranked;
  return db
    .select({ id, at, node, nodeId, reason, message, evidence, actor, actorAddress, total, topic: ranked.topic })
    .from(ranked)
    .where(lte(ranked.rank, webhookLimits.eventsPerReason))
    .orderBy(desc(id));
}
