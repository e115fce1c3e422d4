import type { Scene } from "./blows.ts";
import type { Fleet } from "./model/cloud.ts";
import { BROKEN_IMAGE, boot, terminate } from "./model/machines.ts";
import type { Host, Machine, Order, Role } from "./model/world.ts";

// A history's machine pools: what the admin has asked of them, and what must hold as the cloud creates and deletes.

export const POOLS = { cp: "control-plane", workers: "worker" } as const;
export type PoolName = keyof typeof POOLS;

export const JOIN_SECONDS = 420;
const SURGE = 1;
/** How long before a call its pass may have read the pool. */
const SLACK_MS = 4 * 60_000;
const TEMPLATE = { server_type: "small", size: "small", image: "debian", ImageId: "ami-1" };

export const poolOf = ({ order }: Machine): string | undefined => order?.userData && order.tags["rollcall-pool"];
export const isBroken = ({ order }: Machine): boolean => order?.userData?.includes(BROKEN_IMAGE) === true;

export class Pools implements Fleet {
  readonly counts: Record<PoolName, number>;
  #scene: Scene;
  /** Counts that may have been in force, and until when. */
  #earlier: { pool: string; count: number; until: number }[] = [];
  #orders: Promise<unknown> = Promise.resolve();

  constructor(scene: Scene) {
    this.#scene = scene;
    this.counts = { cp: scene.world.setup.controlPlanes, workers: scene.world.setup.workers };
  }

  template(command: string): object {
    const field = this.#scene.world.setup.cloud === "aws" ? "UserData" : "user_data";
    return { ...TEMPLATE, [field]: `runcmd: [${command}]` };
  }

  async setUp(): Promise<void> {
    const { rollcall, world } = this.#scene;
    const replaceUnhealthyAfterSeconds = world.setup.pools === "kept" ? world.random.pick([null, 150]) : null;
    for (const pool of ["cp", "workers"] as const) {
      await rollcall.insist("PUT", `/machine-pools/${pool}`, {
        ...{ provider: "cloud", role: POOLS[pool], count: this.counts[pool], template: this.template("echo first") },
        ...{ joinTimeoutSeconds: JOIN_SECONDS, replaceUnhealthyAfterSeconds },
      });
    }
  }

  /** The admin does one thing at a time. */
  order(work: () => Promise<unknown>): void {
    this.#orders = this.#orders.then(work);
    this.#scene.world.scheduler.spawn(this.#orders);
  }

  afterOrders(): Promise<unknown> {
    return this.#orders;
  }

  async scale(pool: PoolName, count: number): Promise<void> {
    const { rollcall, world } = this.#scene;
    const before = { pool, count: this.counts[pool], until: Infinity };
    this.#earlier.push(before);
    this.counts[pool] = count;
    await rollcall.insist("PUT", `/machine-pools/${pool}`, { count });
    before.until = world.now + SLACK_MS;
  }

  /** The hosts whose machines Rollcall created for the pool, and is being billed for. */
  hostsOf(pool: string): Host[] {
    return this.#scene.world.living.filter(({ machine }) => poolOf(machine) === pool);
  }

  isWhole(): boolean {
    const [[missing] = []] = this.#scene.rollcall.database.rows<[number]>(
      "select sum(count - running) from machine_pool_status",
    );
    return missing === 0;
  }

  #checkPause(what: string): void {
    const { world } = this.#scene;
    if (world.now > world.pausedAt + 60_000 && world.isInOrder)
      world.violate("nothing begins in a paused cluster", `A machine was ${what}.`);
  }

  #checkSize(pool: PoolName, newcomer: string): void {
    const { world, rollcall, struck } = this.#scene;
    // A restored database knows of a machine only from a list, and a cloud that denies a machine twice has it forgotten.
    const isUnlisted = ({ machine }: Host): boolean => world.now < machine.lag.until + SLACK_MS;
    const wasListFalse = [...struck].some((fault) => /list leaves|lookup denies/.test(fault));
    if (
      world.restore &&
      (wasListFalse || world.now < world.restore.at + SLACK_MS || this.hostsOf(pool).some(isUnlisted))
    )
      return;
    const uncounted = rollcall.database
      .rows<[string]>("select evidence ->> 'machine' from recent_events where reason = 'MachineAbandoned'")
      .flat();
    const strays = rollcall.database.rows<[number]>("select sum(strays) from machine_pool_status")[0]?.[0] ?? 0;
    // By name, since DigitalOcean cannot be kept from making a second droplet for a call that it never answered.
    const names = new Set(
      [newcomer, ...this.hostsOf(pool).map(({ name }) => name)].filter((name) => !uncounted.includes(name)),
    );
    const inForce = this.#earlier.filter((each) => each.pool === pool && (world.now < each.until || world.restore));
    const most = Math.max(this.counts[pool], ...inForce.map(({ count }) => count));
    if (names.size > most + SURGE + (world.restore ? strays : 0)) {
      world.violate(
        "never more machines than the count and its surge",
        `Pool ${pool} has ${[...names]}, for a count of ${most}.`,
      );
    }
  }

  create(order: Order): Machine {
    const { world } = this.#scene;
    const pool = order.tags["rollcall-pool"] === "cp" ? "cp" : "workers";
    const role: Role = POOLS[pool];
    this.#checkPause("created");
    this.#checkSize(pool, order.name);
    world.count(
      this.hostsOf(pool).some(({ name }) => name === order.name) ? "machines created twice" : "machines created",
    );
    return boot(this.#scene, { role, name: order.name, order }).machine;
  }

  #checkReadiness(host: Host): void {
    const { world, watch } = this.#scene;
    const { kubernetes, title } = host;
    // An admin who deletes a node takes its drain upon themselves, and a restore forgets what a node is.
    if (kubernetes?.committedAt === undefined || world.restore || watch.deleted.has(host)) return;
    if (kubernetes.etcd.memberOn(host)?.isLearner === false) {
      world.violate("no machine is deleted before its etcd member has gone", `${title} was.`);
    }
    const object = kubernetes.objects.get(host.name);
    if (
      host.identifiedAt < Infinity &&
      object?.host === host &&
      !object.cordon &&
      !world.counts["event RestoreStarted"]
    ) {
      world.violate("no machine is deleted before its drain", `${title} was.`);
    }
  }

  delete(instance: number): void {
    const { world } = this.#scene;
    const host = world.living.find(({ machine }) => machine.instance === instance);
    if (!host) return;
    if (!poolOf(host.machine))
      world.violate("no machine is deleted that Rollcall did not create", `${host.title} was.`);
    const isOld = !isBroken(host.machine) && host.registration !== undefined;
    if (world.setup.pools === "broken image" && isOld) {
      world.violate("a broken image halts the pool with the old machines serving", `${host.title} was deleted.`);
    }
    this.#checkPause("deleted");
    this.#checkReadiness(host);
    world.count(world.has("idleDeletes") ? "deletes that did nothing" : "machines deleted");
    if (!world.has("idleDeletes")) terminate(this.#scene, host);
  }
}
