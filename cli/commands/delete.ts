import type { Command } from "commander";
import type { Query } from "../api/client.ts";
import type { Node, RevokedToken } from "../api/replies.ts";
import { messageOf, UsageError } from "../errors.ts";
import { once, withConfirmation, withExamples } from "../options.ts";
import { table } from "../output/layout.ts";
import { nodeColumns } from "../resources/columns.ts";
import { getOne, type Kind, kindCommand, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import { selectorTest } from "../resources/nodes.ts";
import type { ChangeOptions, Session } from "../session.ts";
import { addDeleteMachines } from "./delete-machines.ts";

interface Deletion {
  kind: Kind;
  consequence: string;
  /** A flag that makes the deletion go further, named as the route's parameter is. */
  further?: { flag: string; parameter: string; help: string; consequence: string };
}

const DELETIONS: Deletion[] = [
  {
    kind: kinds.cluster,
    consequence: "Its tokens, accounts and history are lost, and so is the key to its backups.",
    further: {
      flag: "--force",
      parameter: "force",
      help: "even if it has nodes",
      consequence:
        "Its nodes, tokens, accounts and history are forgotten, and the key to its backups. No machine is touched.",
    },
  },
  {
    kind: kinds.token,
    consequence: "No machine can join with it again. Its nodes stay.",
    further: {
      flag: "--remove-nodes",
      parameter: "removeNodes",
      help: "also remove the nodes that it let in",
      consequence: "Every node that it let in is removed too, heartbeating or not.",
    },
  },
  { kind: kinds.adminToken, consequence: "It stops working at once, and so does every token that it made." },
  { kind: kinds.provider, consequence: "Its nodes are kept, and can no longer be found gone." },
  {
    kind: kinds.reservedIp,
    consequence: "The address stays where it is, and no longer moves.",
    further: {
      flag: "--release",
      parameter: "release",
      help: "also give the address back to the cloud",
      consequence: "The address is given back to the cloud, for good.",
    },
  },
  { kind: kinds.pool, consequence: "Its targets stay as they are." },
  { kind: kinds.dns, consequence: "Its records stay as they are." },
  { kind: kinds.manifest, consequence: "Its objects stay in the cluster." },
  { kind: kinds.backupPolicy, consequence: "No more backups are taken. Those that exist are kept." },
  { kind: kinds.webhook, consequence: "Its URL and secret are lost." },
];

async function deleteOne(session: Session, { kind, consequence, further }: Deletion, command: Command): Promise<void> {
  const [name] = command.args;
  const options = command.opts<ChangeOptions>();
  const chosen = further && command.getOptionValue(further.parameter) ? further : undefined;
  const query: Query = chosen ? { [chosen.parameter]: true } : {};
  await getOne(session, kind, name);
  const title = titleOf(kind, name);
  const place = kind.isGlobal ? "" : ` from cluster ${await session.cluster()}`;
  await session.confirm(`${chosen?.consequence ?? consequence} Delete ${title}${place}`, options);
  const call = { method: "DELETE", path: await pathOf(session, kind, name), query } as const;
  const reply = await session.change<Partial<RevokedToken>>(call, options);
  session.report(reply, `${title} deleted`, options);
  if (options.output) return;
  session.out.printAll((reply?.removedNodes ?? []).map((node) => `${titleOf(kinds.node, node)} deleted`));
}

interface NodeOptions extends ChangeOptions {
  selector?: string;
  force?: true;
}

async function chooseNodes(session: Session, names: string[], selector: string | undefined): Promise<Node[]> {
  if (names.length > 0 === (selector !== undefined)) throw new UsageError("Give either the nodes' names or -l.");
  if (selector === undefined)
    return Promise.all([...new Set(names)].map((name) => getOne<Node>(session, kinds.node, name)));
  const isSelected = selectorTest(selector);
  return (await (await session.client()).list<Node>(await pathOf(session, kinds.node))).filter(isSelected);
}

async function deleteNodes(session: Session, names: string[], options: NodeOptions): Promise<void> {
  const { out } = session;
  const nodes = await chooseNodes(session, names, options.selector);
  if (nodes.length === 0) return out.note("No nodes found.");
  const columns = nodeColumns.filter(({ wide }) => !wide);
  if (!options.yes) for (const line of table(columns, nodes)) out.note(line);
  const what = nodes.length === 1 ? "this node" : `these ${nodes.length} nodes`;
  const question = `A deleted node's agent stops, and nothing is drained. Delete ${what} from cluster ${await session.cluster()}`;
  await session.confirm(question, options);

  let refused = 0;
  for (const { id, name } of nodes) {
    // The id ties the deletion to the machine that was shown, should another take its name meanwhile.
    const query = { id, force: options.force };
    try {
      const call = { method: "DELETE", path: await pathOf(session, kinds.node, name), query } as const;
      session.report(await session.change(call, options), `${titleOf(kinds.node, name)} deleted`, options);
    } catch (error) {
      if (nodes.length === 1) throw error;
      out.warn(`${titleOf(kinds.node, name)}: ${messageOf(error)}`);
      refused += 1;
    }
  }
  if (refused > 0) throw new Error(`${refused} of ${nodes.length} nodes could not be deleted.`);
}

export function addDelete(program: Command, session: Session): void {
  const parent = program.command("delete").description("delete something, after asking").helpCommand(false);
  withConfirmation(kindCommand(parent, kinds.node))
    .description("take nodes off the roll, whatever their cloud says; for a live one, see `retire`")
    .argument("[names...]")
    .option("-l, --selector <selector>", "those with these labels", once)
    .option("--force", "even while they heartbeat")
    .action((names: string[], options: NodeOptions) => deleteNodes(session, names, options));
  addDeleteMachines(parent, session);
  for (const deletion of DELETIONS) {
    const { kind, further } = deletion;
    const command = withConfirmation(kindCommand(parent, kind));
    if (kind.plural) command.argument(`<${kind.listedBy ?? "name"}>`);
    if (further) command.option(further.flag, further.help);
    command.action(() => deleteOne(session, deletion, command));
  }
  withExamples(parent, "rollcall delete node worker-7 -c prod", "rollcall delete token ID --remove-nodes -c prod");
}
