import { z } from "zod";
import type { Provider } from "../cloud.ts";
import { listedCloud, machineWith } from "../listed-cloud.ts";
import { type TokenCredentials, tokenCredentials } from "../rules/credentials.ts";
import { digitalOceanApi, dropletStates, listDroplets } from "./api.ts";
import { digitalOceanFleet } from "./fleet.ts";
import { digitalOceanTraffic } from "./traffic.ts";

const droplet = machineWith(dropletStates);

export const digitalocean: Provider<TokenCredentials> = {
  credentials: tokenCredentials,
  machineId: (providerId) => /^digitalocean:\/\/([1-9]\d{0,14})$/.exec(providerId)?.[1],
  connect(credentials, location) {
    const api = digitalOceanApi(credentials, location);
    return listedCloud({
      list: () => listDroplets(api, droplet),
      async get(id) {
        const reply = await api.send("GET", `/droplets/${id}`);
        return api.isNotFound(reply, "not_found") ? "absent" : api.expect(reply, z.object({ droplet })).droplet;
      },
    });
  },
  traffic: digitalOceanTraffic,
  fleet: digitalOceanFleet,
};
