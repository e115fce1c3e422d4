import { z } from "zod";
import { type Fleet, nameOrId, setByRollcall, withWords } from "../fleet.ts";
import { collect, type Reply, readBody } from "../http.ts";
import { stateBy } from "../listed-cloud.ts";
import type { TokenCredentials } from "../rules/credentials.ts";
import { type CloudMachine, cloudWords, TAGS } from "../rules/fleet.ts";
import { hetznerApi, hetznerList, hetznerStates } from "./api.ts";

const labels = z.record(z.string(), z.string());

const template = z.looseObject({
  server_type: nameOrId,
  image: nameOrId,
  labels: labels.optional(),
  user_data: z.string().optional(),
  name: setByRollcall,
});

const server = z.object({ id: z.int(), name: z.string(), status: z.string(), labels }).transform(
  ({ id, name, status, labels: tags }): CloudMachine => ({
    ...{ id: String(id), providerId: `hcloud://${id}`, name, tags },
    state: stateBy(hetznerStates)(status),
  }),
);

const failure = z.object({ error: z.object({ code: z.string(), message: z.string() }) });
const created = z.object({ server, action: z.object({ id: z.int() }).nullish() });
const action = z.object({ action: failure.partial() });

export const hetznerFleet: Fleet<TokenCredentials> = {
  template,
  userDataOf: (fields) => template.parse(fields).user_data,
  userDataBytes: 32 * 1024,
  // Names are unique in a project.
  isIdempotent: true,

  connect(credentials, location) {
    const api = hetznerApi(credentials, location);
    const expect = <T>(reply: Reply, shape: z.ZodType<T>): T => {
      const { code, message } = readBody(reply, JSON.parse, failure)?.error ?? {};
      return withWords(reply, () => api.expect(reply, shape), message, code === "placement_error" ? "busy" : undefined);
    };
    return {
      async create({ name, tags, zone, userData, ...order }) {
        const own = template.parse(order.template);
        const body = {
          ...own,
          ...(zone && { location: zone }),
          name,
          labels: { ...own.labels, ...tags },
          user_data: userData,
        };
        const made = expect(await api.send("POST", "/servers", body), created);
        return { ...made.server, fate: made.action?.id.toString() };
      },
      list: (clusterId) =>
        collect(
          hetznerList(api, "servers", server, `&label_selector=${encodeURIComponent(`${TAGS.cluster}=${clusterId}`)}`),
        ),
      async delete(id) {
        const reply = await api.send("DELETE", `/servers/${id}`);
        if (!api.isNotFound(reply, "not_found")) expect(reply, z.object({}));
      },
      async explain(actionId) {
        const reply = await api.send("GET", `/actions/${actionId}`);
        const error = readBody(reply, JSON.parse, action)?.action.error;
        return error && cloudWords(`${error.code}: ${error.message}`);
      },
    };
  },
};
