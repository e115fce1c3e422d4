import type { Context } from "hono";
import { Batcher } from "../lib/batcher.ts";
import { limits } from "../lib/limits.ts";
import { memoize } from "../lib/memoize.ts";
import { CircuitBreaker, within } from "../lib/overload.ts";
import { Problem } from "../lib/problem.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { Semaphore } from "../lib/semaphore.ts";
import type { RegisterRequest, Registration } from "../registration/new-node.ts";
import { register } from "../registration/register.ts";
import { checkToken } from "../registration/rules/tokens.ts";
import type { JoinToken } from "../registration/store/tokens.ts";
import { mayRegisterTogether, registerTogether } from "../registration/together.ts";
import { authorizeJoin, type JoinAuthorization } from "../registration/tokens.ts";
import { authorizeBearer, bearerOf } from "./guards.ts";
import { limitJoinToken } from "./rate-limits.ts";
import type { AppEnv } from "./router.ts";
import { shedLoad } from "./shedding.ts";

// A fleet that boots together queues here and not in D1, where heartbeats would have to wait behind it.

const SHARED_LOOKUP_SECONDS = 2;
const LINGER_MS = 20;

type Outcome = PromiseSettledResult<Registration | undefined>;

const queuesIn = memoize((_: D1Database) => ({
  alone: new Map<string, Semaphore>(),
  together: new Map<string, Batcher<RegisterRequest, Outcome>>(),
  /** By hash. It earns a place in the queue and no more: the token is read again when its turn comes. */
  recentTokens: new Map<string, Promise<JoinAuthorization | undefined>>(),
  areTokensRecent: new CircuitBreaker(limits.rateLimitSeconds),
}));

/** `isCurrent`: this very request read it. */
export type Recognised = JoinAuthorization & { isCurrent: boolean };

async function recognise(c: Context<AppEnv>): Promise<Recognised> {
  const { recentTokens, areTokensRecent } = queuesIn(c.env.DB);
  if (!areTokensRecent.isOn) {
    areTokensRecent.begin();
    recentTokens.clear();
  }
  const hash = await sha256(bearerOf(c));
  const known = recentTokens.get(hash);
  // A lookup never ends if the request that began it is cancelled.
  const shared = known && (await within(SHARED_LOOKUP_SECONDS, known));
  if (shared && shared !== "late") return { ...shared, isCurrent: false };
  const lookup = authorizeBearer(c);
  recentTokens.set(
    hash,
    lookup.catch(() => void recentTokens.delete(hash)),
  );
  return { ...(await lookup), isCurrent: true };
}

/** Ahead of the body, and of a place in the queue, so that a stranger costs neither. */
export async function admitToQueue(c: Context<AppEnv>): Promise<Recognised> {
  const known = await recognise(c);
  await limitJoinToken(c, known.token.id);
  checkToken(known.token, Date.now(), ["expired", "used-up"]);
  return known;
}

function tooMany(): Problem {
  return new Problem("busy", "Too many machines are registering at once. Try again.", limits.busyRetrySeconds);
}

async function queueTogether(
  c: Context<AppEnv>,
  token: JoinToken,
  request: RegisterRequest,
): Promise<Registration | undefined> {
  const { together } = queuesIn(c.env.DB);
  const batcher =
    together.get(token.id) ??
    new Batcher<RegisterRequest, Outcome>({
      patienceSeconds: limits.registrationWaitSeconds,
      maxQueued: limits.queuedRegistrations,
      maxBatch: limits.registrationsPerBatch,
      lingerMs: LINGER_MS,
    });
  together.set(token.id, batcher);
  const send = async (requests: RegisterRequest[]): Promise<Outcome[]> => {
    try {
      shedLoad(c);
      return (await registerTogether(c.var.services.db, token, requests)).map((value) => ({
        status: "fulfilled",
        value,
      }));
    } catch (reason) {
      return requests.map(() => ({ status: "rejected", reason }));
    }
  };
  const outcomes = await batcher.submit([request], send, (work) => c.executionCtx.waitUntil(work));
  const [outcome] = outcomes === "busy" ? [] : outcomes;
  if (outcome?.status === "fulfilled") return outcome.value;
  throw outcome?.reason ?? tooMany();
}

async function queueAlone(c: Context<AppEnv>, known: Recognised, request: RegisterRequest): Promise<Registration> {
  const { services } = c.var;
  const { alone } = queuesIn(c.env.DB);
  const queue = alone.get(known.cluster.name) ?? new Semaphore(limits.registrationsAtOnce, limits.queuedRegistrations);
  alone.set(known.cluster.name, queue);
  let registration: Registration | undefined;
  await queue.pass(async () => {
    shedLoad(c);
    registration = await register(
      services,
      known.isCurrent ? known : await authorizeJoin(services.db, known.token.hash),
      request,
    );
  });
  if (registration) return registration;
  throw tooMany();
}

export async function queueRegistration(
  c: Context<AppEnv>,
  known: Recognised,
  request: RegisterRequest,
): Promise<Registration> {
  if (!mayRegisterTogether(known.token, request)) return queueAlone(c, known, request);
  return (await queueTogether(c, known.token, request)) ?? queueAlone(c, { ...known, isCurrent: false }, request);
}
