import type { Cluster } from "../db/clusters.ts";
import { type Cidr, formatCidr } from "../lib/cidr.ts";
import type { EventDraft } from "../lib/events.ts";
import type { Labels } from "../lib/labels.ts";
import { chooseAddresses } from "../nodes/rules/addresses.ts";
import { heartbeatSecondsFor } from "../nodes/rules/policy.ts";
import type { NewNode, Node } from "../nodes/store/nodes.ts";
import type { JoinAuthorization } from "./tokens.ts";

export interface RegisterRequest {
  name: string;
  nonceHash: string;
  addresses: string[];
  /** Of its other interfaces. */
  candidateAddresses: string[];
  providerId: string | null;
  labels: Labels;
  kubeletVersion: string | undefined;
  agentVersion: string | undefined;
  apiserverPort: number;
  /** The blocks that the machine already uses, as after a restore of the database. */
  podCidrs: string[];
  /** The machine is in a Kubernetes cluster already. */
  member: boolean | undefined;
  /** Where the request came from. */
  from: string | null;
}

export type RegisteredNode = NewNode &
  Pick<Node, "podCidrs" | "adminLabels" | "tokenLabels" | "ownLabels" | "taints" | "intervalSeconds">;

export interface Registration {
  node: RegisteredNode;
  cluster: Cluster;
  isRepeat: boolean;
}

/** With the addresses that the cluster's settings choose. */
export function withChosenAddresses(request: RegisterRequest, { nodeAddressCidrs }: Cluster): RegisterRequest {
  return { ...request, addresses: chooseAddresses(request.addresses, request.candidateAddresses, nodeAddressCidrs) };
}

/** The record of a machine that inherits nothing. */
export function newNode(
  id: string,
  { token, cluster }: JoinAuthorization,
  request: RegisterRequest,
  blocks: Cidr[],
  now: number,
): RegisteredNode {
  return {
    id,
    cluster: cluster.name,
    name: request.name,
    role: token.role,
    providerId: request.providerId,
    podCidrs: blocks.map(formatCidr),
    adminLabels: {},
    tokenLabels: token.labels,
    ownLabels: request.labels,
    taints: [],
    createdAt: now,
    nonceHash: request.nonceHash,
    tokenId: token.id,
    registeredAt: now,
    registeredFrom: request.from,
    lastSeen: now,
    heardSince: now,
    // Until its first heartbeat, its silence says nothing about Rollcall.
    writtenOff: true,
    intervalSeconds: heartbeatSecondsFor(token.role, cluster.policy),
    addresses: request.addresses,
    apiserverPort: request.apiserverPort,
    kubeletVersion: request.kubeletVersion,
    agentVersion: request.agentVersion,
    member: request.member,
    isDeclaredMember: request.member,
    announcedStatus: "Joining",
  };
}

export function registrationEvents(node: NewNode, predecessor: Node | undefined, warnings: string[]): EventDraft[] {
  const evidence = {
    tokenId: node.tokenId,
    from: node.registeredFrom,
    addresses: node.addresses,
    providerID: node.providerId,
    podCIDRs: node.podCidrs,
    predecessor: predecessor?.id === node.id ? undefined : predecessor?.id,
  };
  return [
    { reason: "NodeRegistered", node, message: `${node.name} registered as a ${node.role} node.`, evidence },
    ...warnings.map((warning): EventDraft => ({ reason: "PodCIDRWarning", node, message: `${node.name}: ${warning}` })),
  ];
}
