import { ROLLOUT_VERBS } from "./model/agent-node-lane.ts";
import type { Task } from "./model/agent-tasks.ts";
import type { Host, World } from "./model/world.ts";

/** What a pause or an abort of an upgrade holds back. Uncordoning a node takes nothing from it. */
const UPGRADE_VERBS = [...ROLLOUT_VERBS, "drain-for-upgrade"];

/** Watches the tasks that leave Rollcall, whether or not they arrive. */
export class OrderWatch {
  #world: World;
  /** When each task was first sent to each host. */
  #sentAt = new Map<string, number>();
  #servedAt = new Map<Host, number>();
  /** When each host last came back from silence. */
  #returnedAt = new Map<Host, number>();
  /** When each host's first request since its last sound reply began. Rollcall may hold that it delivered a task then. */
  #inDoubtSince = new Map<Host, number>();

  constructor(world: World) {
    this.#world = world;
  }

  /** Call it as Rollcall begins to serve a host, and what it returns with the reply's tasks. */
  onRequest(host: Host): (tasks: Task[]) => void {
    const world = this.#world;
    const startedAt = this.#inDoubtSince.get(host) ?? world.now;
    const wasFailing = world.has("failingDatabase");
    this.#inDoubtSince.set(host, startedAt);
    const awayMs = world.now - (this.#servedAt.get(host) ?? world.now);
    if (world.isInOrder && awayMs > world.graceMs(host.role) + 1000) this.#returnedAt.set(host, world.now);
    this.#servedAt.set(host, world.now);
    return (tasks) => {
      for (const task of tasks) this.#check(host, task, startedAt);
      if (!wasFailing && !world.has("failingDatabase")) this.#inDoubtSince.delete(host);
    };
  }

  #check(host: Host, { id, verb }: Task, startedAt: number): void {
    const world = this.#world;
    const key = `${host.serial} ${id}`;
    const sentAt = this.#sentAt.get(key);
    const isOfRollout = ROLLOUT_VERBS.includes(verb);
    if (sentAt !== undefined) {
      const wasMissed = isOfRollout && host.lastTask?.id !== id && sentAt < (this.#returnedAt.get(host) ?? 0);
      if (wasMissed && !world.restore) this.#checkMayBegin(host, verb, startedAt);
      return;
    }
    this.#sentAt.set(key, world.now);
    world.orderedAt.set(id, startedAt);
    this.#checkMayBegin(host, verb, startedAt);
    if (!isOfRollout) return;
    world.upgradeMovedAt = world.now;
    world.reach("a node task is sent", host);
  }

  #checkMayBegin(host: Host, verb: string, startedAt: number): void {
    const world = this.#world;
    const { upgrade } = world;
    if (verb !== "report" && verb !== "back-up" && startedAt > world.pausedAt) {
      world.violate("nothing begins in a paused cluster", `${host.title} was told to begin ${verb}.`);
    }
    if (UPGRADE_VERBS.includes(verb) && upgrade && upgrade.status !== "running" && startedAt > upgrade.since) {
      world.violate("nothing begins after a pause or an abort", `${host.title} was told to begin ${verb}.`);
    }
  }
}
