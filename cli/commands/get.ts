import { type Command, Option } from "commander";
import { parseNodeName, roles } from "../../src/lib/names.ts";
import { statuses } from "../../src/nodes/rules/health.ts";
import type { Apiservers, Certificate, Event, Node } from "../api/replies.ts";
import { UsageError } from "../errors.ts";
import { once, wholeNumber, withExamples } from "../options.ts";
import type { Column } from "../output/layout.ts";
import { adminTokenColumns, joinRequestColumns } from "../resources/access.ts";
import { backupColumns, backupPolicyColumns, restoreColumns } from "../resources/backups.ts";
import * as columns from "../resources/columns.ts";
import { followHistory } from "../resources/history.ts";
import { getOne, type Kind, kindCommand, kinds, pathOf } from "../resources/kinds.ts";
import { type ListOptions, printListing, withListOptions } from "../resources/listing.ts";
import { listMachines, machineColumns, machinePoolColumns } from "../resources/machine-pools.ts";
import { findTenure, selectorTest } from "../resources/nodes.ts";
import type { Session } from "../session.ts";
import { addGetAudit } from "./access.ts";
import { addGetAll } from "./get-all.ts";
import { addGetPrometheus } from "./get-prometheus.ts";

function addKind<Row extends object>(get: Command, session: Session, kind: Kind, shown: Column<Row>[]): void {
  const command = withListOptions(kindCommand(get, kind, kind.plural), kind.plural ? undefined : ["wide"]);
  if (kind.plural) command.argument("[name]", "only this one");
  command.action(() => {
    const [name] = command.args;
    const isSingle = name !== undefined || !kind.plural;
    const read = async (): Promise<Row[]> =>
      isSingle ? [await getOne(session, kind, name)] : (await session.client()).list(await pathOf(session, kind));
    return printListing(session, { what: kind.plural ?? kind.name, columns: shown, read, isSingle }, command.opts());
  });
}

interface NodeOptions extends ListOptions {
  selector?: string;
  role?: string;
  status?: string;
  removed?: true;
}

async function getNodes(session: Session, names: string[], options: NodeOptions): Promise<void> {
  const { role, status, removed, watch } = options;
  const isSelected = selectorTest(options.selector);
  if (names.length > 0 && (role ?? status ?? removed ?? options.selector) !== undefined) {
    throw new UsageError("Give names or filters, not both. For a removed node: rollcall describe node NAME");
  }
  const readOne = (name: string): Promise<Node> =>
    watch ? findTenure(session, name) : getOne(session, kinds.node, name);
  const read = async (): Promise<Node[]> => {
    if (names.length > 0) return Promise.all(names.map(readOne));
    const all = await (await session.client()).list<Node>(await pathOf(session, kinds.node), { removed });
    return all.filter(
      (node) => isSelected(node) && node.role === (role ?? node.role) && node.status === (status ?? node.status),
    );
  };
  const gone = async ({ id, name }: Node): Promise<Node | undefined> => {
    const last = await findTenure(session, name);
    return last.id === id ? last : undefined;
  };
  const listing = { what: "nodes", columns: columns.nodeColumns, read, gone, isSingle: names.length === 1 };
  await printListing(session, listing, options);
}

interface EventOptions extends ListOptions {
  node?: string;
  reason?: string;
  actor?: string;
  limit: number;
}

async function getEvents(session: Session, options: EventOptions): Promise<void> {
  const { node, reason, actor, limit } = options;
  const read = followHistory<Event>(session, await pathOf(session, kinds.event), { node, reason, actor }, limit);
  return printListing(session, { what: "events", columns: columns.eventColumns, read }, options);
}

function getApiservers(session: Session, options: ListOptions): Promise<void> {
  const shown: Column<Apiservers>[] = [
    { title: "VERSION", cell: (list) => list.version },
    { title: "STALE", cell: (list) => list.stale },
    { title: "APISERVERS", cell: (list) => list.apiservers },
  ];
  const read = async (): Promise<Apiservers[]> => [
    await (await session.client()).get(await session.path("/apiservers")),
  ];
  return printListing(session, { what: "apiservers", columns: shown, read, isSingle: true }, options);
}

function getCertificates(session: Session, options: ListOptions & { node?: string }): Promise<void> {
  const wanted = options.node === undefined ? undefined : parseNodeName(options.node);
  const read = async (): Promise<Certificate[]> => {
    const all = await (await session.client()).list<Certificate>(await pathOf(session, kinds.certificate));
    return all.filter(({ node }) => node === (wanted ?? node));
  };
  return printListing(session, { what: "certificates", columns: columns.certificateColumns, read }, options);
}

export function addGet(program: Command, session: Session): void {
  const get = program.command("get").description("list things, or show one").helpCommand(false);
  addKind(get, session, kinds.cluster, columns.clusterColumns);
  withListOptions(kindCommand(get, kinds.node, "nodes"))
    .argument("[names...]", "only these")
    .option("-l, --selector <selector>", "only those with these labels, as kubectl takes them", once)
    .addOption(new Option("--role <role>", "only those with this role").choices(roles))
    .addOption(new Option("--status <status>", "only those with this status").choices(statuses))
    .option("--removed", "the removed ones instead")
    .action((names: string[], options: NodeOptions) => getNodes(session, names, options));
  withListOptions(kindCommand(get, kinds.event, "events"))
    .option("--node <name>", "only this node's")
    .option("--reason <reason>", "only those with this reason, such as NodeRemoved")
    .option("--actor <name>", "only those that this admin token caused")
    .option("--limit <count>", "how many of the latest", wholeNumber(1), 100)
    .action((options: EventOptions) => getEvents(session, options));
  withListOptions(get.command("apiservers"), ["wide"])
    .description("the published apiserver list")
    .action((options: ListOptions) => getApiservers(session, options));
  withListOptions(kindCommand(get, kinds.certificate, "certificates"), ["wide"])
    .option("--node <name>", "only this node's")
    .action((options: ListOptions) => getCertificates(session, options));
  addKind(get, session, kinds.token, columns.tokenColumns);
  addKind(get, session, kinds.joinRequest, joinRequestColumns);
  addKind(get, session, kinds.adminToken, adminTokenColumns);
  addGetAudit(get, session);
  addKind(get, session, kinds.provider, columns.providerColumns);
  addKind(get, session, kinds.machinePool, machinePoolColumns);
  withListOptions(kindCommand(get, kinds.machine, "machines")).action((options: ListOptions) =>
    printListing(session, { what: "machines", columns: machineColumns, read: () => listMachines(session) }, options),
  );
  addKind(get, session, kinds.reservedIp, columns.reservedIpColumns);
  addKind(get, session, kinds.pool, columns.poolColumns);
  addKind(get, session, kinds.dns, columns.dnsColumns);
  addKind(get, session, kinds.manifest, columns.manifestColumns);
  addKind(get, session, kinds.webhook, columns.webhookColumns);
  addKind(get, session, kinds.task, columns.taskColumns);
  addKind(get, session, kinds.rollout, columns.rolloutColumns);
  addKind(get, session, kinds.upgrade, columns.upgradeColumns);
  addKind(get, session, kinds.backup, backupColumns);
  addKind(get, session, kinds.backupPolicy, backupPolicyColumns);
  addKind(get, session, kinds.restore, restoreColumns);
  addGetAll(get, session);
  addGetPrometheus(get, session);
  withExamples(
    get,
    "rollcall get nodes -c prod -l 'pool in (web,gpu)' -o wide",
    "rollcall get nodes -c prod --removed",
    "rollcall get events -c prod --watch",
  );
}
