import type { Database } from "./engine/database.ts";
import { type Host, isRunning, type World } from "./model/world.ts";

/** What must hold of the apiserver list after every transaction. */
export class ListWatch {
  #world: World;
  #database: Database;
  #list = { version: 0, nodes: [] as string[] };
  #versions = new Map<number, string>();
  /** The ids of the nodes that it has named. */
  #everListed = new Set<string>();

  constructor(world: World, database: Database) {
    this.#world = world;
    this.#database = database;
  }

  get version(): number {
    return this.#list.version;
  }

  afterRestore(): void {
    this.#list = { version: 0, nodes: [] };
    this.#everListed.clear();
  }

  check(roll: Map<string, { host: Host; isFenced: boolean }>): void {
    const world = this.#world;
    const rows = this.#database.rows<[number, string, string, number]>(
      "select version, url, node, stale from apiserver_status",
    );
    const before = this.#list;
    const [version, , , isStale] = rows[0] ?? [];
    if (version === undefined) {
      if (before.nodes.length > 0) world.violate("the list never empties", `It had ${before.nodes}.`);
      return;
    }
    const urls = [...new Set(rows.map(([, url]) => url))].sort().join();
    const nodes = rows.map(([, , node]) => node);
    if (version < before.version || (this.#versions.get(version) ?? urls) !== urls) {
      world.violate("the list never goes backwards", `Version ${version}, with ${urls}, follows ${before.version}.`);
    }
    this.#versions.set(version, urls);
    this.#list = { version, nodes };

    for (const [id, { host, isFenced }] of roll) {
      if (isFenced) this.#everListed.delete(id);
      const [wasListed, isListed] = [before.nodes.includes(host.name), nodes.includes(host.name)];
      if (isListed && !wasListed) this.#checkArrival(id, host);
      if (wasListed && !isListed) this.#checkDeparture(host);
      if (isStale && !isListed && this.#everListed.has(id)) {
        world.violate("a stale list names every apiserver that was on it", `It has ${nodes}, and not ${host.title}.`);
      }
    }
  }

  #checkArrival(id: string, { kubernetes, title }: Host): void {
    const world = this.#world;
    this.#everListed.add(id);
    if (kubernetes && kubernetes.committedAt === undefined && !world.restore) {
      world.violate("only a committed cluster is published", `${title} is listed.`);
    }
  }

  #checkDeparture(host: Host): void {
    const world = this.#world;
    const { machine } = host;
    const isWell = isRunning(host) && !machine.hasStopped && world.setup.bootstrap === "none";
    if (!isWell || machine.cutOffUntil !== 0 || host.heardAt < 0) return;
    if (world.isJustAfterOutage) {
      world.violate("an outage is not blamed on the nodes", `${host.title} was taken off the list.`);
    }
    if (world.has("promptHeartbeats") && world.isInOrder) {
      world.violate("a short outage is not blamed on the nodes", `${host.title} was taken off the list.`);
    }
  }
}
