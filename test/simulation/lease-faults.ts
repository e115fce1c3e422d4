import { cutOff, type Fault, kill, type Scene, setWeather } from "./blows.ts";
import type { Host } from "./model/world.ts";

/** The fault falls on a worker, whichever node was chosen for it. */
function onWorker(fault: Fault): Fault {
  return (scene) => {
    const worker = scene.random.pick(scene.world.running.filter(({ role }) => role === "worker"));
    return worker !== undefined && fault(scene, worker);
  };
}

function stall({ world, random }: Scene, host: Host): void {
  host.stalledUntil = world.now + random.seconds(25, random.pick([70, 70, 300]));
}

export const leaseFaults = {
  "a worker dies": onWorker(kill),
  "a worker's kubelet stalls": onWorker(stall),
  "doorbells are lost": (scene) => setWeather(scene, "deafDoorbells", 300, 900),
  "the apiservers take no renewals": onWorker((scene, host) => {
    setWeather(scene, "frozenLeases", 150, 300);
    return cutOff(scene, host, 150, 300);
  }),
  "the control plane loses Rollcall"(scene) {
    for (const host of scene.world.running) if (host.role === "control-plane") cutOff(scene, host, 100, 400);
  },
} satisfies Record<string, Fault>;
