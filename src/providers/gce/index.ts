import { z } from "zod";
import type { Cloud, Location, Provider } from "../cloud.ts";
import { listedCloud, stateBy } from "../listed-cloud.ts";
import { type GceCredentials, gceApi, gceCredentials, gceList, locate } from "./api.ts";
import { gceTraffic } from "./traffic.ts";

// TERMINATED is GCE's word for a machine that is switched off. One that is gone has no state at all.
const stateOf = stateBy({ running: ["RUNNING"], stopped: ["TERMINATED", "STOPPED", "SUSPENDED"] });

const instance = z.object({ name: z.string(), status: z.string() });

const address = z.string().optional();
const outside = z.array(z.object({ natIP: address, externalIpv6: address })).default([]);
const networkInterface = z
  .object({ networkIP: address, ipv6Address: address, accessConfigs: outside, ipv6AccessConfigs: outside })
  .transform(({ networkIP, ipv6Address, accessConfigs, ipv6AccessConfigs }) => [
    ...[networkIP, ipv6Address],
    ...[...accessConfigs, ...ipv6AccessConfigs].flatMap(({ natIP, externalIpv6 }) => [natIP, externalIpv6]),
  ]);
const addressedInstance = instance.extend({ networkInterfaces: z.array(networkInterface).default([]) });

function connect(credentials: GceCredentials, location: Location): Cloud {
  const api = gceApi(credentials, location);
  const project = credentials.project_id;
  return listedCloud({
    async *list(wanted) {
      // A place is a zone, or the region that its zones are named after.
      const matters = (place: string): boolean =>
        !wanted || [...wanted].some((id) => `${id.split("/")[1]}-`.startsWith(`${place}-`));
      for await (const { place, item } of gceList(api, "instances", instance, matters)) {
        yield { id: `${project}/${place}/${item.name}`, state: stateOf(item.status) };
      }
    },
    async *listAddressed() {
      // A zone that is out of order must not keep the others' machines from joining.
      for await (const { place, item } of gceList(api, "instances", addressedInstance, () => false)) {
        const addresses = item.networkInterfaces.flat().filter((one) => one !== undefined);
        yield { id: `${project}/${place}/${item.name}`, state: stateOf(item.status), addresses };
      }
    },
    async get(id) {
      if (!id.startsWith(`${project}/`)) return "unknown";
      const { zone, path } = locate(credentials, id);
      const reply = await api.send("GET", path);
      // A project that is not found has the same status and reason. Only the message says what is missing.
      if (api.isNotFound(reply, "notFound") && reply.text.includes(path)) return "absent";
      const { name, status } = api.expect(reply, instance);
      return { id: `${project}/${zone}/${name}`, state: stateOf(status) };
    },
    identify: async () => project,
  });
}

export const gce: Provider<GceCredentials> = {
  credentials: gceCredentials,
  urlsIn: ({ token_uri }) => ({ token_uri }),
  allowsManyLookups: true,
  machineId: (providerId) => /^gce:\/\/([a-z][\w.:-]*\/[a-z][a-z\d-]*\/[a-z][a-z\d-]*)$/.exec(providerId)?.[1],
  zoneOf: (providerId) => providerId.split("/")[3] ?? "",
  reusesIds: true,
  connect,
  traffic: gceTraffic,
};
