import { silentAfter } from "../../nodes/rules/health.ts";
import { isStaying, type Machine } from "./machine.ts";
import { announce, inPhase, isHeard, nodeOf, type Pass, recentReport } from "./pass.ts";
import { blueprintFor } from "./pool.ts";

// Which machines of a pool should make way for others.

const UNWELL = "both Rollcall and Kubernetes have found it unwell for too long";

function trackReadiness(pass: Pass, machine: Machine): void {
  const node = nodeOf(pass, machine);
  const isUnready = node !== undefined && isHeard(pass, node) && !node.ready;
  machine.unreadySince = isUnready ? (machine.unreadySince ?? pass.now) : null;
  const isWellByEither = (isHeard(pass, node) && !isUnready) || node?.nodeObject?.state !== "NotReady";
  if (isWellByEither || pass.pool.spec.replaceUnhealthyAfterSeconds === null) machine.isCondemned = false;
}

/** Since when Rollcall and Kubernetes have both called it unwell, if they do. */
function unwellSince(pass: Pass, machine: Machine): number | undefined {
  const node = nodeOf(pass, machine);
  if (node?.nodeObject?.state !== "NotReady" || !recentReport(pass)?.complete) return undefined;
  const byRollcall = isHeard(pass, node) ? machine.unreadySince : silentAfter(node, pass.controlPlane.policy);
  return byRollcall === null ? undefined : Math.max(byRollcall, node.nodeObject.since);
}

function longestUnwell(pass: Pass): Machine | undefined {
  const seconds = pass.pool.spec.replaceUnhealthyAfterSeconds;
  if (seconds === null || pass.isDisrupted || inPhase(pass, "Draining").length > 0) return undefined;
  return inPhase(pass, "Running")
    .map((machine) => ({ machine, since: unwellSince(pass, machine) ?? Infinity }))
    .filter(({ since }) => pass.now - since >= seconds * 1000)
    .sort((a, b) => a.since - b.since)[0]?.machine;
}

/** Condemns one machine at a time. */
export function reviewHealth(pass: Pass): void {
  const running = inPhase(pass, "Running");
  for (const machine of running) trackReadiness(pass, machine);
  const unwell = running.some(({ isCondemned }) => isCondemned) ? undefined : longestUnwell(pass);
  if (!unwell) return;
  unwell.isCondemned = true;
  announce(pass, unwell, "MachineMarked", `${unwell.name} is to be replaced, because ${UNWELL}.`);
}

/** Each with the reason. */
export function machinesToReplace(pass: Pass): Map<Machine, string> {
  const reasons = new Map<Machine, string>();
  for (const machine of pass.machines.filter(isStaying)) {
    if (machine.isMarked) reasons.set(machine, "an admin is replacing it");
    else if (machine.isCondemned) reasons.set(machine, UNWELL);
    else if (!blueprintFor(pass.pool, machine.digest) && !pass.pool.state.isInDoubt)
      reasons.set(machine, "its template is out of date");
  }
  return reasons;
}
