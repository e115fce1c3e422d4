import { Option } from "commander";
import { roles } from "../../src/lib/names.ts";
import type { Machine, MachinePool } from "../api/replies.ts";
import { onlyObject, readSettings } from "../input.ts";
import { commaList, duration, keyValue, once, orCleared, wholeNumber } from "../options.ts";
import {
  age,
  type Cell,
  type Column,
  fields,
  moment,
  pairs,
  section,
  status,
  table,
  timeSpan,
  trouble,
} from "../output/layout.ts";
import type { Line } from "../output/terminal.ts";
import type { Session } from "../session.ts";
import type { Form } from "./forms.ts";
import { kinds, pathOf } from "./kinds.ts";

const wide = true;

export const machinePoolForm: Form = {
  kind: kinds.machinePool,
  examples: ["machine-pool workers --provider hetzner --role worker --count 3 --template server.yaml"],
  addFlags: (command) =>
    command
      .option("--provider <name>", "the cloud account")
      .addOption(new Option("--role <role>", "of its nodes").choices(roles))
      .option("--count <count>", "how many machines; odd for the control plane", wholeNumber(0))
      .option("--template <file>", "the fields of the cloud's create call, as JSON or YAML; - for stdin", once)
      .option("--zone <zones>", "locations, regions, zones or subnets to spread machines over", commaList)
      .option("--label <key=value>", "every label of its nodes; may be repeated", keyValue)
      .option("--agent-url <url>", "where machines find Rollcall; empty for where this command did")
      .option("--join-timeout <duration>", "after which a machine that has not joined is deleted; else 15m", duration)
      .option(
        "--replace-unhealthy-after <duration>",
        "replace a machine that stays unwell; empty for never",
        (text) => text && duration(text),
      ),
  async fromFlags(command, _base, io) {
    const flags = command.opts();
    const { provider, role, count, template, replaceUnhealthyAfter: after } = flags;
    return {
      ...{ provider, role, count, zones: flags.zone, labels: flags.label, url: orCleared(flags.agentUrl) },
      template: template && onlyObject(await readSettings(template, io), template),
      joinTimeoutSeconds: flags.joinTimeout,
      replaceUnhealthyAfterSeconds: after === "" ? null : after,
    };
  },
  pending: ({ name, pending }) =>
    pending
      ? `The new template is pending. To replace the machines with it: rollcall replace --pool ${name}`
      : undefined,
  carried: [],
  readOnly: [
    "name",
    "reachedAt",
    "machines",
    "halted",
    "pending",
    "rollingOut",
    "deleting",
    "waiting",
    "lastError",
    "strays",
    "listedAt",
    "warnings",
  ],
};

const isReady = ({ state, nodeStatus }: Machine): boolean => state === "Running" && nodeStatus === "Ready";

/** It has its count of Ready machines, and no others that it would do anything about. */
export function isSettled({ machines, count, rollingOut, deleting }: MachinePool): boolean {
  const counted = machines.filter(({ state }) => state !== "Abandoned");
  return !rollingOut && !deleting && counted.length === count && counted.every((one) => isReady(one) && !one.replacing);
}

function stateOf(pool: MachinePool): Cell {
  if (pool.halted !== null) return { text: "Halted", tone: "red" };
  if (pool.deleting) return "Deleting";
  if (pool.rollingOut) return "RollingOut";
  return isSettled(pool) ? status("Ready") : "Converging";
}

function noteOn({ halted, lastError, waiting, pending, strays }: MachinePool): string {
  const notes = [
    halted ?? lastError,
    waiting,
    pending && "A new template is pending.",
    strays.length > 0 && `Strays: ${strays.length}.`,
  ];
  return notes.filter(Boolean).join(" ");
}

export const machinePoolColumns: Column<MachinePool>[] = [
  { title: "NAME", cell: (pool) => pool.name },
  { title: "ROLE", cell: (pool) => pool.role },
  { title: "READY", cell: (pool) => `${pool.machines.filter(isReady).length}/${pool.count}` },
  { title: "STATE", cell: stateOf },
  { title: "PROVIDER", cell: (pool) => pool.provider },
  { title: "ZONES", cell: (pool) => pool.zones, wide },
  { title: "LISTED", cell: (pool) => age(pool.listedAt), wide },
  { title: "NOTE", cell: noteOn },
];

type PoolMachine = Machine & { pool: string };

export const machineColumns: Column<PoolMachine>[] = [
  { title: "NAME", cell: (machine) => machine.name },
  { title: "POOL", cell: (machine) => machine.pool },
  { title: "STATE", cell: (machine) => status(machine.state) },
  { title: "NODE-STATUS", cell: (machine) => machine.nodeStatus && status(machine.nodeStatus) },
  { title: "UP-TO-DATE", cell: (machine) => machine.upToDate },
  { title: "AGE", cell: (machine) => age(machine.createdAt) },
  { title: "NODE", cell: (machine) => machine.node, wide },
  { title: "PROVIDER-ID", cell: (machine) => machine.providerID, wide },
  { title: "ZONE", cell: (machine) => machine.zone, wide },
  { title: "NOTE", cell: (machine) => machine.message },
];

const machinesOf = ({ name, machines }: MachinePool): PoolMachine[] =>
  machines.map((machine) => ({ ...machine, pool: name }));

export async function listPools(session: Session): Promise<MachinePool[]> {
  return (await session.client()).list(await pathOf(session, kinds.machinePool));
}

export async function listMachines(session: Session): Promise<PoolMachine[]> {
  return (await listPools(session)).flatMap(machinesOf);
}

export function describePool(pool: MachinePool): Line[] {
  const { name, replaceUnhealthyAfterSeconds: after, machines } = pool;
  const columns = machineColumns.filter(({ title }) => title !== "POOL");
  const next = [
    pool.halted !== null && `Mend the cause, and then run: rollcall resume machine-pool ${name}`,
    machinePoolForm.pending?.(pool),
  ];
  return [
    ...fields({
      Name: name,
      State: stateOf(pool),
      Role: pool.role,
      Count: pool.count,
      Provider: pool.provider,
      Zones: pool.zones,
      Labels: pairs(pool.labels),
      "Rollcall's URL": pool.url ?? pool.reachedAt,
      "Join timeout": timeSpan(pool.joinTimeoutSeconds * 1000),
      "Replaces unwell": after === null ? "never" : `after ${timeSpan(after * 1000)}`,
      "Last listed": moment(pool.listedAt),
      Waiting: pool.waiting ?? undefined,
      Error: trouble(pool.halted ?? pool.lastError) ?? undefined,
    }),
    ...section("Machines", machines.length > 0 ? table(columns, machinesOf(pool)) : []),
    ...section(
      "Strays, which Rollcall never deletes",
      pool.strays.map((stray) => `${stray.providerID} ${stray.name}`),
    ),
    ...section(
      "Next",
      next.filter((line) => typeof line === "string"),
    ),
  ];
}
