import type { Context } from "hono";
import type { DatabaseUnavailable } from "../db/faults.ts";
import type { Env } from "../db/services.ts";
import { limits } from "../lib/limits.ts";
import { memoize } from "../lib/memoize.ts";
import { CircuitBreaker } from "../lib/overload.ts";
import { Problem } from "../lib/problem.ts";
import type { AppEnv } from "./router.ts";

/** What a whole fleet sends at once, and sends again by itself. An admin's requests and tasks' results still go through. */
const SENT_BY_CROWDS = /^\/v1\/(heartbeat|register|join|clusters\/[^/]+\/(apiservers|doorbell))$/;

const sheddingFor = memoize((_: D1Database) => ({
  breaker: new CircuitBreaker(limits.shedSeconds),
  cause: undefined as DatabaseUnavailable | undefined,
}));

export function beginShedding(env: Env, cause: DatabaseUnavailable): void {
  if (cause.stops === "nothing") return;
  const shedding = sheddingFor(env.DB);
  shedding.cause = cause;
  shedding.breaker.begin();
}

/** For a moment after a fault that more queries would only meet again, answers with it at once. */
export function shedLoad(c: Context<AppEnv>): void {
  const { breaker, cause } = sheddingFor(c.env.DB);
  if (!cause || !breaker.isOn || !SENT_BY_CROWDS.test(c.req.path)) return;
  if (cause.stops === "writes" && c.req.method === "GET") return;
  // Not the cause itself, which would begin the moment again with each request.
  throw new Problem(cause.code, cause.message, cause.retryAfterSeconds);
}
