import { createRoute, type z } from "@hono/zod-openapi";
import {
  clusterDetailShape,
  clusterPatchShape,
  clusterShape,
  deleteClusterQuery,
  outcomesShape,
  outlookShape,
  savedClusterShape,
} from "../api/clusters.ts";
import { clusterParams, clusterPath, noQuery } from "../api/fields.ts";
import { pageQuery, pageShape } from "../api/paging.ts";
import { policyWarnings } from "../backups/policy.ts";
import { forgetCluster } from "../clusters/clusters.ts";
import { kubeadmWarnings } from "../clusters/rules/kubeadm/warnings.ts";
import { listClusters } from "../db/clusters.ts";
import type { GivenPatch } from "../lifecycle/settings.ts";
import { applySettings, trySettings } from "../lifecycle/settings.ts";
import { describeCluster } from "../monitoring/cluster-detail.ts";
import { settingsJson } from "./body.ts";
import { present, presentDetail } from "./cluster-view.ts";
import { adminOnly, unaudited, withCluster } from "./guards.ts";
import { shownTo } from "./operators.ts";
import { readPage } from "./paging.ts";
import { createRouter, jsonBody, jsonReply, problems } from "./router.ts";

export function patchOf({
  podCIDRs,
  serviceCIDRs,
  nodeAddressCIDRs,
  ...rest
}: z.infer<typeof clusterPatchShape>): GivenPatch {
  return { ...rest, podCidrs: podCIDRs, serviceCidrs: serviceCIDRs, nodeAddressCidrs: nodeAddressCIDRs };
}

export const clusterRoutes = createRouter()
  .openapi(
    createRoute({
      method: "get",
      path: "/v1/clusters",
      summary: "List clusters",
      middleware: [adminOnly],
      request: { query: pageQuery },
      responses: { 200: jsonReply("A page of clusters", pageShape(clusterShape)), ...problems },
    }),
    async (c) => {
      const page = await readPage(c.req.valid("query"), {
        read: (request) => listClusters(c.var.services.db, c.var.operator.clusters, request),
        keyOf: (cluster) => cluster.name,
        present: (cluster) => shownTo(c.var.operator, present(cluster)),
      });
      return c.json(page, 200);
    },
  )
  .openapi(
    createRoute({
      method: "put",
      path: clusterPath,
      summary: "Create a cluster or change its settings",
      description: "An omitted field is left as it is, and null puts back its default.",
      middleware: [adminOnly, settingsJson],
      request: { params: clusterParams, query: noQuery, body: jsonBody(clusterPatchShape) },
      responses: { 200: jsonReply("The cluster", savedClusterShape), ...problems },
    }),
    async (c) => {
      const { services } = c.var;
      const patch = patchOf(c.req.valid("json"));
      const cluster = await applySettings(services, c.req.valid("param").cluster, patch);
      const warnings = [
        ...kubeadmWarnings(cluster.bootstrap, patch.kubeadm),
        ...(patch.recovery ? policyWarnings(cluster, cluster.backupPolicy) : []),
      ];
      return c.json({ ...presentDetail(await describeCluster(services, cluster)), warnings }, 200);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: `${clusterPath}/diff`,
      summary: "Try a change of settings, and save nothing",
      description: "It is refused as `PUT` would refuse it. With an empty body, it tells what is pending now.",
      middleware: [adminOnly, withCluster, settingsJson],
      request: { params: clusterParams, query: noQuery, body: jsonBody(clusterPatchShape) },
      responses: {
        200: jsonReply("What would be saved, what would be pending, and the rollout", outlookShape),
        ...problems,
      },
    }),
    async (c) => {
      const patch = patchOf(c.req.valid("json"));
      const { cluster, ...outlook } = await trySettings(c.var.services, c.var.cluster.name, patch);
      return c.json(
        { ...outlook, cluster: present(cluster), warnings: kubeadmWarnings(cluster.bootstrap, patch.kubeadm) },
        200,
      );
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: clusterPath,
      summary: "Describe a cluster",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams },
      responses: { 200: jsonReply("The cluster", clusterDetailShape), ...problems },
    }),
    async (c) => {
      const detail = await describeCluster(c.var.services, c.var.cluster);
      return c.json(shownTo(c.var.operator, presentDetail(detail)), 200);
    },
  )
  .openapi(
    createRoute({
      method: "delete",
      path: clusterPath,
      summary: "Forget a cluster, without touching its machines",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: deleteClusterQuery },
      responses: { 200: jsonReply("The cluster as it was", clusterShape), ...problems },
    }),
    async (c) => {
      await forgetCluster(c.var.services.db, c.var.cluster.name, c.req.valid("query").force);
      return c.json(present(c.var.cluster), 200);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: `${clusterPath}/reconcile`,
      summary: "Run the cluster's reconcilers now",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: noQuery },
      responses: { 200: jsonReply("How each one ended", outcomesShape), ...problems },
    }),
    async (c) => c.json({ items: await c.var.reconcilers.runAll(unaudited(c), c.var.cluster) }, 200),
  );
