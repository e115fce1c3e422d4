import type { Cluster } from "../db/clusters.ts";
import { commit, type Db, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import { joinedControlPlane } from "../kubeadm/rules/state.ts";
import { readSnapshot } from "../kubeadm/store.ts";
import { Problem } from "../lib/problem.ts";
import { editPool, getPool } from "./edit.ts";
import { startLeaving } from "./rules/departure.ts";
import { isStaying, type Machine } from "./rules/machine.ts";
import { announce, dropRecord, inPhase, type PoolEdit } from "./rules/pass.ts";
import { CONFIRMED, isPending } from "./rules/pool.ts";
import { deletePool, readNodesOf, readPools, type StoredPool } from "./store.ts";

// An admin's orders. Each is only stored, and the next pass carries it out. Repeating one is harmless.

export function resumePool(db: Db, cluster: Cluster, name: string): Promise<StoredPool> {
  return editPool(db, cluster, name, ({ pool: { state }, events }) => {
    const message = `An admin has resumed machine pool ${name}.`;
    if (state.halted !== null) events.push({ reason: "MachinePoolResumed", message, evidence: { pool: name } });
    Object.assign(state, CONFIRMED);
  });
}

export function rollOut(db: Db, cluster: Cluster, name: string): Promise<StoredPool> {
  return editPool(db, cluster, name, ({ pool, events }) => {
    if (!isPending(pool)) return;
    Object.assign(pool.state, CONFIRMED, { trial: pool.spec.blueprint });
    events.push({
      reason: "MachineTemplateOnTrial",
      message: `The new template of machine pool ${name} is tried on one machine.`,
      evidence: { pool: name, templateDigest: pool.spec.blueprint.digest },
    });
  });
}

/** `name` is a machine's, or that of its node on the roll. */
async function editMachine(
  db: Db,
  cluster: Cluster,
  name: string,
  change: (edit: PoolEdit, machine: Machine) => void,
): Promise<StoredPool> {
  const pools = await readPools(db, cluster.name);
  const all = pools.flatMap(({ pool, machines }) => machines.map((machine) => ({ ...machine, pool: pool.name })));
  const node = (await readNodesOf(db, cluster.name, all)).find((one) => one.name === name && one.removedAt === null);
  const found = all.find((machine) => machine.name === name) ?? all.find(({ tokenId }) => tokenId === node?.tokenId);
  const notFound = new Problem(
    "machine_not_found",
    `No machine pool of cluster ${cluster.name} has a machine or a node named ${name}. Rollcall deletes only machines that it created.`,
  );
  if (!found) throw notFound;
  return editPool(db, cluster, found.pool, (edit) => {
    const machine = edit.machines.find((one) => one.name === found.name);
    if (!machine) throw notFound;
    change(edit, machine);
  });
}

export function replaceMachine(db: Db, cluster: Cluster, name: string): Promise<StoredPool> {
  return editMachine(db, cluster, name, (edit, machine) => {
    if (!isStaying(machine) || machine.isMarked) return;
    machine.isMarked = true;
    announce(edit, machine, "MachineMarked", `An admin is replacing ${machine.name}.`);
  });
}

export function deleteMachine(db: Db, cluster: Cluster, name: string, isForgetting: boolean): Promise<StoredPool> {
  return editMachine(db, cluster, name, (edit, machine) => {
    if (isStaying(machine)) {
      throw new Problem(
        "cannot_change_machines",
        `${machine.name} counts toward pool ${edit.pool.name}. Replace it, or lower the pool's count.`,
      );
    }
    if (isForgetting) {
      dropRecord(edit, machine);
      announce(edit, machine, "MachineGone", `An admin has had the record of ${machine.name} forgotten.`);
    } else if (machine.phase === "Abandoned") {
      startLeaving(edit, machine, "an admin is deleting it");
    }
  });
}

function notEmpty({ pool, machines }: StoredPool): Problem {
  const sentence = (drain: string, forget: string): string =>
    `Machine pool ${pool.name} has ${machines.length} machine(s). Add ${drain} to drain and delete them, or ${forget} to leave them running.`;
  return new Problem("machine_pool_not_empty", {
    http: sentence("?drain=true", "?force=true"),
    command: sentence("--drain", "--force"),
  });
}

/** The nodes keep their tokens, with which they register again after a change of ROLLCALL_SECRET. */
export function forgetPool(db: Db, cluster: Cluster, name: string, force: boolean): Promise<StoredPool> {
  return untilCommitted(async () => {
    const stored = await getPool(db, cluster.name, name);
    if (stored.machines.length > 0 && !force) throw notEmpty(stored);
    const left = stored.machines.map((machine) => ({ name: machine.name, providerID: machine.providerId }));
    const message = `Deleted machine pool ${name}${left.length > 0 ? `, and left ${left.length} machine(s) running` : ""}.`;
    const event = { reason: "MachinePoolDeleted", message, evidence: { pool: name, left } } as const;
    const statements = [...deletePool(db, stored.pool), ...insertEvents(db, cluster.name, [event], Date.now())];
    return (await commit(db, statements)) ? stored : undefined;
  });
}

/** Its last member could never leave, and the others would have gone for nothing. */
async function refuseLastControlPlane(db: Db, cluster: Cluster, name: string): Promise<void> {
  const [{ machines }, snapshot] = await Promise.all([
    getPool(db, cluster.name, name),
    readSnapshot(db, { cluster: cluster.name }),
  ]);
  const joined = snapshot?.nodes.filter((node) => joinedControlPlane(snapshot).includes(node)) ?? [];
  if (joined.length === 0 || joined.some((node) => machines.every(({ tokenId }) => tokenId !== node.tokenId))) return;
  throw new Problem(
    "last_member",
    `Machine pool ${name} has every control-plane node. Add another pool first, or run: rollcall destroy cluster ${cluster.name}`,
  );
}

export async function drainPool(db: Db, cluster: Cluster, name: string): Promise<StoredPool> {
  await refuseLastControlPlane(db, cluster, name);
  return editPool(db, cluster, name, (edit) => {
    const { pool, events } = edit;
    if (pool.state.ending) return;
    Object.assign(pool.state, { ending: "drain", trial: null, isInDoubt: false });
    for (const machine of inPhase(edit, "Abandoned")) startLeaving(edit, machine, "its pool is being deleted");
    const message = `Machine pool ${name} is deleted once its machines are drained and gone.`;
    events.push({ reason: "MachinePoolSaved", message, evidence: { pool: name, count: 0 } });
  });
}
