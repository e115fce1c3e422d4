import type { Snapshot } from "./engine/database.ts";
import type { Random } from "./engine/random.ts";
import type { Watch } from "./invariants.ts";
import type { Pools } from "./machine-pools.ts";
import { boot, terminate } from "./model/machines.ts";
import type { Stage } from "./model/process.ts";
import type { Host, Weather } from "./model/world.ts";

// What faults are made of.

export interface Scene extends Stage {
  watch: Watch;
  /** For the choices of the latest fault. */
  random: Random;
  backups: { at: number; snapshot: Snapshot }[];
  /** The kinds of fault that have struck. */
  struck: Set<string>;
  /** When the last of their delayed effects is due. */
  pendingUntil: number;
  /** Ends when the admin is ready to unpause the cluster. */
  pause?: Promise<void>;
  pools?: Pools;
}

/** `host` is running, and chosen at random. Returns false if the fault does not apply. */
export type Fault = (scene: Scene, host: Host) => unknown;

const MAX_MACHINES = 7;

export function later(scene: Scene, low: number, high: number, action: () => unknown): void {
  const { world, random } = scene;
  scene.pendingUntil = Math.max(scene.pendingUntil, world.scheduler.after(random.seconds(low, high), action).at);
}

export const hasRoom = ({ world }: Scene): boolean => world.living.length < MAX_MACHINES;

export function setWeather({ world, random }: Scene, weather: Weather, low = 20, high = 240): void {
  world.weather.set(weather, Math.max(world.weather.get(weather) ?? 0, world.now + random.seconds(low, high)));
}

export function cutOff({ world, random }: Scene, { machine, title }: Host, low = 20, high = 300): void {
  machine.cutOffUntil = world.now + random.seconds(low, high);
  world.log(`${title} cannot reach Rollcall for ${machine.cutOffUntil - world.now} ms`);
}

export function isolate(scene: Scene, host: Host): void {
  const { world } = scene;
  host.machine.isolatedUntil = world.now + scene.random.seconds(20, 200);
  world.log(`${host.title} cannot reach its peers for ${host.machine.isolatedUntil - world.now} ms`);
  if (scene.random.chance(0.5)) host.machine.cutOffUntil = host.machine.isolatedUntil;
}

/** As an autoscaler would, or whoever racks the next server. */
function replace(scene: Scene, { role, name, machine }: Host): void {
  const { world, random } = scene;
  const isAddressFree = world.living.every((other) => other.machine.address !== machine.address);
  const address = isAddressFree && random.chance(0.6) ? machine.address : undefined;
  if (hasRoom(scene) && !scene.pools) boot(scene, { role, name: random.chance(0.6) ? name : undefined, address });
}

export function kill(scene: Scene, host: Host): void {
  terminate(scene, host);
  if (scene.random.chance(0.75)) later(scene, 0, 60, () => replace(scene, host));
}

export function retire({ world, rollcall }: Scene, host: Host): void {
  // The order goes by name, and may arrive late.
  for (const namesake of world.hosts.filter(({ name }) => name === host.name)) namesake.retiring = true;
  world.scheduler.spawn(rollcall.admin("POST", `/nodes/${host.name}/retire`));
}

export function pauseCluster(scene: Scene): boolean {
  const { world, rollcall, random } = scene;
  if (scene.pause) return false;
  const pause = async (ms: number): Promise<void> => {
    await rollcall.insist("PUT", "", { paused: true });
    if (!world.restore) world.pausedAt = world.now;
    await world.scheduler.sleep(ms);
  };
  world.wasPauseAskedFor = true;
  scene.pause = pause(random.seconds(60, 240));
  world.scheduler.spawn(scene.pause);
  return true;
}
