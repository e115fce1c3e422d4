import { type Cluster, requireSettings } from "../db/clusters.ts";
import { commit, type Db, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { lazily } from "../lib/memoize.ts";
import { randomHex } from "../lib/secrets/bytes.ts";
import { findBlocks } from "../nodes/free-blocks.ts";
import { getOwnNode, nodeRemoved, refuseRemoved } from "../nodes/own-node.ts";
import { isAgentless, isOwnMachine } from "../nodes/rules/adopted.ts";
import { type Allocation, assignBlocks, screenClaims, withoutOccupied } from "../nodes/rules/pod-cidrs.ts";
import { leavesInheritance } from "../nodes/rules/removal.ts";
import { recordHeartbeat } from "../nodes/store/heartbeats.ts";
import {
  findLiveNodes,
  findLiveNodesUnder,
  insertNodes,
  type NameHistory,
  type Node,
  readNameHistory,
  withdrawUnclaimed,
} from "../nodes/store/nodes.ts";
import { claimBlocks, takeBlockTickets } from "../nodes/store/pod-cidrs.ts";
import { examineAddresses } from "./addresses.ts";
import { requireApproval } from "./approval.ts";
import {
  newNode,
  type RegisteredNode,
  type RegisterRequest,
  type Registration,
  registrationEvents,
  withChosenAddresses,
} from "./new-node.ts";
import { replaceNode } from "./replacement.ts";
import { checkPinned, machineHasNode, providerIdInUse } from "./rules/claims.ts";
import { isMisnamed, nameMismatch, shortName } from "./rules/host-names.ts";
import { checkRole } from "./rules/replacement.ts";
import { checkToken } from "./rules/tokens.ts";
import { type JoinToken, useToken } from "./store/tokens.ts";
import { authorizeJoin, type JoinAuthorization } from "./tokens.ts";
import { verifyMachine } from "./verification.ts";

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
  // comes with. So the first try reads nothing, and the commit checks.
  if (!attempt.isRetry) return assignBlocks(wanted, cluster, [], ticket);
  return findBlocks(db, cluster, { wanted, predecessorId: predecessor?.id, ticket }, Date.now());
}

/** An adopted node is already what it is: an agent adds to its record, and changes no fact in it. */
function carriedOver(adopted: Node, { labels, providerId }: RegisterRequest): Partial<RegisteredNode> {
  const { role, adoptedAt, registeredAt, ready, everReady, apiserverReady, announcedStatus, cloud } = adopted;
  const kept = { role, adoptedAt, registeredAt, ready, everReady, apiserverReady, announcedStatus, cloud };
  return { ...kept, providerId: adopted.providerId ?? providerId, ownLabels: { ...labels, ...adopted.ownLabels } };
}

/** Returns the new node, or nothing if another request got in the way. */
async function admit(
  services: Services,
  { token, cluster }: JoinAuthorization,
  request: RegisterRequest,
  history: NameHistory,
  attempt: Attempt,
): Promise<RegisteredNode | undefined> {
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
  const node: RegisteredNode = {
    ...newNode(id, { token, cluster }, { ...request, addresses: found.addresses }, blocks, now),
    ...(predecessor && { adminLabels: predecessor.adminLabels, taints: predecessor.taints }),
    ...(pending && { revision: pending.revision, createdAt: pending.createdAt }),
    ...(adopted && carriedOver(adopted, request)),
  };
  const claims = blocks.map((block) => ({ nodeId: node.id, block }));
  const done = await commit(db, [
    requireSettings(db, cluster),
    ...useToken(db, token.id, 1, request.from, now),
    ...approval,
    ...vacate,
    ...withdrawUnclaimed(db, pending ? [pending] : []),
    ...claimBlocks(db, cluster, claims, predecessor ? [predecessor.id] : [], now),
    ...insertNodes(db, [node]),
    ...insertEvents(
      db,
      cluster.name,
      [...registrationEvents(node, predecessor, [...claimed.warnings, ...warnings]), ...found.events],
      now,
    ),
    ...found.statements,
  ]);
  return done ? node : undefined;
}

export async function register(
  services: Services,
  presented: JoinAuthorization,
  given: RegisterRequest,
): Promise<Registration> {
  const { db } = services;
  const request = withChosenAddresses(given, presented.cluster);
  const ticket = lazily(() => takeBlockTickets(db, presented.cluster.name));
  return untilCommitted(async (isRetry) => {
    const authorization = isRetry ? await authorizeJoin(db, presented.token.hash) : presented;
    const { cluster } = authorization;
    const history = await readNameHistory(db, cluster.name, request);
    if (history.own) return { node: await repeat(db, authorization, history.own, request), cluster, isRepeat: true };
    if (history.tombstone) throw nodeRemoved(history.tombstone);
    const node = await admit(services, authorization, request, history, { isRetry, ticket });
    return node && { node, cluster, isRepeat: false };
  });
}
