import { type Cluster, getCluster, requireSettings } from "../db/clusters.ts";
import { commit, type Db, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import { type Cidr, parseCidr } from "../lib/cidr.ts";
import type { EventDraft } from "../lib/events.ts";
import { Problem } from "../lib/problem.ts";
import { randomHex } from "../lib/secrets/bytes.ts";
import { honourBlocks, obstacleToBlock } from "../nodes/rules/pod-cidrs.ts";
import { findLiveNodes, insertNodes, type NewNode, type Node, withdrawUnclaimed } from "../nodes/store/nodes.ts";
import { type BlockClaim, claimBlocks, readBlocksOver } from "../nodes/store/pod-cidrs.ts";
import type { NodeManifest } from "./rules/node-manifests.ts";

const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Whether a manifest has anything to write. Sending a file twice is harmless, also after its machines have booted. */
function isNews(manifest: NodeManifest, node: Node | undefined): boolean {
  if (!node) return true;
  const sameIntent = isSame([manifest.labels, manifest.taints], [node.adminLabels, node.taints]);
  if (node.lastSeen === null) {
    return !sameIntent || !isSame([manifest.providerId, manifest.podCidrs], [node.providerId, node.podCidrs]);
  }
  if (sameIntent) return false;
  const cause = `A machine has already registered as ${node.name}.`;
  throw new Problem("name_in_use", {
    http: `${cause} Change its labels and taints with PATCH on that node.`,
    command: `${cause} Change it with rollcall label node, or rollcall taint node.`,
  });
}

async function checkProviderIds(db: Db, cluster: string, manifests: NodeManifest[]): Promise<void> {
  const rewritten = new Set(manifests.map(({ name }) => name));
  const holders = await findLiveNodes(
    db,
    cluster,
    "providerId",
    manifests.flatMap(({ providerId }) => providerId ?? []),
  );
  const claimed = new Map<string, string>();
  for (const { name, providerId } of [...holders.filter((holder) => !rewritten.has(holder.name)), ...manifests]) {
    if (providerId === null) continue;
    const other = claimed.get(providerId);
    if (other) throw new Problem("provider_id_in_use", `${name} and ${other} both have the providerID ${providerId}.`);
    claimed.set(providerId, name);
  }
}

function reserveBlocks(
  cluster: Cluster,
  records: NewNode[],
  taken: Cidr[],
): { claims: BlockClaim[]; warnings: string[] } {
  const claims: BlockClaim[] = [];
  const warnings: string[] = [];
  for (const { id, name, podCidrs = [] } of records) {
    for (const block of podCidrs.map(parseCidr)) {
      const obstacle = obstacleToBlock(block, cluster, taken);
      if (obstacle) throw new Problem("cidr_conflict", `${name}: ${obstacle}`);
      claims.push({ nodeId: id, block });
      taken.push(block);
    }
    warnings.push(...honourBlocks(podCidrs, cluster, []).warnings.map((warning) => `${name}: ${warning}`));
  }
  return { claims, warnings };
}

function recordFor(cluster: string, manifest: NodeManifest, before: Node | undefined, now: number): NewNode {
  const { labels, ...rest } = manifest;
  return {
    ...rest,
    cluster,
    adminLabels: labels,
    announcedStatus: "Pending",
    id: before?.id ?? randomHex(16),
    revision: before ? before.revision + 1 : 0,
    createdAt: before?.createdAt ?? now,
  };
}

function eventFor(node: NewNode): EventDraft {
  return node.revision === 0
    ? { reason: "NodeCreated", node, message: `Created ${node.name} ahead of its machine.` }
    : { reason: "NodeUpdated", node, message: `Changed the record that waits for ${node.name}.` };
}

/** Creates or updates the records of nodes whose machines are yet to boot: all of them, or none. */
export async function createPendingNodes(
  db: Db,
  clusterName: string,
  manifests: NodeManifest[],
): Promise<{ nodes: Node[]; warnings: string[] }> {
  const names = manifests.map(({ name }) => name);
  const readNodes = async (): Promise<Map<string, Node>> =>
    new Map((await findLiveNodes(db, clusterName, "name", names)).map((node) => [node.name, node]));

  const warnings = await untilCommitted(async () => {
    const now = Date.now();
    const cluster = await getCluster(db, clusterName);
    const existing = await readNodes();
    const news = manifests.filter((manifest) => isNews(manifest, existing.get(manifest.name)));
    await checkProviderIds(db, clusterName, news);

    const records = news.map((manifest) => recordFor(clusterName, manifest, existing.get(manifest.name), now));
    const replaced = news.flatMap(({ name }) => existing.get(name) ?? []);
    const replacedIds = new Set(replaced.map(({ id }) => id));
    const wanted = news.flatMap(({ podCidrs }) => podCidrs.map(parseCidr));
    const taken = (await readBlocksOver(db, cluster, wanted, now)).filter(({ nodeId }) => !replacedIds.has(nodeId));
    const { claims, warnings } = reserveBlocks(cluster, records, taken);

    const done = await commit(db, [
      requireSettings(db, cluster),
      ...withdrawUnclaimed(db, replaced),
      ...insertNodes(db, records),
      ...claimBlocks(db, cluster, claims, [...replacedIds], now),
      ...insertEvents(db, clusterName, records.map(eventFor), now),
    ]);
    return done ? warnings : undefined;
  });
  const nodes = await readNodes();
  return { nodes: names.flatMap((name) => nodes.get(name) ?? []), warnings };
}
