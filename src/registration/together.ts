import { requireSettings } from "../db/clusters.ts";
import { commit, type Db } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import { randomHex } from "../lib/secrets/bytes.ts";
import { withFamilyFirst } from "../nodes/rules/addresses.ts";
import { blockForTicket, countFree, poolsOf } from "../nodes/rules/cidr-allocator.ts";
import { blocksAround } from "../nodes/rules/pod-cidrs.ts";
import { insertNodes, selectKnown } from "../nodes/store/nodes.ts";
import { claimBlocks, takeBlockTickets } from "../nodes/store/pod-cidrs.ts";
import {
  newNode,
  type RegisterRequest,
  type Registration,
  registrationEvents,
  withChosenAddresses,
} from "./new-node.ts";
import { tokenState } from "./rules/tokens.ts";
import { type JoinToken, selectTokenByHash, useToken } from "./store/tokens.ts";
import type { JoinAuthorization } from "./tokens.ts";

// A fleet that boots is mostly new workers with new names, of which there is nothing to decide. They share their queries
// and one commit. This never refuses: whatever is in any doubt is left to register.ts.

export function mayRegisterTogether(token: JoinToken, request: RegisterRequest): boolean {
  const isOpen = token.role === "worker" && token.provider === null && token.machine === null && !token.requireApproval;
  return isOpen && !request.member && request.podCidrs.length === 0;
}

function choose({ token, cluster }: JoinAuthorization, unknown: RegisterRequest[]): RegisterRequest[] {
  const claimed = new Set<string | null>();
  const chosen = unknown.filter((request) => {
    const { name, providerId, addresses } = withChosenAddresses(request, cluster);
    const isFirst = !claimed.has(name) && (providerId === null || !claimed.has(providerId));
    claimed.add(name).add(providerId);
    return isFirst && blocksAround(addresses, cluster).length === 0;
  });
  const usesLeft = (token.maxUses ?? Infinity) - token.uses;
  // More would come round to the first one's block.
  return chosen.slice(0, Math.min(usesLeft, ...poolsOf(cluster).map((pool) => countFree(pool, []))));
}

/** A result for each request, in order. Nothing, for one that has to register alone. */
export async function registerTogether(
  db: Db,
  { hash, cluster: name }: JoinToken,
  requests: RegisterRequest[],
): Promise<(Registration | undefined)[]> {
  const machines = JSON.stringify(requests.map((request) => [request.name, request.providerId]));
  const [[authorization], known] = await db.batch([
    selectTokenByHash(db, { hash }),
    selectKnown(db, { cluster: name, machines }),
  ]);
  const now = Date.now();
  const isKnown = new Set(known.map(({ index }) => requests[index]));
  const isActive = authorization && tokenState(authorization.token, now) === "active";
  const chosen = isActive
    ? choose(
        authorization,
        requests.filter((request) => !isKnown.has(request)),
      )
    : [];
  if (!authorization || chosen.length === 0) return requests.map(() => undefined);

  const { token, cluster } = authorization;
  const pools = poolsOf(cluster);
  const firstTicket = pools.length > 0 ? await takeBlockTickets(db, name, chosen.length) : 0;
  const admitted = chosen.map((request, index) => {
    const blocks = pools.flatMap((pool) => blockForTicket(pool, [], firstTicket + index) ?? []);
    const addresses = withFamilyFirst(withChosenAddresses(request, cluster).addresses, cluster.primaryFamily);
    return { request, blocks, node: newNode(randomHex(16), authorization, { ...request, addresses }, blocks, now) };
  });
  const nodes = admitted.map(({ node }) => node);
  const claims = admitted.flatMap(({ node, blocks }) => blocks.map((block) => ({ nodeId: node.id, block })));
  const isDone = await commit(db, [
    requireSettings(db, cluster),
    ...useToken(db, token.id, nodes.length, chosen.at(-1)?.from ?? null, now),
    ...claimBlocks(db, cluster, claims, [], now),
    ...insertNodes(db, nodes),
    ...insertEvents(
      db,
      name,
      nodes.flatMap((node) => registrationEvents(node, undefined, [])),
      now,
    ),
  ]);
  const results = new Map(admitted.map(({ request, node }) => [request, { node, cluster, isRepeat: false }]));
  return requests.map((request) => (isDone ? results.get(request) : undefined));
}
