import { getAccount } from "../clouds/accounts.ts";
import type { NodeSettings } from "../clusters/rules/kubeadm-settings.ts";
import { type Cluster, getCluster } from "../db/clusters.ts";
import { commit, type Db, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { rfc3339 } from "../lib/events.ts";
import type { Labels } from "../lib/labels.ts";
import type { Role } from "../lib/names.ts";
import { Problem, quote } from "../lib/problem.ts";
import { mintJoinToken } from "../lib/secrets/bearer.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { publishApiservers } from "../nodes/publish.ts";
import { nodesAdmittedBy } from "../nodes/store/nodes.ts";
import { removeNodes } from "../nodes/store/removals.ts";
import { findToken, insertToken, type JoinToken, revokeToken, selectTokenByHash } from "./store/tokens.ts";

export interface JoinAuthorization {
  token: JoinToken;
  cluster: Cluster;
}

export async function authorizeJoin(db: Db, tokenHash: string): Promise<JoinAuthorization> {
  const [authorization] = await selectTokenByHash(db, { hash: tokenHash }).all();
  if (authorization) return authorization;
  throw new Problem("invalid_token", "This is not a join token that Rollcall knows. Check that it was copied whole.");
}

export interface TokenRequest {
  role: Role;
  description?: string | null | undefined;
  ttlSeconds?: number | null | undefined;
  maxUses?: number | null | undefined;
  labels?: Labels | null | undefined;
  kubeadm?: NodeSettings | null | undefined;
  provider?: string | null | undefined;
  requireApproval?: boolean | null | undefined;
}

export function createToken(
  db: Db,
  cluster: string,
  request: TokenRequest,
): Promise<{ token: JoinToken; secret: string }> {
  return untilCommitted(async (isRetry) => {
    if (isRetry) await getCluster(db, cluster);
    if (request.provider) await getAccount(db, cluster, request.provider);
    const now = Date.now();
    const { id, token: secret } = mintJoinToken();
    const token: JoinToken = {
      id,
      cluster,
      hash: await sha256(secret),
      role: request.role,
      description: request.description ?? null,
      labels: request.labels ?? {},
      maxUses: request.maxUses ?? null,
      uses: 0,
      createdAt: now,
      expiresAt: request.ttlSeconds ? now + request.ttlSeconds * 1000 : null,
      revokedAt: null,
      lastUsedAt: null,
      lastUsedFrom: null,
      kubeadm: request.kubeadm ?? {},
      provider: request.provider ?? null,
      requireApproval: request.requireApproval ?? false,
      machine: null,
    };
    const { role, maxUses, provider, requireApproval } = token;
    const evidence = { tokenId: id, role, maxUses, expiresAt: rfc3339(token.expiresAt), provider, requireApproval };
    const event = { reason: "TokenCreated", message: `Created ${token.role} join token ${id}.`, evidence } as const;
    const done = await commit(db, [insertToken(db, token), ...insertEvents(db, cluster, [event], now)]);
    return done ? { token, secret } : undefined;
  });
}

export interface Revocation {
  token: JoinToken;
  removedNodes: string[];
}

export async function revoke(services: Services, cluster: string, id: string, withNodes: boolean): Promise<Revocation> {
  const { db } = services;
  // The token goes first and alone: a flood of registrations must not be able to delay it.
  const token = await untilCommitted(async () => {
    const now = Date.now();
    const found = await findToken(db, cluster, id);
    if (!found) throw new Problem("token_not_found", `Cluster ${cluster} has no join token with the id ${quote(id)}.`);
    if (found.revokedAt !== null) return found;
    const event = { reason: "TokenRevoked", message: `Revoked join token ${id}.`, evidence: { tokenId: id } } as const;
    const done = await commit(db, [...revokeToken(db, id, now), ...insertEvents(db, cluster, [event], now)]);
    return done ? { ...found, revokedAt: now } : undefined;
  });
  if (!withNodes) return { token, removedNodes: [] };

  const removed = await untilCommitted(async () => {
    const admitted = await nodesAdmittedBy(db, cluster, id);
    const removals = admitted.map((node) => ({ node, cause: "TokenRevoked" as const, evidence: { tokenId: id } }));
    return (await commit(db, removeNodes(db, cluster, removals, Date.now()))) ? admitted : undefined;
  });
  await publishApiservers(services, cluster);
  return { token, removedNodes: removed.map((node) => node.name).sort() };
}
