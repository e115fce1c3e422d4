import type { Command } from "commander";
import { quote } from "../../src/lib/problem.ts";
import { withExamples } from "../options.ts";
import { type Cell, fields, plain } from "../output/layout.ts";
import { getOne, kindCommand, kinds } from "../resources/kinds.ts";
import { describePool, listMachines } from "../resources/machine-pools.ts";
import { showRollout } from "../resources/rollouts.ts";
import type { Session } from "../session.ts";
import { describeCluster } from "./describe-cluster.ts";
import { describeNode } from "./describe-node.ts";

function cellOf(value: unknown): Cell {
  if (Array.isArray(value)) return value.map(plain);
  return value === null ? null : plain(value);
}

function printFields({ out }: Session, reply: object): void {
  out.printAll(fields(Object.fromEntries(Object.entries(reply).map(([key, value]) => [key, cellOf(value)]))));
}

const DESCRIBED_FIELD_BY_FIELD = [
  ...[kinds.token, kinds.adminToken, kinds.joinRequest, kinds.provider, kinds.reservedIp, kinds.pool, kinds.dns],
  ...[kinds.manifest, kinds.webhook, kinds.task, kinds.backup, kinds.backupPolicy, kinds.restore],
];

export function addDescribe(program: Command, session: Session): void {
  const describe = program.command("describe").description("explain one thing in full").helpCommand(false);
  kindCommand(describe, kinds.cluster)
    .description("its settings, nodes, apiservers, etcd and reconcilers")
    .argument("[name]")
    .action(async (name: string | undefined) => describeCluster(session, name ?? (await session.cluster())));
  kindCommand(describe, kinds.node)
    .description("why it is still here, or why it was removed, with the evidence")
    .argument("<name>")
    .option("--id <id>", "an earlier machine that held the name")
    .action((name: string, { id }: { id?: string }) => describeNode(session, name, id));
  kindCommand(describe, kinds.machinePool)
    .description("its settings and machines, and what it waits for")
    .argument("<name>")
    .action(async (name: string) => session.out.printAll(describePool(await getOne(session, kinds.machinePool, name))));
  for (const kind of [kinds.rollout, kinds.upgrade]) {
    kindCommand(describe, kind)
      .argument("[id]", `which ${kind.name}`, "latest")
      .action((id: string) => showRollout(session, kind, id, {}));
  }
  kindCommand(describe, kinds.machine)
    .argument("<name>")
    .action(async (name: string) => {
      const machine = (await listMachines(session)).find((one) => one.name === name || one.node === name);
      if (!machine) throw new Error(`No pool has a machine named ${quote(name)}. See: rollcall get machines`);
      printFields(session, machine);
    });
  for (const kind of DESCRIBED_FIELD_BY_FIELD) {
    const command = kindCommand(describe, kind);
    if ("plural" in kind) command.argument("<name>");
    command.action(async () => printFields(session, await getOne<object>(session, kind, command.args[0])));
  }
  withExamples(describe, "rollcall describe node worker-7 -c prod", "rollcall describe cluster prod");
}
