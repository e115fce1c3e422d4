import { createRoute } from "@hono/zod-openapi";
import { clusterParams, clusterPath, nodeParams, nodePath } from "../api/fields.ts";
import { approveQuery, joinRequestShape, joinRequestsQuery, type WireJoinRequest } from "../api/join-requests.ts";
import { pageShape } from "../api/paging.ts";
import { doubtAbout } from "../clouds/rules/verification.ts";
import { rfc3339 } from "../lib/events.ts";
import { approve, type SightedRequest, withSightings } from "../registration/approval.ts";
import { listJoinRequests } from "../registration/store/join-requests.ts";
import { adminOnly, unaudited, withCluster } from "./guards.ts";
import { readPage } from "./paging.ts";
import { createRouter, jsonReply, problems } from "./router.ts";

function present(request: SightedRequest): WireJoinRequest {
  const { id, name, role, tokenId, providerId: providerID, addresses, from, sighting } = request;
  return {
    ...{ id, name, role, tokenId, providerID, addresses, from },
    askedAt: rfc3339(request.askedAt),
    lastAskedAt: rfc3339(request.lastAskedAt),
    approvedAt: rfc3339(request.approvedAt),
    cloud: sighting
      ? {
          provider: sighting.account,
          listedAt: rfc3339(sighting.listedAt),
          state: sighting.machine?.state ?? null,
          addresses: sighting.machine?.addresses ?? [],
          doubt: doubtAbout(sighting, addresses) ?? null,
        }
      : null,
  };
}

export const joinRequestRoutes = createRouter()
  .openapi(
    createRoute({
      method: "get",
      path: `${clusterPath}/join-requests`,
      summary: "List the machines that wait for approval, with what their cloud says",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: joinRequestsQuery },
      responses: { 200: jsonReply("A page of requests", pageShape(joinRequestShape)), ...problems },
    }),
    async (c) => {
      const [services, cluster] = [unaudited(c), c.var.cluster.name];
      const { name, ...query } = c.req.valid("query");
      const page = await readPage(query, {
        read: async (request) =>
          withSightings(services, cluster, await listJoinRequests(services.db, { cluster, name }, request, Date.now())),
        keyOf: ({ id }) => id,
        present,
      });
      return c.json(page, 200);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: `${nodePath}/approve`,
      summary: "Let in a machine that waits for approval",
      description: "`id` makes sure that it is the machine you mean. It registers with its next try.",
      middleware: [adminOnly, withCluster],
      request: { params: nodeParams, query: approveQuery },
      responses: { 200: jsonReply("Its request", joinRequestShape.omit({ cloud: true })), ...problems },
    }),
    async (c) => {
      const { cluster, name } = c.req.valid("param");
      const request = await approve(c.var.services.db, cluster, name, c.req.valid("query").id);
      const { cloud: _, ...reply } = present({ ...request, sighting: undefined });
      return c.json(reply, 200);
    },
  );
