import { z } from "zod";
import { type Fleet, nameOrId, setByRollcall, withWords } from "../fleet.ts";
import { collect, type Reply, readBody } from "../http.ts";
import { stateBy } from "../listed-cloud.ts";
import type { TokenCredentials } from "../rules/credentials.ts";
import { type CloudMachine, TAGS } from "../rules/fleet.ts";
import { digitalOceanApi, dropletStates, listDroplets } from "./api.ts";

const tagList = z.array(z.string()).nullish();

const template = z.looseObject({
  size: z.string().min(1),
  image: nameOrId,
  tags: tagList,
  user_data: z.string().optional(),
  name: setByRollcall,
  names: setByRollcall,
});

const droplet = z.object({ id: z.int(), name: z.string(), status: z.string(), tags: tagList }).transform(
  ({ id, name, status, tags }): CloudMachine => ({
    ...{ id: String(id), providerId: `digitalocean://${id}`, name },
    tags: Object.fromEntries((tags ?? []).map((tag) => tag.split(":"))),
    state: stateBy(dropletStates)(status),
  }),
);

export const digitalOceanFleet: Fleet<TokenCredentials> = {
  template,
  userDataOf: (fields) => template.parse(fields).user_data,
  userDataBytes: 64 * 1024,
  isIdempotent: false,

  connect(credentials, location) {
    const api = digitalOceanApi(credentials, location);
    const expect = <T>(reply: Reply, shape: z.ZodType<T>): T =>
      withWords(
        reply,
        () => api.expect(reply, shape),
        readBody(reply, JSON.parse, z.object({ message: z.string() }))?.message,
      );
    return {
      async create({ name, zone, userData, ...order }) {
        const own = template.parse(order.template);
        const tags = [...(own.tags ?? []), ...Object.entries(order.tags).map((pair) => pair.join(":"))];
        const body = { ...own, ...(zone && { region: zone }), name, tags, user_data: userData };
        return expect(await api.send("POST", "/droplets", body), z.object({ droplet })).droplet;
      },
      // Tags are put on after a droplet is made, and the filter by tag leaves out those with a GPU.
      list: async (clusterId, names) =>
        (await collect(listDroplets(api, droplet))).filter(
          ({ name, tags }) => tags[TAGS.cluster] === clusterId || names.has(name),
        ),
      async delete(id) {
        const reply = await api.send("DELETE", `/droplets/${id}`);
        if (reply.status !== 204 && !api.isNotFound(reply, "not_found")) expect(reply, z.object({}));
      },
    };
  },
};
