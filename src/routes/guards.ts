import type { Context } from "hono";
import { createMiddleware } from "hono/factory";
import { checkReaches, type Operator } from "../access/rules/scope.ts";
import { getCluster } from "../db/clusters.ts";
import { openAuditedDb, openDb } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { parseResourceName } from "../lib/names.ts";
import { Problem, printable } from "../lib/problem.ts";
import { isNodeCredential, type NodeCaller, verifyNodeCredential } from "../lib/secrets/bearer.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { getOwnNode } from "../nodes/own-node.ts";
import { checkToken } from "../registration/rules/tokens.ts";
import { authorizeJoin, type JoinAuthorization } from "../registration/tokens.ts";
import { hasDeliveredTask } from "../tasks/store.ts";
import { callerAddress, findOperator } from "./operators.ts";
import { limitJoinToken, limitRate, screenFlood } from "./rate-limits.ts";
import type { AppEnv } from "./router.ts";

// Guards run before a body is read or a name is looked up, so a stranger learns nothing and costs little.

const REQUEST_CHARACTERS = 500;

export function bearerOf(c: Context<AppEnv>): string {
  const bearer = /^Bearer +(.+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
  if (bearer) return bearer;
  throw new Problem("missing_token", "This route needs the header 'Authorization: Bearer <token>'.");
}

/** Every way in for an operator ends here, so no route that names a cluster can forget the token's scope. */
export function letIn(c: Context<AppEnv>, operator: Operator): void {
  limitRate(c, "admin", operator.tokenId ?? operator.name);
  const cluster = c.req.param("cluster");
  if (cluster !== undefined) checkReaches(operator, cluster);
  c.set("operator", operator);
}

/** Of the query, only flags are kept: another value may be a signed URL. */
function requestLine(c: Context<AppEnv>): string {
  const query = Object.entries(c.req.query()).map(([name, value]) =>
    /^\w{0,64}$/.test(value ?? "") ? `${name}=${value}` : `${name}=...`,
  );
  const target = [c.req.path, ...(query.length > 0 ? [query.join("&")] : [])].join("?");
  return printable(`${c.req.method} ${target}`.slice(0, REQUEST_CHARACTERS));
}

/** An admin token, or a read token where the request only reads. What the request commits goes on the audit trail. */
export const adminOnly = createMiddleware<AppEnv>(async (c, next) => {
  const bearer = bearerOf(c);
  await screenFlood(c, bearer);
  const operator = await findOperator(c, bearer);
  const isRead = c.req.method === "GET" || c.req.method === "HEAD";
  if (!operator) {
    const wanted = isRead ? "an admin token or a read token" : "an admin token";
    throw new Problem("invalid_token", `This route needs ${wanted}, and this is none.`);
  }
  letIn(c, operator);
  if (operator.access === "read" && !isRead) {
    throw new Problem("read_only_token", "This is a read-only token, which changes nothing. Use an admin token.");
  }
  const who = { actor: operator.name, tokenId: operator.tokenId, from: callerAddress(c) };
  const db = openAuditedDb(c.env.DB, { ...who, cluster: c.req.param("cluster") ?? null, request: requestLine(c) });
  c.set("services", { ...c.var.services, db });
  await next();
});

/** For Rollcall's own work, which an admin's request only brings forward. */
export function unaudited(c: Context<AppEnv>): Services {
  return { ...c.var.services, db: openDb(c.env.DB) };
}

export const withCluster = createMiddleware<AppEnv>(async (c, next) => {
  c.set("cluster", await getCluster(c.var.services.db, parseResourceName(c.req.param("cluster") ?? "")));
  await next();
});

/** A token that is used up still serves its nodes, so what its state allows is left to the route. */
export async function authorizeBearer(c: Context<AppEnv>): Promise<JoinAuthorization> {
  const bearer = bearerOf(c);
  await screenFlood(c, bearer);
  return authorizeJoin(c.var.services.db, await sha256(bearer));
}

export const joinTokenOnly = createMiddleware<AppEnv>(async (c, next) => {
  c.set("authorization", await authorizeBearer(c));
  await limitJoinToken(c, c.var.authorization.token.id);
  await next();
});

async function verifyCaller(c: Context<AppEnv>, rate: "heartbeat" | "node"): Promise<NodeCaller> {
  const caller = await verifyNodeCredential(c.var.services.keyring, bearerOf(c));
  limitRate(c, rate, caller.nodeId);
  return caller;
}

function nodeGuard(rate: "heartbeat" | "node") {
  return createMiddleware<AppEnv>(async (c, next) => {
    c.set("caller", await verifyCaller(c, rate));
    await next();
  });
}

export const nodeOnly = nodeGuard("node");
export const heartbeatingNodeOnly = nodeGuard("heartbeat");

export const withOwnNode = createMiddleware<AppEnv>(async (c, next) => {
  c.set("node", await getOwnNode(c.var.services.db, c.var.caller.nodeId));
  await next();
});

/** Ahead of a large body, which a worker sends only for a task that it has. The route then checks for the very task. */
export const atWorkOnly = createMiddleware<AppEnv>(async (c, next) => {
  const { node, services } = c.var;
  if (node.role !== "control-plane" && !(await hasDeliveredTask(services.db, node.id, c.req.param("id") ?? ""))) {
    throw new Problem("task_withdrawn", "This node has no such task. The next heartbeat brings any that it has.");
  }
  await next();
});

async function clusterOfBearer(c: Context<AppEnv>): Promise<string> {
  if (isNodeCredential(bearerOf(c))) {
    return (await getOwnNode(c.var.services.db, (await verifyCaller(c, "node")).nodeId)).cluster;
  }
  const { token } = await authorizeBearer(c);
  await limitJoinToken(c, token.id);
  checkToken(token, Date.now(), ["used-up"]);
  return token.cluster;
}

/** An admin or read token, or a node or join token, of the cluster in the path. */
export const anyOfCluster = createMiddleware<AppEnv>(async (c, next) => {
  await screenFlood(c, bearerOf(c));
  const operator = await findOperator(c, bearerOf(c));
  if (operator) {
    letIn(c, operator);
  } else {
    const own = await clusterOfBearer(c);
    if (own !== c.req.param("cluster")) throw new Problem("wrong_cluster", `This token belongs to the cluster ${own}.`);
  }
  await next();
});
