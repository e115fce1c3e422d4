import { changedNothing, type Fault } from "../../providers/rules/faults.ts";
import type { CloudMachine } from "../../providers/rules/fleet.ts";
import type { Machine } from "./machine.ts";
import { dropRecord, type PoolEdit, recordFailure } from "./pass.ts";
import { type Exchange, recordCreation } from "./sightings.ts";

// What came of a pass's calls. Another pass may have got to the machine first.

export interface Refusal {
  fault: Fault;
  message: string;
}

/** `asked` is the machine as it was when the call was made. */
export type Outcome = { asked: Machine } & (
  | { made: CloudMachine }
  | { notCreated: Refusal }
  | { isSkipped: true }
  | { obstacle: string }
);

function takeBackAsk(edit: PoolEdit, machine: Machine): void {
  machine.asks -= 1;
  if (machine.asks === 0) dropRecord(edit, machine);
}

function recordRefusal(edit: PoolEdit, machine: Machine, { fault, message }: Refusal): void {
  if (changedNothing(fault)) takeBackAsk(edit, machine);
  machine.message = `The cloud said: ${message}.`;
  const verb = changedNothing(fault) ? "was not created" : "may not have been created";
  recordFailure(edit, machine, `${verb}: ${message}.`, fault !== "refused");
}

export function recordOutcome(edit: PoolEdit, outcome: Outcome, exchange: Exchange): void {
  const machine = edit.machines.find(({ name }) => name === outcome.asked.name);
  if (!machine) return;
  if ("obstacle" in outcome) {
    if (machine.phase === outcome.asked.phase) machine.message = outcome.obstacle;
  } else if ("made" in outcome) {
    if (machine.id === null) recordCreation(edit, machine, outcome.made, exchange);
  } else if (machine.id === null && machine.askedAt === outcome.asked.askedAt) {
    machine.isAnswered = true;
    if ("notCreated" in outcome) recordRefusal(edit, machine, outcome.notCreated);
    else takeBackAsk(edit, machine);
  }
}
