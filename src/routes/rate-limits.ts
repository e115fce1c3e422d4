import type { Context } from "hono";
import { readAdminTokenHashes } from "../access/store.ts";
import { readIp } from "../lib/addresses.ts";
import { limits } from "../lib/limits.ts";
import { logFailure } from "../lib/log.ts";
import { memoize } from "../lib/memoize.ts";
import { CircuitBreaker, RateCounter } from "../lib/overload.ts";
import { Problem, type ProblemCode } from "../lib/problem.ts";
import { isNodeCredential, verifyNodeCredential } from "../lib/secrets/bearer.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { readTokenHashes } from "../registration/store/tokens.ts";
import { findRoot } from "./operators.ts";
import type { AppEnv } from "./router.ts";

// A whole fleet may share an address with a stranger. So only failures count against an address, and a valid
// credential is never refused because of them. A credential's own rate is counted by address too, so that a thief elsewhere
// cannot use it up, and so silence a node or lock an admin out.

/** Not `unknown_node`: after a restore every node gets it at once, and each must see it to register again. */
const FAILED_AUTHENTICATION = new Set<ProblemCode>([
  "missing_token",
  "invalid_token",
  "invalid_credential",
  "token_expired",
  "token_revoked",
  "token_used_up",
]);

const MAX_FLOODING_ADDRESSES = 10_000;

/** What an isolate has learned, so that a flood of wrong tokens does not cost a query each. */
const watchOver = memoize((_: D1Database) => ({
  flooding: new Map<string, CircuitBreaker>(),
  tokenHashes: undefined as Set<string> | undefined,
  hashesAreFresh: new CircuitBreaker(limits.rateLimitSeconds),
}));

/** One IPv6 host has a whole /64 to choose from. */
function addressOf(c: Context<AppEnv>): string {
  const bytes = readIp(c.req.header("cf-connecting-ip") ?? "")?.toByteArray();
  return bytes?.slice(0, 8).join(".") ?? "unknown";
}

/** A limiter that is missing or broken limits nothing. */
async function isOver(limiter: RateLimit | undefined, key: string): Promise<boolean> {
  try {
    return (await limiter?.limit({ key }))?.success === false;
  } catch (error) {
    logFailure("the rate limiter failed", error);
    return false;
  }
}

function tooManyFailures(cause: string): Problem {
  const detail = `Too many requests from this address have failed to authenticate, and so has this one. ${cause}`;
  return new Problem("rate_limited", detail, limits.rateLimitSeconds);
}

/** Returns the problem to answer with: the same one, until its address has failed too often. */
export async function countFailedAuthentication(c: Context<AppEnv>, problem: Problem): Promise<Problem> {
  if (!FAILED_AUTHENTICATION.has(problem.code)) return problem;
  const address = addressOf(c);
  if (!(await isOver(c.env.FAILED_AUTH_LIMIT, address))) return problem;
  const { flooding } = watchOver(c.env.DB);
  if (flooding.size >= MAX_FLOODING_ADDRESSES) flooding.clear();
  const spell = new CircuitBreaker(limits.rateLimitSeconds);
  spell.begin();
  flooding.set(address, spell);
  return tooManyFailures(problem.message);
}

async function couldBeValid(c: Context<AppEnv>, bearer: string): Promise<boolean> {
  const { db, keyring } = c.var.services;
  if (isNodeCredential(bearer)) return Boolean(await verifyNodeCredential(keyring, bearer));
  if (await findRoot(c, bearer)) return true;
  const watch = watchOver(c.env.DB);
  if (!watch.hashesAreFresh.isOn) {
    watch.hashesAreFresh.begin();
    // Requests that come during the query are let through, and not judged by an old list.
    watch.tokenHashes = undefined;
    watch.tokenHashes = new Set([...(await readTokenHashes(db)), ...(await readAdminTokenHashes(db))]);
  }
  return watch.tokenHashes?.has(await sha256(bearer)) ?? true;
}

/** Before a token is looked up: for a flooding address, one list of the tokens stands in for the lookups. */
export async function screenFlood(c: Context<AppEnv>, bearer: string): Promise<void> {
  const isFlooding = watchOver(c.env.DB).flooding.get(addressOf(c))?.isOn;
  if (isFlooding && !(await couldBeValid(c, bearer))) {
    throw tooManyFailures("This is not a token that Rollcall knows, or it is only seconds old.");
  }
}

export async function limitJoinToken(c: Context<AppEnv>, id: string): Promise<void> {
  if (await isOver(c.env.REGISTRATION_LIMIT, `${id} ${addressOf(c)}`)) {
    const detail = `Join token ${id} has been used too often from this address. Try again, or raise REGISTRATION_LIMIT.`;
    throw new Problem("rate_limited", detail, limits.rateLimitSeconds);
  }
}

// Counted in the isolate and not by a binding, which would add a call to every heartbeat.
const counterOf = memoize((_: D1Database) => new RateCounter());

export function limitRate(c: Context<AppEnv>, kind: keyof typeof limits.requestsPerMinute, credentialId: string): void {
  const most = limits.requestsPerMinute[kind];
  if (counterOf(c.env.DB).add(`${kind} ${credentialId} ${addressOf(c)}`) <= most) return;
  throw new Problem(
    "rate_limited",
    `This credential has made over ${most} requests in a minute.`,
    limits.rateLimitSeconds,
  );
}
