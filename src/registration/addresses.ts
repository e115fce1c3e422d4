import { type ControlPlaneAddresses, familyOnFinding } from "../clusters/rules/primary-family.ts";
import { type Cluster, type Derived, updateSettings } from "../db/clusters.ts";
import type { Db, Statement } from "../db/db.ts";
import { parseCidr } from "../lib/cidr.ts";
import type { EventDraft, NodeRef } from "../lib/events.ts";
import type { Role } from "../lib/names.ts";
import { ADDRESS_CURE, localScopeOf, withFamilyFirst } from "../nodes/rules/addresses.ts";
import { blocksAround, describeOccupied } from "../nodes/rules/pod-cidrs.ts";
import { listControlPlaneAddresses } from "../nodes/store/addresses.ts";
import { readBlocksOver } from "../nodes/store/pod-cidrs.ts";

interface Newcomer {
  name: string;
  role: Role;
  addresses: string[];
  /** It is in a Kubernetes cluster already. */
  member: boolean | undefined;
}

/** What the addresses of new nodes change in the cluster's record. `known` is its control plane so far. */
export function changesFrom(cluster: Cluster, known: ControlPlaneAddresses[], newcomers: Newcomer[]): Partial<Derived> {
  const found = newcomers.flatMap((node) => (node.role === "control-plane" && node.member ? node : []));
  const primaryFamily = known.some(({ isBound }) => isBound) ? cluster.primaryFamily : familyOnFinding(cluster, found);
  const addresses = newcomers.flatMap((node) => node.addresses);
  const occupiedBlocks = [...new Set([...cluster.occupiedBlocks, ...blocksAround(addresses, cluster)])];
  return {
    ...(primaryFamily !== cluster.primaryFamily && { primaryFamily }),
    ...(occupiedBlocks.length > cluster.occupiedBlocks.length && { occupiedBlocks }),
  };
}

function warnOfSharing(node: NodeRef, address: string, known: ControlPlaneAddresses[]): EventDraft[] {
  const sharer = known.find(({ name, addresses }) => name !== node.name && addresses[0] === address);
  if (!sharer || localScopeOf(address)) return [];
  const message = `${node.name} has the address ${address}, as ${sharer.name} does. If both are running: ${ADDRESS_CURE}`;
  return [{ reason: "AddressShared", node, message, evidence: { address, sharedWith: sharer.name } }];
}

async function warnOfBlocks(db: Db, cluster: Cluster, node: NodeRef, added: string[], now: number) {
  const taken = await readBlocksOver(db, cluster, added.map(parseCidr), now);
  const held = taken.filter(({ resting, nodeId }) => !resting && nodeId !== node.id);
  return added.map(
    (block): EventDraft => ({
      reason: "PodCIDRWarning",
      node,
      message: `${node.name}: ${describeOccupied(block, held)}`,
    }),
  );
}

export interface AddressCheck {
  /** As it is once the statements have run. */
  cluster: Cluster;
  /** The node's, in the cluster's order. */
  addresses: string[];
  /** These go last in their batch: they raise the cluster's revision. */
  statements: Statement[];
  events: EventDraft[];
}

export async function examineAddresses(
  db: Db,
  before: Cluster,
  node: Newcomer & NodeRef,
  now: number,
): Promise<AddressCheck> {
  const known = node.role === "control-plane" ? await listControlPlaneAddresses(db, before.name) : [];
  const changes = changesFrom(before, known, [node]);
  const cluster = { ...before, ...changes };
  const addresses = withFamilyFirst(node.addresses, cluster.primaryFamily);
  const added = cluster.occupiedBlocks.filter((block) => !before.occupiedBlocks.includes(block));
  return {
    cluster,
    addresses,
    statements: Object.keys(changes).length > 0 ? updateSettings(db, before, changes) : [],
    events: [...warnOfSharing(node, addresses[0] ?? "", known), ...(await warnOfBlocks(db, before, node, added, now))],
  };
}
