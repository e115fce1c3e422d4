import { setConditions } from "../db/conditions.ts";
import type { Db } from "../db/db.ts";
import { rfc3339 } from "../lib/events.ts";
import { Problem } from "../lib/problem.ts";
import { removalCauses } from "./rules/removal.ts";
import { findNodeById, type Node } from "./store/nodes.ts";
import { findTombstone } from "./store/tombstones.ts";

export function nodeRemoved({
  name,
  removedAt,
  removalCause,
}: Pick<Node, "name" | "removedAt" | "removalCause">): Problem {
  const why = removalCause === null ? "" : `: ${removalCauses[removalCause]}`;
  return new Problem(
    "node_removed",
    `Node ${name} was removed at ${rfc3339(removedAt)}${why}. The machine can come back only as a new node, with a new nonce.`,
  );
}

/** A node that was taken for re-imaged cannot call, since its disk is gone. One that does was pushed out by another. */
export async function refuseRemoved(db: Db, node: Node): Promise<never> {
  if (node.removalCause === "Reimaged") {
    const message =
      `${node.name} was replaced as re-imaged, but its old agent has just called. ` +
      "The machine that has its name now may be an impostor with a stolen join token.";
    const event = {
      reason: "ReplacedNodeCalled",
      node,
      message,
      evidence: { removedAt: rfc3339(node.removedAt) },
    } as const;
    await setConditions(db, node.cluster, [{ subject: `replaced/${node.name}`, state: node.id, event }], Date.now());
  }
  throw nodeRemoved(node);
}

export function unknownNode(): Problem {
  return new Problem("unknown_node", "Rollcall has no record of this node. Register again.");
}

/** The node behind a credential whose signature is good. */
export async function getOwnNode(db: Db, id: string): Promise<Node> {
  const node = await findNodeById(db, id);
  if (!node) {
    const tombstone = await findTombstone(db, id);
    throw tombstone ? nodeRemoved(tombstone) : unknownNode();
  }
  if (node.removedAt !== null) await refuseRemoved(db, node);
  return node;
}
