import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { Inventory } from "../api/replies.ts";
import { followPools, type WaitOptions, withTimeout } from "../follow-pools.ts";
import { once, withConfirmation, withExamples } from "../options.ts";
import { align, section } from "../output/layout.ts";
import { isStructured } from "../output/structured.ts";
import type { Line } from "../output/terminal.ts";
import { kindCommand, kinds, pathOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";
import { downloadKey } from "./backup.ts";

interface DestroyOptions extends ChangeOptions, WaitOptions {
  keyFile?: string;
}

const LEFT_BY_THE_CLUSTER =
  "Volumes and load balancers that Kubernetes itself made in the cloud are not Rollcall's to know.";

function resourceLines(resources: Inventory["deleted"]): Line[] {
  return align(resources.map(({ kind, name, detail }) => [`${kind}/${name}`, detail]));
}

async function confirmByName(session: Session, name: string): Promise<void> {
  const question = `Nothing is drained, and this cannot be undone. Destroy cluster ${name}, at ${(await session.client()).url}?`;
  if ((await session.out.ask(question, "Type its name:")) !== name)
    throw new Error("That is not its name, so nothing was changed.");
}

function keyFileFor(name: string): string {
  const usual = `${name}-backups.key`;
  return existsSync(usual) ? `${name}-backups-${Date.now()}.key` : usual;
}

async function destroy(session: Session, name: string, options: DestroyOptions): Promise<void> {
  session.useCluster(name);
  const { out } = session;
  const client = await session.client();
  const path = await session.path("/destroy");
  const inventory = await client.send<Inventory>({ method: "POST", path, query: { dryRun: true }, body: {} });
  const { deleted, left } = inventory;
  const { output } = options;
  // With -o, only the inventory goes to stdout.
  const stream = output ? "note" : "print";
  const record: Line = "Rollcall's record of the cluster: its settings, tokens, accounts and history.";
  const leftLines = [...resourceLines(left), LEFT_BY_THE_CLUSTER];
  if (options.dryRun && isStructured(output)) return out.printData(inventory, output);
  out[stream](...section("To be deleted", [...resourceLines(deleted), record]).slice(1));
  if (options.dryRun) return out.printAll(section("To be left", leftLines));
  if (!options.yes) await confirmByName(session, name);

  // The key goes with the cluster's record, and the backups that are left would be of no use without it.
  if (left.some(({ kind }) => kind === "backup"))
    await downloadKey(session, { file: options.keyFile ?? keyFileFor(name) }, stream);
  await client.send({ method: "POST", path, body: { confirm: name } });
  await followPools(session, "all", options.timeout);
  if (deleted.some(({ kind }) => kind === "reserved-ip")) {
    await client.send({ method: "DELETE", path: await pathOf(session, kinds.reservedIp), query: { release: true } });
  }
  await client.send({ method: "DELETE", path: await session.path(), query: { force: true } });
  if (isStructured(output)) out.printData(inventory, output);
  else out.printAll([`cluster/${name} destroyed`, ...section("Left", leftLines)]);
}

export function addDestroy(program: Command, session: Session): void {
  const parent = program
    .command("destroy")
    .description("delete a cluster, and all that Rollcall created for it")
    .helpCommand(false);
  withTimeout(withConfirmation(kindCommand(parent, kinds.cluster)))
    .argument("<name>")
    .option("--key-file <path>", "where to save the key to its backups; else NAME-backups.key", once)
    .action((name: string, options: DestroyOptions) => destroy(session, name, options));
  withExamples(parent, "rollcall destroy cluster prod --dry-run");
}
