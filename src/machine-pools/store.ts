import { and, asc, eq, type SQL, sql } from "drizzle-orm";
import { type Db, requireThat, rowsOf, type Statement, unlessClusterGone, unlessTaken } from "../db/db.ts";
import { insertMany } from "../db/insert-many.ts";
import { parseStored } from "../db/json-column.ts";
import { machinePools, poolMachines } from "../db/machine-pool-schema.ts";
import { prepared } from "../db/prepared.ts";
import { cloudAccounts, joinTokens, memberships, nodes } from "../db/schema.ts";
import { readNodes, type StoredNode } from "../kubeadm/store.ts";
import { differs } from "../lib/objects.ts";
import { randomHex } from "../lib/secrets/bytes.ts";
import { type Machine, machineStateShape } from "./rules/machine.ts";
import { type Pool, specShape, stateShape } from "./rules/pool.ts";

export interface StoredPool {
  pool: Pool;
  machines: Machine[];
}

/** One consistent read of a cluster's pools, by name, each with its machines. */
export async function readPools(db: Db, cluster: string): Promise<StoredPool[]> {
  const [pools, machines] = await db.batch([
    db.select().from(machinePools).where(eq(machinePools.cluster, cluster)).orderBy(asc(machinePools.name)),
    db.select().from(poolMachines).where(eq(poolMachines.cluster, cluster)).orderBy(asc(poolMachines.name)),
  ]);
  const byPool = Map.groupBy(machines, ({ pool }) => pool);
  return pools.map((row) => ({
    pool: {
      ...row,
      spec: parseStored("machine pool", specShape, row.spec),
      state: parseStored("machine pool's state", stateShape, row.state),
    },
    machines: (byPool.get(row.name) ?? []).map(({ name, state }) => ({
      name,
      ...parseStored("machine", machineStateShape, state),
    })),
  }));
}

const selectAnyPool = prepared(["cluster"], (db, { cluster }) =>
  db.select({ name: machinePools.name }).from(machinePools).where(eq(machinePools.cluster, cluster)).limit(1),
);

export async function hasPools(db: Db, cluster: string): Promise<boolean> {
  return (await selectAnyPool(db, { cluster }).all()).length > 0;
}

/** Only a machine whose node is not known yet costs a search of the cluster's nodes. */
export async function readNodesOf(
  db: Db,
  cluster: string,
  machines: Pick<Machine, "nodeId" | "tokenId">[],
): Promise<StoredNode[]> {
  const tokens = machines.filter(({ nodeId }) => nodeId === null).map(({ tokenId }) => tokenId);
  const admitted = and(eq(nodes.cluster, cluster), sql`token_id in (select value from ${rowsOf(tokens)})`);
  const found = tokens.length === 0 ? [] : await db.select({ id: nodes.id }).from(nodes).where(admitted);
  return readNodes(db, [...machines.flatMap(({ nodeId }) => nodeId ?? []), ...found.map(({ id }) => id)]);
}

function named({ cluster, name }: Pool): SQL | undefined {
  return and(eq(machinePools.cluster, cluster), eq(machinePools.name, name));
}

function requirePool(db: Db, pool: Pool): Statement {
  return requireThat(db, sql`select revision = ${pool.revision} from ${machinePools} where ${named(pool)}`);
}

export function requireAccountOfType(db: Db, { cluster, account }: Pool, type: string): Statement {
  return requireThat(
    db,
    sql`select type = ${type} from ${cloudAccounts} where cluster = ${cluster} and name = ${account}`,
  );
}

export function insertPool(db: Db, pool: Pool): Statement {
  const insert = db.insert(machinePools).values(pool);
  return unlessClusterGone(pool.cluster, unlessTaken([[machinePools.cluster, machinePools.name]], insert));
}

/** Nothing, if nothing differs and `isGuarding` is not set. It fails if the pool has been written since `before`. */
export function replacePool(db: Db, before: StoredPool, after: StoredPool, isGuarding = false): Statement[] {
  const { cluster, name: pool, account, spec, state } = after.pool;
  const earlier = new Map(before.machines.map((machine) => [machine.name, machine]));
  const changed = after.machines.filter((machine) => differs(machine, earlier.get(machine.name)));
  const kept = new Set(after.machines.filter((machine) => !changed.includes(machine)).map(({ name }) => name));
  const stale = [...earlier.keys()].filter((name) => !kept.has(name));
  if (changed.length + stale.length === 0 && !differs(before.pool, after.pool) && !isGuarding) return [];
  const rows = changed.map(({ name, ...rest }) => ({ cluster, name, pool, state: rest }));
  const isStale = sql`cluster = ${cluster} and name in (select value from ${rowsOf(stale)})`;
  return [
    requirePool(db, before.pool),
    db
      .update(machinePools)
      .set({ account, spec, state, revision: randomHex(8) })
      .where(named(before.pool)),
    ...(stale.length > 0 ? [db.delete(poolMachines).where(isStale)] : []),
    ...insertMany(db, poolMachines, rows),
  ];
}

export function deletePool(db: Db, pool: Pool): Statement[] {
  return [
    requirePool(db, pool),
    db.delete(poolMachines).where(and(eq(poolMachines.cluster, pool.cluster), eq(poolMachines.pool, pool.name))),
    db.delete(machinePools).where(named(pool)),
  ];
}

/** One that exists keeps its uses and its revocation. */
export function saveToken(db: Db, token: typeof joinTokens.$inferInsert): Statement {
  return db
    .insert(joinTokens)
    .values(token)
    .onConflictDoUpdate({ target: joinTokens.id, set: { expiresAt: token.expiresAt, machine: token.machine } });
}

export function deleteTokens(db: Db, ids: string[]): Statement[] {
  return ids.length === 0 ? [] : [db.delete(joinTokens).where(sql`id in (select value from ${rowsOf(ids)})`)];
}

/** Fails if one of these tokens has let a node in, which a machine that is deleted as never having called has not. */
export function requireNoNodeOf(db: Db, cluster: string, tokenIds: string[]): Statement[] {
  if (tokenIds.length === 0) return [];
  const admitted = sql`cluster = ${cluster} and removed_at is null and token_id in (select value from ${rowsOf(tokenIds)})`;
  return [requireThat(db, sql`not exists (select 1 from ${nodes} where ${admitted})`)];
}

/** Fails if one of the nodes has begun to join, or has been uncordoned, since it was read. */
export function requireAsRead(db: Db, read: Pick<StoredNode, "id" | "membership" | "cordon">[]): Statement[] {
  if (read.length === 0) return [];
  const rows = rowsOf(read.map(({ id, membership, cordon }) => [id, membership?.phase, cordon?.order]));
  return [
    requireThat(
      db,
      sql`not exists (select 1 from ${rows} as seen join ${nodes} on nodes.id = value ->> 0
        left join ${memberships} on node_id = nodes.id
        where membership ->> 'phase' is not value ->> 1 or cordon ->> 'order' is not value ->> 2)`,
    ),
  ];
}
