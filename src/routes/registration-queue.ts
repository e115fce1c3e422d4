import type { Context } from "hono";
import { createMiddleware } from "hono/factory";
import { limits } from "../lib/limits.ts";
import { memoize } from "../lib/memoize.ts";
import { CircuitBreaker, within } from "../lib/overload.ts";
import { Problem } from "../lib/problem.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { Semaphore } from "../lib/semaphore.ts";
import { checkToken } from "../registration/rules/tokens.ts";
import type { JoinToken } from "../registration/store/tokens.ts";
import type { JoinAuthorization } from "../registration/tokens.ts";
import { smallJson } from "./body.ts";
import { authorizeBearer, bearerOf } from "./guards.ts";
import { limitJoinToken } from "./rate-limits.ts";
import type { AppEnv } from "./router.ts";
import { shedLoad } from "./shedding.ts";

// A fleet that boots together queues here and not in D1, where heartbeats would have to wait behind it.

const SHARED_LOOKUP_SECONDS = 2;

const queuesIn = memoize((_: D1Database) => ({
  byCluster: new Map<string, Semaphore>(),
  /** By hash. It earns a place in the queue and no more: the token is read again when its turn comes. */
  recentTokens: new Map<string, Promise<JoinToken | undefined>>(),
  areTokensRecent: new CircuitBreaker(limits.rateLimitSeconds),
}));

async function recognise(c: Context<AppEnv>): Promise<Pick<JoinAuthorization, "token"> | JoinAuthorization> {
  const { recentTokens, areTokensRecent } = queuesIn(c.env.DB);
  if (!areTokensRecent.isOn) {
    areTokensRecent.begin();
    recentTokens.clear();
  }
  const hash = await sha256(bearerOf(c));
  const known = recentTokens.get(hash);
  // A lookup never ends if the request that began it is cancelled.
  const token = known && (await within(SHARED_LOOKUP_SECONDS, known));
  if (token && token !== "late") return { token };
  const lookup = authorizeBearer(c);
  const forget = (): undefined => void recentTokens.delete(hash);
  recentTokens.set(
    hash,
    lookup.then(({ token }) => token, forget),
  );
  return lookup;
}

function queueOf(c: Context<AppEnv>, cluster: string): Semaphore {
  const { byCluster } = queuesIn(c.env.DB);
  const queue = byCluster.get(cluster) ?? new Semaphore(limits.registrationsAtOnce, limits.queuedRegistrations);
  byCluster.set(cluster, queue);
  return queue;
}

/** The token is checked and the body read first, so that neither a stranger nor a slow sender holds a place. */
export const queueRegistration = createMiddleware<AppEnv>(async (c, next) => {
  const known = await recognise(c);
  await limitJoinToken(c, known.token.id);
  checkToken(known.token, Date.now(), ["expired", "used-up"]);
  await smallJson(c, async () => {
    const isServed = await queueOf(c, known.token.cluster).pass(async () => {
      shedLoad(c);
      c.set("authorization", "cluster" in known ? known : await authorizeBearer(c));
      await next();
    });
    if (!isServed)
      throw new Problem("busy", "Too many machines are registering at once. Try again.", limits.busyRetrySeconds);
  });
});
