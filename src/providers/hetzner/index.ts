import { z } from "zod";
import type { Provider } from "../cloud.ts";
import { addressed, listedCloud, machineWith } from "../listed-cloud.ts";
import { type TokenCredentials, tokenCredentials } from "../rules/credentials.ts";
import { hetznerApi, hetznerList, hetznerStates } from "./api.ts";
import { hetznerFleet } from "./fleet.ts";
import { hetznerTraffic } from "./traffic.ts";

const server = machineWith(hetznerStates);

const ip = z.object({ ip: z.string().nullish() });
// The IPv6 one is the server's /64.
const addresses = z
  .object({ public_net: z.object({ ipv4: ip.nullish(), ipv6: ip.nullish() }), private_net: z.array(ip) })
  .transform(({ public_net: { ipv4, ipv6 }, private_net }) => [...private_net, ipv4, ipv6].map((one) => one?.ip));

export const hetzner: Provider<TokenCredentials> = {
  credentials: tokenCredentials,
  // Dedicated servers (hrobot://N, hcloud://bm-N) belong to another API.
  machineId: (providerId) => /^hcloud:\/\/([1-9]\d{0,15})$/.exec(providerId)?.[1],
  connect(credentials, location) {
    const api = hetznerApi(credentials, location);
    return listedCloud({
      list: () => hetznerList(api, "servers", server),
      listAddressed: () => hetznerList(api, "servers", addressed(server, addresses)),
      async get(id) {
        const reply = await api.send("GET", `/servers/${id}`);
        return api.isNotFound(reply, "not_found") ? "absent" : api.expect(reply, z.object({ server })).server;
      },
    });
  },
  traffic: hetznerTraffic,
  fleet: hetznerFleet,
};
