import { z } from "zod";
import type { Provider } from "../cloud.ts";
import { addressed, listedCloud, machineWith } from "../listed-cloud.ts";
import { type TokenCredentials, tokenCredentials } from "../rules/credentials.ts";
import { digitalOceanApi, dropletStates, listDroplets } from "./api.ts";
import { digitalOceanFleet } from "./fleet.ts";
import { digitalOceanTraffic } from "./traffic.ts";

const droplet = machineWith(dropletStates);

const network = z.array(z.object({ ip_address: z.string().optional() })).default([]);
const addresses = z
  .object({ networks: z.object({ v4: network, v6: network }) })
  .transform(({ networks: { v4, v6 } }) => [...v4, ...v6].map(({ ip_address }) => ip_address));

export const digitalocean: Provider<TokenCredentials> = {
  credentials: tokenCredentials,
  machineId: (providerId) => /^digitalocean:\/\/([1-9]\d{0,14})$/.exec(providerId)?.[1],
  connect(credentials, location) {
    const api = digitalOceanApi(credentials, location);
    return listedCloud({
      list: () => listDroplets(api, droplet),
      listAddressed: () => listDroplets(api, addressed(droplet, addresses)),
      async get(id) {
        const reply = await api.send("GET", `/droplets/${id}`);
        return api.isNotFound(reply, "not_found") ? "absent" : api.expect(reply, z.object({ droplet })).droplet;
      },
    });
  },
  traffic: digitalOceanTraffic,
  fleet: digitalOceanFleet,
};
