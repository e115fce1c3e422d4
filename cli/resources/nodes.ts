import { parseSelector } from "../../src/endpoints/rules/selector.ts";
import { parseNodeName } from "../../src/lib/names.ts";
import type { Event, Node } from "../api/replies.ts";
import { messageOf, UsageError } from "../errors.ts";
import type { Session } from "../session.ts";
import { readHistory } from "./history.ts";
import { findOne, kinds, pathOf } from "./kinds.ts";

export function selectorTest(selector: string | undefined): (node: Node) => boolean {
  if (selector === undefined) return () => true;
  try {
    const matches = parseSelector(selector);
    return (node) => matches(node.labels);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

/** The machines that have held a name, the last to be removed first. */
export async function removedTenures(session: Session, name: string): Promise<Node[]> {
  const client = await session.client();
  const tenures: Node[] = [];
  for await (const node of client.items<Node>(await pathOf(session, kinds.node), { removed: true })) {
    // The list is in name order.
    if (node.name > name) break;
    if (node.name === name) tenures.push(node);
  }
  return tenures.sort((a, b) => (b.removed?.at ?? "").localeCompare(a.removed?.at ?? ""));
}

/** The node that holds a name, or else the last one that did. */
export async function findTenure(session: Session, given: string): Promise<Node> {
  const name = parseNodeName(given);
  const node = (await findOne<Node>(session, kinds.node, name)) ?? (await removedTenures(session, name))[0];
  if (!node) throw new Error(`Cluster ${await session.cluster()} has never had a node named ${name}.`);
  return node;
}

/** The latest, oldest first. */
export async function readEvents(
  session: Session,
  { limit, node }: { limit: number; node?: string },
): Promise<Event[]> {
  return readHistory(session, await pathOf(session, kinds.event), { node }, limit);
}
