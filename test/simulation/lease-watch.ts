import type { Database } from "./engine/database.ts";
import { HOST_LABEL } from "./model/agent.ts";
import { FRESH_MS } from "./model/kubernetes.ts";
import { latestOf } from "./model/snapshots.ts";
import { type Host, isRunning, type World } from "./model/world.ts";

/** The model's steward calls as seldom as it may, and it takes two reports. */
const DEATH_SHOWS_WITHIN_MS = 4 * 60_000;

/** What must hold of the workers that have been told the long interval. Silence comes with time, so this is checked by the clock. */
export class LeaseWatch {
  #world: World;
  #database: Database;
  #lapsed = new Set<Host>();

  constructor(world: World, database: Database) {
    this.#world = world;
    this.#database = database;
  }

  check(): void {
    const world = this.#world;
    const rows = this.#database.rows<[string, number, number]>(
      `select own_labels ->> '${HOST_LABEL}', last_seen + interval_seconds * ${world.setup.policy.missedBeats * 1000},
        interval_seconds < long_seconds from nodes where removed_at is null and long_seconds > 0`,
    );
    const lapsed = new Set<Host>();
    for (const [serial, silentAfter, hasLapsed] of rows) {
      const host = world.hosts[Number(serial)];
      if (!host) continue;
      if (!host.hasOfferedToRest)
        world.violate("only an agent that checks its Lease is told the long interval", `${host.title} was.`);
      if (hasLapsed) lapsed.add(host);
      if (hasLapsed && !this.#lapsed.has(host) && !world.restore) this.#checkLapse(host, silentAfter);
      if (world.now > silentAfter) this.#checkSilent(host);
      else this.#checkNotSilent(host);
    }
    this.#lapsed = lapsed;
  }

  #checkLapse(host: Host, silentAfter: number): void {
    const world = this.#world;
    world.count("Leases that lapsed");
    const objects = [...(host.kubernetes?.objects.values() ?? [])];
    // A dead worker never moves to a restored cluster, and that is where the steward looks.
    const restored = host.kubernetes && latestOf(world, host.kubernetes);
    const leases = [...objects, ...(restored?.objects.values() ?? [])];
    if (world.isInOrder && leases.length > 0 && leases.every(({ renewedAt }) => world.now - renewedAt > 3 * FRESH_MS)) {
      world.violate("no Lease lapses while none is renewed", `That of ${host.title} did.`);
    }
    const renewedAt = host.destroyed ? objects.find((object) => object.host === host)?.renewedAt : undefined;
    if (renewedAt !== undefined && silentAfter < renewedAt + world.graceMs("worker")) {
      world.violate("no node falls silent sooner than it would have", `${host.title} does.`);
    }
  }

  #checkSilent(host: Host): void {
    const world = this.#world;
    const { machine } = host;
    const couldCall = isRunning(host) && !host.removed && !machine.hasStopped && machine.cutOffUntil === 0;
    if (couldCall && this.#isControlPlaneUntouched())
      world.violate("a node that could call is not silent", `${host.title} is.`);
  }

  #checkNotSilent(host: Host): void {
    const world = this.#world;
    const renewedAt = host.kubernetes?.objects.get(host.name)?.renewedAt ?? Infinity;
    if (host.destroyed && world.now - renewedAt > DEATH_SHOWS_WITHIN_MS && this.#isControlPlaneUntouched()) {
      world.violate("a dead worker falls silent", `${host.title} has not.`);
    }
  }

  #isControlPlaneUntouched(): boolean {
    const { hosts, weather, restore, upgrade } = this.#world;
    const isWell = (host: Host): boolean =>
      isRunning(host) &&
      !host.machine.hasStopped &&
      !host.retiring &&
      !host.disowned &&
      host.machine.cutOffUntil + host.machine.isolatedUntil === 0;
    const isCalm = !restore && !upgrade && [...weather.keys()].every((kind) => kind === "deafDoorbells");
    return isCalm && hosts.every((host) => host.role === "worker" || isWell(host));
  }
}
