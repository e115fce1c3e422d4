import { createRoute } from "@hono/zod-openapi";
import { clusterParams, clusterPath, nodeParams, nodePath, noQuery } from "../api/fields.ts";
import {
  createdNodesShape,
  deleteNodeQuery,
  nodePatchShape,
  nodeRoleShape,
  nodeShape,
  nodesQuery,
  reclaimShape,
} from "../api/nodes.ts";
import { pageShape } from "../api/paging.ts";
import { parseDocuments } from "../lib/documents/index.ts";
import { limits } from "../lib/limits.ts";
import { deleteNode, getNode, patchNode } from "../nodes/records.ts";
import { listNodes, nodeCursor } from "../nodes/store/nodes.ts";
import { createPendingNodes } from "../registration/pending-nodes.ts";
import { reclaimNode } from "../registration/reclaim.ts";
import { setRole } from "../registration/roles.ts";
import { readNodeManifests } from "../registration/rules/node-manifests.ts";
import { readText, smallJson } from "./body.ts";
import { adminOnly, withCluster } from "./guards.ts";
import { presentNode } from "./node-view.ts";
import { readPage } from "./paging.ts";
import { createRouter, jsonBody, jsonReply, problems } from "./router.ts";

export const nodeRoutes = createRouter()
  .openapi(
    createRoute({
      method: "get",
      path: `${clusterPath}/nodes`,
      summary: "List nodes",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: nodesQuery },
      responses: { 200: jsonReply("A page of nodes, by name", pageShape(nodeShape)), ...problems },
    }),
    async (c) => {
      const { cluster, services } = c.var;
      const query = c.req.valid("query");
      const now = Date.now();
      const page = await readPage(query, {
        read: (request) => listNodes(services.db, cluster.name, query.removed, request),
        keyOf: nodeCursor,
        present: (node) => presentNode(node, cluster, now),
      });
      return c.json(page, 200);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: `${clusterPath}/nodes`,
      summary: "Create nodes ahead of their machines",
      middleware: [adminOnly, withCluster],
      request: {
        params: clusterParams,
        query: noQuery,
        body: { description: "Node manifests, as JSON or YAML", content: { "*/*": { schema: { type: "string" } } } },
      },
      responses: {
        201: jsonReply("The records", createdNodesShape),
        ...problems,
      },
    }),
    async (c) => {
      const { cluster, services } = c.var;
      const manifests = readNodeManifests(parseDocuments(await readText(c.req.raw, limits.manifestBytes)));
      const created = await createPendingNodes(services.db, cluster.name, manifests.nodes);
      const items = created.nodes.map((node) => presentNode(node, cluster, Date.now()));
      return c.json({ items, warnings: [...manifests.warnings, ...created.warnings] }, 201);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: nodePath,
      summary: "Describe a node",
      middleware: [adminOnly, withCluster],
      request: { params: nodeParams },
      responses: { 200: jsonReply("The node", nodeShape), ...problems },
    }),
    async (c) => {
      const { cluster, name } = c.req.valid("param");
      return c.json(presentNode(await getNode(c.var.services.db, cluster, name), c.var.cluster, Date.now()), 200);
    },
  )
  .openapi(
    createRoute({
      method: "patch",
      path: nodePath,
      summary: "Change a node's labels and taints",
      description: "Labels are merged, and null takes one away. Taints are replaced.",
      middleware: [adminOnly, withCluster, smallJson],
      request: { params: nodeParams, query: noQuery, body: jsonBody(nodePatchShape) },
      responses: { 200: jsonReply("The node", nodeShape), ...problems },
    }),
    async (c) => {
      const { cluster, name } = c.req.valid("param");
      const node = await patchNode(c.var.services.db, cluster, name, c.req.valid("json"));
      return c.json(presentNode(node, c.var.cluster, Date.now()), 200);
    },
  )
  .openapi(
    createRoute({
      method: "put",
      path: `${nodePath}/role`,
      summary: "Correct the role of a node that Rollcall did not set up",
      description: "It changes the record only, and holds when the cluster is adopted again.",
      middleware: [adminOnly, withCluster, smallJson],
      request: { params: nodeParams, query: noQuery, body: jsonBody(nodeRoleShape) },
      responses: { 200: jsonReply("The node", nodeShape), ...problems },
    }),
    async (c) => {
      const { cluster, services } = c.var;
      const node = await setRole(services, cluster.name, c.req.valid("param").name, c.req.valid("json").role);
      return c.json(presentNode(node, cluster, Date.now()), 200);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: `${nodePath}/reclaim`,
      summary: "Give a silent node back to its machine, which has lost its identity",
      description: "The machine whose agent shows this fingerprint becomes the node when it next tries to register.",
      middleware: [adminOnly, withCluster, smallJson],
      request: { params: nodeParams, query: noQuery, body: jsonBody(reclaimShape) },
      responses: { 200: jsonReply("The node", nodeShape), ...problems },
    }),
    async (c) => {
      const { cluster, services } = c.var;
      const node = await reclaimNode(services.db, cluster, c.req.valid("param").name, c.req.valid("json").fingerprint);
      return c.json(presentNode(node, cluster, Date.now()), 200);
    },
  )
  .openapi(
    createRoute({
      method: "delete",
      path: nodePath,
      summary: "Remove a node",
      description: "`id` makes sure that it is the tenure you mean. `force` is needed while the node heartbeats.",
      middleware: [adminOnly, withCluster],
      request: { params: nodeParams, query: deleteNodeQuery },
      responses: { 200: jsonReply("The removed node", nodeShape), ...problems },
    }),
    async (c) => {
      const { cluster, services } = c.var;
      const node = await deleteNode(services, cluster, { name: c.req.valid("param").name, ...c.req.valid("query") });
      return c.json(presentNode(node, cluster, Date.now()), 200);
    },
  );
