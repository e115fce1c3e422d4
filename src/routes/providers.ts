import { createRoute } from "@hono/zod-openapi";
import { accountParams, accountRequestShape, accountShape, type WireCloudAccount } from "../api/cloud-accounts.ts";
import { clusterParams, clusterPath, noQuery } from "../api/fields.ts";
import { pageQuery, pageShape } from "../api/paging.ts";
import { deleteAccount, getAccount, saveAccount } from "../clouds/accounts.ts";
import { type CloudAccount, listCloudAccounts } from "../clouds/store/accounts.ts";
import { rfc3339 } from "../lib/events.ts";
import { smallJson } from "./body.ts";
import { adminOnly, withCluster } from "./guards.ts";
import { readPage } from "./paging.ts";
import { createRouter, jsonBody, jsonReply, problems } from "./router.ts";

const accountPath = `${clusterPath}/providers/{name}`;

function present(account: CloudAccount): WireCloudAccount {
  const { name, type, region, endpoint, lastError } = account;
  const times = { updatedAt: rfc3339(account.updatedAt), lastFullSurveyAt: rfc3339(account.lastFullSurveyAt) };
  return { name, type, region, endpoint, ...times, lastError };
}

export const providerRoutes = createRouter()
  .openapi(
    createRoute({
      method: "put",
      path: accountPath,
      summary: "Save a cloud account",
      middleware: [adminOnly, withCluster, smallJson],
      request: { params: accountParams, query: noQuery, body: jsonBody(accountRequestShape) },
      responses: { 200: jsonReply("The account, less its credentials", accountShape), ...problems },
    }),
    async (c) => {
      const { cluster, name } = c.req.valid("param");
      return c.json(present(await saveAccount(c.var.services, cluster, name, c.req.valid("json"))), 200);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: `${clusterPath}/providers`,
      summary: "List cloud accounts",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: pageQuery },
      responses: { 200: jsonReply("A page of accounts", pageShape(accountShape)), ...problems },
    }),
    async (c) => {
      const accounts = await listCloudAccounts(c.var.services.db, c.var.cluster.name);
      const page = await readPage(c.req.valid("query"), {
        read: async ({ after = "" }) => accounts.filter(({ name }) => name > after),
        keyOf: (account) => account.name,
        present,
      });
      return c.json(page, 200);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: accountPath,
      summary: "Describe a cloud account",
      middleware: [adminOnly, withCluster],
      request: { params: accountParams },
      responses: { 200: jsonReply("The account, less its credentials", accountShape), ...problems },
    }),
    async (c) => {
      const { cluster, name } = c.req.valid("param");
      return c.json(present(await getAccount(c.var.services.db, cluster, name)), 200);
    },
  )
  .openapi(
    createRoute({
      method: "delete",
      path: accountPath,
      summary: "Delete a cloud account",
      middleware: [adminOnly, withCluster],
      request: { params: accountParams, query: noQuery },
      responses: { 200: jsonReply("The account as it was", accountShape), ...problems },
    }),
    async (c) => {
      const { cluster, name } = c.req.valid("param");
      return c.json(present(await deleteAccount(c.var.services.db, cluster, name)), 200);
    },
  );
