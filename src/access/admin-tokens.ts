import { describedAs } from "../db/audit.ts";
import { commit, type Db, untilCommitted } from "../db/db.ts";
import { rfc3339 } from "../lib/events.ts";
import { logFailure } from "../lib/log.ts";
import { Problem } from "../lib/problem.ts";
import { mintAdminToken } from "../lib/secrets/bearer.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { adminTokenState, narrow, type Operator, reaches, type ScopeRequest } from "./rules/scope.ts";
import type { AdminToken } from "./store.ts";
import { findAdminToken, insertAdminToken, noteUse, requireUnrevoked, revokeWithDescendants } from "./store.ts";

/** A script's requests should not each cost a row. */
const NOTE_USE_EVERY_MS = 60_000;

function checkActive(token: AdminToken, now: number): void {
  const state = adminTokenState(token, now);
  const detail = (what: string): string => `The token ${token.name} ${what}. Ask an admin for a new one.`;
  if (state === "revoked") throw new Problem("token_revoked", detail(`was revoked at ${rfc3339(token.revokedAt)}`));
  if (state === "expired") throw new Problem("token_expired", detail(`expired at ${rfc3339(token.expiresAt)}`));
}

/** Refuses a token that has ended. It is read for each request, which is what makes a revocation hold at once. */
export async function useAdminToken(db: Db, token: AdminToken, from: string | null): Promise<Operator> {
  const now = Date.now();
  checkActive(token, now);
  const { id, name, access, clusters, expiresAt, lastUsedAt } = token;
  if (now - (lastUsedAt ?? 0) >= NOTE_USE_EVERY_MS) {
    // Reads must go on working while the database takes no writes.
    await commit(db, [noteUse(db, id, from, now)]).catch((error: unknown) => logFailure("noting a use failed", error));
  }
  return { tokenId: id, name, access, clusters, expiresAt };
}

export function createAdminToken(
  db: Db,
  maker: Operator,
  { name, ...request }: ScopeRequest & { name: string },
): Promise<{ token: AdminToken; secret: string }> {
  const parentId = maker.tokenId;
  return untilCommitted(async (isRetry) => {
    const now = Date.now();
    const parent = isRetry && parentId !== null && (await findAdminToken(db, "id", parentId));
    if (parent) checkActive(parent, now);
    const { id, token: secret } = mintAdminToken();
    const token: AdminToken = {
      ...{ id, name, hash: await sha256(secret), ...narrow(maker, request, now) },
      ...{ parentId, createdBy: maker.name, createdAt: now, revokedAt: null, lastUsedAt: null, lastUsedFrom: null },
    };
    const message = `Created the ${token.access} token ${name} (${id}) for ${token.clusters?.join(", ") ?? "every cluster"}.`;
    const guards = parentId === null ? [] : [requireUnrevoked(db, parentId)];
    const done = await commit(db, [...guards, describedAs(message, insertAdminToken(db, token))]);
    return done ? { token, secret } : undefined;
  });
}

/** The tokens that it made go with it, or a thief would make one first. */
export async function revokeAdminToken(db: Db, operator: Operator, id: string): Promise<AdminToken> {
  const token = await findAdminToken(db, "id", id);
  if (!token || !reaches(operator, token.clusters)) {
    // A token may have been given in place of its id, so that is not repeated.
    throw new Problem("admin_token_not_found", "There is no admin token with that id.");
  }
  if (token.revokedAt !== null) return token;
  const now = Date.now();
  const message = `Revoked the token ${token.name} (${id}), and any that it made.`;
  await commit(db, [describedAs(message, revokeWithDescendants(db, id, now))]);
  return { ...token, revokedAt: now };
}
