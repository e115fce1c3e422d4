import { index, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { clusterKey } from "./schema.ts";

// machine-pools/store.ts parses the JSON columns.

export const machinePools = sqliteTable(
  "machine_pools",
  {
    cluster: clusterKey(),
    name: text("name").notNull(),
    account: text("account").notNull(),
    spec: text("spec", { mode: "json" }).notNull(),
    state: text("state", { mode: "json" }).notNull(),
    /** New with every write to the pool or its machines. Random, so that a pool made again is not taken for the old one. */
    revision: text("revision").notNull(),
  },
  (pool) => [primaryKey({ columns: [pool.cluster, pool.name] })],
);

/** A row is written before the cloud is asked for its machine, and stays until the cloud has shown that gone. */
export const poolMachines = sqliteTable(
  "pool_machines",
  {
    cluster: clusterKey(),
    name: text("name").notNull(),
    pool: text("pool").notNull(),
    state: text("state", { mode: "json" }).notNull(),
  },
  (machine) => [
    primaryKey({ columns: [machine.cluster, machine.name] }),
    index("pool_machines_pool").on(machine.cluster, machine.pool),
  ],
);
