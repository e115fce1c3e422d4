import { type Fault, type Scene, setWeather } from "./blows.ts";
import type { PoolName } from "./machine-pools.ts";
import { BROKEN_IMAGE, boot } from "./model/machines.ts";

// What befalls a cluster whose machines are made by pools.

function rollOut({ pools, rollcall }: Scene, pool: PoolName, command: string): void {
  pools?.order(async () => {
    await rollcall.insist("PUT", `/machine-pools/${pool}`, { template: pools.template(command) });
    await rollcall.insist("POST", `/machine-pools/${pool}/rollout`);
  });
}

export const poolFaults = {
  "an admin scales a pool"({ pools, random }) {
    const [pool, count] = random.chance(0.7)
      ? (["workers", random.between(0, 4)] as const)
      : (["cp", random.pick([1, 3, 3])] as const);
    pools?.order(() => pools.scale(pool, count));
  },
  "an admin replaces a machine": ({ world, rollcall }, { name }) =>
    world.scheduler.spawn(rollcall.admin("POST", `/machines/${name}/replace`)),
  "an admin rolls out a new template": (scene) =>
    rollOut(scene, scene.random.pick(["cp", "workers", "workers"]), `echo v${scene.random.hex(4)}`),
  "an admin rolls out a broken image": (scene) => rollOut(scene, scene.random.pick(["cp", "workers"]), BROKEN_IMAGE),
  "the cloud's deletes do nothing": (scene) => setWeather(scene, "idleDeletes", 200, 600),
  "the cloud has no capacity": (scene) => setWeather(scene, "noCapacity", 60, 400),
  "the cloud loses its replies": (scene) => setWeather(scene, "failingCloud", 200, 600),
  "a disruption budget holds drains": (scene) => setWeather(scene, "tightBudget", 100, 400),
  "somebody copies a machine, with its tags"(scene, { role, machine: { order } }) {
    const name = `${order?.name.slice(0, -12)}${scene.random.hex(12)}`;
    return (
      order !== undefined &&
      boot(scene, { role, state: "foreign", order: { name, tags: order.tags, userData: undefined } })
    );
  },
} satisfies Record<string, Fault>;
