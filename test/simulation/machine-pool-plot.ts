import type { Random } from "./engine/random.ts";
import type { FaultName } from "./faults.ts";
import type { Setup } from "./model/world.ts";
import type { Plot } from "./plot.ts";

type Faults = [FaultName, ...FaultName[]];

/** None of them takes a machine away, or calls for that. */
const HINDRANCES: Faults = [
  "the cloud loses its replies",
  "the cloud's deletes do nothing",
  "the cloud throttles",
  "crons overlap and repeat",
  "crons vanish",
  "D1 fails",
  "D1 is slow",
  "requests and replies get lost",
  "an admin reconciles",
];

const TROUBLES: Faults = [
  "the cloud has no capacity",
  "the cloud's list leaves machines out",
  "cloud credentials are rotated",
  "a disruption budget holds drains",
  "somebody copies a machine, with its tags",
  "a machine stops",
  "a machine loses Rollcall for long",
  "a machine loses its peers",
  "kubeadm fails",
  "Rollcall is down",
  "an admin pauses the cluster",
  "an admin retires a node",
];

const CHANGES: Faults = [
  "a machine dies",
  "an admin scales a pool",
  "an admin scales a pool",
  "an admin replaces a machine",
  "an admin rolls out a new template",
];

const UNTIL_BUILT = 1_200_000;

export function poolPlot(random: Random, base: Pick<Setup, "bootstrap" | "policy">): Plot {
  const pools = random.chance(0.15) ? "broken image" : "kept";
  const recovery = base.bootstrap === "kubeadm" && pools === "kept" && random.chance(0.4) ? "automatic" : undefined;
  // A restored database forgets the epoch, so no history has both.
  const loss: Faults = recovery
    ? ["every control-plane machine dies", "most control-plane machines die"]
    : ["the database is restored"];
  const some = (least: number, most: number, names: Faults): FaultName[] =>
    Array.from({ length: random.between(least, most) }, () => random.pick(names));
  const faults =
    pools === "kept"
      ? some(0, 2, HINDRANCES)
      : ["an admin rolls out a broken image" as const, ...some(0, 3, HINDRANCES)];
  for (const fault of pools === "kept" ? [...some(1, 3, CHANGES), ...some(0, 2, TROUBLES), ...some(0, 1, loss)] : []) {
    faults.splice(random.between(0, faults.length), 0, fault);
  }
  const setup: Setup = {
    ...{ bootstrap: base.bootstrap, policy: base.policy, pools, recovery },
    cloud: random.pick(["aws", "hetzner", "digitalocean"]),
    ...{
      controlPlanes: random.pick([1, 3, 3]),
      workers: random.between(1, 3),
      blocks: 64,
      podCIDRs: ["10.244.0.0/18"],
    },
    ...{ agents: "current", isInitSlow: false, firstWish: undefined, upkeep: undefined },
  };
  const blows = faults.map((fault) => ({
    fault,
    afterMs: random.seconds(0, random.pick([20, 200])),
    seed: random.uint32(),
  }));
  return {
    setup,
    blows,
    calmMs: pools === "kept" && !recovery ? random.pick([70_000, UNTIL_BUILT, UNTIL_BUILT]) : UNTIL_BUILT,
  };
}
