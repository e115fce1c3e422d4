import { limits } from "../../lib/limits.ts";
import { DOUBT_MS, startLeaving } from "./departure.ts";
import { isOnItsWay, isStaying, type Machine } from "./machine.ts";
import { inPhase, isWell, nodeOf, type Pass } from "./pass.ts";
import { blueprintFor, wantedCount } from "./pool.ts";
import { machinesToReplace } from "./replacement.ts";

// Keeping a pool at its count: who leaves, and what is created.

/** How many machines a pool may have over its count, so that a new one can come before an old one goes. */
export const SURGE = 1;
/** Longer than a pass can take from storing its intent to hearing the cloud's answer. */
const CALL_MS = 2 * 60_000;

export type Vacancy = Pick<Machine, "digest" | "zone">;

const isOnTrial = ({ pool }: Pass, { digest }: Machine): boolean => digest === pool.state.trial?.digest;

/** Those that stay for good, as far as is known. */
function keepersOf(pass: Pass): Machine[] {
  const replaced = machinesToReplace(pass);
  return pass.machines.filter((machine) => isStaying(machine) && !replaced.has(machine) && !isOnTrial(pass, machine));
}

function inZone(machines: Machine[], zone: string | null): number {
  return machines.filter((machine) => machine.zone === zone).length;
}

/** Those that never joined, then the unwell, then the newest of the fullest zone. */
function leastMissed(pass: Pass, machines: Machine[]): Machine | undefined {
  const worth = (machine: Machine): number =>
    machine.phase === "Running" ? 2 + Number(isWell(pass, machine)) : Number(machine.phase === "Booting");
  const crowd = ({ zone }: Machine): number =>
    zone !== null && !pass.pool.spec.zones.includes(zone) ? machines.length + 1 : inZone(machines, zone);
  return machines.toSorted((a, b) => worth(a) - worth(b) || crowd(b) - crowd(a) || b.createdAt - a.createdAt)[0];
}

function obstacleToLeaving(pass: Pass, machine: Machine): string | undefined {
  const { rollout, restoreId } = pass.controlPlane.state;
  const isControlPlane = pass.pool.spec.role === "control-plane";
  if (pass.machines.some((other) => other.isReclaimed && other.phase === "Booting" && !nodeOf(pass, other))) {
    return "Waiting for the agents of the machines that were found in the cloud.";
  }
  if (machine.phase !== "Running") return undefined;
  if (pass.isDisrupted) return "The cluster is disrupted, so no machine is drained.";
  if (restoreId !== null) return "The cluster is being restored, so no machine is drained.";
  if (rollout !== null) return "No machine is drained until the cluster's rollout has ended.";
  const busy = isControlPlane ? inPhase(pass, "Creating", "Booting", "Draining") : inPhase(pass, "Draining");
  const isFull = busy.length >= (isControlPlane ? 1 : limits.drainsPerPool);
  return isFull ? `Waiting for ${busy.map(({ name }) => name).join(", ")}.` : undefined;
}

function tryToLeave(pass: Pass, machine: Machine, why: string): boolean {
  const obstacle = obstacleToLeaving(pass, machine);
  if (obstacle) pass.pool.state.waiting ??= obstacle;
  else startLeaving(pass, machine, why);
  return !obstacle;
}

/** New before old. But etcd takes no member while one is down, so an unwell control-plane machine goes first. */
function mayMakeWay(pass: Pass, machine: Machine): boolean {
  if (machine.phase !== "Running") return true;
  if (inPhase(pass, "Running").length > wantedCount(pass.pool)) return true;
  return pass.pool.spec.role === "control-plane" && !isWell(pass, machine) && pass.pool.state.halted === null;
}

/** A count or a template that has gone back in time must not undo what an admin did since. */
function reviewDoubt(pass: Pass): void {
  const { pool } = pass;
  if (!pool.state.isInDoubt) return;
  const keepers = keepersOf(pass);
  pool.state.isInDoubt =
    keepers.length > wantedCount(pool) || keepers.some(({ digest }) => !blueprintFor(pool, digest));
  if (!pool.state.isInDoubt) return;
  pool.state.waiting =
    "It had forgotten some of its machines, so its count or template may be out of date, and none is drained for them. " +
    `Save it again or, if they are right, run: rollcall resume machine-pool ${pool.name}`;
}

export function chooseLeavers(pass: Pass): void {
  if (pass.pool.state.ending === "destroy") {
    for (const machine of inPhase(pass, "Creating", "Booting", "Running", "Abandoned")) {
      startLeaving(pass, machine, "the cluster is being destroyed");
    }
    return;
  }
  reviewDoubt(pass);
  const replaced = machinesToReplace(pass);
  for (;;) {
    const next = leastMissed(pass, [...replaced.keys()].filter(isStaying));
    if (!next || !mayMakeWay(pass, next) || !tryToLeave(pass, next, replaced.get(next) ?? "")) break;
  }
  for (;;) {
    const keepers = keepersOf(pass);
    const next = keepers.length > wantedCount(pass.pool) ? leastMissed(pass, keepers) : undefined;
    if (pass.pool.state.isInDoubt && (next?.phase === "Running" || next?.isReclaimed)) break;
    if (!next || !tryToLeave(pass, next, "the pool has more machines than its count")) break;
  }
}

function mayCreate({ pool: { state }, now, onDemand }: Pass): boolean {
  if (state.halted !== null) return false;
  if (onDemand || now >= state.retryAt) return true;
  state.waiting = "Backing off after a failure.";
  return false;
}

export function ask(pass: Pass, machine: Machine): void {
  Object.assign(machine, { asks: machine.asks + 1, askedAt: pass.now, isAnswered: false });
  pass.creations.push(machine);
}

/** For a machine whose create call left doubt, and that this pass's list did not show. */
export function askAgain(pass: Pass, machine: Machine): void {
  const patience = pass.isIdempotent ? (machine.isAnswered ? 0 : CALL_MS) : DOUBT_MS;
  const isDue = pass.now - machine.askedAt >= patience && !nodeOf(pass, machine);
  if (isDue && blueprintFor(pass.pool, machine.digest) && mayCreate(pass)) ask(pass, machine);
}

/** The emptiest. After a failure the next, since a zone can run out of machines. */
function chooseZone({ pool }: Pass, placed: Vacancy[]): string | null {
  const size = (zone: string): number => placed.filter((machine) => machine.zone === zone).length;
  const zones = pool.spec.zones.toSorted((a, b) => size(a) - size(b));
  return zones[pool.state.failures % zones.length] ?? null;
}

/** One that was deleted, and that its cloud no longer knows, keeps its record until a second lookup but holds up nobody. */
function takesRoom({ phase, cloud }: Machine): boolean {
  return phase !== "Abandoned" && !(phase === "Deleting" && cloud?.state === "absent");
}

export function findVacancies(pass: Pass): Vacancy[] {
  const { pool, machines } = pass;
  const { proven, trial } = pool.state;
  const keepers = keepersOf(pass);
  const missing = wantedCount(pool) - keepers.length;
  const isTrialDue =
    trial !== null && !pool.state.ending && !machines.some((one) => isStaying(one) && isOnTrial(pass, one));
  const digests = missing > 0 ? Array<string>(missing).fill(proven.digest) : isTrialDue ? [trial.digest] : [];
  if (digests.length === 0 || !mayCreate(pass)) return [];

  const room = wantedCount(pool) + SURGE - machines.filter(takesRoom).length;
  // After a failure one machine goes ahead alone, so that a broken image costs one and not the pool's count.
  const atOnce = pool.spec.role === "control-plane" || pool.state.failures > 0 ? 1 : Infinity;
  const allowed = Math.min(room, atOnce - machines.filter(isOnItsWay).length, limits.machineCallsPerPass);
  const vacancies: Vacancy[] = [];
  for (const digest of digests.slice(0, Math.max(allowed, 0))) {
    vacancies.push({ digest, zone: chooseZone(pass, [...keepers, ...vacancies]) });
  }
  return vacancies;
}
