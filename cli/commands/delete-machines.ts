import { type Command, Option } from "commander";
import type { MachinePool } from "../api/replies.ts";
import { followPools, type WaitOptions, withWait } from "../follow-pools.ts";
import { withConfirmation } from "../options.ts";
import { getOne, kindCommand, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";

interface Options extends ChangeOptions, WaitOptions {
  drain?: true;
  force?: true;
}

async function deletePool(session: Session, name: string, options: Options): Promise<void> {
  const { drain, force } = options;
  const { machines } = await getOne<MachinePool>(session, kinds.machinePool, name);
  const title = titleOf(kinds.machinePool, name);
  const fate = drain ? "are drained and deleted" : "go on running, and costing money";
  const consequence = machines.length > 0 && (drain || force) ? `Its ${machines.length} machine(s) ${fate}. ` : "";
  await session.confirm(`${consequence}Delete ${title} from cluster ${await session.cluster()}`, options);
  const call = {
    method: "DELETE",
    path: await pathOf(session, kinds.machinePool, name),
    query: { drain, force },
  } as const;
  const reply = await session.change<MachinePool>(call, options);
  session.report(reply, `${title} ${drain ? "is being deleted" : "deleted"}`, options);
  if (reply && drain && options.wait) await followPools(session, [name], options.timeout);
}

async function deleteMachine(session: Session, name: string, options: Options): Promise<void> {
  const { force } = options;
  const title = titleOf(kinds.machine, name);
  const consequence = force ? "Only its record goes." : "The cloud deletes it, and its disk.";
  await session.confirm(`${consequence} Delete ${title} from cluster ${await session.cluster()}`, options);
  const call = { method: "DELETE", path: await pathOf(session, kinds.machine, name), query: { force } } as const;
  session.report(await session.change(call, options), `${title} ${force ? "forgotten" : "is being deleted"}`, options);
}

export function addDeleteMachines(parent: Command, session: Session): void {
  withWait(withConfirmation(kindCommand(parent, kinds.machinePool)))
    .argument("<name>")
    .option("--drain", "first drain and delete its machines")
    .addOption(new Option("--force", "leave its machines running").conflicts("drain"))
    .action((name: string, options: Options) => deletePool(session, name, options));
  withConfirmation(kindCommand(parent, kinds.machine))
    .description("an abandoned machine; for one that its pool counts, see `replace` and `scale`")
    .argument("<name>")
    .option("--force", "only forget its record")
    .action((name: string, options: Options) => deleteMachine(session, name, options));
}
