import { type Cluster, getCluster, requireSettings } from "../db/clusters.ts";
import { setConditions } from "../db/conditions.ts";
import { commit, type Db, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import { formatCidr, readCidr } from "../lib/cidr.ts";
import type { Condition, EventDraft } from "../lib/events.ts";
import { findBlocks } from "./free-blocks.ts";
import { getOwnNode } from "./own-node.ts";
import { honourBlocks } from "./rules/pod-cidrs.ts";
import { type Node, setPodCidrs } from "./store/nodes.ts";
import { type BlockClaim, claimBlocks, readBlocksOver, takeBlockTickets } from "./store/pod-cidrs.ts";

/** For a node about to join that registered before the cluster had ranges. */
export async function giveMissingBlocks(db: Db, caller: Node): Promise<void> {
  if (caller.podCidrs.length > 0) return;
  await untilCommitted(async () => {
    const now = Date.now();
    const [cluster, node] = await Promise.all([getCluster(db, caller.cluster), getOwnNode(db, caller.id)]);
    if (cluster.bootstrap !== "kubeadm" || cluster.podCidrs.length === 0 || node.podCidrs.length > 0) return true;
    const { blocks } = await findBlocks(
      db,
      cluster,
      { wanted: [], ticket: await takeBlockTickets(db, cluster.name) },
      now,
    );
    const done = await commit(db, [
      requireSettings(db, cluster),
      ...setPodCidrs(db, [{ node, podCidrs: blocks.map(formatCidr) }]),
      ...claimBlocks(
        db,
        cluster,
        blocks.map((block) => ({ nodeId: node.id, block })),
        [],
        now,
      ),
    ]);
    return done || undefined;
  });
}

interface Sighting {
  node: Node;
  onObject: string[];
}

const subjectOf = (node: Node): string => `pod-cidr/${node.id}`;

/** Returns a condition for each Node object that there is something to warn of. */
async function followObjects(db: Db, cluster: Cluster, differing: Sighting[], now: number): Promise<Condition[]> {
  const wanted = differing
    .flatMap(({ onObject }) => onObject.map(readCidr))
    .filter((block) => typeof block !== "string");
  const taken = await readBlocksOver(db, cluster, wanted, now);
  const adopted: { node: Node; podCidrs: string[] }[] = [];
  const claims: BlockClaim[] = [];
  const conditions: Condition[] = [];
  for (const { node, onObject } of differing) {
    const { blocks, warnings } = honourBlocks(
      onObject,
      cluster,
      taken.filter(({ nodeId }) => nodeId !== node.id),
    );
    const event: EventDraft = {
      reason: "PodCIDRWarning",
      node,
      message: `The Node object ${node.name}: ${warnings.join(" ")}`,
    };
    if (warnings.length > 0) conditions.push({ subject: subjectOf(node), state: onObject.join(), event });
    const podCidrs = blocks.map(formatCidr);
    if (blocks.length < onObject.length || podCidrs.join() === node.podCidrs.join()) continue;
    const held = blocks.map((block) => ({ ...block, nodeId: node.id, resting: false, releasedAt: null }));
    adopted.push({ node, podCidrs });
    taken.push(...held);
    claims.push(...held.map((block) => ({ nodeId: node.id, block })));
  }
  const events = adopted.map(({ node, podCidrs }): EventDraft => {
    return { reason: "NodeUpdated", node, message: `${node.name} has ${podCidrs.join(", ")} on its Node object.` };
  });
  // If this loses a race, the next report finds the same difference.
  await commit(db, [
    ...setPodCidrs(db, adopted),
    ...claimBlocks(
      db,
      cluster,
      claims,
      adopted.map(({ node }) => node.id),
      now,
    ),
    ...insertEvents(db, cluster.name, events, now),
  ]);
  return conditions;
}

/** A block on a Node object cannot be changed, so the record follows it, unless another node holds that block. */
export async function adoptBlocks(db: Db, cluster: Cluster, seen: Sighting[]): Promise<void> {
  const now = Date.now();
  const differing = seen.filter(
    ({ node, onObject }) => onObject.length > 0 && onObject.join() !== node.podCidrs.join(),
  );
  const raised = differing.length > 0 ? await followObjects(db, cluster, differing, now) : [];
  const warnedOf = new Set(raised.map(({ subject }) => subject));
  const cleared = seen.map(({ node }) => ({ subject: subjectOf(node), state: "" }));
  await setConditions(db, cluster.name, [...raised, ...cleared.filter(({ subject }) => !warnedOf.has(subject))], now);
}
