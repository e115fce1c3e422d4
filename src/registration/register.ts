import { type Cluster, requireSettings } from "../db/clusters.ts";
import { commit, type Db, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { formatCidr } from "../lib/cidr.ts";
import type { EventDraft } from "../lib/events.ts";
import type { Labels } from "../lib/labels.ts";
import { lazily } from "../lib/memoize.ts";
import { randomHex, sha256 } from "../lib/secrets/bytes.ts";
import { getOwnNode, refuseRemoved } from "../nodes/own-node.ts";
import { isAgentless, isOwnMachine } from "../nodes/rules/adopted.ts";
import { type Allocation, assignBlocks, screenClaims, withoutOccupied } from "../nodes/rules/pod-cidrs.ts";
import { heartbeatSecondsFor } from "../nodes/rules/policy.ts";
import { leavesInheritance } from "../nodes/rules/removal.ts";
import { recordHeartbeat } from "../nodes/store/heartbeats.ts";
import {
  findLiveNodes,
  findLiveNodesUnder,
  insertNodes,
  type NameHistory,
  type NewNode,
  type Node,
  readNameHistory,
  withdrawUnclaimed,
} from "../nodes/store/nodes.ts";
import { claimBlocks, readTakenBlocks, takeBlockTicket } from "../nodes/store/pod-cidrs.ts";
import { examineAddresses } from "./addresses.ts";
import { requireApproval } from "./approval.ts";
import { replaceNode } from "./replacement.ts";
import { checkPinned, machineHasNode, providerIdInUse } from "./rules/claims.ts";
import { isMisnamed, nameMismatch, shortName } from "./rules/host-names.ts";
import { checkRole } from "./rules/replacement.ts";
import { checkToken } from "./rules/tokens.ts";
import { type JoinToken, useToken } from "./store/tokens.ts";
import { authorizeJoin, type JoinAuthorization } from "./tokens.ts";
import { verifyMachine } from "./verification.ts";

export interface RegisterRequest {
  name: string;
  nonce: string;
  addresses: string[];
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

export interface Registration {
  node: Node;
  cluster: Cluster;
  isRepeat: boolean;
}

async function repeat(db: Db, { token }: JoinAuthorization, own: Node, request: RegisterRequest): Promise<Node> {
  // The first reply may have been lost after it took the token's last use, or its last second.
  checkToken(token, Date.now(), own.tokenId === token.id ? ["expired", "used-up"] : []);
  if (own.removedAt !== null) await refuseRemoved(db, own);
  checkRole(own, token.role);
  const { addresses, apiserverPort, kubeletVersion, agentVersion, providerId } = request;
  // A copy of the disk on another machine must not point the node's record at itself.
  if (providerId === null || own.providerId === null || providerId === own.providerId) {
    await recordHeartbeat(db, own.id, { addresses, apiserverPort, kubeletVersion, agentVersion }, Date.now());
  }
  return getOwnNode(db, own.id);
}

function checkProviderId(
  { existing, providerIdHolder: holder }: NameHistory,
  token: JoinToken,
  pending: Node | undefined,
): void {
  if (!holder || holder.id === pending?.id) return;
  if (holder.id !== existing?.id) throw providerIdInUse(holder);
  if (token.provider !== null) throw machineHasNode(holder, token.id);
}

async function checkHostName(db: Db, cluster: string, machine: RegisterRequest): Promise<void> {
  const host = shortName(machine.name);
  const aliases = await (host === machine.name
    ? findLiveNodesUnder(db, cluster, host)
    : findLiveNodes(db, cluster, "name", [host]));
  const own = aliases.find((node) => isAgentless(node) && isMisnamed(machine, node));
  if (own) throw nameMismatch(machine, own);
}

interface Attempt {
  isRetry: boolean;
  /** The same for each attempt of one request. */
  ticket(): Promise<number>;
}

async function chooseBlocks(
  db: Db,
  cluster: Cluster,
  wanted: string[],
  predecessor: Node | undefined,
  attempt: Attempt,
): Promise<Allocation> {
  const ticket = cluster.podCidrs.length > 0 ? await attempt.ticket() : 0;
  // Until the pool has been gone through once, a ticket's block is free, and so nearly always is a block that the node
  // comes with. So the first try reads nothing, however large the cluster; the commit checks.
  const taken = attempt.isRetry ? await readTakenBlocks(db, cluster, Date.now()) : [];
  const ofOthers = taken.filter(({ nodeId }) => nodeId !== predecessor?.id);
  return assignBlocks(wanted, cluster, ofOthers, ticket);
}

function eventsFor(node: NewNode, predecessor: Node | undefined, warnings: string[]): EventDraft[] {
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

/** An adopted node is already what it is: an agent adds to its record, and changes no fact in it. */
function carriedOver(adopted: Node, { labels, providerId }: RegisterRequest): Partial<NewNode> {
  const { role, adoptedAt, registeredAt, ready, everReady, apiserverReady, announcedStatus, cloud } = adopted;
  const kept = { role, adoptedAt, registeredAt, ready, everReady, apiserverReady, announcedStatus, cloud };
  return { ...kept, providerId: adopted.providerId ?? providerId, ownLabels: { ...labels, ...adopted.ownLabels } };
}

/** Returns the new node's id, or nothing if another request got in the way. */
async function admit(
  services: Services,
  { token, cluster }: JoinAuthorization,
  request: RegisterRequest & { nonceHash: string },
  history: NameHistory,
  attempt: Attempt,
): Promise<string | undefined> {
  const { db } = services;
  const now = Date.now();
  const { existing, lastRemoved } = history;
  const predecessor = existing ?? (leavesInheritance(lastRemoved?.removalCause ?? null) ? lastRemoved : undefined);
  const adopted = existing && isAgentless(existing) && isOwnMachine(existing, request) ? existing : undefined;
  const pending = existing?.lastSeen === null ? existing : adopted;

  checkToken(token, now);
  if (predecessor) checkRole(predecessor, token.role);
  checkProviderId(history, token, pending);
  if (pending && !adopted) checkPinned(pending, request.providerId);
  if (request.member && !existing) await checkHostName(db, cluster.name, request);
  await verifyMachine(services, token, request);
  const approval = await requireApproval(db, token, request, now);
  const vacate = existing && !pending ? await replaceNode(services, cluster, existing, request, now) : [];
  if (!vacate) return undefined;

  const id = pending?.id ?? randomHex(16);
  const found = await examineAddresses(db, cluster, { ...request, id, role: token.role }, now);
  const kept = predecessor?.podCidrs ?? [];
  // A block that is in use cannot be changed, whatever lies in it.
  const isInUse = adopted || request.member;
  const claimed = screenClaims(request.podCidrs, kept, cluster);
  const wanted = [...claimed.blocks, ...(isInUse ? kept : withoutOccupied(kept, found.cluster))];
  const { blocks, warnings } = await chooseBlocks(db, found.cluster, wanted, predecessor, attempt);
  const node: NewNode = {
    id,
    cluster: cluster.name,
    name: request.name,
    role: token.role,
    providerId: request.providerId,
    podCidrs: blocks.map(formatCidr),
    adminLabels: predecessor?.adminLabels,
    tokenLabels: token.labels,
    ownLabels: request.labels,
    taints: predecessor?.taints,
    revision: pending?.revision,
    createdAt: pending?.createdAt ?? now,
    nonceHash: request.nonceHash,
    tokenId: token.id,
    registeredAt: now,
    registeredFrom: request.from,
    lastSeen: now,
    heardSince: now,
    // Until its first heartbeat, its silence says nothing about Rollcall.
    writtenOff: true,
    intervalSeconds: heartbeatSecondsFor(token.role, cluster.policy),
    addresses: found.addresses,
    apiserverPort: request.apiserverPort,
    kubeletVersion: request.kubeletVersion,
    agentVersion: request.agentVersion,
    member: request.member,
    announcedStatus: "Joining",
    ...(adopted && carriedOver(adopted, request)),
  };
  const claims = blocks.map((block) => ({ nodeId: node.id, block }));
  const done = await commit(db, [
    requireSettings(db, cluster),
    ...useToken(db, token.id, request.from, now),
    ...approval,
    ...vacate,
    ...withdrawUnclaimed(db, pending ? [pending] : []),
    ...claimBlocks(db, cluster, claims, predecessor ? [predecessor.id] : [], now),
    ...insertNodes(db, [node]),
    ...insertEvents(
      db,
      cluster.name,
      [...eventsFor(node, predecessor, [...claimed.warnings, ...warnings]), ...found.events],
      now,
    ),
    ...found.statements,
  ]);
  return done ? node.id : undefined;
}

export async function register(
  services: Services,
  presented: JoinAuthorization,
  given: RegisterRequest,
): Promise<Registration> {
  const { db } = services;
  const request = { ...given, nonceHash: await sha256(given.nonce) };
  const ticket = lazily(() => takeBlockTicket(db, presented.cluster.name));
  return untilCommitted(async (isRetry) => {
    const authorization = isRetry ? await authorizeJoin(db, presented.token.hash) : presented;
    const { cluster } = authorization;
    const history = await readNameHistory(db, cluster.name, request);
    if (history.own) return { node: await repeat(db, authorization, history.own, request), cluster, isRepeat: true };
    const id = await admit(services, authorization, request, history, { isRetry, ticket });
    return id === undefined ? undefined : { node: await getOwnNode(db, id), cluster, isRepeat: false };
  });
}
