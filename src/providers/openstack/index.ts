import { z } from "zod";
import { parseCloudEndpoint } from "../../lib/addresses.ts";
import { lazily } from "../../lib/memoize.ts";
import { type Cloud, CloudError, type Location, type Provider } from "../cloud.ts";
import { paged, unreadable } from "../http.ts";
import { type JsonApi, jsonApi } from "../json-api.ts";
import { addressed, listedCloud, type Machine, machineWith } from "../listed-cloud.ts";
import { type OpenStackCredentials, openStackCredentials, openStackErrors, signIn, type Ticket } from "./keystone.ts";

const server = machineWith({
  running: ["ACTIVE"],
  // A soft-deleted server can still be restored.
  stopped: ["SHUTOFF", "PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED", "SOFT_DELETED"],
  terminated: ["DELETED"],
});

const addresses = z
  .object({ addresses: z.record(z.string(), z.array(z.object({ addr: z.string() }))).default({}) })
  .transform((found) => Object.values(found.addresses).flatMap((network) => network.map(({ addr }) => addr)));

const PAGE_SIZE = 1000;

/** The marker is the last id, so the link itself is never followed. */
function listServers<Item extends Machine>(api: JsonApi, item: z.ZodType<Item>, limit: number): AsyncGenerator<Item> {
  const shape = z.object({ servers: z.array(item), servers_links: z.array(z.object({ rel: z.string() })).default([]) });
  return paged(async (marker: string | undefined) => {
    const query = new URLSearchParams({ limit: String(limit), ...(marker && { marker }) });
    const { servers, servers_links } = await api.call("GET", `/servers/detail?${query}`, shape);
    const hasMore = servers_links.some(({ rel }) => rel === "next");
    if (hasMore && servers.length === 0) throw unreadable();
    return { items: servers, next: hasMore ? servers.at(-1)?.id : undefined };
  });
}

const isSameRegion = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

function computeUrl({ computeEndpoints }: Ticket, region: string | null): string {
  const matches = computeEndpoints.filter((endpoint) => region === null || isSameRegion(endpoint.region, region));
  const [first] = matches;
  if (!first) throw new CloudError(`the catalog has no compute service${region ? ` in ${region}` : ""}`, "refused");
  if (matches.some((endpoint) => endpoint.region !== first.region)) {
    throw new CloudError("the catalog has several regions, so the account needs a region", "refused");
  }
  try {
    return parseCloudEndpoint(first.url);
  } catch {
    throw new CloudError("the catalog's compute URL is not HTTPS, so the account needs an endpoint", "refused");
  }
}

function connect(credentials: OpenStackCredentials, { region, endpoint }: Location): Cloud {
  const session = lazily(async () => {
    const ticket = await signIn(credentials);
    return { ...ticket, base: endpoint ?? computeUrl(ticket, region), headers: { "x-auth-token": ticket.token } };
  });
  const api = jsonApi(session, openStackErrors);

  const cloud = listedCloud({
    list: (wanted) => listServers(api, server, wanted ? PAGE_SIZE : 1),
    listAddressed: () => listServers(api, addressed(server, addresses), PAGE_SIZE),

    async get(id) {
      const reply = await api.send("GET", `/servers/${id}`);
      return api.isNotFound(reply, "itemNotFound") ? "absent" : api.expect(reply, z.object({ server })).server;
    },

    async identify() {
      const { base, project } = await session();
      if (!project) throw unreadable();
      return `${base} ${project}`;
    },
  });
  return { ...cloud, discoverUrl: async () => (await session()).base };
}

/** Reads `openstack:///UUID` and `openstack://REGION/UUID`. */
function machineId(providerId: string, { region }: Location): string | undefined {
  const [, named, id] = /^openstack:\/\/([^/]*)\/([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/.exec(providerId) ?? [];
  return !named || region === null || isSameRegion(named, region) ? id : undefined;
}

export const openstack: Provider<OpenStackCredentials> = {
  credentials: openStackCredentials,
  urlsIn: ({ auth_url }) => ({ auth_url }),
  allowsManyLookups: true,
  machineId,
  // Nova fails cell by cell, and tells its users nothing of cells.
  zoneOf: (providerId) => providerId,
  connect,
};
