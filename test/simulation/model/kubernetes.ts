import { Storage } from "./configuration.ts";
import { Etcd } from "./etcd.ts";
import { LEADER_LEASES, LeaderLease } from "./leader-lease.ts";
import { NEW_VERSION, OLD_VERSION } from "./upgrade.ts";
import type { Validity } from "./world.ts";
import { type Host, isRunning, type World } from "./world.ts";

export const LEASE_MS = 40_000;
export const FRESH_MS = 20_000;
export const YEAR_MS = 365 * 86_400_000;

export interface NodeObject {
  name: string;
  uid: string;
  /** Whose kubelet made it. */
  host: Host;
  labels: Record<string, string>;
  podCidrs: string[];
  renewedAt: number;
  /** When its Lease was last stale. */
  lapsedAt: number;
  kubeletVersion: string;
  /** Set by an upgrade's drain. `isLeftToAdmin` once an event has said that it stays. */
  cordon: { at: number; upgrade: string | undefined; isLeftToAdmin: boolean } | undefined;
}

/** What one `kubeadm init` made. It does as it is told, so whatever goes wrong in it was Rollcall's decision. */
export class Kubernetes {
  readonly caHash: string;
  readonly ca: Validity;
  readonly etcd: Etcd;
  readonly objects = new Map<string, NodeObject>();
  /** Bootstrap tokens, and when each expires. */
  readonly tokens = new Map<string, number>();
  readonly leaderLeases: LeaderLease[];
  readonly founder: Host;
  readonly storage: Storage;
  /** The one in kubeadm's configuration, which a control-plane node gets as it joins. */
  version: string;
  /** When an upgrade last finished restarting a control-plane node. */
  lastRestart: { host: Host; at: number } | undefined;
  /** Another node has been told to join it. */
  wasOffered = false;
  certificateKey: string | undefined;
  /** When Rollcall accepted it. */
  committedAt: number | undefined;
  #world: World;
  #clockSkewMs: number;
  #firstRevision: number;

  constructor(world: World, founder: Host, restored?: { caHash: string; revision: number }) {
    this.founder = founder;
    this.#world = world;
    this.#firstRevision = restored?.revision ?? 1;
    this.caHash = restored?.caHash ?? `sha256:${world.random.hex(64)}`;
    this.ca = { issuedAt: world.now, expiresAt: world.now + 10 * YEAR_MS };
    this.etcd = new Etcd(world);
    this.storage = new Storage(world);
    this.leaderLeases = LEADER_LEASES.map((name) => new LeaderLease(world, this.etcd, name));
    this.version = founder.kubeletVersion;
    this.#clockSkewMs = world.random.pick([0, 0, -90_000, 90_000]);
  }

  /** One write a second. */
  get revision(): number {
    return this.#firstRevision + Math.floor((this.#world.now - this.ca.issuedAt) / 1000);
  }

  /** A time as the cluster's machines have it. They agree with each other, but not always with Rollcall. */
  clock(ms: number): number {
    return ms + this.#clockSkewMs;
  }

  /** The hosts that would lose something with it. */
  get hosts(): Host[] {
    return this.#world.living.filter((host) => host.kubernetes === this);
  }

  isReachableFrom(host: Host): boolean {
    return this.etcd.members.some((member) => this.etcd.serves(member.host, host));
  }

  registerNode(host: Host): void {
    const { now, random } = this.#world;
    const existing = this.objects.get(host.name);
    if (existing && existing.host !== host && !this.#world.restore) {
      this.#world.violate("no Node object is inherited", `${host.title} joined over that of ${existing.host.title}.`);
    }
    const fresh = { name: host.name, uid: random.hex(32), labels: {}, podCidrs: [], lapsedAt: now, cordon: undefined };
    this.objects.set(host.name, { ...(existing ?? fresh), host, renewedAt: now, kubeletVersion: host.kubeletVersion });
    host.apiserverVersion = this.version;
    this.checkSkew();
  }

  /** A stopped apiserver counts, since it may start again. */
  checkSkew(): void {
    const hosts = this.hosts.filter((host) => !host.disowned);
    const newer = hosts.find((host) => host.kubeletVersion === NEW_VERSION);
    const older = hosts.find((host) => host.apiserverVersion === OLD_VERSION && this.etcd.memberOn(host));
    if (newer && older && !this.#world.restore) {
      this.#world.violate("no kubelet is newer than an apiserver", `That of ${newer.title} is, than ${older.title}.`);
    }
  }

  cordon(object: NodeObject): void {
    const { now, upgrade, restore } = this.#world;
    const before = object.cordon;
    object.cordon = { at: before?.at ?? now, upgrade: upgrade?.id, isLeftToAdmin: before?.isLeftToAdmin ?? false };
    if (before || restore) return;
    this.checkLeaders(object);
    this.#checkUnavailable();
  }

  /** With no controller manager, an evicted pod stays in its Service. With no scheduler, nothing takes its place. */
  checkLeaders({ host }: NodeObject): void {
    if (this.#world.restore) return;
    this.renewLeaderLeases();
    const idle = this.leaderLeases.find(({ renewedAt }) => renewedAt < (this.lastRestart?.at ?? -Infinity));
    if (!idle) return;
    if (this.#world.setup.agents === "release 1") this.#world.count("drains with no leader, under agents of release 1");
    else this.#world.violate("no drain starts without leaders", `That of ${host.title} did, with no ${idle.name}.`);
  }

  #checkUnavailable(): void {
    const { upgrade } = this.#world;
    if (!upgrade) return;
    const out = [...this.objects.values()]
      .flatMap(({ host, cordon }) => (cordon?.upgrade === upgrade.id ? host : []))
      .filter((host) => !upgrade.skipped.has(host) && !host.destroyed && !host.disowned);
    if (out.length > (out.every(({ role }) => role === "worker") ? upgrade.maxUnavailable : 1)) {
      this.#world.violate("no more than maxUnavailable nodes are out", `${out.map(({ title }) => title)} are.`);
    }
  }

  /** As in Kubernetes, they can be set only once. */
  setPodCidrs(name: string, podCidrs: string[]): void {
    const object = this.objects.get(name);
    if (!object || object.podCidrs.length > 0) return;
    const other = [...this.objects.values()].find((each) => each.podCidrs.some((block) => podCidrs.includes(block)));
    // A restored database has forgotten some blocks, and may give one out before its holder registers again.
    if (other && !this.#world.restore) {
      this.#world.violate("no blocks overlap", `The Node objects ${name} and ${other.name} both have ${podCidrs}.`);
    }
    object.podCidrs = podCidrs;
  }

  deleteNode(object: NodeObject): void {
    const world = this.#world;
    const { host } = object;
    const isInUse = !host.destroyed && host.kubernetes === this;
    const isGivenUp = host.disowned || world.isMistakable(host);
    if (isInUse && !(isGivenUp && world.now - object.renewedAt > LEASE_MS)) {
      world.violate("no Node object in use is deleted", `That of ${host.title} was.`);
    }
    // Its kubelet would make a new one, but that is not modelled.
    if (isInUse) host.disowned = true;
    world.count("Node objects deleted");
    this.objects.delete(object.name);
  }

  useStorage(): void {
    this.storage.use(this.etcd.members.map(({ host }) => host).filter((host) => this.etcd.serves(host)));
  }

  /** What a worker's agent finds as it reads its own. */
  isLeaseFresh(host: Host): boolean {
    const object = this.objects.get(host.name);
    return object !== undefined && this.#world.now - object.renewedAt <= FRESH_MS && this.isReachableFrom(host);
  }

  renewLeaderLeases(): void {
    for (const lease of this.leaderLeases) lease.catchUp();
  }

  renewLeases(): void {
    const { now } = this.#world;
    this.renewLeaderLeases();
    if (this.#world.setup.firstWish) this.useStorage();
    for (const object of this.objects.values()) {
      const { host } = object;
      if (now - object.renewedAt > LEASE_MS) object.lapsedAt = now;
      if (!isRunning(host) || host.kubernetes !== this || !this.isReachableFrom(host)) continue;
      if (now < (host.stalledUntil ?? 0) || this.#world.has("frozenLeases")) continue;
      object.renewedAt = now;
      object.kubeletVersion = host.kubeletVersion;
    }
  }
}
