import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Role } from "../lib/names.ts";
import type { RemovalCause } from "../nodes/rules/removal.ts";
import { parsedJson } from "./json-column.ts";
import { clusterKey } from "./schema.ts";
import * as stored from "./stored-shapes.ts";

// What stands in for rows that are too many to read, or too old to keep.

/** What is left of a removed node once its record is pruned: enough to refuse its credential and its nonce. */
export const tombstones = sqliteTable(
  "tombstones",
  {
    id: text("id").primaryKey(),
    cluster: clusterKey(),
    name: text("name").notNull(),
    nonceHash: text("nonce_hash"),
    removedAt: integer("removed_at").notNull(),
    removalCause: text("removal_cause").$type<RemovalCause>(),
  },
  (tombstone) => [index("tombstones_tenure").on(tombstone.cluster, tombstone.name, tombstone.nonceHash)],
);

/** How many nodes have been removed since the cluster was made, and how many of their records are pruned. */
export const removalCounts = sqliteTable(
  "removal_counts",
  {
    cluster: clusterKey(),
    role: text("role").$type<Role>().notNull(),
    cause: text("cause").$type<RemovalCause>().notNull(),
    removed: integer("removed").notNull(),
    pruned: integer("pruned").notNull().default(0),
  },
  (count) => [primaryKey({ columns: [count.cluster, count.role, count.cause] })],
);

/** The last count of a large cluster's certificates and pod blocks. A small one has none, and is counted when asked. */
export const censuses = sqliteTable("censuses", {
  cluster: clusterKey().primaryKey(),
  takenAt: integer("taken_at").notNull(),
  /** Of the cluster's settings. */
  revision: integer("revision").notNull(),
  counts: parsedJson("counts", stored.censusCounts).notNull(),
});

/** The last health sweep's count of a cluster that has more nodes than a request may read. */
export const headcounts = sqliteTable("headcounts", {
  cluster: clusterKey().primaryKey(),
  takenAt: integer("taken_at").notNull(),
  counts: parsedJson("counts", stored.headcount).notNull(),
});

/** One row a cluster, so that a page reads one. `samples` maps each ten minutes of the day to `[at, ready, nodes]`. */
export const readiness = sqliteTable("readiness", {
  cluster: clusterKey().primaryKey(),
  samples: parsedJson("samples", stored.readinessSamples).notNull(),
});
