import { z } from "zod";
import type { Provider } from "../cloud.ts";
import { listedCloud, machineWith } from "../listed-cloud.ts";
import { type TokenCredentials, tokenCredentials } from "../rules/credentials.ts";
import { hetznerApi, hetznerList, hetznerStates } from "./api.ts";
import { hetznerFleet } from "./fleet.ts";
import { hetznerTraffic } from "./traffic.ts";

const server = machineWith(hetznerStates);

export const hetzner: Provider<TokenCredentials> = {
  credentials: tokenCredentials,
  // Dedicated servers (hrobot://N, hcloud://bm-N) belong to another API.
  machineId: (providerId) => /^hcloud:\/\/([1-9]\d{0,15})$/.exec(providerId)?.[1],
  connect(credentials, location) {
    const api = hetznerApi(credentials, location);
    return listedCloud({
      list: () => hetznerList(api, "servers", server),
      async get(id) {
        const reply = await api.send("GET", `/servers/${id}`);
        return api.isNotFound(reply, "not_found") ? "absent" : api.expect(reply, z.object({ server })).server;
      },
    });
  },
  traffic: hetznerTraffic,
  fleet: hetznerFleet,
};
