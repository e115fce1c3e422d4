import { readNameHolders } from "../backups/store/restores.ts";
import { type Cluster, clusterNotFound, type Derived, requireSettings, updateSettings } from "../db/clusters.ts";
import { commit, type Db, type Statement, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import type { Component } from "../kubeadm/rules/components.ts";
import { componentsOf } from "../kubeadm/rules/components.ts";
import { newMembership } from "../kubeadm/rules/membership.ts";
import { wasBuiltByRollcall } from "../kubeadm/rules/state.ts";
import {
  insertMemberships,
  readRemovedMembers,
  readSnapshot,
  replaceState,
  type Snapshot,
  type StoredNode,
  saveMemberships,
} from "../kubeadm/store.ts";
import { type Cidr, formatCidr } from "../lib/cidr.ts";
import type { EventDraft } from "../lib/events.ts";
import { formatTaint } from "../lib/labels.ts";
import { Problem } from "../lib/problem.ts";
import { randomHex } from "../lib/secrets/bytes.ts";
import { publishApiservers } from "../nodes/publish.ts";
import { withFamilyFirst } from "../nodes/rules/addresses.ts";
import { isAgentless } from "../nodes/rules/adopted.ts";
import { describeOccupied, honourBlocks } from "../nodes/rules/pod-cidrs.ts";
import { listControlPlaneAddresses } from "../nodes/store/addresses.ts";
import { findLiveNodes, insertNodes, type NewNode, type Node, withdrawUnclaimed } from "../nodes/store/nodes.ts";
import { claimBlocks, readTakenBlocks } from "../nodes/store/pod-cidrs.ts";
import { changesFrom } from "./addresses.ts";
import { adoptionWarnings, withRecordedRole } from "./rules/adoption-warnings.ts";
import { apiserverPortFromLabels } from "./rules/distributions.ts";
import type { FoundNode } from "./rules/found-nodes.ts";
import { shortName } from "./rules/host-names.ts";
import { type Inventory, mergeAdoption } from "./rules/inventory.ts";

export interface Adopted {
  /** As they are, or would be, on the roll. */
  nodes: FoundNode[];
  components: Component[];
  warnings: string[];
}

/** A providerID that two nodes share names at most one of them, so it is evidence for neither. */
function withUniqueProviderIds(nodes: FoundNode[], holders: Node[], warnings: string[]): FoundNode[] {
  const names = new Set(nodes.map(({ name }) => name));
  const sharers = Map.groupBy([...nodes, ...holders.filter(({ name }) => !names.has(name))], (node) => node.providerId);
  return nodes.map((node) => {
    const other =
      node.providerId === null ? undefined : sharers.get(node.providerId)?.find(({ name }) => name !== node.name);
    if (other)
      warnings.push(`${node.name}: ${other.name} also has the providerID ${node.providerId}. It was left out.`);
    return other ? { ...node, providerId: null } : node;
  });
}

function recordFor(cluster: Cluster, found: FoundNode, before: Node | undefined, now: number): NewNode {
  const { labels, uid: _, ...facts } = found;
  const isRepeat = before !== undefined && isAgentless(before);
  const health = {
    // A fresh grace period, however old the file is.
    lastSeen: now,
    heardSince: now,
    registeredAt: now,
    adoptedAt: now,
    intervalSeconds: cluster.policy.heartbeatSeconds,
    everReady: true,
    apiserverReady: found.ready && found.role === "control-plane" && found.addresses.length > 0,
    announcedStatus: found.ready ? ("Ready" as const) : ("NotReady" as const),
  };
  return {
    id: randomHex(16),
    cluster: cluster.name,
    createdAt: now,
    ...before,
    ...facts,
    ...health,
    ...(isRepeat && { registeredAt: before.registeredAt, adoptedAt: before.adoptedAt }),
    ...(before?.providerId !== found.providerId && { cloud: null, keptBecause: null }),
    taints: before?.taints.length ? before.taints : found.taints,
    ownLabels: labels,
    apiserverPort: apiserverPortFromLabels(labels) ?? before?.apiserverPort,
    revision: before ? before.revision + 1 : 0,
  };
}

function withFreeBlocks(
  cluster: Cluster,
  node: FoundNode,
  taken: Cidr[],
  warnings: string[],
): { node: FoundNode; blocks: Cidr[] } {
  const { blocks, warnings: found } = honourBlocks(node.podCidrs, cluster, taken);
  warnings.push(...found.map((warning) => `${node.name}: ${warning}`));
  taken.push(...blocks);
  return { node: { ...node, podCidrs: blocks.map(formatCidr) }, blocks };
}

interface Entry {
  node: FoundNode;
  blocks: Cidr[];
  record: NewNode;
  isNew: boolean;
}

interface Intake {
  entries: Entry[];
  /** A node with an agent speaks for itself, so its record is left alone. */
  withAgent: FoundNode[];
  /** Pending and adopted records, which are written anew under the same id. */
  replaced: Node[];
  /** Removed records of these names. What they left in Kubernetes is in use, and no longer to be cleaned up. */
  earlier: StoredNode[];
  changes: Partial<Derived>;
  warnings: string[];
}

async function planIntake(
  db: Db,
  { cluster, nodes, state }: Snapshot,
  inventory: Inventory,
  now: number,
): Promise<Intake> {
  const names = inventory.nodes.map(({ name }) => name);
  const providerIds = inventory.nodes.flatMap(({ providerId }) => providerId ?? []);
  const hosts = names.filter((name) => name.includes(".")).map(shortName);
  const [named, aliases, holders, held, controlPlane, removed] = await Promise.all([
    findLiveNodes(db, cluster.name, "name", names),
    findLiveNodes(db, cluster.name, "name", hosts),
    findLiveNodes(db, cluster.name, "providerId", providerIds),
    readTakenBlocks(db, cluster, now),
    listControlPlaneAddresses(db, cluster.name),
    readRemovedMembers(db, cluster.name),
  ]);
  const records = new Map(named.map((node) => [node.name, node]));
  const hasAgent = ({ name }: { name: string }): boolean => records.get(name)?.nonceHash != null;
  const listed = inventory.nodes.map((node) => withRecordedRole(node, records.get(node.name)));
  const unclaimed = listed.filter((node) => !hasAgent(node));
  const replaced = named.filter((node) => !hasAgent(node));
  const earlier = removed.filter((node) => names.includes(node.name) && !hasAgent(node));

  const givenUp = new Set([...replaced, ...earlier].map(({ id }) => id));
  const taken: Cidr[] = held.filter(({ nodeId }) => !givenUp.has(nodeId));
  const warnings = [...inventory.warnings, ...adoptionWarnings(inventory.nodes, { records, aliases, others: nodes })];
  const members = inventory.nodes.map((node) => ({ ...node, member: true }));
  const changes = changesFrom(cluster, controlPlane, members);
  const entries = withUniqueProviderIds(unclaimed, holders, warnings).map((found) => {
    const addresses = withFamilyFirst(found.addresses, changes.primaryFamily ?? cluster.primaryFamily);
    const { node, blocks } = withFreeBlocks(cluster, { ...found, addresses }, taken, warnings);
    const before = records.get(node.name);
    const record = {
      ...recordFor(cluster, node, before, now),
      ...(wasBuiltByRollcall(state) && { apiserverReady: false }),
    };
    return { node, blocks, record, isNew: !before || !isAgentless(before) };
  });
  const inUse = [
    ...held.filter(({ nodeId, resting }) => !resting && !givenUp.has(nodeId)),
    ...entries.flatMap(({ record, blocks }) => blocks.map((block) => ({ ...block, nodeId: record.id }))),
  ];
  const occupied = changes.occupiedBlocks?.filter((block) => !cluster.occupiedBlocks.includes(block)) ?? [];
  warnings.push(...occupied.map((block) => describeOccupied(block, inUse)));
  return { entries, withAgent: listed.filter(hasAgent), replaced, earlier, changes, warnings };
}

function writeIntake(db: Db, cluster: Cluster, { entries, replaced, earlier }: Intake, now: number): Statement[] {
  const records = entries.map(({ record }) => record);
  const settled = earlier.map((node) => ({ ...node, membership: null }));
  const givenUp = [...replaced, ...earlier].map(({ id }) => id);
  const claims = entries.flatMap(({ record, blocks }) => blocks.map((block) => ({ nodeId: record.id, block })));
  const memberships = entries
    .filter(({ isNew }) => isNew)
    .map(({ node, record }) => ({
      nodeId: record.id,
      state: { ...newMembership("joined", node.taints.map(formatTaint)), nodeUid: node.uid },
    }));
  return [
    ...saveMemberships(db, settled, now),
    ...withdrawUnclaimed(db, replaced),
    ...insertNodes(db, records),
    ...insertMemberships(db, cluster.name, memberships),
    ...claimBlocks(db, cluster, claims, givenUp, now),
  ];
}

function adoptionEvent({ entries, warnings }: Intake, isFirst: boolean): EventDraft {
  const pause = isFirst ? " The cluster is paused, so that you can see what Rollcall would do." : "";
  const message = `Adopted ${entries.filter(({ isNew }) => isNew).length} new node(s).${pause}`;
  return { reason: "ClusterAdopted", message, evidence: { warnings: warnings.slice(0, 50) } };
}

/** An agent adopts unasked, perhaps from an etcd that was restored by hand. Only an admin brings back a removed node. */
export async function withoutRemovedNodes(db: Db, cluster: string, inventory: Inventory): Promise<Inventory> {
  const holders = await readNameHolders(
    db,
    cluster,
    inventory.nodes.map(({ name }) => name),
  );
  const isRemoved = ({ name }: FoundNode): boolean => holders.get(name)?.removedAt != null;
  const warnings = inventory.nodes
    .filter(isRemoved)
    .map(({ name }) => `${name}: it was removed from the roll, and stays so.`);
  return {
    ...inventory,
    nodes: inventory.nodes.filter((node) => !isRemoved(node)),
    warnings: [...inventory.warnings, ...warnings],
  };
}

/** Records a cluster that something else built. It changes nothing there, and can be repeated or sent in parts. */
export async function adopt(
  services: Services,
  clusterName: string,
  inventory: Inventory,
  dryRun: boolean,
): Promise<Adopted> {
  const { db } = services;
  const adopted = await untilCommitted(async () => {
    const now = Date.now();
    const snapshot = await readSnapshot(db, { cluster: clusterName });
    if (!snapshot) throw clusterNotFound(clusterName);
    const { cluster, state } = snapshot;
    const intake = await planIntake(db, snapshot, inventory, now);
    const adoption = mergeAdoption(state.adoption, inventory, now);
    const isFirst = !state.adoption && !state.clusterInfo;
    if (isFirst && cluster.podCidrs.length > 0) {
      intake.warnings.push("The cluster has podCIDRs, so Rollcall allocates blocks. Make sure that nothing else does.");
    }
    const nodes = [...intake.entries.map(({ node }) => node), ...intake.withAgent].sort((a, b) =>
      a.name < b.name ? -1 : 1,
    );
    const result = { nodes, components: componentsOf(adoption), warnings: intake.warnings };
    if (dryRun) return result;

    const clusterInfo = state.clusterInfo && { ...state.clusterInfo, soleMember: null };
    const changes = { ...intake.changes, ...(isFirst && { paused: true }) };
    const done = await commit(db, [
      ...(Object.keys(changes).length > 0 ? updateSettings(db, cluster, changes) : [requireSettings(db, cluster)]),
      ...replaceState(db, snapshot, { ...snapshot, state: { ...state, adoption, clusterInfo, initLock: null } }),
      ...writeIntake(db, cluster, intake, now),
      ...insertEvents(db, clusterName, [adoptionEvent(intake, isFirst)], now),
    ]);
    return done ? result : undefined;
  });
  if (!dryRun) await publishApiservers(services, clusterName);
  return adopted;
}

export function clusterToAdopt({ role, cluster }: Pick<Node, "role" | "cluster">): string {
  if (role === "control-plane") return cluster;
  throw new Problem("role_mismatch", "Only a control-plane node can have its cluster adopted.");
}
