import type { Random } from "../engine/random.ts";
import { type Scheduler, START } from "../engine/scheduler.ts";
import type { Configured, Wish } from "./configuration.ts";
import type { Kubernetes } from "./kubernetes.ts";
import type { Snapshot } from "./snapshots.ts";
import type { Upgrade } from "./upgrade.ts";

export type Role = "control-plane" | "worker";

/** Work that can take an etcd member out. */
export type Disruption = "init" | "join" | "remove a member" | "upgrade";

/** A point in an upgrade at which a fault may lie in wait. */
export type Moment =
  "a drain ends" | "a node task is sent" | "a node task begins" | "a node restarts" | "a node task ends";

export interface Setup {
  bootstrap: "none" | "kubeadm";
  cloud: "aws" | "hetzner" | "digitalocean" | "bare metal";
  controlPlanes: number;
  workers: number;
  /** Those of release 1 report no leaders, and answer a node task only when a heartbeat repeats it. */
  agents: "current" | "release 1";
  /** Its apiserver is then up for a heartbeat or two before kubeadm ends. */
  isInitSlow: boolean;
  /** The settings that it is built with, in a history in which an admin changes them. */
  firstWish: Wish | undefined;
  /** The kind of rollout that falls due, in a history that has one of these. */
  upkeep: "certificates" | "reboot" | "agent" | undefined;
  /** Set in a history whose cluster is backed up. */
  recovery?: "automatic" | "by command";
  /** Set in a history whose machines are made by pools. With `broken image`, an admin rolls one out. */
  pools?: "kept" | "broken image";
  /** Set in a history whose join tokens are stolen. It is what they ask of a machine. */
  gate?: "cloud account" | "approval";
  /** The deployment has doorbells, so workers may be told the long interval. */
  hasDoorbells?: boolean;
  podCIDRs: string[];
  /** How many nodes those have room for. */
  blocks: number;
  policy: { heartbeatSeconds: number; missedBeats: number; goneAfterSeconds: number; cidrCooldownSeconds: number };
}

export interface Validity {
  issuedAt: number;
  expiresAt: number;
}

export interface Machine {
  /** The cloud's id for it. */
  instance: number;
  address: string;
  power: "running" | "stopped" | "terminated";
  /** What its cloud still shows, and until when. */
  lag: { power: Machine["power"] | "unborn"; until: number };
  /** It cannot reach Rollcall. */
  cutOffUntil: number;
  /** It cannot reach the other machines. */
  isolatedUntil: number;
  hasStopped: boolean;
  /** Its name and tags in the cloud, and the user-data of one that Rollcall created. */
  order?: Order | undefined;
}

export interface Order {
  name: string;
  tags: Record<string, string>;
  userData: string | undefined;
}

/** One installation on one machine, which is what a node stands for. Re-imaging a machine gives it a new one. */
export interface Host {
  /** Unique, as in `cp1#4`. */
  title: string;
  serial: number;
  name: string;
  role: Role;
  machine: Machine;
  /** From its user-data. Any other has the one of its role. */
  token?: string | undefined;
  /** The instance that its providerID names: another machine's, if it was set up wrongly. */
  claims: number;
  /** Its machine was terminated or re-imaged. */
  destroyed: boolean;
  /** Rises whenever its processes are killed. */
  boots: number;
  /** The boot in which it is running `kubeadm init` or `kubeadm join`, if it is. */
  kubeadmRun: number | undefined;
  /** The same, for a node task. */
  nodeTaskRun: number | undefined;
  /** What it is doing to the control plane, or was doing when that boot ended. */
  disruptions: { what: Disruption; boot: number }[];
  /** Cuts its agent's wait for the next heartbeat short. */
  beatNow: () => void;
  /** Its kubelet renews no Lease, though its agent runs. */
  stalledUntil?: number;
  /** Its agent has said that it checks its own Lease. */
  hasOfferedToRest?: boolean;
  /** Its node was removed while it lived, in a way that the design allows. */
  disowned: boolean;
  retiring: boolean;
  /** When it sent the last heartbeat that Rollcall acknowledged. */
  heardAt: number;
  /** Since when those have come with no gap of a grace period. */
  heardSince: number;
  /** The same as `heardAt`, for one that said that it is in a cluster. */
  memberHeardAt: number;
  /** When Rollcall had learnt both the UID of its Node object and the id of its etcd member. */
  identifiedAt: number;
  /** What Rollcall shows as its node's progress. */
  note?: string | null;

  kubeletVersion: string;
  apiserverVersion: string;
  // When its static pods come up, or came up, after their last restart.
  etcdStartsAt: number;
  apiserverStartsAt: number;
  controllersStartAt: number;

  /** Of the certificates that kubeadm gave it. */
  leaves: Validity | undefined;
  /** The boot in which its OS asked for a reboot. */
  rebootAskedIn: number | undefined;

  // What its agent keeps on disk.
  agentDigest: string;
  configured: Configured;
  /** What it had before a change that is unfinished. */
  undo: Configured | undefined;
  lastTask: { id: string; ok: boolean | undefined; isAnswered?: true; fields?: object } | undefined;
  epoch?: number;
  servedEpoch?: number;
  /** Unpacked, and ready to be started. */
  staged?: { restore: string; snapshot: Snapshot; revision: number };
  nonce: string;
  registration: { credential: string; podCIDRs: string[] } | undefined;
  removed: boolean;
  state: "attempting" | "finished" | "joined" | "failed" | "reset" | "foreign" | "fenced" | "restoring" | undefined;
  action: "init" | "join" | undefined;
  apiservers: { version: number; apiservers: string[] } | undefined;
  /** The cluster that kubeadm has put it in. */
  kubernetes: Kubernetes | undefined;
}

export const weathers = [
  "outage",
  "lossyNetwork",
  "slowDatabase",
  "failingDatabase",
  "erraticCrons",
  "noCrons",
  "failingCloud",
  "throttlingCloud",
  "forgetfulList",
  "forgetfulLookup",
  "emptyCloud",
  "idleDeletes",
  "noCapacity",
  "failingKubeadm",
  "failingStewards",
  "failingUpgrade",
  "slowUpgrade",
  "failingBucket",
  "tightBudget",
  "promptHeartbeats",
  "deafDoorbells",
  "frozenLeases",
] as const;
export type Weather = (typeof weathers)[number];

/** Weather in which a request may be lost, or served late. */
const HARD_OF_HEARING: Weather[] = ["lossyNetwork", "slowDatabase", "failingDatabase"];

export class Violation extends Error {
  readonly invariant: string;

  constructor(invariant: string, detail: string) {
    super(`${invariant}: ${detail}`);
    this.invariant = invariant;
  }
}

/** The ground truth of one history. */
export class World {
  readonly scheduler: Scheduler;
  readonly random: Random;
  readonly setup: Setup;
  readonly hosts: Host[] = [];
  readonly machines: Machine[] = [];
  readonly clusters: Kubernetes[] = [];
  /** A backup's content is its place here. */
  readonly snapshots: Snapshot[] = [];
  readonly maxBackupAgeSeconds = 600;
  readonly counts: Record<string, number> = {};
  readonly trace: string[] = [];
  /** When each kind of weather ends. */
  readonly weather = new Map<Weather, number>();
  /** No fault has struck yet. */
  isUntroubled = true;
  /** The verbs that have had a `TaskFailed` event since a steward last carried them out. */
  readonly failingVerbs = new Set<string>();
  /** When Rollcall acknowledged a pause of the cluster that nobody has asked to end. */
  pausedAt = Infinity;
  /** Of the cluster or of an upgrade, at any time. */
  wasPauseAskedFor = false;
  /** Of a leaf. Short, so that a renewal that failed is tried again within a history. */
  leafLifeMs = 6 * 3600_000;
  window: { opensAt: number; closesAt: number } | undefined;
  /** The last that an admin tried to save. */
  wish: Wish | undefined;
  /** The latest rollout, of any kind. */
  upgrade: Upgrade | undefined;
  /** When an upgrade last made an event, or sent a node a task. */
  upgradeMovedAt = -Infinity;
  ambushes: { moment: Moment; strike: (host: Host) => unknown }[] = [];
  /** The last outage that outlasted every node's grace. */
  outageEndedAt = -Infinity;
  /** The time that the database went back to, and when it did. */
  restore: { to: number; at: number } | undefined;
  /** The last join, etcd removal or restart that Rollcall ordered, and when it ended well. */
  lastChange: { order: string; what: Disruption; at: number } | undefined;
  /** By a task's id: the earliest time at which Rollcall may have decided to deliver it. */
  readonly orderedAt = new Map<string, number>();
  /** When a steward last read etcd's members for a report. */
  surveyedAt = -Infinity;
  #streams = new Map<string, Random>();

  constructor(scheduler: Scheduler, random: Random, setup: Setup) {
    this.scheduler = scheduler;
    this.random = random;
    this.setup = setup;
  }

  get now(): number {
    return this.scheduler.now;
  }

  /** Each part has its own, so that a seed's history changes little when the product makes one query more. */
  randomFor(part: string): Random {
    const random = this.#streams.get(part) ?? this.random.fork(part);
    this.#streams.set(part, random);
    return random;
  }

  /** The hosts that are running or stopped. */
  get living(): Host[] {
    return this.hosts.filter((host) => !host.destroyed);
  }

  get running(): Host[] {
    return this.hosts.filter(isRunning);
  }

  /** From the end of an outage, silence is not to be believed for one grace period. */
  get isJustAfterOutage(): boolean {
    return this.now > this.outageEndedAt && this.now - this.outageEndedAt < this.graceMs("worker");
  }

  /** Whether Rollcall has served each request at once, and forgotten none. */
  get isInOrder(): boolean {
    return !this.restore && HARD_OF_HEARING.every((weather) => !this.weather.has(weather));
  }

  /** Lets a fault that lies in wait for this moment strike, or wait for the next. */
  reach(moment: Moment, host: Host): void {
    const ambush = this.ambushes.find((each) => each.moment === moment);
    if (!ambush || this.randomFor(moment).chance(0.4)) return;
    this.ambushes = this.ambushes.filter((each) => each !== ambush);
    this.log(`FAULT as ${moment} (${host.title})`);
    ambush.strike(host);
  }

  has(weather: Weather): boolean {
    return this.now < (this.weather.get(weather) ?? 0);
  }

  /** How long a node of this role may go unheard before it is silent. */
  graceMs(role: Role): number {
    const { heartbeatSeconds, missedBeats } = this.setup.policy;
    return Math.min(heartbeatSeconds, role === "control-plane" ? 10 : Infinity) * missedBeats * 1000;
  }

  /**
   * A restore has brought back the record of a predecessor that was still joining, with no UID or member id in it.
   * Until the host registers again, nothing tells its Node object and etcd member from that predecessor's.
   */
  isMistakable(host: Host): boolean {
    const { to, at } = this.restore ?? { to: Infinity, at: -Infinity };
    const isPredecessor = (other: Host): boolean =>
      other.serial < host.serial && (other.name === host.name || other.machine.address === host.machine.address);
    return host.memberHeardAt < at && this.hosts.some((other) => isPredecessor(other) && other.identifiedAt > to);
  }

  log(line: string): void {
    this.trace.push(`${((this.now - START) / 1000).toFixed(3).padStart(9)}  ${line}`);
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  violate(invariant: string, detail: string): void {
    this.scheduler.fail(new Violation(invariant, detail));
  }
}

export function isRunning(host: Host): boolean {
  return !host.destroyed && host.machine.power === "running";
}
