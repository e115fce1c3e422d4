import type { Random } from "./engine/random.ts";
import type { FaultName } from "./faults.ts";
import type { Setup } from "./model/world.ts";
import type { Plot } from "./plot.ts";

type Faults = [FaultName, ...FaultName[]];

const HINDRANCES: Faults = [
  "the cloud fails",
  "the cloud throttles",
  "the cloud's list leaves machines out",
  "cloud credentials are rotated",
  "D1 fails",
  "D1 is slow",
  "D1 is slow",
  "requests and replies get lost",
  "a machine boots",
];

const THEFTS: Faults = [
  "a thief makes a machine up",
  "a thief claims a stopped machine",
  "a thief claims a machine at another address",
  "a thief claims a silent node's machine",
  "a thief races a machine for its name",
  "a thief makes tokens from an admin's",
];

const UNTIL_UP = 400_000;

/** Machines die only before the thefts: a list of the cloud's that is a minute old may still show a dead one. */
export function theftPlot(random: Random, base: Pick<Setup, "bootstrap" | "policy">): Plot {
  const mixed = Array.from({ length: random.between(3, 7) }, () => random.pick(random.pick([HINDRANCES, THEFTS])));
  const faults: FaultName[] = [random.pick(["a machine dies", "a machine boots"]), ...mixed, random.pick(THEFTS)];
  return {
    setup: {
      ...{ ...base, cloud: random.pick(["aws", "hetzner"]), gate: random.pick(["cloud account", "approval"]) },
      ...{ controlPlanes: random.pick([1, 3]), workers: 1, podCIDRs: ["10.244.0.0/19"], blocks: 32 },
      ...{ agents: "current", isInitSlow: false, firstWish: undefined, upkeep: undefined },
    },
    calmMs: UNTIL_UP,
    blows: faults.map((fault) => ({ fault, afterMs: random.seconds(0, random.pick([5, 60])), seed: random.uint32() })),
  };
}
