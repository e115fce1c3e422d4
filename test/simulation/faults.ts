import {
  cutOff,
  type Fault,
  hasRoom,
  isolate,
  kill,
  later,
  pauseCluster,
  retire,
  type Scene,
  setWeather,
} from "./blows.ts";
import type { Watch } from "./invariants.ts";
import { leaseFaults } from "./lease-faults.ts";
import { poolFaults } from "./machine-pool-faults.ts";
import { boot, reimage, start, stop, terminate } from "./model/machines.ts";
import type { Host, Weather } from "./model/world.ts";
import { recoveryFaults } from "./recovery-faults.ts";
import { theftFaults } from "./theft-faults.ts";
import { configurationFaults, upgradeFaults } from "./upgrade-faults.ts";
import { upkeepFaults } from "./upkeep-faults.ts";

const RELIC = 7000;

/** A lie about a machine matters only while its node is silent. */
function lie(weather: Weather, low?: number, high?: number): Fault {
  return (scene, host) => {
    if (scene.world.setup.cloud === "bare metal") return false;
    if (weather === "forgetfulLookup" && scene.struck.has("the cloud hides every machine")) return false;
    setWeather(scene, weather, low, high);
    return cutOff(scene, host, 60, high);
  };
}

function saveAccount({ world, rollcall, cloud }: Scene, key?: string): boolean {
  const account = cloud.account(key);
  if (account) world.scheduler.spawn(rollcall.admin("PUT", "/providers/cloud", account));
  return account !== undefined;
}

/** Each of these changes what Rollcall has seen, and so how many machines it would take to vanish together. */
const AGAINST_HIDING = [
  "a cloud lookup denies a machine",
  "credentials of another account",
  "cloud credentials are rotated",
  "the secret is rotated",
  "the database is restored",
];

/** Fewer than three nodes that vanish look like deaths, and the design removes them. */
export function isHidingSurvivable({ roll }: Watch): boolean {
  return [...roll.values()].filter(({ cloudState }) => cloudState !== null).length >= 3;
}

const faults = {
  "a machine boots": (scene) => hasRoom(scene) && boot(scene, { role: scene.random.pick(["control-plane", "worker"]) }),
  "machines boot together"(scene) {
    for (const role of ["control-plane", "control-plane", "worker"] as const) if (hasRoom(scene)) boot(scene, { role });
  },
  "a machine dies": kill,
  "most machines die"(scene) {
    for (const host of scene.world.running) if (scene.random.chance(0.7)) kill(scene, host);
  },
  "a machine stops"(scene, host) {
    stop(scene, host);
    if (scene.random.chance(0.6)) later(scene, 1, scene.random.pick([10, 300]), () => start(scene, host));
  },
  "the newest machine stops"(scene) {
    const host = scene.world.running.at(-1);
    return host !== undefined && stop(scene, host);
  },
  "a machine goes down while kubeadm runs"(scene) {
    const { world, random } = scene;
    const lookOut = (triesLeft: number): void => {
      const host = world.running.find(({ kubeadmRun, boots, role }) => kubeadmRun === boots && role !== "worker");
      if (host && random.chance(0.4)) random.pick([kill, stop, reimage])(scene, host);
      else if (triesLeft > 0) later(scene, 1, 6, () => lookOut(triesLeft - 1));
    };
    return world.setup.bootstrap === "kubeadm" && lookOut(20);
  },
  "a machine is swapped for another"(scene, host) {
    terminate(scene, host);
    boot(scene, { role: host.role, name: scene.random.pick([host.name, undefined]), address: host.machine.address });
  },
  "a stopped machine's name and address are reused"(scene, host) {
    // With no cloud to ask, the design takes these two for the same machine. An etcd member cannot change its address.
    const { cloud, bootstrap } = scene.world.setup;
    if (cloud === "bare metal" || (bootstrap === "kubeadm" && host.role === "control-plane")) return false;
    stop(scene, host);
    return boot(scene, { role: host.role, name: host.name, address: host.machine.address });
  },
  "a machine is re-imaged": reimage,
  "a disk is cloned"(scene, host) {
    if (!hasRoom(scene)) return false;
    const { random } = scene;
    // The agent finds itself on another machine and starts afresh, but its settings may name the original.
    const name = random.chance(0.8) ? host.name : undefined;
    const claims = name && scene.world.setup.cloud !== "bare metal" && random.chance(0.6) ? host.claims : undefined;
    if (random.chance(0.7)) cutOff(scene, host);
    return boot(scene, { role: host.role, name, claims, state: host.state && "foreign" });
  },
  "a providerID names a dead machine"(scene) {
    if (scene.world.setup.cloud !== "aws" || !hasRoom(scene)) return false;
    const claims = RELIC + scene.cloud.relics.size;
    scene.cloud.relics.add(claims);
    const host = boot(scene, { role: "worker", claims });
    return later(scene, 60, 300, () => cutOff(scene, host, 100));
  },

  "a machine loses Rollcall": (scene, host) => cutOff(scene, host),
  "a machine loses Rollcall for long": (scene, host) => cutOff(scene, host, 600, 720),
  "a machine loses its peers": isolate,
  "Rollcall is down"(scene) {
    const { world } = scene;
    if (world.has("outage")) return false;
    // Long enough for every node to fall silent, even after a request that was stalled when it began.
    const lowSeconds = world.graceMs("worker") / 1000 + 90;
    setWeather(scene, "outage", lowSeconds, scene.random.pick([lowSeconds, 900]));
    world.outageEndedAt = world.weather.get("outage") ?? 0;
    return true;
  },
  "requests and replies get lost": (scene) => setWeather(scene, "lossyNetwork"),
  "D1 is slow": (scene) => setWeather(scene, "slowDatabase"),
  "D1 fails": (scene) => setWeather(scene, "failingDatabase"),
  "crons overlap and repeat": (scene) => setWeather(scene, "erraticCrons", 120, 400),
  "crons vanish": (scene) => setWeather(scene, "noCrons", 60),
  "kubeadm fails": (scene) => scene.world.setup.bootstrap === "kubeadm" && setWeather(scene, "failingKubeadm"),

  "the cloud fails": lie("failingCloud", 100, 400),
  "the cloud throttles": lie("throttlingCloud"),
  "the cloud's list leaves machines out": lie("forgetfulList", 100, 400),
  "a cloud lookup denies a machine": lie("forgetfulLookup", 100, 400),
  "the cloud hides every machine"(scene, host) {
    const isSurvivable = isHidingSurvivable(scene.watch) && !AGAINST_HIDING.some((fault) => scene.struck.has(fault));
    if (!isSurvivable || scene.struck.has("the cloud hides every machine")) return false;
    return lie("emptyCloud", 200, 400)(scene, host);
  },
  "credentials of another account"(scene, host) {
    cutOff(scene, host, 200, 400);
    return saveAccount(scene, scene.random.pick(["strangerEmpty", "strangerBusy"]));
  },
  "cloud credentials are rotated"(scene) {
    scene.cloud.key = `key${scene.random.hex(4)}`;
    later(scene, 0, 120, () => saveAccount(scene));
    return scene.world.setup.cloud !== "bare metal";
  },
  "the secret is rotated"({ world, rollcall, random }) {
    // Files that are sealed under a lost secret wait for an admin who has their contents.
    if (world.setup.firstWish && rollcall.env.ROLLCALL_PREVIOUS_SECRET) return false;
    const previous = random.chance(0.6) || world.setup.firstWish ? rollcall.env.ROLLCALL_SECRET : undefined;
    const secret = `secret${random.hex(2)}`;
    rollcall.env = { ...rollcall.env, ROLLCALL_SECRET: secret, ROLLCALL_PREVIOUS_SECRET: previous };
    return true;
  },
  "the database is restored"({ world, rollcall, backups, watch, random }) {
    // The first is from before any machine was heard. The last undoes the fault before this one.
    const backup = random.pick([backups[0], backups.at(-1), backups.at(-1), random.pick(backups)]);
    // Changes within one second put the version ahead of the clock. No real restore is quick enough to meet that.
    if (!backup || world.restore || world.now < (watch.list.version + 1) * 1000) return false;
    rollcall.database.restore(backup.snapshot);
    world.pausedAt = Infinity;
    world.restore = { to: backup.at, at: world.now };
    world.log(`the database goes back ${world.now - backup.at} ms`);
    return watch.afterRestore();
  },

  "an admin deletes a live node"({ world, rollcall, watch }, host) {
    const id = [...watch.roll].find(([, node]) => node.host === host)?.[0];
    if (!id) return false;
    watch.deleted.add(host);
    return world.scheduler.spawn(rollcall.admin("DELETE", `/nodes/${host.name}?force=true&id=${id}`));
  },
  "an admin retires a node": retire,
  "an admin pauses the cluster": pauseCluster,
  "an admin reconciles": ({ world, rollcall }) => world.scheduler.spawn(rollcall.admin("POST", "/reconcile")),
} satisfies Record<string, Fault>;

/** A history may open with one of these. A new fault goes here, since one more above would change every seed's plot. */
const preludes = {
  "Rollcall is down for a moment"(scene) {
    const { world, random } = scene;
    if (world.has("outage") || world.has("promptHeartbeats") || world.isJustAfterOutage) return false;
    // Around the time in which the first nodes fall silent. Only heartbeats at their real pace can show so short a gap.
    const seconds = world.graceMs("control-plane") / 1000 + random.between(-25, 5);
    setWeather(scene, "promptHeartbeats", seconds + 50, seconds + 50);
    for (const host of world.running) host.beatNow();
    return later(scene, 5, 20, () => setWeather(scene, "outage", seconds, seconds));
  },
  "a batch breaks a constraint"(scene) {
    scene.rollcall.breakConstraint(scene.random.between(1, 20));
  },
  "tasks fail on every steward": (scene) =>
    scene.world.setup.bootstrap === "kubeadm" && setWeather(scene, "failingStewards", 150, 300),
} satisfies Record<string, Fault>;

export type FaultName =
  | keyof typeof faults
  | keyof typeof preludes
  | keyof typeof upgradeFaults
  | keyof typeof configurationFaults
  | keyof typeof upkeepFaults
  | keyof typeof recoveryFaults
  | keyof typeof poolFaults
  | keyof typeof theftFaults
  | keyof typeof leaseFaults;
export const preludeNames = Object.keys(preludes) as [FaultName, ...FaultName[]];
/** Those that any history may have. */
export const faultNames = Object.keys(faults) as [FaultName, ...FaultName[]];

/** Most deaths spare quorum, since little is left to test without it. */
function chooseVictim({ world, random }: Scene, name: FaultName): Host | undefined {
  const isFatal = ["a machine dies", "a machine is re-imaged", "a machine is swapped for another"].includes(name);
  const isPillar = (host: Host): boolean =>
    host.kubernetes?.committedAt !== undefined && host.kubernetes.etcd.restsOn(host);
  const sparesQuorum = isFatal && random.chance(0.8);
  return random.pick(world.running.filter((host) => !(sparesQuorum && isPillar(host))));
}

export function strike(scene: Scene, name: FaultName): void {
  const { world, struck } = scene;
  const host = chooseVictim(scene, name);
  if (!host || (struck.has("the cloud hides every machine") && AGAINST_HIDING.includes(name))) return;
  const fault: Fault = {
    ...faults,
    ...preludes,
    ...upgradeFaults,
    ...configurationFaults,
    ...upkeepFaults,
    ...recoveryFaults,
    ...poolFaults,
    ...theftFaults,
    ...leaseFaults,
  }[name];
  if (fault(scene, host) === false) return;
  struck.add(name);
  world.isUntroubled = false;
  world.count(`fault: ${name}`);
  world.log(`FAULT ${name} (${host.title})`);
}
