import { z } from "zod";
import type { ReservedIp } from "../../endpoints/rules/reserved-ip.ts";
import { CloudError, type Location, orCloudError } from "../cloud.ts";
import { collect, paged } from "../http.ts";
import type { JsonApi } from "../json-api.ts";
import type { ReservedIps, Sought, Traffic } from "../traffic.ts";
import { type GceCredentials, gceApi, gceList, locate, operate } from "./api.ts";
import { gceUplinks } from "./uplinks.ts";

const addressShape = z.object({
  name: z.string(),
  address: z.string().optional(),
  addressType: z.string().optional(),
  status: z.string(),
  users: z.array(z.string()).optional(),
  networkTier: z.string().optional(),
});
type Address = z.infer<typeof addressShape>;

const regionalShape = z.object({
  kind: z.literal("compute#addressList"),
  items: z.array(addressShape).default([]),
  nextPageToken: z.string().optional(),
});

/** The id of the instance at a URL. Anything else, such as a forwarding rule, keeps its URL, which no node has. */
function machineAt(url: string): string {
  return /projects\/([^/]+)\/zones\/([^/]+)\/instances\/([^/]+)$/.exec(url)?.slice(1).join("/") ?? url;
}

function reservedIpOf(region: string, found: Address): ReservedIp {
  const [user] = found.users ?? [];
  return {
    address: found.address ?? "",
    handle: `/regions/${region}/addresses/${found.name}`,
    tag: found.name,
    machine: user === undefined ? null : machineAt(user),
    changing: found.status === "RESERVING",
    tier: found.networkTier,
  };
}

/** An instance's external address can be neither an internal one nor a global one. */
function usable(region: string, found: Address): ReservedIp[] {
  return found.addressType === "INTERNAL" || region === "global" ? [] : [reservedIpOf(region, found)];
}

async function listRegion(api: JsonApi, region: string): Promise<ReservedIp[]> {
  const addresses = paged(async (pageToken: string | undefined) => {
    const query = new URLSearchParams({ maxResults: "500", ...(pageToken && { pageToken }) });
    const { items, nextPageToken } = await api.call("GET", `/regions/${region}/addresses?${query}`, regionalShape);
    return { items, next: nextPageToken || undefined };
  });
  return (await collect(addresses)).flatMap((found) => usable(region, found));
}

/** Its likely regions are asked first, so that a failover depends on no other. */
async function findAddresses(api: JsonApi, regions: string[], { address, tag }: Sought): Promise<ReservedIp[]> {
  const isSought = (ip: ReservedIp): boolean => (address === null ? ip.tag === tag : ip.address === address);
  let failure: CloudError | undefined;
  for (const region of new Set(regions)) {
    const listed = await orCloudError(listRegion(api, region));
    if (listed instanceof CloudError) failure = listed;
    else if (listed.some(isSought)) return listed;
  }
  if (failure) throw failure;

  const ips: ReservedIp[] = [];
  const isMissing = (): boolean => address !== null && !ips.some(isSought);
  for await (const { place, item } of gceList(api, "addresses", addressShape, isMissing))
    ips.push(...usable(place, item));
  return ips;
}

function reservedIps(credentials: GceCredentials, location: Location): ReservedIps {
  const api = gceApi(credentials, location);
  const uplinks = gceUplinks(api, credentials);
  const regionOf = (machine: string): string => locate(credentials, machine).zone.replace(/-[^-]+$/, "");

  return {
    uplinks,

    list(sought) {
      const machines = sought.machines.filter((machine) => machine.startsWith(`${credentials.project_id}/`));
      return findAddresses(api, machines.map(regionOf), sought);
    },

    // Names are unique in a region, so a repeat cannot make a second address.
    async allocate(name, machine) {
      const region = regionOf(machine);
      await operate(api, "POST", `/regions/${region}/addresses`, { name });
      const made = await api.call(
        "GET",
        `/regions/${region}/addresses/${name}`,
        addressShape.required({ address: true }),
      );
      return reservedIpOf(region, made);
    },

    async attach(ip, machine) {
      if (!ip.handle.startsWith(`/regions/${regionOf(machine)}/`)) {
        throw new CloudError("the machine is in another region than the address", "refused");
      }
      if (ip.machine !== null) await uplinks.drop(ip.machine, ip.address);
      await uplinks.add(machine, await uplinks.drop(machine, ip.address), ip);
    },

    async release(ip) {
      if (ip.machine !== null) await uplinks.drop(ip.machine, ip.address);
      await operate(api, "DELETE", ip.handle);
    },
  };
}

export const gceTraffic: Traffic<GceCredentials> = {
  balancer: {
    pattern: /^[a-z][a-z\d-]*\/[a-z][a-z\d-]*$/,
    example: "a target pool's REGION/NAME, such as us-east1/web",
  },
  providerIdsOf: (machine) => [`gce://${machine}`],
  reservedIps,

  async readPool(credentials, location, { balancer }) {
    const api = gceApi(credentials, location);
    const path = `/regions/${balancer.replace("/", "/targetPools/")}`;
    const shape = z.object({ name: z.string(), instances: z.array(z.string()).default([]) });
    const { instances } = await api.call("GET", path, shape);
    const change = (verb: string) => async (machines: string[]) => {
      const urls = machines.map((machine) => `projects/${credentials.project_id}${locate(credentials, machine).path}`);
      await operate(api, "POST", `${path}/${verb}`, { instances: urls.map((instance) => ({ instance })) });
    };
    const [add, remove] = [change("addInstance"), change("removeInstance")];
    return { targetKind: "machine", targets: instances.map(machineAt), targetsPerCall: 100, add, remove };
  },
};
