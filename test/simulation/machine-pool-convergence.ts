import type { Scene } from "./blows.ts";
import { isBroken, type Pools, poolOf } from "./machine-pools.ts";
import { start, terminate } from "./model/machines.ts";

// How a history with machine pools must end, with an admin who does what docs/machine-pools.md says and no more.

const DEADLINE_MS = 120 * 60_000;
const LOOK_EVERY_MS = 60_000;
/** Three strikes, and one that a lost reply may add. */
const MOST_BROKEN_MACHINES = 4;

interface PoolView {
  name: string;
  count: number;
  halted: string | null;
  waiting: string | null;
  rollingOut: boolean;
  machines: {
    name: string;
    providerID: string | null;
    state: string;
    node: string | null;
    nodeStatus: string | null;
    replacing: boolean;
  }[];
  strays: { providerID: string }[];
}

/** Those that the removal rule leaves to an admin: their machines are gone, or a restored database undid their removal. */
async function deleteKeptNodes({ world, rollcall, watch }: Scene): Promise<void> {
  const kept = rollcall.database.rows<[string, string, string | null]>(
    "select id, name, kept_because from node_status where kept_because is not null",
  );
  for (const [id, name, why] of kept) {
    const host = watch.roll.get(id)?.host;
    const isGone = host?.destroyed && (why === "NeverSeen" || why === "MassDisappearance");
    const isBackOnRoll = world.restore && host?.removed && !host.destroyed;
    if (!host || !(isGone || isBackOnRoll)) continue;
    world.count("admin deleted a node of a pool");
    watch.deleted.add(host);
    await rollcall.admin("DELETE", `/nodes/${name}?id=${id}`);
  }
}

/** A restored database never hears of a node that died before it had registered again, and leaves its member alone. */
function removeForgottenMembers({ world, watch }: Scene, { halted }: PoolView): void {
  const onRoll = [...watch.roll.values()].map(({ host }) => host);
  for (const { etcd } of world.restore && halted ? world.clusters : []) {
    const by = world.running.find((host) => etcd.serves(host));
    for (const { id, host } of etcd.members) {
      if (by && host.destroyed && !onRoll.includes(host) && halted?.includes(host.name)) etcd.remove(id, by);
    }
  }
}

/** An admin's deletion of nodes starts no recovery, so the admin who has deleted them orders it. */
async function restoreAfterDeleting({ world, rollcall, watch }: Scene): Promise<void> {
  const etcd = world.clusters.findLast(({ committedAt }) => committedAt !== undefined)?.etcd;
  const isWaitedFor = etcd && !etcd.hasQuorum && etcd.members.some(({ host }) => watch.causes.get(host) === "Deleted");
  if (world.setup.recovery && isWaitedFor) await rollcall.admin("POST", "/restores", { backup: "latest" });
}

async function actAsAdmin(scene: Scene, pool: PoolView): Promise<void> {
  const { world, rollcall, cloud, struck } = scene;
  const hostAt = (providerId: string | null) =>
    world.living.find(({ machine }) => cloud.providerId(machine.instance) === providerId);
  if ((pool.halted !== null && world.setup.pools === "kept") || pool.waiting?.includes("rollcall resume")) {
    world.count("admin resumed a pool");
    removeForgottenMembers(scene, pool);
    await rollcall.admin("POST", `/machine-pools/${pool.name}/resume`);
  }
  for (const { name, state, providerID } of pool.machines) {
    if (state === "Abandoned") await rollcall.admin("DELETE", `/machines/${name}`);
    // Other credentials that have never shown a machine cannot show it gone.
    const isUnprovable = state === "Deleting" && !hostAt(providerID) && struck.has("cloud credentials are rotated");
    if (isUnprovable) await rollcall.admin("DELETE", `/machines/${name}?force=true`);
  }
  for (const host of pool.strays.flatMap(({ providerID }) => hostAt(providerID) ?? [])) {
    // A restored database has forgotten that it asked twice for that name.
    const isTwin = world.restore && world.hosts.some((other) => other !== host && other.name === host.name);
    if (!poolOf(host.machine) || isTwin) terminate(scene, host);
  }
}

function* leaksOf({ cloud }: Scene, pools: Pools, { name, machines }: PoolView): Generator<string> {
  for (const { title, machine } of pools.hostsOf(name)) {
    const state = machines.find(({ providerID }) => providerID === cloud.providerId(machine.instance))?.state;
    if (state === undefined || state === "Deleting") yield `${title} is billed, and is ${state ?? "on no record"}.`;
  }
}

function* shortfallsOf(pools: Pools, { name, count, machines, rollingOut, halted }: PoolView): Generator<string> {
  for (const machine of machines) {
    const isWell = machine.state === "Running" && machine.nodeStatus === "Ready" && !machine.replacing;
    if (!isWell) yield `${machine.name} is ${machine.state}, and its node ${machine.nodeStatus}.`;
  }
  if (pools.hostsOf(name).length !== count)
    yield `Pool ${name} has ${pools.hostsOf(name).length} machines of ${count}.`;
  if (rollingOut && halted === null) yield `Pool ${name} is still rolling out.`;
}

/** With no quorum and nothing to restore from, no machine can join or be drained. */
function isAtImpasse({ world, rollcall }: Scene): boolean {
  const kubernetes = world.clusters.findLast(({ committedAt }) => committedAt !== undefined);
  const isHeld = rollcall.database.rows("select 1 from conditions where subject = 'recovery'").length > 0;
  const isSplit = world.restore !== undefined && world.clusters.length > 1;
  return isSplit || (kubernetes !== undefined && !kubernetes.etcd.hasQuorum && (!world.setup.recovery || isHeld));
}

export async function convergePools(scene: Scene, pools: Pools): Promise<void> {
  const { world, rollcall } = scene;
  await pools.afterOrders();
  for (const host of world.living) start(scene, host);
  const deadline = world.now + DEADLINE_MS;
  for (;;) {
    await world.scheduler.sleep(LOOK_EVERY_MS);
    const { items } = await rollcall.insist<{ items: PoolView[] }>("GET", "/machine-pools");
    for (const pool of items) await actAsAdmin(scene, pool);
    await deleteKeptNodes(scene);
    await restoreAfterDeleting(scene);
    const broken = new Set(world.machines.filter(isBroken).map(({ order }) => order?.name)).size;
    if (broken > MOST_BROKEN_MACHINES) {
      return world.violate("a broken image halts the pool with the old machines serving", `${broken} machines had it.`);
    }
    const leaks = items.flatMap((pool) => [...leaksOf(scene, pools, pool)]);
    const isExcused = isAtImpasse(scene);
    const open = isExcused ? [] : items.flatMap((pool) => [...shortfallsOf(pools, pool)]);
    if (leaks.length + open.length === 0)
      return world.count(isExcused ? "ended short: quorum was lost" : "ended converged");
    world.log(`not yet converged: ${[...leaks, ...open].join(" ")}`);
    if (world.now < deadline) continue;
    if (leaks.length > 0) return world.violate("no machine is leaked once faults stop", leaks.join(" "));
    return world.violate("everything converges", open.join(" "));
  }
}
