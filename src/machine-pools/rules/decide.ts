import { limits } from "../../lib/limits.ts";
import { removalCauses } from "../../nodes/rules/removal.ts";
import { abandon, followArrival, renewToken } from "./arrival.ts";
import { askAgain, chooseLeavers, findVacancies, type Vacancy } from "./count.ts";
import { followDeparture } from "./departure.ts";
import { isStaying, type Machine } from "./machine.ts";
import { inPhase, isWell, nodeOf, type Pass, type PoolFacts } from "./pass.ts";
import { wantedCount } from "./pool.ts";
import { reviewHealth } from "./replacement.ts";
import { absorbView, type CloudView, recordGone } from "./sightings.ts";

// One pass over one pool.

/** How often a pool that is well lists its machines, to find strays and those that a restored database has forgotten. */
const SURVEY_MS = 10 * 60_000;

/** There is nothing to do, so the cloud is not asked and nothing is written. */
export function isSettled(facts: PoolFacts): boolean {
  const { pool, machines, now } = facts;
  const { proven, trial, ending, cloudError, waiting, listedAt } = pool.state;
  const counted = machines.filter(({ phase }) => phase !== "Abandoned");
  const isAtRest = (machine: Machine): boolean =>
    machine.phase === "Running" &&
    machine.digest === proven.digest &&
    !machine.isMarked &&
    !machine.isCondemned &&
    machine.unreadySince === null &&
    isWell(facts, machine);
  const isQuiet = [trial, ending, cloudError, waiting].every((note) => note === null);
  return (
    isQuiet && now - (listedAt ?? 0) < SURVEY_MS && counted.length === wantedCount(pool) && counted.every(isAtRest)
  );
}

function followRemoval(pass: Pass, machine: Machine): void {
  const { removalCause: cause, providerId } = nodeOf(pass, machine) ?? {};
  if (!cause) return;
  const isGone = (cause === "Terminated" || cause === "Absent") && providerId === machine.providerId;
  if (isGone) recordGone(pass, machine);
  else if (isStaying(machine)) abandon(pass, machine, `Its node is off the roll, since ${removalCauses[cause]}.`);
}

function chooseDeletions(pass: Pass): void {
  const due = inPhase(pass, "Deleting")
    .filter(({ cloud }) => cloud?.state !== "absent" && cloud?.state !== "terminated")
    .sort((a, b) => a.askedAt - b.askedAt)
    .slice(0, limits.machineCallsPerPass);
  for (const machine of due) {
    machine.askedAt = pass.now;
    if (machine.id !== null) pass.deletions.push({ machine, id: machine.id });
  }
}

/** `view` is missing if the cloud gave no list to rely on. Nothing is then created or deleted. Returns what to create. */
export function decide(pass: Pass, view: CloudView | undefined): Vacancy[] {
  if (view) absorbView(pass, view);
  for (const machine of pass.machines) {
    machine.nodeId = nodeOf(pass, machine)?.id ?? machine.nodeId;
    followRemoval(pass, machine);
  }
  for (const machine of inPhase(pass, "Booting")) followArrival(pass, machine);
  reviewHealth(pass);
  if (view) chooseLeavers(pass);
  for (const machine of inPhase(pass, "Draining")) followDeparture(pass, machine);
  for (const machine of inPhase(pass, "Creating", "Booting")) renewToken(pass, machine);
  if (!view) return [];

  chooseDeletions(pass);
  for (const machine of inPhase(pass, "Creating")) askAgain(pass, machine);
  return findVacancies(pass);
}
