import type { Cluster } from "../db/clusters.ts";
import { commit, type Db, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { rfc3339 } from "../lib/events.ts";
import { parseLabels, type Taint } from "../lib/labels.ts";
import { Problem, quote, withFlag } from "../lib/problem.ts";
import { ring } from "./doorbell/ring.ts";
import { getOwnNode } from "./own-node.ts";
import { publishApiservers } from "./publish.ts";
import { isHeartbeating, statusOf } from "./rules/health.ts";
import { requestResync } from "./store/memberships.ts";
import { editNode, findLiveNode, type Node } from "./store/nodes.ts";
import { removeNodes } from "./store/removals.ts";
import { requireUnchanged } from "./store/roll.ts";

export async function getNode(db: Db, cluster: string, name: string): Promise<Node> {
  const node = await findLiveNode(db, cluster, name);
  if (node) return node;
  const cause = `Cluster ${cluster} has no node named ${name}.`;
  throw new Problem("node_not_found", {
    http: `${cause} For removed ones, list ?removed=true.`,
    command: `${cause} For removed ones, run: rollcall get nodes --removed`,
  });
}

export async function leave(services: Services, id: string, cause: "Left" | "Reset"): Promise<void> {
  const { db } = services;
  const node = await untilCommitted(async () => {
    const node = await getOwnNode(db, id);
    const removal = { node, cause, evidence: { lastSeen: rfc3339(node.lastSeen) } };
    return (await commit(db, removeNodes(db, node.cluster, [removal], Date.now()))) ? node : undefined;
  });
  if (node.role === "control-plane") await publishApiservers(services, node.cluster);
}

export interface Deletion {
  name: string;
  /** The tenure that the admin means. */
  id?: string | undefined;
  force: boolean;
}

export async function deleteNode(services: Services, cluster: Cluster, { name, id, force }: Deletion): Promise<Node> {
  const { db } = services;
  let tenure = id;
  const removed = await untilCommitted(async () => {
    const now = Date.now();
    const node = await getNode(db, cluster.name, name);
    // A retry must not fall on a successor that took the name meanwhile.
    tenure ??= node.id;
    if (node.id !== tenure) {
      throw new Problem(
        "node_id_mismatch",
        `The name ${name} now belongs to node ${node.id}, not to ${quote(tenure)}.`,
      );
    }
    const lastSeen = rfc3339(node.lastSeen);
    if (!force && isHeartbeating(node, cluster.policy, now)) {
      throw new Problem(
        "node_alive",
        withFlag("force", (flag) => `Node ${name} was heard at ${lastSeen}. Add ${flag} to delete it all the same.`),
      );
    }
    const evidence = { force, status: statusOf(node, cluster.policy, now), lastSeen };
    const done = await commit(db, [
      ...(force ? [] : [requireUnchanged(db, "lastSeen", [node])]),
      ...removeNodes(db, cluster.name, [{ node, cause: "Deleted", evidence }], now),
    ]);
    return done ? { ...node, removedAt: now, removalCause: "Deleted" as const, keptBecause: null } : undefined;
  });
  await ring(services, cluster.name, [removed.id]);
  if (removed.role === "control-plane") await publishApiservers(services, cluster.name);
  return removed;
}

export interface NodePatch {
  /** Merged into the admin's labels. Null takes one away. */
  labels?: Record<string, string | null> | undefined;
  taints?: Taint[] | undefined;
}

export function patchNode(db: Db, cluster: string, name: string, patch: NodePatch): Promise<Node> {
  return untilCommitted(async () => {
    const node = await getNode(db, cluster, name);
    const merged = Object.entries({ ...node.adminLabels, ...patch.labels });
    const kept = merged.flatMap(([key, value]) => (value === null ? [] : [[key, value] as const]));
    const edit = { adminLabels: parseLabels(Object.fromEntries(kept)), taints: patch.taints ?? node.taints };
    const message = `Changed the labels or taints of ${name}.`;
    const done = await commit(db, [
      ...editNode(db, node, edit),
      requestResync(db, node.id, Date.now()),
      ...insertEvents(db, cluster, [{ reason: "NodeUpdated", node, message, evidence: { ...patch } }], Date.now()),
    ]);
    return done ? { ...node, ...edit } : undefined;
  });
}
