import { z } from "zod";
import { lazily } from "../../lib/memoize.ts";
import type { MachineState } from "../../nodes/rules/cloud-record.ts";
import type { AddressedMachine, Cloud, Location, Provider } from "../cloud.ts";
import { collect, paged, unreadable } from "../http.ts";
import { bearerSession, type JsonApi, jsonApi, oauthToken } from "../json-api.ts";
import { listedCloud, type Machine, stateBy } from "../listed-cloud.ts";
import { credentialUrl } from "../rules/credentials.ts";

const VERSION = "api-version=2024-07-01";
const NETWORK_VERSION = "api-version=2024-05-01";
// The only one that this call has.
const SCALE_SET_NETWORK_VERSION = "api-version=2018-10-01";

const identifier = z.string().regex(/^\w[\w.-]*$/, "expected an id");

/** What `az ad sp create-for-rbac` prints. Without --json-auth it has other names for three fields. */
const credentialsShape = z.preprocess(
  (given: Record<string, unknown>) => ({
    clientId: given.appId,
    clientSecret: given.password,
    tenantId: given.tenant,
    ...given,
  }),
  z.object({
    tenantId: identifier,
    clientId: identifier,
    clientSecret: z.string().min(1),
    subscriptionId: identifier.toLowerCase(),
    activeDirectoryEndpointUrl: credentialUrl.default("https://login.microsoftonline.com"),
    resourceManagerEndpointUrl: credentialUrl.default("https://management.azure.com"),
  }),
);
type Credentials = z.infer<typeof credentialsShape>;

const errors = z.object({ error: z.object({ code: z.string() }) }).transform((body) => body.error.code);

// Resource ids are case-insensitive, and Azure's own replies disagree about the case of a group's name.
const resourceId = z.string().toLowerCase();

const powerState = stateBy({
  running: ["powerstate/running"],
  stopped: ["powerstate/stopped", "powerstate/deallocated"],
});

/** A machine passes through `stopped` as it starts, so that counts only once provisioning has succeeded. */
function stateOf(codes: string[]): MachineState {
  const state = powerState(codes.find((code) => code.startsWith("powerstate/")) ?? "");
  return state === "stopped" && !codes.includes("provisioningstate/succeeded") ? "transitional" : state;
}

const instanceView = z.object({ statuses: z.array(z.object({ code: z.string().toLowerCase() })).nullish() });
const machineShape = z
  .object({ id: resourceId, properties: z.object({ instanceView: instanceView.nullish() }).optional() })
  .transform(({ id, properties }): Machine => {
    const statuses = properties?.instanceView?.statuses ?? [];
    return { id, state: stateOf(statuses.map(({ code }) => code)) };
  });

const scaleSetShape = z.object({
  id: resourceId.startsWith("/subscriptions/"),
  properties: z.object({ orchestrationMode: z.string().optional() }).optional(),
});

const interfaceShape = z.object({
  properties: z.object({
    virtualMachine: z.object({ id: resourceId }).nullish(),
    ipConfigurations: z.array(z.object({ properties: z.object({ privateIPAddress: z.string().nullish() }) })),
  }),
});

/** Takes only the path and query of each `nextLink`, so that paging stays at the endpoint. */
function listOf<Item>(api: JsonApi, firstPage: string, item: z.ZodType<Item>): AsyncGenerator<Item> {
  const shape = z.object({ value: z.array(item), nextLink: z.string().nullish() });
  return paged(async (path: string | undefined) => {
    const { value, nextLink } = await api.call("GET", path ?? firstPage, shape);
    if (!nextLink) return { items: value, next: undefined };
    const url = URL.parse(nextLink);
    const [next] = /\/subscriptions\/.*/i.exec(url?.pathname ?? "") ?? [];
    if (!url || !next) throw unreadable();
    return { items: value, next: `${next}${url.search}` };
  });
}

function signIn(credentials: Credentials): Promise<string> {
  return oauthToken(`${credentials.activeDirectoryEndpointUrl}/${credentials.tenantId}/oauth2/v2.0/token`, {
    grant_type: "client_credentials",
    client_id: credentials.clientId,
    client_secret: credentials.clientSecret,
    scope: `${credentials.resourceManagerEndpointUrl}/.default`,
  });
}

function connect(credentials: Credentials, { endpoint }: Location): Cloud {
  const base = endpoint ?? credentials.resourceManagerEndpointUrl;
  const session = lazily(async () => bearerSession(base, await signIn(credentials)));
  const api = jsonApi(session, errors);
  const subscription = `/subscriptions/${credentials.subscriptionId}`;
  const compute = `${subscription}/providers/Microsoft.Compute`;

  const ordinary = (): AsyncGenerator<Machine> =>
    listOf(api, `${compute}/virtualMachines?${VERSION}&statusOnly=true`, machineShape);
  const membersOf = (set: string): AsyncGenerator<Machine> =>
    listOf(api, `${set}/virtualMachines?${VERSION}&$expand=instanceView`, machineShape);

  // The sets come from Azure and not from providerIDs, so that one node's bad id cannot fail everyone's list.
  async function* uniformSets(): AsyncGenerator<string> {
    for await (const set of listOf(api, `${compute}/virtualMachineScaleSets?${VERSION}`, scaleSetShape)) {
      // The machines of a Flexible set are ordinary ones.
      if (set.properties?.orchestrationMode !== "Flexible") yield set.id;
    }
  }

  /** A machine's record has no address: its network interfaces do. */
  async function* withAddresses(
    machines: AsyncGenerator<Machine>,
    interfaces: string,
  ): AsyncGenerator<AddressedMachine> {
    const all = (await collect(listOf(api, interfaces, interfaceShape))).map(({ properties }) => properties);
    const byMachine = Map.groupBy(all, ({ virtualMachine }) => virtualMachine?.id);
    for await (const machine of machines) {
      const configurations = byMachine.get(machine.id)?.flatMap(({ ipConfigurations }) => ipConfigurations) ?? [];
      yield { ...machine, addresses: configurations.flatMap(({ properties }) => properties.privateIPAddress ?? []) };
    }
  }

  return listedCloud({
    async *list(wanted) {
      const wants = (part: string): boolean => !wanted || [...wanted].some((id) => id.includes(part));
      if (wants("/microsoft.compute/virtualmachines/")) yield* ordinary();
      if (!wants("/virtualmachinescalesets/")) return;
      for await (const set of uniformSets()) if (wants(`${set}/`)) yield* membersOf(set);
    },

    async *listAddressed() {
      yield* withAddresses(
        ordinary(),
        `${subscription}/providers/Microsoft.Network/networkInterfaces?${NETWORK_VERSION}`,
      );
      for await (const set of uniformSets()) {
        yield* withAddresses(membersOf(set), `${set}/networkInterfaces?${SCALE_SET_NETWORK_VERSION}`);
      }
    },

    async get(id) {
      if (!id.startsWith(`${subscription}/`)) return "unknown";
      const reply = await api.send("GET", `${id}?${VERSION}&$expand=instanceView`);
      if (api.isNotFound(reply, "ResourceNotFound", "ParentResourceNotFound", "NotFound")) return "absent";
      // Resource Manager is known to say this, for a while, of groups that exist.
      if (api.isNotFound(reply, "ResourceGroupNotFound")) return "unknown";
      return api.expect(reply, machineShape);
    },

    identify: async () => `${base}${subscription}`,
  });
}

const NAME = String.raw`[\w()-][\w().-]*`;
const PROVIDER_ID = new RegExp(
  `^azure://(/subscriptions/${NAME}/resourcegroups/${NAME}/providers/microsoft\\.compute/` +
    `(?:virtualmachinescalesets/${NAME}/)?virtualmachines/${NAME})$`,
);

export const azure: Provider<Credentials> = {
  credentials: credentialsShape,
  urlsIn: ({ activeDirectoryEndpointUrl, resourceManagerEndpointUrl }, { endpoint }) => ({
    activeDirectoryEndpointUrl,
    ...(endpoint === null && { resourceManagerEndpointUrl }),
  }),
  allowsManyLookups: true,
  machineId: (providerId) => PROVIDER_ID.exec(providerId.toLowerCase())?.[1],
  // A scale set is in one region.
  zoneOf: (providerId) => /^.*\/virtualmachinescalesets\/[^/]+/.exec(providerId.toLowerCase())?.[0] ?? providerId,
  reusesIds: true,
  connect,
};
