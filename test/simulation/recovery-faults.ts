import { cutOff, type Fault, hasRoom, kill, later, type Scene, setWeather } from "./blows.ts";
import { boot, start, stop, terminate } from "./model/machines.ts";
import type { Host } from "./model/world.ts";

// What befalls a cluster that is backed up.

function controlPlaneOf({ world, random }: Scene): Host[] {
  const hosts = world.running.filter(({ role, kubernetes }) => role === "control-plane" && kubernetes);
  return hosts
    .map((host) => ({ host, place: random.fraction() }))
    .sort((a, b) => a.place - b.place)
    .map(({ host }) => host);
}

function bootBlank(scene: Scene): void {
  later(scene, 0, 120, () => hasRoom(scene) && !scene.pools && boot(scene, { role: "control-plane" }));
}

function stopForAWhile(scene: Scene, host: Host): void {
  stop(scene, host);
  later(scene, 30, scene.random.pick([100, 600]), () => start(scene, host));
}

/** It needs a control plane that is whole, so it comes first or not at all. */
export const AMBUSHED_JOIN = "the others die as a control-plane node joins";

export const recoveryFaults = {
  [AMBUSHED_JOIN](scene) {
    const others = controlPlaneOf(scene);
    const newcomer = boot(scene, { role: "control-plane" });
    const lookOut = (triesLeft: number): void => {
      if (newcomer.state === "joined") for (const host of others) terminate(scene, host);
      else if (triesLeft > 0) later(scene, 1, 2, () => lookOut(triesLeft - 1));
    };
    lookOut(300);
  },
  "most control-plane machines die"(scene) {
    const hosts = controlPlaneOf(scene);
    for (const host of hosts.slice(0, Math.ceil(hosts.length / 2))) kill(scene, host);
  },
  "every control-plane machine dies"(scene) {
    for (const host of controlPlaneOf(scene)) kill(scene, host);
    bootBlank(scene);
  },
  "some control-plane machines die, and the others stop"(scene) {
    const hosts = controlPlaneOf(scene);
    for (const host of hosts.splice(0, scene.random.between(0, 2))) terminate(scene, host);
    for (const host of hosts) stopForAWhile(scene, host);
    bootBlank(scene);
  },
  "an admin deletes control-plane nodes that are cut off"(scene) {
    const { world, rollcall, watch } = scene;
    for (const host of controlPlaneOf(scene).slice(1)) {
      cutOff(scene, host, 200, 400);
      watch.deleted.add(host);
      const id = [...watch.roll].find(([, node]) => node.host === host)?.[0];
      if (id) world.scheduler.spawn(rollcall.admin("DELETE", `/nodes/${host.name}?force=true&id=${id}`));
    }
  },
  "an admin goes back in time"(scene) {
    const { world, rollcall, random } = scene;
    for (const host of controlPlaneOf(scene).slice(0, random.pick([0, 0, 1, 2])))
      random.pick([cutOff, stopForAWhile])(scene, host);
    later(scene, 0, random.pick([1, 120]), () =>
      world.scheduler.spawn(rollcall.admin("POST", "/restores", { backup: "latest" })),
    );
  },
  "a restore's machine goes down"(scene) {
    const { world, random } = scene;
    const lookOut = (triesLeft: number): void => {
      const host = world.running.find(({ staged, state }) => staged && state !== "joined");
      if (host && random.chance(0.5)) random.pick([kill, stopForAWhile, cutOff])(scene, host);
      else if (triesLeft > 0) later(scene, 2, 10, () => lookOut(triesLeft - 1));
    };
    lookOut(60);
  },
  "the newest backup is damaged"({ rollcall: { bucket } }) {
    const key = [...bucket.objects.keys()].at(-1);
    return key !== undefined && bucket.objects.set(key, "{}");
  },
  "the bucket fails": (scene) => setWeather(scene, "failingBucket", 60, 600),
  "backups and restores fail on their nodes": (scene) => setWeather(scene, "failingUpgrade", 60, 600),
  "etcd fills up"(_, { kubernetes }) {
    for (const member of kubernetes?.etcd.members ?? []) member.isFull = true;
    return kubernetes !== undefined && Object.assign(kubernetes.etcd, { hasAlarm: true });
  },
} satisfies Record<string, Fault>;
