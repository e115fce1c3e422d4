import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { BackupCause, BackupStatus } from "../backups/rules/backup.ts";
import type { RestoreStatus, RestoreStep } from "../backups/rules/restore.ts";
import { parsedJson } from "./json-column.ts";
import { clusterKey } from "./schema.ts";
import * as stored from "./stored-shapes.ts";

export const backups = sqliteTable(
  "backups",
  {
    id: text("id").primaryKey(),
    cluster: clusterKey(),
    status: text("status").$type<BackupStatus>().notNull(),
    cause: text("cause").$type<BackupCause>().notNull(),
    error: text("error"),
    askedAt: integer("asked_at").notNull(),
    /** When its node was told to take it, so it has every write before that. */
    takenAt: integer("taken_at"),
    node: text("node"),

    storage: parsedJson("storage", stored.bucket),
    objectKey: text("object_key"),
    /** Of a multipart upload that has not been completed. */
    uploadId: text("upload_id"),

    bytes: integer("bytes"),
    sha256: text("sha256"),
    revision: integer("revision"),
    recipient: text("recipient"),
    caHash: text("ca_hash"),
    kubernetesVersion: text("kubernetes_version"),
    etcdVersion: text("etcd_version"),
    /** What the control plane's state said of its configuration. A restore goes back to that. */
    configuration: text("configuration", { mode: "json" }),
  },
  (backup) => [index("backups_cluster").on(backup.cluster, backup.status)],
);

/** age keys and buckets' credentials. They outlast the policy, as the backups that need them do. */
export const backupSecrets = sqliteTable(
  "backup_secrets",
  { cluster: clusterKey(), name: text("name").notNull(), sealed: text("sealed").notNull() },
  (secret) => [primaryKey({ columns: [secret.cluster, secret.name] })],
);

export const restores = sqliteTable(
  "restores",
  {
    id: text("id").primaryKey(),
    cluster: clusterKey(),
    status: text("status").$type<RestoreStatus>().notNull(),
    step: text("step").$type<RestoreStep>().notNull(),
    message: text("message"),
    isAutomatic: integer("is_automatic", { mode: "boolean" }).notNull(),
    backupId: text("backup_id"),
    nodeId: text("node_id"),
    node: text("node"),
    epoch: integer("epoch"),
    revision: integer("revision"),
    sealedIdentity: text("sealed_identity"),
    startedAt: integer("started_at").notNull(),
    endedAt: integer("ended_at"),
  },
  (restore) => [index("restores_cluster").on(restore.cluster, restore.startedAt)],
);
