import type { Command } from "commander";
import { parseNodeName } from "../../src/lib/names.ts";
import type { JoinRequest } from "../api/replies.ts";
import { once, withConfirmation, withExamples } from "../options.ts";
import { table } from "../output/layout.ts";
import { joinRequestColumns } from "../resources/access.ts";
import { kindCommand, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";

interface ApproveOptions extends ChangeOptions {
  id?: string;
}

async function approve(session: Session, name: string, options: ApproveOptions): Promise<void> {
  const all = await (await session.client()).list<JoinRequest>(await pathOf(session, kinds.joinRequest), { name });
  const requests = all.filter(({ id }) => id === (options.id ?? id));
  const [request, rival] = requests;
  if (!request) throw new Error(`No machine is asking to become ${name}${options.id ? " under that id" : ""}.`);
  const columns = joinRequestColumns.filter(({ wide }) => !wide);
  session.out.note(...table(columns, requests));
  if (rival) throw new Error(`${requests.length} machines are asking to become ${name}. Choose one with --id.`);

  const stake = request.role === "control-plane" ? "It will get the cluster's keys. " : "";
  await session.confirm(`${stake}Let this machine into cluster ${await session.cluster()}`, options);
  // The id ties the approval to the machine that was shown, should another ask for its name meanwhile.
  const path = `${await pathOf(session, kinds.node, name)}/approve`;
  const reply = await session.change<object>({ method: "POST", path, query: { id: request.id } }, options);
  session.report(reply, `${titleOf(kinds.node, name)} approved. It registers with its next try.`, options);
}

export function addApprove(program: Command, session: Session): void {
  const about = "let in a machine whose join token needs approval";
  const parent = program.command("approve").description(about).helpCommand(false);
  const command = withConfirmation(kindCommand(parent, kinds.node))
    .description(about)
    .argument("<name>")
    .option("--id <id>", "its request, as its agent's log and `get join-requests` show it", once)
    .action((name: string, options: ApproveOptions) => approve(session, parseNodeName(name), options));
  withExamples(command, "rollcall approve node cp-4 -c prod");
}
