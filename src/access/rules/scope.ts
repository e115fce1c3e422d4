import { rfc3339 } from "../../lib/events.ts";
import { Problem, quote } from "../../lib/problem.ts";

export const accessLevels = ["read", "admin"] as const;
export type Access = (typeof accessLevels)[number];

/** What a token may do, where, and until when. */
export interface Scope {
  access: Access;
  /** Null stands for all. */
  clusters: string[] | null;
  expiresAt: number | null;
}

/** Who has made a request. */
export interface Operator extends Scope {
  name: string;
  /** Null for a Worker secret. */
  tokenId: string | null;
}

export const adminTokenStates = ["active", "revoked", "expired"] as const;

export function adminTokenState(
  { revokedAt, expiresAt }: { revokedAt: number | null; expiresAt: number | null },
  now: number,
): (typeof adminTokenStates)[number] {
  if (revokedAt !== null) return "revoked";
  return expiresAt !== null && now >= expiresAt ? "expired" : "active";
}

/** Lower case only, so that none passes for `ADMIN_TOKEN`. */
export function parseTokenName(text: string): string {
  if (/^[a-z0-9]([a-z0-9._@+-]{0,52}[a-z0-9])?$/.test(text)) return text;
  throw new Problem(
    "invalid_name",
    `${quote(text)} is not a valid name for a token. Use up to 54 lower-case letters, digits and any of . _ @ + -, such as alice@example.com.`,
  );
}

export function reaches({ clusters }: Scope, wanted: string[] | null): boolean {
  return clusters === null || (wanted?.every((name) => clusters.includes(name)) ?? false);
}

/** The same whether or not the cluster exists. */
export function checkReaches(scope: Scope, cluster: string): void {
  if (reaches(scope, [cluster])) return;
  throw new Problem("wrong_cluster", `This token is only for ${scope.clusters?.join(", ")}.`);
}

export interface ScopeRequest {
  access: Access;
  clusters?: string[] | null | undefined;
  ttlSeconds?: number | null | undefined;
}

/** What a request leaves out is the maker's own, so that leaving it out widens nothing. */
export function narrow(maker: Scope, { access, clusters, ttlSeconds }: ScopeRequest, now: number): Scope {
  const scope = {
    access,
    clusters: clusters ? [...new Set(clusters)].sort() : maker.clusters,
    expiresAt: ttlSeconds ? now + ttlSeconds * 1000 : maker.expiresAt,
  };
  const tooWide = (limit: string): Problem =>
    new Problem("token_too_wide", `This token ${limit}, and cannot make one that may do more.`);
  if (!reaches(maker, scope.clusters)) throw tooWide(`is only for ${maker.clusters?.join(", ")}`);
  if ((scope.expiresAt ?? Infinity) > (maker.expiresAt ?? Infinity))
    throw tooWide(`ends at ${rfc3339(maker.expiresAt)}`);
  return scope;
}

/** Who a named token's holder is to Kubernetes. Null for a Worker secret, which may be anyone. */
export function kubernetesUserOf({ name, tokenId }: Operator): string | null {
  return tokenId === null ? null : `rollcall:${name}`;
}
