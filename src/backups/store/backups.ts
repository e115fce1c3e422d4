import { and, desc, eq, inArray, sql } from "drizzle-orm";
import { backups } from "../../db/backup-schema.ts";
import type { Db, PageRequest, Statement } from "../../db/db.ts";
import { rowsOf } from "../../db/db.ts";
import { parseStored } from "../../db/json-column.ts";
import { prepared } from "../../db/prepared.ts";
import { configurationShape } from "../../kubeadm/rules/stored.ts";
import type { Backup, Backups, GoodBackup } from "../rules/backup.ts";

function toBackup({ cluster: _, configuration, ...row }: typeof backups.$inferSelect): Backup {
  return { ...row, configuration: parseStored("configuration", configurationShape.nullable(), configuration) };
}

export async function findBackup(db: Db, cluster: string, id: string): Promise<Backup | undefined> {
  const row = await db
    .select()
    .from(backups)
    .where(and(eq(backups.cluster, cluster), eq(backups.id, id)))
    .get();
  return row && toBackup(row);
}

export async function readGoodBackups(db: Db, cluster: string): Promise<GoodBackup[]> {
  const rows = await db
    .select()
    .from(backups)
    .where(and(eq(backups.cluster, cluster), eq(backups.status, "good")))
    .orderBy(desc(backups.takenAt));
  return rows.map((row) => ({ ...toBackup(row), takenAt: row.takenAt ?? row.askedAt }));
}

export const backupCursor = ({ askedAt, id }: Backup): string => `${askedAt} ${id}`;

/** Newest first. */
export async function listBackups(db: Db, cluster: string, { limit, after }: PageRequest): Promise<Backup[]> {
  const [askedAt, id = ""] = after?.split(" ") ?? [];
  const rest = after === undefined ? undefined : sql`(asked_at, id) < (${Number(askedAt) || 0}, ${id})`;
  const rows = await db
    .select()
    .from(backups)
    .where(and(eq(backups.cluster, cluster), sql`status != 'expired'`, rest))
    .orderBy(desc(backups.askedAt), desc(backups.id))
    .limit(limit);
  return rows.map(toBackup);
}

export function saveBackups(db: Db, cluster: string, { newOrders, backupEdits }: Backups): Statement[] {
  const expired = backupEdits.filter(({ status }) => status === "expired").map(({ id }) => id);
  return [
    ...newOrders.map((order) => db.insert(backups).values({ ...order, cluster, status: "pending" })),
    ...backupEdits.flatMap(({ id, ...set }) =>
      set.status === "expired" ? [] : db.update(backups).set(set).where(eq(backups.id, id)),
    ),
    ...(expired.length > 0
      ? [
          db
            .update(backups)
            .set({ status: "expired" })
            .where(sql`id in (select value from ${rowsOf(expired)})`),
        ]
      : []),
  ];
}

export function setUpload(db: Db, id: string, uploadId: string): Statement {
  return db.update(backups).set({ uploadId }).where(eq(backups.id, id));
}

const selectDisposable = prepared(["cluster", "failed", "damaged", "limit"], (db, { cluster, limit, ...before }) => {
  const isOld = sql`asked_at < case status when 'failed' then ${before.failed} when 'damaged' then ${before.damaged} else asked_at + 1 end`;
  return db
    .select()
    .from(backups)
    .where(and(eq(backups.cluster, cluster), inArray(backups.status, ["expired", "failed", "damaged"]), isOld))
    .orderBy(desc(backups.askedAt))
    .limit(limit);
});

/** Those that have expired, and those that failed or were found damaged and were asked for before that time. */
export async function readDisposable(
  db: Db,
  cluster: string,
  before: Record<"failed" | "damaged", number>,
  limit: number,
): Promise<Backup[]> {
  const rows = await selectDisposable(db, { cluster, limit, ...before }).all();
  return rows.map(toBackup);
}

export function deleteBackups(db: Db, ids: string[]): Statement[] {
  return ids.length === 0 ? [] : [db.delete(backups).where(sql`id in (select value from ${rowsOf(ids)})`)];
}
