import type { Command } from "commander";
import { withExamples } from "../options.ts";
import { type Cell, fields, plain } from "../output/layout.ts";
import { getOne, kindCommand, kinds } from "../resources/kinds.ts";
import { describePool } from "../resources/machine-pools.ts";
import type { Session } from "../session.ts";
import { describeCluster } from "./describe-cluster.ts";
import { describeNode } from "./describe-node.ts";
import { showRollout } from "./rollout.ts";

function cellOf(value: unknown): Cell {
  if (Array.isArray(value)) return value.map(plain);
  return value === null ? null : plain(value);
}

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
  const { token, provider, reservedIp, pool, dns, manifest, webhook } = kinds;
  for (const kind of [token, provider, reservedIp, pool, dns, manifest, webhook]) {
    const command = kindCommand(describe, kind);
    if ("plural" in kind) command.argument("<name>");
    command.action(async () => {
      const reply = await getOne<object>(session, kind, command.args[0]);
      session.out.printAll(
        fields(Object.fromEntries(Object.entries(reply).map(([key, value]) => [key, cellOf(value)]))),
      );
    });
  }
  withExamples(describe, "rollcall describe node worker-7 -c prod", "rollcall describe cluster prod");
}
