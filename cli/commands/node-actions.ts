import { type Command, Option } from "commander";
import { formatTaint, parseTaints, type Taint } from "../../src/lib/labels.ts";
import { type Role, roles } from "../../src/lib/names.ts";
import { quote } from "../../src/lib/problem.ts";
import { poll } from "../api/client.ts";
import type { Node } from "../api/replies.ts";
import { UsageError } from "../errors.ts";
import { withConfirmation, withDryRun, withExamples, withWaiting } from "../options.ts";
import { getOne, kindCommand, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import { findTenure, removedTenures } from "../resources/nodes.ts";
import type { ChangeOptions, Session } from "../session.ts";
import { addCordonOrder } from "./cordon.ts";
import { addRebootNode } from "./rollout.ts";

const POLL_SECONDS = 2;

async function patchNode(
  session: Session,
  name: string,
  body: object,
  options: ChangeOptions,
): Promise<Node | undefined> {
  return session.change({ method: "PATCH", path: await pathOf(session, kinds.node, name), body }, options);
}

function readLabel(text: string): [string, string | null] {
  const [, key, value] = /^([^=]+)(?:=(.*)|-)$/.exec(text) ?? [];
  if (key === undefined) throw new UsageError(`${quote(text)} is neither KEY=VALUE nor KEY-.`);
  return [key, value ?? null];
}

async function label(session: Session, name: string, changes: string[], options: ChangeOptions): Promise<void> {
  const labels = Object.fromEntries(changes.map(readLabel));
  const node = await patchNode(session, name, { labels }, options);
  session.report(node, `${titleOf(kinds.node, name)} labelled`, options);
  for (const key of Object.keys(node?.labels ?? {}).filter((key) => labels[key] === null)) {
    session.out.warn(`${key} stays, since the node or its token sets it. You can give it another value.`);
  }
}

function changeTaints(taints: Taint[], text: string): Taint[] {
  const [, key, value, effect, minus] = /^([^=:]+?)(?:=([^:]*))?(?::(\w+))?(-)?$/.exec(text) ?? [];
  const others = taints.filter((taint) => taint.key !== key || taint.effect !== (effect ?? taint.effect));
  if (key !== undefined && minus) {
    if (others.length < taints.length) return others;
    throw new Error(
      `The node has no taint ${quote(text.slice(0, -1))}. It has: ${taints.map(formatTaint).join(", ") || "none"}`,
    );
  }
  if (key === undefined || effect === undefined)
    throw new UsageError(`${quote(text)} is neither KEY[=VALUE]:EFFECT nor KEY[:EFFECT]-.`);
  return [...others, ...parseTaints([{ key, value, effect }])];
}

async function taint(session: Session, name: string, changes: string[], options: ChangeOptions): Promise<void> {
  const before = await getOne<Node>(session, kinds.node, name);
  const node = await patchNode(session, name, { taints: changes.reduce(changeTaints, before.taints) }, options);
  session.report(node, `${titleOf(kinds.node, name)} tainted`, options);
}

interface RetireOptions extends ChangeOptions {
  cancel?: true;
  destroyCluster?: true;
  wait: boolean;
  timeout?: number;
}

/** It only reads: repeating the order could retire a successor that has taken the name. */
async function awaitRetirement(session: Session, { id, name }: Node, options: RetireOptions): Promise<void> {
  const { out } = session;
  const deadline = Date.now() + (options.timeout ?? Infinity) * 1000;
  const read = async (): Promise<Node | undefined> => {
    const node = await findTenure(session, name);
    return node.id === id ? node : (await removedTenures(session, name)).find((tenure) => tenure.id === id);
  };
  let shown: string | null = null;
  for await (const node of poll(read, POLL_SECONDS, (text) => out.warn(text))) {
    if (node?.removed?.cause === "Left") return session.report(node, `${titleOf(kinds.node, name)} retired`, options);
    if (node?.removed) throw new Error(`${name} was removed before it had finished: ${node.removed.message}.`);
    if (!node?.retiring) throw new Error(`The retirement of ${name} has stopped. ${node?.progress ?? ""}`);
    if (node.progress && node.progress !== shown) out.note(node.progress);
    shown = node.progress;
    if (Date.now() > deadline) throw new Error(`${name} is still retiring. To call that off, add --cancel.`);
  }
}

async function retire(session: Session, name: string, options: RetireOptions): Promise<void> {
  const { cancel, destroyCluster } = options;
  const path = `${await pathOf(session, kinds.node, name)}/retire`;
  const title = titleOf(kinds.node, name);
  if (cancel)
    return session.report(
      await session.change({ method: "DELETE", path }, options),
      `${title} is not retiring`,
      options,
    );

  const { role } = await getOne<Node>(session, kinds.node, name);
  const warning = destroyCluster ? "If it is the last etcd member, THE CLUSTER IS DESTROYED. " : "";
  await session.confirm(`${warning}Drain and reset the ${role} ${name} of cluster ${await session.cluster()}`, options);
  const node = await session.change<Node>({ method: "POST", path, query: { destroyCluster } }, options);
  if (node && options.wait) await awaitRetirement(session, node, options);
  else session.report(node, `${title} is retiring`, options);
}

interface ReclaimOptions extends ChangeOptions {
  fingerprint: string;
}

async function reclaim(session: Session, name: string, options: ReclaimOptions): Promise<void> {
  const path = `${await pathOf(session, kinds.node, name)}/reclaim`;
  const body = { fingerprint: options.fingerprint };
  const node = await session.change<Node>({ method: "POST", path, body }, options);
  session.report(node, `${titleOf(kinds.node, name)} reclaimed`, options);
}

interface RoleOptions extends ChangeOptions {
  role: Role;
}

async function setRole(session: Session, name: string, options: RoleOptions): Promise<void> {
  const { role } = options;
  const path = `${await pathOf(session, kinds.node, name)}/role`;
  const node = await session.change<Node>({ method: "PUT", path, body: { role } }, options);
  session.report(node, `${titleOf(kinds.node, name)} is a ${role} node`, options);
}

export function addSetNode(set: Command, session: Session): void {
  const command = withDryRun(kindCommand(set, kinds.node))
    .description("correct the role of a node that Rollcall did not set up")
    .argument("<name>")
    .addOption(new Option("--role <role>", "what the node really is").choices(roles).makeOptionMandatory())
    .action((name: string, options: RoleOptions) => setRole(session, name, options));
  withExamples(command, "rollcall set node server-1 --role control-plane");
}

export function addNodeActions(program: Command, session: Session): void {
  const verb = (name: string, about: string, isKindOptional = false): Command =>
    kindCommand(program.command(name).description(about).helpCommand(false), kinds.node, "node", isKindOptional)
      .description(about)
      .argument("<name>");

  const labelCommand = withDryRun(verb("label", "change a node's labels"))
    .argument("<changes...>", "KEY=VALUE, or KEY- to take one away")
    .action((name: string, changes: string[], options: ChangeOptions) => label(session, name, changes, options));
  withExamples(labelCommand, "rollcall label node worker-7 rack=r7 old-");

  const taintCommand = withDryRun(verb("taint", "change a node's taints"))
    .argument("<changes...>", "KEY[=VALUE]:EFFECT, or KEY[:EFFECT]- to take one away")
    .action((name: string, changes: string[], options: ChangeOptions) => taint(session, name, changes, options));
  withExamples(taintCommand, "rollcall taint node worker-7 dedicated=gpu:NoSchedule");

  withDryRun(verb("reclaim", "give a silent node back to its machine, which has lost its identity"))
    .requiredOption("--fingerprint <hash>", "as 'rollcall-agent status' shows it on that machine")
    .action((name: string, options: ReclaimOptions) => reclaim(session, name, options));

  // kubectl takes the name alone for these.
  addCordonOrder(verb("cordon", "have no new pods scheduled on a node", true), session, "cordon");
  addCordonOrder(
    verb("drain", "cordon a node, and evict its pods within their disruption budgets", true),
    session,
    "drain",
  );
  addCordonOrder(verb("uncordon", "lift a cordon that Rollcall made", true), session, "uncordon");
  addRebootNode(verb("reboot", "drain a node, reboot it, and return it to service", true), session);

  const retiring = withConfirmation(verb("retire", "have a live node drain, leave etcd, clean up and deregister"));
  withWaiting(retiring, "return once the order is given")
    .option("--destroy-cluster", "even if it is the last etcd member")
    .option("--cancel", "call a retirement off; steps already taken stay taken")
    .action((name: string, options: RetireOptions) => retire(session, name, options));
}
