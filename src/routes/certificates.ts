import { createRoute } from "@hono/zod-openapi";
import type { WireCertificate } from "../api/certificates.ts";
import { approvalsShape, certificateShape, servingRequestsShape } from "../api/certificates.ts";
import { clusterParams, clusterPath } from "../api/fields.ts";
import { pageQuery, pageShape } from "../api/paging.ts";
import { taskParams } from "../api/tasks.ts";
import { reviewServingRequests } from "../kubeadm/serving-requests.ts";
import { rfc3339 } from "../lib/events.ts";
import { limits } from "../lib/limits.ts";
import { certificateStatus } from "../nodes/rules/certificates.ts";
import type { ListedCertificate } from "../nodes/store/certificates.ts";
import { certificateCursor, listCertificates } from "../nodes/store/certificates.ts";
import { boundedJson } from "./body.ts";
import { adminOnly, atWorkOnly, nodeOnly, withCluster, withOwnNode } from "./guards.ts";
import { nodeReply, nodeReplyShape } from "./node-reply.ts";
import { readPage } from "./paging.ts";
import { createRouter, jsonBody, jsonReply, problems } from "./router.ts";

function presentCertificate({ node, role, reportedAt, certificate }: ListedCertificate): WireCertificate {
  return {
    node,
    role,
    ...certificate,
    status: certificateStatus(certificate, Date.now()),
    issuedAt: rfc3339(certificate.issuedAt),
    expiresAt: rfc3339(certificate.expiresAt),
    reportedAt: rfc3339(reportedAt),
  };
}

export const certificateRoutes = createRouter()
  .openapi(
    createRoute({
      method: "get",
      path: `${clusterPath}/certificates`,
      summary: "List the certificates that the nodes' agents have reported",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: pageQuery },
      responses: { 200: jsonReply("A page of certificates", pageShape(certificateShape)), ...problems },
    }),
    async (c) => {
      const page = await readPage(c.req.valid("query"), {
        read: (request) => listCertificates(c.var.services.db, c.var.cluster.name, request),
        keyOf: certificateCursor,
        present: presentCertificate,
      });
      return c.json(page, 200);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: "/v1/tasks/{id}/serving-requests",
      summary: "Send the kubelets' pending requests for serving certificates, oldest first, and learn which to approve",
      security: [{ nodeCredential: [] }],
      middleware: [nodeOnly, withOwnNode, atWorkOnly, boundedJson(limits.settingsBytes)],
      request: { params: taskParams, body: jsonBody(servingRequestsShape) },
      responses: {
        200: nodeReplyShape("In text, a word of NAME;RESOURCE_VERSION for each", approvalsShape),
        ...problems,
      },
    }),
    async (c) => {
      const { services, node } = c.var;
      const approved = await reviewServingRequests(
        services,
        node,
        c.req.valid("param").id,
        c.req.valid("json").requests,
      );
      const approve = approved.map(({ name, resourceVersion }) => ({ name, resourceVersion }));
      return nodeReply(c, { approve }, { approve: approve.map((request) => Object.values(request).join(";")) });
    },
  );
