import { Random } from "./engine/random.ts";
import { type FaultName, faultNames, preludeNames } from "./faults.ts";
import { leasePlot } from "./lease-plot.ts";
import { poolPlot } from "./machine-pool-plot.ts";
import type { Setup } from "./model/world.ts";
import { AMBUSHED_JOIN, recoveryFaults } from "./recovery-faults.ts";
import { theftPlot } from "./theft-plot.ts";
import { configurationFaults, upgradeFaults } from "./upgrade-faults.ts";

/** What a seed decides before anything runs. It does not depend on the product, so a seed outlives changes to that. */
export interface Plot {
  setup: Setup;
  /** The faults begin once the cluster is up, or after this long. */
  calmMs: number;
  blows: Blow[];
}

interface Blow {
  afterMs: number;
  fault: FaultName;
  seed: number;
}

interface Theme {
  faults: [FaultName, ...FaultName[]];
  setup?: Partial<Setup>;
  calmMs?: number;
  /** Faults that come first and in this order, each after a wait of so many seconds. */
  opening?: [FaultName, least: number, most: number][];
}

const UNTIL_UP = 400_000;
/** Of the kubeadm clusters. A history with an upgrade takes several times as long as one without. */
const UPGRADED_SHARE = 0.25;
/** Of the others whose agents are current. */
const RECONFIGURED_SHARE = 0.12;
/** Of those that are left. */
const KEPT_SHARE = 0.2;
/** Of those that are left then. */
const BACKED_UP_SHARE = 0.45;
/** Of those. */
const AMBUSHED_JOIN_SHARE = 0.1;
const POOLED_EVERY = 16;
const ROBBED = { every: 32, from: 9 };
const RESTED = { every: 16, from: 5 };
/** Of the others. */
const DOORBELL_SHARE = 0.5;
const PRELUDE_SHARE = 0.2;
const SLOW_INIT_SHARE = 0.1;

/** Faults that matter most when they meet. Drawn evenly from all kinds, they seldom would. */
const themes: [Theme, ...Theme[]] = [
  { faults: ["a machine dies", "a machine stops", "a machine boots", "an admin pauses the cluster"] },
  { faults: ["a machine dies", "a machine is re-imaged", "D1 fails", "D1 is slow", "requests and replies get lost"] },
  {
    faults: [
      "machines boot together",
      "D1 is slow",
      "a machine dies",
      "a machine goes down while kubeadm runs",
      "kubeadm fails",
    ],
    setup: { bootstrap: "kubeadm" },
    calmMs: 0,
  },
  {
    faults: ["a machine dies", "a machine loses its peers", "an admin retires a node", "an admin deletes a live node"],
    setup: { bootstrap: "kubeadm", controlPlanes: 3 },
    calmMs: UNTIL_UP,
  },
  {
    faults: [
      "the database is restored",
      "a machine dies",
      "a machine is re-imaged",
      "a machine boots",
      "a machine stops",
    ],
  },
  { faults: ["a disk is cloned", "a stopped machine's name and address are reused", "Rollcall is down"] },
  {
    faults: [
      "a cloud lookup denies a machine",
      "the cloud's list leaves machines out",
      "the cloud fails",
      "crons overlap and repeat",
    ],
    setup: { bootstrap: "none" },
  },
  {
    faults: [
      "the cloud hides every machine",
      "credentials of another account",
      "cloud credentials are rotated",
      "a machine dies",
    ],
  },
  {
    faults: ["the newest machine stops", "a machine loses its peers", "a machine boots"],
    opening: [
      ["a machine is swapped for another", 30, 90],
      ["the database is restored", 240, 360],
    ],
    setup: { bootstrap: "kubeadm", controlPlanes: 3, workers: 0 },
    calmMs: UNTIL_UP,
  },
  {
    faults: ["machines boot together", "a machine loses Rollcall", "an admin deletes a live node"],
    opening: [
      ["a machine loses Rollcall", 0, 10],
      ["the database is restored", 0, 10],
      ["machines boot together", 30, 70],
    ],
    setup: { bootstrap: "kubeadm", controlPlanes: 1, workers: 1 },
    calmMs: UNTIL_UP,
  },
];

function chooseSetup(random: Random): Omit<Setup, "agents" | "isInitSlow" | "firstWish" | "upkeep"> {
  const [controlPlanes, workers] = random.pick([
    [1, 0],
    [1, 1],
    [1, 2],
    [2, 0],
    [2, 1],
    [3, 0],
    [3, 0],
    [3, 1],
    [3, 2],
  ]);
  const [heartbeatSeconds, missedBeats] = random.pick([
    [30, 3],
    [15, 6],
    [15, 6],
    [10, 6],
    [10, 9],
  ]);
  // Few blocks, so that they are soon given out again.
  const [blocks, ...podCIDRs] = random.pick([
    [4, "10.244.0.0/22"],
    [8, "10.244.0.0/21"],
    [8, "10.244.0.0/21", "fd00::/61"],
  ]);
  return {
    bootstrap: random.pick(["kubeadm", "none"]),
    cloud: random.pick(["aws", "aws", "hetzner", "hetzner", "bare metal"]),
    ...{ controlPlanes, workers, podCIDRs, blocks },
    policy: {
      heartbeatSeconds,
      missedBeats,
      goneAfterSeconds: random.pick([70, 120]),
      cidrCooldownSeconds: random.pick([1, 120]),
    },
  };
}

/** A rollout begins, and its own faults fall among the others, which are spread over the time that it takes. */
function withRollout(random: Random, blows: Blow[], opening: FaultName, ownFaults: string[]): Blow[] {
  const blow = (fault: FaultName, mostSeconds: number): Blow => ({
    fault,
    afterMs: random.seconds(0, mostSeconds),
    seed: random.uint32(),
  });
  const names = ownFaults as [FaultName, ...FaultName[]];
  const mixed = blows.slice(0, random.between(0, blows.length));
  if (mixed[0]) mixed[0] = { ...mixed[0], afterMs: random.seconds(0, random.pick([60, 400])) };
  for (let left = random.between(1, 3); left > 0; left--) {
    const fault = random.pick([
      random.pick(names),
      random.pick(names),
      random.pick(names),
      "an admin pauses the cluster",
    ]);
    mixed.splice(random.between(0, mixed.length), 0, blow(fault, random.pick([20, 200])));
  }
  return [blow(opening, 20), ...mixed];
}

/** A restored database forgets the epoch, which docs/recovery.md leaves to an admin. */
function withRecovery(random: Random, { setup, blows }: Plot): Plot {
  const names = Object.keys(recoveryFaults).filter((name) => name !== AMBUSHED_JOIN) as [FaultName, ...FaultName[]];
  const mixed = blows.filter(({ fault }) => fault !== "the database is restored").slice(0, random.between(0, 3));
  for (let left = random.between(2, 4); left > 0; left--) {
    const blow = {
      fault: random.pick(names),
      afterMs: random.seconds(0, random.pick([30, 400])),
      seed: random.uint32(),
    };
    mixed.splice(random.between(0, mixed.length), 0, blow);
  }
  const size = { controlPlanes: random.pick([3, 3, setup.controlPlanes]), blocks: 32, podCIDRs: ["10.244.0.0/19"] };
  const recovery = random.pick(["automatic", "automatic", "by command"]);
  if (random.chance(AMBUSHED_JOIN_SHARE)) mixed.unshift({ fault: AMBUSHED_JOIN, afterMs: 0, seed: random.uint32() });
  return { setup: { ...setup, ...size, recovery }, calmMs: 2 * UNTIL_UP, blows: mixed };
}

function choosePlot(seed: number): Plot {
  const random = new Random(seed);
  if (seed % RESTED.every === RESTED.from) return leasePlot(random, chooseSetup(random));
  if (seed % POOLED_EVERY === 0) return poolPlot(random, chooseSetup(random));
  if (seed % ROBBED.every === ROBBED.from) return theftPlot(random, chooseSetup(random));
  const theme = random.pick(themes);
  const strays: Theme["faults"] = [random.pick(faultNames), random.pick(faultNames)];
  const drawn = Array.from(
    { length: theme.opening ? random.between(1, 3) : random.between(2, 7) },
    () => [random.pick(random.chance(0.65) ? theme.faults : strays), 0, random.pick([2, 20, 70])] as const,
  );
  const setup = { ...chooseSetup(random), ...theme.setup };
  const calmMs = theme.calmMs ?? random.pick([0, 30_000, UNTIL_UP, UNTIL_UP, UNTIL_UP]);
  const blows = [...(theme.opening ?? []), ...drawn].map(([fault, least, most]) => ({
    fault,
    afterMs: random.seconds(least, most),
    seed: random.uint32(),
  }));
  if (random.chance(PRELUDE_SHARE)) {
    blows.unshift({ fault: random.pick(preludeNames), afterMs: random.seconds(0, 70), seed: random.uint32() });
  }
  const isUpgraded = setup.bootstrap === "kubeadm" && random.chance(UPGRADED_SHARE);
  const agents = random.pick(["current", "current", "current", "release 1"]);
  const own = random.fork("configuration");
  const isReconfigured =
    setup.bootstrap === "kubeadm" && !isUpgraded && agents === "current" && own.chance(RECONFIGURED_SHARE);
  const firstWish = isReconfigured ? { keys: [...own.pick([[], ["a"]])], maxPods: 50, isMistyped: false } : undefined;
  const keeping = random.fork("upkeep");
  const isKept =
    setup.bootstrap === "kubeadm" &&
    !isUpgraded &&
    !isReconfigured &&
    agents === "current" &&
    keeping.chance(KEPT_SHARE);
  const upkeep = isKept ? keeping.pick(["certificates", "reboot", "agent"]) : undefined;
  const plot = {
    setup: { ...setup, agents, firstWish, upkeep, isInitSlow: random.fork("init").chance(SLOW_INIT_SHARE) },
    calmMs,
    blows,
  };
  if (isUpgraded)
    return { ...plot, blows: withRollout(random, blows, "an admin starts an upgrade", Object.keys(upgradeFaults)) };
  if (upkeep) {
    const ofAny = Object.keys(upgradeFaults).filter((name) => !name.includes("starts an upgrade"));
    const deletion = "somebody deletes a Node object";
    return { ...plot, blows: withRollout(keeping, blows, "upkeep falls due", [...ofAny, deletion, deletion]) };
  }
  const backing = random.fork("recovery");
  const mayBeBackedUp = setup.bootstrap === "kubeadm" && agents === "current";
  if (!isReconfigured) return mayBeBackedUp && backing.chance(BACKED_UP_SHARE) ? withRecovery(backing, plot) : plot;
  const ofEither = Object.keys(upgradeFaults).filter((name) => !/starts an upgrade|drain/.test(name));
  const ofItsOwn = Object.keys(configurationFaults);
  return {
    ...plot,
    blows: withRollout(own, blows, "an admin changes the configuration", [...ofEither, ...ofItsOwn, ...ofItsOwn]),
  };
}

export function plotOf(seed: number): Plot {
  const plot = choosePlot(seed);
  const hasDoorbells = plot.setup.agents === "current" && new Random(seed).fork("doorbells").chance(DOORBELL_SHARE);
  return { ...plot, setup: { hasDoorbells, ...plot.setup } };
}
