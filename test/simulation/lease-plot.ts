import type { Random } from "./engine/random.ts";
import type { FaultName } from "./faults.ts";
import type { Setup } from "./model/world.ts";
import type { Plot } from "./plot.ts";

type Faults = [FaultName, ...FaultName[]];

const ON_WORKERS: Faults = ["a worker dies", "a worker's kubelet stalls", "a worker's kubelet stalls"];

const ON_THE_REST: Faults = [
  "the apiservers take no renewals",
  "the apiservers take no renewals",
  "the control plane loses Rollcall",
  "a machine dies",
  "a machine stops",
  "a machine is re-imaged",
  "a machine loses its peers",
  "a machine loses Rollcall",
  "Rollcall is down",
  "requests and replies get lost",
  "the database is restored",
];

const UNTIL_UP = 400_000;

/** The faults begin once the workers have had time to be told the long interval. */
export function leasePlot(random: Random, base: Pick<Setup, "cloud" | "policy">): Plot {
  const kinds: [Faults, ...Faults[]] = random.chance(0.5) ? [ON_WORKERS] : [ON_WORKERS, ON_THE_REST];
  const faults = Array.from({ length: random.between(2, 5) }, () => random.pick(random.pick(kinds)));
  if (random.chance(0.6)) faults.unshift("doorbells are lost");
  return {
    setup: {
      ...{
        ...base,
        bootstrap: "kubeadm",
        hasDoorbells: true,
        policy: { ...base.policy, heartbeatSeconds: 30, missedBeats: 3 },
      },
      ...{ controlPlanes: random.pick([1, 3]), workers: random.between(2, 4), podCIDRs: ["10.244.0.0/19"], blocks: 32 },
      ...{
        agents: random.chance(0.9) ? "current" : "release 1",
        isInitSlow: false,
        firstWish: undefined,
        upkeep: undefined,
      },
    },
    calmMs: UNTIL_UP,
    blows: faults.map((fault, index) => ({
      fault,
      afterMs: index === 0 ? 240_000 : random.seconds(0, 120),
      seed: random.uint32(),
    })),
  };
}
