import { listBackups } from "../backups/store/backups.ts";
import { titleOf } from "../clouds/rules/bindings.ts";
import { type Cluster, getCluster, updateSettings } from "../db/clusters.ts";
import { commit, type Db, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import { isOfKind, listBindings } from "../endpoints/store/bindings.ts";
import { limits } from "../lib/limits.ts";
import { Problem } from "../lib/problem.ts";
import { readRoll } from "../nodes/store/roll.ts";
import { startEdit, writesOf } from "./edit.ts";
import type { Inventory, Resource } from "./rules/inventory.ts";
import { readNodesOf, readPools } from "./store.ts";

async function readTraffic(db: Db, cluster: string): Promise<Inventory> {
  const inventory: Inventory = { deleted: [], left: [] };
  for (const binding of await listBindings(db, cluster)) {
    if (isOfKind(binding, "ReservedIP")) {
      const isOurs = binding.spec.tag !== null;
      const detail = isOurs ? "Rollcall allocated it." : "It was yours before.";
      inventory[isOurs ? "deleted" : "left"].push({
        kind: "reserved-ip",
        name: binding.state.address ?? "auto",
        detail,
      });
    } else if (isOfKind(binding, "DNS")) {
      inventory.left.push({ kind: "dns", name: binding.spec.name, detail: "Its records stay in the zone." });
    } else {
      inventory.left.push({
        kind: "pool",
        name: binding.name,
        detail: `The load balancer of ${titleOf(binding)} is yours.`,
      });
    }
  }
  return inventory;
}

/** What Rollcall created for a cluster, and what else there is. */
export async function takeInventory(db: Db, { name: cluster }: Cluster): Promise<Inventory> {
  const [pools, roll, traffic, backups] = await Promise.all([
    readPools(db, cluster),
    readRoll(db, cluster),
    readTraffic(db, cluster),
    listBackups(db, cluster, { limit: 3 * limits.keptBackups, after: undefined }),
  ]);
  const ofPools = new Set(
    (
      await readNodesOf(
        db,
        cluster,
        pools.flatMap(({ machines }) => machines),
      )
    ).map(({ id }) => id),
  );
  const machines = pools.flatMap(({ pool, machines: own }) =>
    own.map(
      ({ name, providerId }): Resource => ({
        kind: "machine",
        name,
        detail: `${providerId ?? "Being created"}, of pool ${pool.name}.`,
      }),
    ),
  );
  const others = roll.filter(({ id }) => !ofPools.has(id));
  const strays = pools.flatMap(({ pool }) => pool.state.strays);
  const stored = backups.filter(({ status }) => status === "good" || status === "damaged");
  return {
    deleted: [...machines, ...traffic.deleted],
    left: [
      ...others.map(({ name }): Resource => ({ kind: "node", name, detail: "No machine pool has its machine." })),
      ...strays.map(
        ({ providerId }): Resource => ({ kind: "stray", name: providerId, detail: "It has the cluster's tag." }),
      ),
      ...traffic.left,
      ...stored.map(
        ({ id, objectKey, storage }): Resource => ({
          kind: "backup",
          name: id,
          detail: `${objectKey}, in ${storage?.bucket ?? "R2"}.`,
        }),
      ),
    ],
  };
}

/** Has every pool delete its machines with no drain. Automatic recovery goes off, or it would answer their loss. */
export async function startDestroying(db: Db, name: string): Promise<void> {
  await untilCommitted(async () => {
    const [cluster, pools] = await Promise.all([getCluster(db, name), readPools(db, name)]);
    if (cluster.paused) {
      throw new Problem("cannot_change_machines", "The cluster is paused, so nothing is deleted. Resume it first.");
    }
    const standing = pools.filter(({ pool }) => pool.state.ending !== "destroy");
    if (standing.length === 0) return true;
    const writes = standing.flatMap((before) => {
      const edit = startEdit(before);
      Object.assign(edit.pool.state, { ending: "destroy", trial: null });
      return writesOf(db, before, edit);
    });
    const count = pools.flatMap(({ machines }) => machines).length;
    const event = {
      reason: "ClusterDestroying",
      message: `An admin is destroying the cluster and its ${count} machine(s).`,
    } as const;
    const isStored = await commit(db, [
      ...updateSettings(db, cluster, { recovery: { ...cluster.recovery, automatic: false } }),
      ...writes,
      ...insertEvents(db, name, [event], Date.now()),
    ]);
    return isStored || undefined;
  });
}
