import { type Cluster, getCluster } from "../db/clusters.ts";
import { commit, type Db, type Statement, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import { Problem } from "../lib/problem.ts";
import type { PoolEdit } from "./rules/pass.ts";
import { deleteTokens, readPools, replacePool, type StoredPool } from "./store.ts";

export function findPool(pools: StoredPool[], name: string): StoredPool | undefined {
  return pools.find(({ pool }) => pool.name === name);
}

export async function getPool(db: Db, cluster: string, name: string): Promise<StoredPool> {
  const found = findPool(await readPools(db, cluster), name);
  if (found) return found;
  throw new Problem("machine_pool_not_found", `Cluster ${cluster} has no machine pool named ${name}.`);
}

export function startEdit(before: StoredPool): PoolEdit {
  return { ...structuredClone(before), now: Date.now(), events: [] };
}

/** A machine's token goes once the machine is to be deleted, so that it cannot register at the last moment. */
export function writesOf(db: Db, before: StoredPool, edit: PoolEdit, isGuarding = false): Statement[] {
  const holding = ({ machines }: StoredPool): string[] =>
    machines.filter(({ phase }) => phase !== "Deleting").map(({ tokenId }) => tokenId);
  const kept = new Set(holding(edit));
  return [
    ...replacePool(db, before, edit, isGuarding),
    ...deleteTokens(
      db,
      holding(before).filter((id) => !kept.has(id)),
    ),
    ...insertEvents(db, edit.pool.cluster, edit.events, edit.now),
  ];
}

/** Reads a pool, lets `change` edit it, and stores the difference; again, if it lost a race. */
export function editPool(
  db: Db,
  cluster: Pick<Cluster, "name">,
  name: string,
  change: (edit: PoolEdit) => void,
): Promise<StoredPool> {
  return untilCommitted(async (isRetry) => {
    if (isRetry) await getCluster(db, cluster.name);
    const before = await getPool(db, cluster.name, name);
    const edit = startEdit(before);
    change(edit);
    return (await commit(db, writesOf(db, before, edit))) ? edit : undefined;
  });
}
