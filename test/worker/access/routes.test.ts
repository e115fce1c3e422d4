import { env } from "cloudflare:workers";
import { expect, it } from "vitest";
import { browse, READ_TOKEN } from "../monitoring/support.ts";
import { admin, advance, call, dumpDatabase, ok } from "../support/api.ts";
import { app } from "../support/app.ts";
import { createCluster } from "../support/cluster.ts";
import { routesFor } from "./route-table.ts";
import { namedToken } from "./support.ts";

const ADMINS = ["ADMIN_TOKEN", "admin of all", "own admin"];
const READERS = [...ADMINS, "READ_TOKEN", "reader of all", "own reader"];
const FOREIGN = ["foreign admin", "foreign reader"];

/** Every route is asked about the cluster `own`. */
const admitted = {
  "a token in its form": [],
  "a session": ["own session", "foreign session"],
  "a session for the cluster": ["own session"],
  "join tokens": ["own join token", "foreign join token"],
  nodes: ["own node", "foreign node"],
  "all of the cluster": [...READERS, "own join token", "own node"],
  readers: [...READERS, ...FOREIGN],
  admins: [...ADMINS, "foreign admin"],
  "readers of the cluster": READERS,
  "admins of the cluster, and READ_TOKEN": [...ADMINS, "READ_TOKEN"],
  "admins of the cluster": ADMINS,
};

const REFUSALS =
  /^(missing_token|invalid_token|invalid_credential|token_(revoked|expired)|read_only_token|wrong_cluster)$/;

async function credentialsOf(name) {
  const cluster = await createCluster({}, name);
  const [operator, reader] = [
    await namedToken({ clusters: [name] }),
    await namedToken({ clusters: [name], access: "read" }),
  ];
  return {
    [`${name} admin`]: { bearer: operator.token },
    [`${name} reader`]: { bearer: reader.token },
    [`${name} join token`]: { bearer: cluster.tokens.worker },
    [`${name} node`]: { bearer: (await cluster.boot("cp1", { role: "control-plane" })).credential },
    [`${name} session`]: { headers: { cookie: (await browse(reader.token)).cookie } },
  };
}

async function everyCredential() {
  const ofClusters = { ...(await credentialsOf("own")), ...(await credentialsOf("foreign")) };
  const [revoked, expired] = [await namedToken(), await namedToken({ ttlSeconds: 1 })];
  const { cookie } = await browse(revoked.token);
  const joinToken = await ok(admin("POST", "/v1/clusters/own/tokens", { role: "worker" }));
  await ok(admin("DELETE", `/v1/admin-tokens/${revoked.id}`));
  await ok(admin("DELETE", `/v1/clusters/own/tokens/${joinToken.id}`));
  advance(1);
  return {
    ...ofClusters,
    nobody: {},
    "a guess": { bearer: "rca_000000000000_guess" },
    ADMIN_TOKEN: { bearer: env.ADMIN_TOKEN },
    READ_TOKEN: { bearer: READ_TOKEN },
    "admin of all": { bearer: (await namedToken()).token },
    "reader of all": { bearer: (await namedToken({ access: "read" })).token },
    "revoked admin": { bearer: revoked.token },
    "revoked session": { headers: { cookie } },
    "expired admin": { bearer: expired.token },
    "revoked join token": { bearer: joinToken.token },
  };
}

/** A request that passes the guard fails on its body or its query, so that no answer depends on the ones before. */
async function isAdmitted(route, credential) {
  const [method, pattern] = route.split(" ");
  const path = pattern.replace(":cluster", "own").replace(":digest", "0".repeat(64)).replace(/:\w+/g, "1");
  const options = { ...credential, bindings: { READ_TOKEN, FAILED_AUTH_LIMIT: undefined } };
  const reply = await (method === "GET"
    ? call(method, path, options)
    : call(method, `${path}?unknown=1&reset=perhaps`, { ...options, raw: "{" }));
  expect(reply.status, route).toBeLessThan(500);
  if (reply.body?.code) return !REFUSALS.test(reply.body.code);
  const isSentToSignIn = pattern !== "/dashboard/sign-out" && reply.status === 303;
  return !isSentToSignIn && reply.status !== 401 && reply.status !== 403;
}

it("every route has an expectation", () => {
  const routes = app.routes.filter(({ method }) => method !== "ALL").map(({ method, path }) => `${method} ${path}`);
  expect(Object.values(routesFor).flat().sort()).toEqual([...new Set(routes)].sort());
});

it("every route lets in the credentials that it is for, and no other", async () => {
  const credentials = await everyCredential();
  const { admin_tokens: _, ...before } = await dumpDatabase();
  const [found, expected] = [{}, {}];

  for (const [audience, routes] of Object.entries(routesFor)) {
    for (const route of routes) {
      expected[route] = (audience === "anyone" ? Object.keys(credentials) : admitted[audience]).toSorted();
      found[route] = [];
      for (const name of Object.keys(credentials).sort()) {
        if (await isAdmitted(route, credentials[name])) found[route].push(name);
      }
    }
  }

  expect(found).toEqual(expected);
  expect(await dumpDatabase()).toMatchObject(before);
});
