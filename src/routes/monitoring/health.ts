import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import { clusterParams, clusterPath, noQuery } from "../../api/fields.ts";
import { findingsShape, type WireHealth } from "../../api/health.ts";
import { rfc3339 } from "../../lib/events.ts";
import {
  probeCluster,
  readDeploymentHealth,
  readSummary,
  type Setup,
  type Summary,
  type Yardstick,
} from "../../monitoring/health.ts";
import { type Health, isBroken } from "../../monitoring/rules/findings/finding.ts";
import { servedAgent } from "../agent/script.ts";
import { adminOnly, unaudited, withCluster } from "../guards.ts";
import { type AppEnv, createRouter, jsonReply, problems } from "../router.ts";

export async function yardstickOf(c: Context<AppEnv>): Promise<Yardstick> {
  return { reconcilers: c.var.reconcilers.names, agentDigest: (await servedAgent(c.req.url)).digest };
}

const SECRETS = ["ADMIN_TOKEN", "READ_TOKEN", "ROLLCALL_SECRET", "ROLLCALL_PREVIOUS_SECRET"] as const;
const BINDINGS = ["BACKUPS", "DOORBELLS", "RECONCILERS", "HEARTBEATS"];

function setupOf({ env, var: { services, operator } }: Context<AppEnv>): Setup {
  // That a root secret is short would help a lesser token to guess it.
  const shown = operator.access === "admin" && operator.clusters === null ? SECRETS : [];
  return {
    secretLengths: Object.fromEntries(shown.map((name) => [name, env[name]?.trim().length || undefined])),
    missingBindings: BINDINGS.filter((name) => !Reflect.get(env, name)),
    plan: services.isLocalServer ? "local" : env.PLAN?.trim().toLowerCase() === "paid" ? "paid" : "free",
  };
}

function present({ checked, findings }: Health): WireHealth {
  const shown = findings.map((finding) => ({ ...finding, asOf: rfc3339(finding.asOf) }));
  return { healthy: !isBroken(findings), checked, findings: shown };
}

function presentCluster(summary: Summary): WireHealth {
  const { workersCountedAt, now } = summary;
  return { ...present(summary), ...(workersCountedAt < now && { workersCountedAt: rfc3339(workersCountedAt) }) };
}

const responses = { 200: jsonReply("What was checked, and what was found", findingsShape), ...problems };

export const healthRoutes = createRouter()
  .openapi(
    createRoute({
      method: "get",
      path: "/v1/health",
      summary: "What is wrong with the deployment",
      middleware: [adminOnly],
      responses,
    }),
    async (c) =>
      c.json(present(await readDeploymentHealth(c.var.services.db, setupOf(c), c.var.operator.clusters)), 200),
  )
  .openapi(
    createRoute({
      method: "get",
      path: `${clusterPath}/health`,
      summary: "What is wrong with a cluster, as far as Rollcall has seen",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams },
      responses,
    }),
    async (c) =>
      c.json(presentCluster(await readSummary(c.var.services.db, await yardstickOf(c), c.var.cluster.name)), 200),
  )
  .openapi(
    createRoute({
      method: "post",
      path: `${clusterPath}/probe`,
      summary: "The same, after a call to each of its cloud accounts and to its bucket",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: noQuery },
      responses,
    }),
    async (c) => c.json(presentCluster(await probeCluster(unaudited(c), await yardstickOf(c), c.var.cluster)), 200),
  );
