import { cutOff, type Fault, hasRoom, later, type Scene } from "./blows.ts";
import { boot } from "./model/machines.ts";
import type { Reply } from "./model/rollcall.ts";
import type { Machine, Role } from "./model/world.ts";
import { STOLEN_TOKEN, THIEF_LABEL } from "./theft-watch.ts";

const THIEFS_ADDRESS = "10.250.0.1";
const NO_INSTANCE = 8000;
const TRIES = 12;

interface Story {
  name?: string;
  role?: Role;
  instance: number;
  address: string;
}

/** Registers again and again with a stolen join token. */
function intrude(scene: Scene, { name, role = "worker", instance, address }: Story): void {
  const { world, rollcall, cloud, random } = scene;
  const body = {
    ...{ name: name ?? `thief-${random.hex(4)}`, nonce: random.hex(32), labels: { [THIEF_LABEL]: "true" } },
    ...{ providerID: cloud.providerId(instance), addresses: [address] },
  };
  const call = { from: "thief", method: "POST", path: "/v1/register", bearer: rollcall.tokens[role], body } as const;
  for (let tries = 0; tries < TRIES; tries++) {
    later(scene, tries * 15, (tries + 1) * 15, () => world.scheduler.spawn(rollcall.call(call)));
  }
}

/** A machine of the same account that is in no cluster. */
function bystander({ world }: Scene, power: Machine["power"]): Machine {
  const instance = world.machines.length + 1;
  const machine = {
    ...{ instance, address: `10.251.0.${instance}`, power, lag: { power, until: 0 } },
    ...{ cutOffUntil: 0, isolatedUntil: 0, hasStopped: false },
  };
  world.machines.push(machine);
  return machine;
}

/** Each new token makes the next, while the admin revokes the first. */
async function breedTokens(scene: Scene): Promise<void> {
  const { world, rollcall, random } = scene;
  const request = { method: "POST", path: "/v1/admin-tokens", body: { name: STOLEN_TOKEN, access: "admin" } };
  const first = await rollcall.call<{ id: string; token: string }>({ ...request, ...rollcall.asAdmin });
  if (!first.ok) return;
  const revoke = async (): Promise<void> => {
    const order = { ...rollcall.asAdmin, method: "DELETE", path: `/v1/admin-tokens/${first.body.id}` };
    while (!(await rollcall.call(order)).ok) await world.scheduler.sleep(5000);
  };
  later(scene, 0, 1, () => world.scheduler.spawn(revoke()));
  let reply: Reply<{ token: string }> = first;
  for (let left = random.between(5, 20); reply.ok && left > 0; left--) {
    reply = await rollcall.call({ ...request, from: "thief", bearer: reply.body.token });
  }
}

export const theftFaults = {
  "a thief makes a machine up": (scene) => intrude(scene, { instance: NO_INSTANCE, address: THIEFS_ADDRESS }),
  "a thief claims a stopped machine": (scene) => intrude(scene, bystander(scene, "stopped")),
  "a thief claims a machine at another address": (scene) =>
    intrude(scene, { instance: bystander(scene, "running").instance, address: THIEFS_ADDRESS }),
  "a thief claims a silent node's machine"(scene, host) {
    if (!host.registration) return false;
    cutOff(scene, host, 200, 300);
    return intrude(scene, { ...host.machine, name: host.name, role: host.role });
  },
  "a thief races a machine for its name"(scene) {
    if (!hasRoom(scene)) return false;
    const host = boot(scene, { role: "worker" });
    const intrusion = { name: host.name, instance: host.machine.instance, address: THIEFS_ADDRESS };
    return later(scene, 0, 5, () => intrude(scene, intrusion));
  },
  "a thief makes tokens from an admin's": (scene) => scene.world.scheduler.spawn(breedTokens(scene)),
} satisfies Record<string, Fault>;
