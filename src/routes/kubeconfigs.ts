import { createRoute } from "@hono/zod-openapi";
import { kubernetesUserOf } from "../access/rules/scope.ts";
import { clusterParams, clusterPath, noQuery } from "../api/fields.ts";
import { kubeconfigParams, kubeconfigRequestShape, kubeconfigShape, type WireKubeconfig } from "../api/kubeconfigs.ts";
import { getKubeconfig, type Kubeconfig, requestKubeconfig } from "../kubeadm/kubeconfigs.ts";
import { rfc3339 } from "../lib/events.ts";
import { Problem } from "../lib/problem.ts";
import { smallJson } from "./body.ts";
import { adminOnly, withCluster } from "./guards.ts";
import { createRouter, jsonBody, jsonReply, problems } from "./router.ts";

function present({ id, signature, error, askedAt, ttlSeconds, servers, stableServers }: Kubeconfig): WireKubeconfig {
  return {
    id,
    status: signature ? "signed" : error === null ? "pending" : "failed",
    error,
    certificate: signature?.certificate ?? null,
    certificateAuthority: signature?.certificateAuthority ?? null,
    expiresAt: rfc3339(askedAt + ttlSeconds * 1000),
    servers,
    stableServers,
  };
}

export const kubeconfigRoutes = createRouter()
  .openapi(
    createRoute({
      method: "post",
      path: `${clusterPath}/kubeconfigs`,
      summary: "Have the cluster sign a short-lived client certificate",
      middleware: [adminOnly, withCluster, smallJson],
      request: { params: clusterParams, query: noQuery, body: jsonBody(kubeconfigRequestShape) },
      responses: { 202: jsonReply("The request. Read it until it is no longer pending", kubeconfigShape), ...problems },
    }),
    async (c) => {
      const { services, cluster, operator } = c.var;
      const kubeconfig = await requestKubeconfig(
        services,
        cluster.name,
        c.req.valid("json"),
        kubernetesUserOf(operator),
      );
      return c.json(present(kubeconfig), 202);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: `${clusterPath}/kubeconfigs/{id}`,
      summary: "Read a certificate request",
      middleware: [adminOnly, withCluster],
      request: { params: kubeconfigParams },
      responses: { 200: jsonReply("The request", kubeconfigShape), ...problems },
    }),
    async (c) => {
      const { services, cluster, operator } = c.var;
      // READ_TOKEN keeps the powers that it was released with. A certificate is of no use without its key.
      if (operator.access === "read" && operator.tokenId !== null)
        throw new Problem("read_only_token", "A read token gets no kubeconfig. Use an admin token.");
      return c.json(present(await getKubeconfig(services, cluster.name, c.req.valid("param").id)), 200);
    },
  );
