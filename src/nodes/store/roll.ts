import { inArray, sql } from "drizzle-orm";
import { type Db, requireThat, rowsOf, type Statement } from "../../db/db.ts";
import { prepared } from "../../db/prepared.ts";
import { nodes } from "../../db/schema.ts";
import type { CloudRecord } from "../rules/cloud-record.ts";
import type { Status } from "../rules/health.ts";
import type { KeepReason } from "../rules/removal.ts";
import { type Node, wholeRollOf } from "./nodes.ts";

// The reconcilers' view of a whole cluster: no labels or addresses, so that tens of thousands of nodes fit in memory.
export const rollColumns = {
  id: nodes.id,
  name: nodes.name,
  providerId: nodes.providerId,
  registeredAt: nodes.registeredAt,
  lastSeen: nodes.lastSeen,
  heardSince: nodes.heardSince,
  lateAt: nodes.lateAt,
  intervalSeconds: nodes.intervalSeconds,
  longSeconds: nodes.longSeconds,
  longEndedAt: nodes.longEndedAt,
  ready: nodes.ready,
  everReady: nodes.everReady,
  writtenOff: nodes.writtenOff,
  announcedStatus: nodes.announcedStatus,
  cloud: nodes.cloud,
  cloudAnsweredAt: nodes.cloudAnsweredAt,
  keptBecause: nodes.keptBecause,
  cloudRevision: nodes.cloudRevision,
};

export type RollEntry = Pick<Node, keyof typeof rollColumns>;

const selectRecords = prepared(["cluster"], (db, { cluster }) =>
  db.select(rollColumns).from(nodes).where(wholeRollOf(cluster)),
);

/** Every node, whether or not its machine has come. */
export function readRecords(db: Db, cluster: string): Promise<RollEntry[]> {
  return selectRecords(db, { cluster }).all();
}

export const hasMachine = ({ lastSeen }: RollEntry): boolean => lastSeen !== null;

/** Every node that has a machine. */
export async function readRoll(db: Db, cluster: string): Promise<RollEntry[]> {
  return (await readRecords(db, cluster)).filter(hasMachine);
}

/** Fails unless each node is still live, and the column still holds what was read. */
export function requireUnchanged<Column extends "announcedStatus" | "cloudRevision" | "lastSeen">(
  db: Db,
  column: Column,
  seen: Pick<Node, "id" | Column>[],
): Statement {
  const rows = rowsOf(seen.map((node) => [node.id, node[column]]));
  return requireThat(
    db,
    sql`not exists (select 1 from ${rows} as seen left join ${nodes} on nodes.id = value ->> 0
      where nodes.id is null or removed_at is not null or ${nodes[column]} is not value ->> 1)`,
  );
}

export function setAnnouncedStatuses(db: Db, changes: { node: RollEntry; status: Status }[]): Statement[] {
  const seen = changes.map(({ node }) => node);
  return [
    requireUnchanged(db, "announcedStatus", seen),
    db
      .update(nodes)
      .set({
        announcedStatus: sql`value ->> 1`,
        // A node that has gone silent waits for nothing. If it returns, it asks again.
        progress: sql`iif(is_waiting and value ->> 1 in ('Unknown', 'Stopped'), null, progress)`,
      })
      .from(sql`${rowsOf(changes.map(({ node, status }) => [node.id, status]))} as change`)
      .where(sql`nodes.id = value ->> 0`),
  ];
}

export function writeOff(db: Db, seen: RollEntry[]): Statement[] {
  const ids = sql`(select value from ${rowsOf(seen.map((node) => node.id))})`;
  return [
    requireUnchanged(db, "lastSeen", seen),
    db.update(nodes).set({ writtenOff: true }).where(inArray(nodes.id, ids)),
  ];
}

export interface CloudChange {
  node: RollEntry;
  cloud: CloudRecord | null;
  keptBecause: KeepReason | null;
  answeredAt: number | null;
}

/** For answers that changed nothing. No decision rests on it. */
export function noteCloudAnswers(db: Db, answered: RollEntry[], at: number): Statement[] {
  const ids = sql`(select value from ${rowsOf(answered.map(({ id }) => id))})`;
  return [db.update(nodes).set({ cloudAnsweredAt: at }).where(inArray(nodes.id, ids))];
}

export function setCloudRecords(db: Db, changes: CloudChange[]): Statement[] {
  const rows = changes.map(({ node, cloud, keptBecause, answeredAt }) => [node.id, cloud, keptBecause, answeredAt]);
  const seen = changes.map(({ node }) => node);
  return [
    requireUnchanged(db, "cloudRevision", seen),
    db
      .update(nodes)
      .set({
        cloud: sql`value ->> 1`,
        keptBecause: sql`value ->> 2`,
        cloudAnsweredAt: sql`coalesce(value ->> 3, cloud_answered_at)`,
        cloudRevision: sql`cloud_revision + 1`,
      })
      .from(sql`${rowsOf(rows)} as change`)
      .where(sql`nodes.id = value ->> 0`),
  ];
}
