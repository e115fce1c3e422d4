import { createRoute } from "@hono/zod-openapi";
import { clusterParams, clusterPath, noQuery } from "../../api/fields.ts";
import {
  deleteMachinePoolQuery,
  machinePoolParams,
  machinePoolPatchShape,
  machinePoolShape,
  savedMachinePoolShape,
} from "../../api/machine-pools.ts";
import { pageQuery, pageShape } from "../../api/paging.ts";
import { kubeadmWarnings } from "../../clusters/rules/kubeadm/warnings.ts";
import { getPool } from "../../machine-pools/edit.ts";
import { drainPool, forgetPool, resumePool, rollOut } from "../../machine-pools/orders.ts";
import { poolWarnings, savePool } from "../../machine-pools/save.ts";
import { readPools } from "../../machine-pools/store.ts";
import { smallJson } from "../body.ts";
import { adminOnly, withCluster } from "../guards.ts";
import { readPage } from "../paging.ts";
import { createRouter, jsonBody, jsonReply, problems } from "../router.ts";
import { presentPool } from "./view.ts";

const path = `${clusterPath}/machine-pools/{name}`;

const route = {
  path,
  middleware: [adminOnly, withCluster],
  request: { params: machinePoolParams, query: noQuery },
  responses: { 200: jsonReply("The pool, with its machines", machinePoolShape), ...problems },
};

export const poolRoutes = createRouter()
  .openapi(
    createRoute({
      method: "put",
      path,
      summary: "Make or change a machine pool",
      description: "An omitted field is left as it is, and null puts back its default. The next pass creates machines.",
      middleware: [adminOnly, withCluster, smallJson],
      request: { ...route.request, body: jsonBody(machinePoolPatchShape) },
      responses: { 200: jsonReply("The pool, with its machines", savedMachinePoolShape), ...problems },
    }),
    async (c) => {
      const { services, cluster } = c.var;
      const { name } = c.req.valid("param");
      const patch = c.req.valid("json");
      await savePool(services.db, cluster.name, name, patch, new URL(c.req.url).origin);
      const stored = await getPool(services.db, cluster.name, name);
      const warnings = [
        ...poolWarnings(cluster, stored.pool.spec),
        ...kubeadmWarnings(cluster.bootstrap, patch.kubeadm),
      ];
      return c.json({ ...(await presentPool(c.var, stored)), warnings }, 200);
    },
  )
  .openapi(
    createRoute({
      ...route,
      method: "get",
      path: `${clusterPath}/machine-pools`,
      summary: "List machine pools",
      request: { params: clusterParams, query: pageQuery },
      responses: { 200: jsonReply("A page of pools", pageShape(machinePoolShape)), ...problems },
    }),
    async (c) => {
      const stored = await readPools(c.var.services.db, c.var.cluster.name);
      const page = await readPage(c.req.valid("query"), {
        read: ({ after = "", limit }) =>
          Promise.all(
            stored
              .filter(({ pool }) => pool.name > after)
              .slice(0, limit)
              .map((one) => presentPool(c.var, one)),
          ),
        keyOf: ({ name }) => name,
        present: (pool) => pool,
      });
      return c.json(page, 200);
    },
  )
  .openapi(createRoute({ ...route, method: "get", summary: "Describe a machine pool" }), async (c) => {
    const stored = await getPool(c.var.services.db, c.var.cluster.name, c.req.valid("param").name);
    return c.json(await presentPool(c.var, stored), 200);
  })
  .openapi(
    createRoute({
      ...route,
      method: "delete",
      summary: "Delete a machine pool",
      description: "One that has machines needs `drain` or `force`.",
      request: { params: machinePoolParams, query: deleteMachinePoolQuery },
    }),
    async (c) => {
      const { services, cluster } = c.var;
      const { name } = c.req.valid("param");
      const { drain, force } = c.req.valid("query");
      const stored = await (drain
        ? drainPool(services.db, cluster, name)
        : forgetPool(services.db, cluster, name, force));
      return c.json(await presentPool(c.var, stored), 200);
    },
  )
  .openapi(
    createRoute({
      ...route,
      method: "post",
      path: `${path}/rollout`,
      summary: "Replace a pool's machines with ones of its saved template",
      description: "One new machine is tried first, and no old one is drained until it is Ready.",
    }),
    async (c) => {
      const stored = await rollOut(c.var.services.db, c.var.cluster, c.req.valid("param").name);
      return c.json(await presentPool(c.var, stored), 200);
    },
  )
  .openapi(
    createRoute({
      ...route,
      method: "post",
      path: `${path}/resume`,
      summary: "Let a halted pool create machines again",
    }),
    async (c) => {
      const stored = await resumePool(c.var.services.db, c.var.cluster, c.req.valid("param").name);
      return c.json(await presentPool(c.var, stored), 200);
    },
  );
