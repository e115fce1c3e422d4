import { BlockList } from "node:net";
import type { Database } from "./engine/database.ts";
import { ListWatch } from "./list-watch.ts";
import { HOST_LABEL } from "./model/agent.ts";
import type { Host, World } from "./model/world.ts";
import { followUpgrade, ROLLOUT_PREFIX, rewindUpgrade } from "./upgrade-watch.ts";

// What must hold after every transaction. It is read from the SQL views, which are a stable interface.
// The invariants about etcd and Node objects are in the model, where those are changed.

/** How long a fact may have waited, in a report or a stalled request, before Rollcall acts on it. */
const FACTS_AGE_MS = 4 * 60_000;

/** A cluster has one task of each of these at a time. */
const SINGLE_VERBS = ["report", "create-token", "upload-certs", "sync-nodes", "delete-nodes"];

export interface Entry {
  host: Host;
  blocks: string[];
  cloudState: string | null;
  lastSeen: number;
  isFenced: boolean;
}

function overlap(a: string, b: string): boolean {
  const family = (block: string) => (block.includes(":") ? "ipv6" : "ipv4");
  const holdsStartOf = (outer: string, inner: string): boolean => {
    const [network = "", prefix] = outer.split("/");
    const list = new BlockList();
    list.addSubnet(network, Number(prefix), family(outer));
    return list.check(inner.split("/")[0] ?? "", family(inner));
  };
  return family(a) === family(b) && (holdsStartOf(a, b) || holdsStartOf(b, a));
}

export class Watch {
  /** The live nodes, by id. */
  roll = new Map<string, Entry>();
  /** The hosts whose nodes an admin has asked to delete. */
  readonly deleted = new Set<Host>();
  /** Why each removed host was removed. */
  readonly causes = new Map<Host, string>();
  /** The hosts that the cloud has shown to Rollcall. */
  readonly sighted = new Set<Host>();
  readonly list: ListWatch;
  #world: World;
  #database: Database;
  #lastEvent = 0;
  #checkedBlocks = new Set<string>();
  #calledTerminatedAt = new Map<Host, number>();

  constructor(world: World, database: Database) {
    this.#world = world;
    this.#database = database;
    this.list = new ListWatch(world, database);
  }

  /** What the database has forgotten is not a change that Rollcall made. */
  afterRestore(): void {
    this.roll = this.#readRoll();
    this.#lastEvent = this.#database.rows<[number]>("select max(id) from recent_events")[0]?.[0] ?? 0;
    this.list.afterRestore();
    rewindUpgrade(this.#world, this.#database);
    this.#calledTerminatedAt.clear();
    this.#checkedBlocks.clear();
    this.#world.failingVerbs.clear();
  }

  check(): void {
    const before = this.roll;
    this.roll = this.#readRoll();
    const events = this.#database.rows<[number, string, string, string, string]>(
      "select id, reason, node_id, evidence, message from recent_events where id > ?",
      this.#lastEvent,
    );
    this.#lastEvent = events[0]?.[0] ?? this.#lastEvent;
    for (const [id, entry] of before) {
      if (this.roll.has(id)) continue;
      const evidence = events.find(([, reason, nodeId]) => reason === "NodeRemoved" && nodeId === id)?.[3];
      this.#checkRemoval(entry, evidence && JSON.parse(evidence).cause);
    }
    for (const [, reason, nodeId, evidence, message] of events.toReversed()) {
      this.#world.count(`event ${reason}`);
      for (const kubernetes of this.#world.clusters) {
        kubernetes.wasOffered ||= reason === "JoinStarted" && kubernetes.committedAt !== undefined;
      }
      const host = this.roll.get(nodeId)?.host;
      if (host && (reason === "InitCommitted" || reason === "ClusterFound")) this.#checkCommit(host);
      if (reason === "RebootRolloutStarted" && message.startsWith("Rollcall")) this.#checkWindow();
      if (host && reason === "RetirementOrdered" && this.#world.setup.pools) host.retiring = true;
      if (reason === "TaskFailed") this.#checkAlert(JSON.parse(evidence).verb);
      if (ROLLOUT_PREFIX.test(reason)) followUpgrade(this.#world, { reason, message, evidence, host });
    }
    for (const { host, cloudState } of this.roll.values()) {
      if (cloudState !== null) this.sighted.add(host);
      if (cloudState === "terminated" && !this.#calledTerminatedAt.has(host)) {
        this.#calledTerminatedAt.set(host, this.#world.now);
      }
    }
    this.#checkBlocks();
    this.list.check(this.roll);
  }

  #readRoll(): Map<string, Entry> {
    const rows = this.#database.rows<[string, string, string | null, string | null, number, string | null, number]>(
      `select id, labels ->> '${HOST_LABEL}', pod_cidrs, cloud_state, unixepoch(last_seen) * 1000, progress, fenced
       from node_status`,
    );
    const roll = new Map<string, Entry>();
    for (const [id, serial, blocks, cloudState, lastSeen, note, fenced] of rows) {
      const host = this.#world.hosts[Number(serial)];
      if (!host) continue;
      host.note = note;
      roll.set(id, { host, blocks: blocks?.split(",") ?? [], cloudState, lastSeen, isFenced: fenced === 1 });
    }
    return roll;
  }

  #checkWindow(): void {
    const { window, now } = this.#world;
    if (window && now >= window.opensAt && now < window.closesAt + FACTS_AGE_MS) return;
    this.#world.violate("nodes are rebooted unasked only in the window", "A rollout began outside it.");
  }

  #checkAlert(verb: string): void {
    const world = this.#world;
    if (world.failingVerbs.has(verb)) world.violate("a task that keeps failing alerts once", `${verb} did again.`);
    if (SINGLE_VERBS.includes(verb)) world.failingVerbs.add(verb);
  }

  /** Its providerID names a terminated machine, and it fell silent before it had outlived that. */
  #isMistakenForItsClaim({ host, lastSeen }: Entry): boolean {
    const outlivedBy = lastSeen - (this.#calledTerminatedAt.get(host) ?? Infinity);
    return host.claims !== host.machine.instance && outlivedBy < this.#world.setup.policy.goneAfterSeconds * 1000;
  }

  /** A copy has its name and providerID, and nothing but the copy's word says otherwise. */
  #isMistakenForItsCopy(host: Host): boolean {
    const { hosts, now, restore } = this.#world;
    const object = host.kubernetes?.objects.get(host.name);
    const isVouchedFor = host.state === "joined" && object && now - object.lapsedAt > FACTS_AGE_MS && !restore;
    const hasDouble = hosts.some((other) => other !== host && other.name === host.name && other.claims === host.claims);
    return hasDouble && !isVouchedFor && !this.#world.isJustAfterOutage;
  }

  #checkRemoval(entry: Entry, cause: string | undefined): void {
    const world = this.#world;
    const { host, lastSeen } = entry;
    world.count(`nodes removed: ${cause}`);
    world.log(`${host.title} is off the roll: ${cause}`);
    if (!cause) world.violate("every removal is recorded", `${host.title} left the roll with no event.`);
    if (world.now >= world.pausedAt && cause !== "Deleted" && cause !== "Left") {
      world.violate("a paused cluster loses no node", `${host.title} was removed: ${cause}.`);
    }
    this.causes.set(host, cause ?? "");
    if (host.destroyed || (cause === "Left" && host.retiring)) return;
    // Whether its pool was right is judged as the machine is deleted.
    if (cause === "MachineDeleted" && host.token) {
      host.disowned = true;
      return;
    }

    const isSilent = world.now - lastSeen > world.graceMs(host.role);
    const isMistaken = cause === "Reimaged" ? this.#isMistakenForItsCopy(host) : this.#isMistakenForItsClaim(entry);
    const isAllowed = cause === "Deleted" ? this.deleted.has(host) : isSilent && isMistaken;
    if (!isAllowed) {
      world.violate("no live or stopped machine is removed", `${host.title} is ${host.machine.power}: ${cause}.`);
    }
    if (cause !== "Deleted") world.count("nodes removed on a false providerID, as the design allows");
    host.disowned = true;
  }

  #checkCommit(founder: Host): void {
    const world = this.#world;
    const { kubernetes } = founder;
    if (!kubernetes) return;
    for (const other of world.clusters.filter((each) => each !== kubernetes && each.committedAt !== undefined)) {
      // A restored database knows of a cluster only once one of its members has been heard again.
      const isKnown = (host: Host): boolean =>
        !world.restore || (host.state === "joined" && host.memberHeardAt > world.restore.at && !host.disowned);
      const witness = other.hosts.find(isKnown);
      if (witness && founder.state !== "joined") {
        world.violate("at most one live, committed init", `${founder.title}'s, beside that of ${witness.title}.`);
      }
      if (other.hosts.length > 0) world.count("second clusters after a restore, as the design allows");
      other.committedAt = undefined;
    }
    kubernetes.committedAt = world.now;
  }

  #checkBlocks(): void {
    const held = [...this.roll].flatMap(([id, { blocks, host }]) => blocks.map((block) => ({ id, block, host })));
    for (const one of held.filter(({ id, block }) => !this.#checkedBlocks.has(id + block))) {
      this.#checkedBlocks.add(one.id + one.block);
      const other = held.find((each) => each !== one && overlap(each.block, one.block));
      if (other) this.#world.violate("no blocks overlap", `${one.host.title} and ${other.host.title}: ${one.block}.`);
    }
  }
}
