import type { Random } from "../engine/random.ts";
import { Agent } from "./agent.ts";
import { UNCONFIGURED } from "./configuration.ts";
import type { Stage } from "./process.ts";
import { OLD_AGENT, OLD_VERSION } from "./upgrade.ts";
import type { Host, Machine, Order, Role, World } from "./world.ts";

export interface Plan {
  role: Role;
  name?: string | undefined;
  address?: string | undefined;
  /** The instance that its providerID names, if not its own. */
  claims?: number | undefined;
  state?: Host["state"];
  order?: Order;
}

export const BROKEN_IMAGE = "echo this image cannot join";

function startAgent(stage: Stage, host: Host): void {
  if (host.machine.order?.userData?.includes(BROKEN_IMAGE)) return;
  stage.world.scheduler.spawn(new Agent(stage, host).run());
}

/** The cloud's API takes a while to show a change. */
function setPower(world: World, machine: Machine, power: Machine["power"]): void {
  const [now, random] = [world.now, world.randomFor("machines")];
  const shown = now < machine.lag.until ? machine.lag.power : machine.power;
  machine.lag = { power: shown, until: now + random.seconds(0, random.pick([1, 1, 60])) };
  machine.power = power;
}

function install(stage: Stage, machine: Machine, { role, name, claims, state }: Plan): Host {
  const { world } = stage;
  const serial = world.hosts.length;
  const hostName = name ?? `${role === "worker" ? "w" : "cp"}${serial}`;
  const host: Host = {
    ...{ title: `${hostName}#${serial}`, serial, name: hostName, role, machine, claims: claims ?? machine.instance },
    ...{
      destroyed: false,
      boots: 0,
      kubeadmRun: undefined,
      nodeTaskRun: undefined,
      disruptions: [],
      beatNow() {},
      disowned: false,
      retiring: false,
      heardAt: -Infinity,
      heardSince: Infinity,
      memberHeardAt: -Infinity,
      identifiedAt: Infinity,
    },
    ...{ kubeletVersion: OLD_VERSION, apiserverVersion: OLD_VERSION, lastTask: undefined },
    ...{ configured: UNCONFIGURED, undo: undefined },
    ...{ leaves: undefined, rebootAskedIn: undefined, agentDigest: OLD_AGENT },
    ...{ etcdStartsAt: 0, apiserverStartsAt: 0, controllersStartAt: 0 },
    ...{ nonce: world.random.hex(32), registration: undefined, removed: false, apiservers: undefined },
    ...{ state, action: undefined, kubernetes: undefined },
    token: /ROLLCALL_TOKEN=(\w+)/.exec(machine.order?.userData ?? "")?.[1],
  };
  world.hosts.push(host);
  world.log(`${host.title} boots on instance ${machine.instance} at ${machine.address}, and claims ${host.claims}`);
  startAgent(stage, host);
  return host;
}

function freshAddress(random: Random): string {
  return `10.${random.between(0, 199)}.${random.between(0, 255)}.${random.between(1, 254)}`;
}

export function boot(stage: Stage, plan: Plan): Host {
  const { world } = stage;
  const random = world.randomFor("machines");
  const machine: Machine = {
    instance: world.machines.length + 1,
    address: plan.address ?? freshAddress(random),
    power: "running",
    lag: { power: "unborn", until: world.now + random.seconds(0, random.pick([1, 1, 1, 200])) },
    ...{ cutOffUntil: 0, isolatedUntil: 0, hasStopped: false, order: plan.order },
  };
  world.machines.push(machine);
  return install(stage, machine, plan);
}

export function stop({ world }: Stage, host: Host): void {
  world.log(`${host.title} stops`);
  host.boots += 1;
  host.machine.hasStopped = true;
  setPower(world, host.machine, "stopped");
}

export function start(stage: Stage, host: Host): void {
  const { world } = stage;
  const { machine } = host;
  if (host.destroyed || machine.power !== "stopped") return;
  if (world.living.some((other) => other !== host && other.machine.address === machine.address)) {
    machine.address = freshAddress(world.randomFor("machines"));
  }
  world.log(`${host.title} starts at ${machine.address}`);
  setPower(world, machine, "running");
  host.controllersStartAt = world.now;
  startAgent(stage, host);
}

function destroy(host: Host): void {
  host.boots += 1;
  host.destroyed = true;
}

export function terminate({ world }: Stage, host: Host): void {
  world.log(`${host.title} is terminated`);
  destroy(host);
  setPower(world, host.machine, "terminated");
}

export function reimage(stage: Stage, host: Host): void {
  stage.world.log(`${host.title} is re-imaged`);
  destroy(host);
  install(stage, host.machine, { role: host.role, name: host.name });
}
