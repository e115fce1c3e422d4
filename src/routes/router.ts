import { OpenAPIHono, type RouteConfig, type z } from "@hono/zod-openapi";
import type { Operator } from "../access/rules/scope.ts";
import { problemShape } from "../api/problem.ts";
import type { Cluster } from "../db/clusters.ts";
import type { RunOutcome } from "../db/reconciler-runs.ts";
import type { Env, Services } from "../db/services.ts";
import { Problem } from "../lib/problem.ts";
import type { NodeCaller } from "../lib/secrets/bearer.ts";
import { describeIssues } from "../lib/shape.ts";
import type { HeartbeatEnv, HeartbeatServices } from "../nodes/group-commit/index.ts";
import type { Node } from "../nodes/store/nodes.ts";
import type { JoinAuthorization } from "../registration/tokens.ts";

export interface Bindings extends Env, HeartbeatEnv {
  READ_TOKEN?: string;
  /** "paid", or else the free plan's limits are assumed. Only the doctor reads it. */
  PLAN?: string;
  /** Without one, nothing of its kind is limited. */
  FAILED_AUTH_LIMIT?: RateLimit;
  REGISTRATION_LIMIT?: RateLimit;
}

/** What routes need of the cron, which they do not import. */
export interface Reconcilers {
  names: string[];
  runAll(services: Services, cluster: Cluster): Promise<RunOutcome[]>;
}

export interface AppEnv {
  Bindings: Bindings;
  /** Beyond `services` and `reconcilers`, each is set by the guard that a route names. */
  Variables: {
    services: HeartbeatServices;
    reconcilers: Reconcilers;
    operator: Operator;
    cluster: Cluster;
    authorization: JoinAuthorization;
    caller: NodeCaller;
    node: Node;
  };
}

export function createRouter(): OpenAPIHono<AppEnv> {
  return new OpenAPIHono<AppEnv>({
    defaultHook(result) {
      if (result.success) return;
      const part = result.target === "json" ? "body" : result.target;
      throw new Problem("invalid_request", `The request's ${part} is not valid: ${describeIssues(result.error)}`);
    },
  });
}

export const problems = {
  default: { description: "A refusal", content: { "application/problem+json": { schema: problemShape } } },
} satisfies RouteConfig["responses"];

interface JsonContent<Shape> {
  description: string;
  required: true;
  content: { "application/json": { schema: Shape } };
}

export function jsonBody<Shape extends z.ZodType>(schema: Shape): Omit<JsonContent<Shape>, "description"> {
  return { required: true, content: { "application/json": { schema } } };
}

export function jsonReply<Shape extends z.ZodType>(
  description: string,
  schema: Shape,
): Omit<JsonContent<Shape>, "required"> {
  return { description, content: { "application/json": { schema } } };
}
