import { and, inArray, isNotNull, sql } from "drizzle-orm";
import { type Db, requireThat, rowsOf, type Statement } from "../../db/db.ts";
import { prepared } from "../../db/prepared.ts";
import { nodes } from "../../db/schema.ts";
import type { CloudRecord } from "../rules/cloud-record.ts";
import type { Status } from "../rules/health.ts";
import type { KeepReason } from "../rules/removal.ts";
import { wholeRollOf, type Node } from "./nodes.ts";

// The reconcilers' view of a whole cluster: no labels or addresses, so that tens of thousands of nodes fit in memory.
const rollColumns = {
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
  keptBecause: nodes.keptBecause,
  cloudRevision: nodes.cloudRevision,
};

export type RollEntry = Pick<Node, keyof typeof rollColumns>;

const selectRoll = prepared(["cluster"], (db, { cluster }) =>
  db
    .select(rollColumns)
    .from(nodes)
    .where(and(wholeRollOf(cluster), isNotNull(nodes.lastSeen))),
);

/** Every node that has a machine. */
export function readRoll(db: Db, cluster: string): Promise<RollEntry[]> {
  return selectRoll(db, { cluster }).all();
}

export function readKubelets(db: Db, cluster: string): Promise<Pick<Node, "name" | "role" | "kubeletVersion">[]> {
  return db
    .select({ name: nodes.name, role: nodes.role, kubeletVersion: nodes.kubeletVersion })
    .from(nodes)
    .where(and(wholeRollOf(cluster), isNotNull(nodes.lastSeen)));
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
}

export function setCloudRecords(db: Db, changes: CloudChange[]): Statement[] {
  const seen = changes.map(({ node }) => node);
  return [
    requireUnchanged(db, "cloudRevision", seen),
    db
      .update(nodes)
      .set({ cloud: sql`value ->> 1`, keptBecause: sql`value ->> 2`, cloudRevision: sql`cloud_revision + 1` })
      .from(sql`${rowsOf(changes.map(({ node, cloud, keptBecause }) => [node.id, cloud, keptBecause]))} as change`)
      .where(sql`nodes.id = value ->> 0`),
  ];
}
