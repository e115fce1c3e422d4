import { createRoute } from "@hono/zod-openapi";
import { clusterParams, clusterPath, noQuery } from "../../api/fields.ts";
import {
  deleteMachineQuery,
  destroyQuery,
  destroyRequestShape,
  inventoryShape,
  machineParams,
  machinePoolShape,
} from "../../api/machine-pools.ts";
import { Problem } from "../../lib/problem.ts";
import { startDestroying, takeInventory } from "../../machine-pools/destroy.ts";
import { deleteMachine, replaceMachine } from "../../machine-pools/orders.ts";
import { smallJson } from "../body.ts";
import { adminOnly, withCluster } from "../guards.ts";
import { createRouter, jsonBody, jsonReply, problems } from "../router.ts";
import { presentPool } from "./view.ts";

const path = `${clusterPath}/machines/{name}`;
const responses = { 200: jsonReply("The machine's pool", machinePoolShape), ...problems };

export const machineRoutes = createRouter()
  .openapi(
    createRoute({
      method: "post",
      path: `${path}/replace`,
      summary: "Have a pool replace one machine, new before old",
      description: "The name is the machine's, or its node's.",
      middleware: [adminOnly, withCluster],
      request: { params: machineParams, query: noQuery },
      responses,
    }),
    async (c) => {
      const stored = await replaceMachine(c.var.services.db, c.var.cluster, c.req.valid("param").name);
      return c.json(await presentPool(c.var, stored), 200);
    },
  )
  .openapi(
    createRoute({
      method: "delete",
      path,
      summary: "Delete a machine that its pool no longer counts",
      middleware: [adminOnly, withCluster],
      request: { params: machineParams, query: deleteMachineQuery },
      responses,
    }),
    async (c) => {
      const { services, cluster } = c.var;
      const stored = await deleteMachine(services.db, cluster, c.req.valid("param").name, c.req.valid("query").force);
      return c.json(await presentPool(c.var, stored), 200);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: `${clusterPath}/destroy`,
      summary: "Delete every machine of the cluster's pools, with no drain",
      description:
        "Each pool goes once its machines have. `rollcall destroy cluster` waits for that, releases a reserved IP " +
        "that Rollcall allocated, and deletes the cluster's record.",
      middleware: [adminOnly, withCluster, smallJson],
      request: { params: clusterParams, query: destroyQuery, body: jsonBody(destroyRequestShape) },
      responses: { 200: jsonReply("What is deleted, and what is left", inventoryShape), ...problems },
    }),
    async (c) => {
      const { services, cluster } = c.var;
      const { dryRun } = c.req.valid("query");
      if (!dryRun && c.req.valid("json").confirm !== cluster.name) {
        throw new Problem("invalid_request", `To destroy the cluster, send its name: {"confirm": "${cluster.name}"}.`);
      }
      const inventory = await takeInventory(services.db, cluster);
      if (!dryRun) await startDestroying(services.db, cluster.name);
      return c.json(inventory, 200);
    },
  );
