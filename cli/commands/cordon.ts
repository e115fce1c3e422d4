import type { Command } from "commander";
import type { Cordon } from "../../src/nodes/rules/node-object.ts";
import { poll } from "../api/client.ts";
import type { Node } from "../api/replies.ts";
import type { FollowOptions } from "../follow.ts";
import { withDryRun, withWaiting } from "../options.ts";
import { getOne, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";

const POLL_SECONDS = 2;

type CordonOptions = ChangeOptions & FollowOptions;

async function awaitOrder(
  session: Session,
  ordered: Node,
  order: Cordon["order"],
  options: CordonOptions,
): Promise<void> {
  const { out } = session;
  const { name } = ordered;
  const deadline = Date.now() + (options.timeout ?? Infinity) * 1000;
  let shown: string | null = null;
  const read = (): Promise<Node> => getOne(session, kinds.node, name);
  for await (const node of poll(read, POLL_SECONDS, (text) => out.warn(text))) {
    const { id, cordon } = node;
    if (id !== ordered.id || cordon?.order !== order)
      throw new Error(`Something else has been done to ${name} meanwhile.`);
    if (cordon.status === "failed") throw new Error(`Cannot ${order} ${name}: ${cordon.message}`);
    if (cordon.message && cordon.message !== shown) out.note(cordon.message);
    shown = cordon.message;
    if (cordon.status === "done") return session.report(node, `${titleOf(kinds.node, name)} ${order}ed`, options);
    if (Date.now() > deadline) throw new Error(`Rollcall goes on trying to ${order} ${name}. ${cordon.message ?? ""}`);
  }
}

export function addCordonOrder(command: Command, session: Session, order: Cordon["order"]): void {
  withWaiting(withDryRun(command), "return once the order is given").action(
    async (name: string, options: CordonOptions) => {
      const path = `${await pathOf(session, kinds.node, name)}/${order}`;
      const node = await session.change<Node>({ method: "POST", path }, options);
      if (node && options.wait) await awaitOrder(session, node, order, options);
      else session.report(node, `${titleOf(kinds.node, name)} is being ${order}ed`, options);
    },
  );
}
