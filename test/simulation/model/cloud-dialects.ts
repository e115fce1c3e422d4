import type { Machine, Order } from "./world.ts";

export interface Sighting {
  instance: number;
  state: Machine["power"];
  address?: string;
  order?: Order | undefined;
}

export type Question = { key: string } & (
  | { kind: "list"; isWanted?: ((sighting: Sighting) => boolean) | undefined }
  | { kind: "lookup"; instance: number }
  | { kind: "delete"; instance: number }
  | { kind: "create"; order: Order }
  | { kind: "identity" }
);

/** How one vendor spells the questions and answers. */
export interface Dialect {
  providerId(instance: number): string;
  account(key: string): object;
  read(request: Request): Promise<Question>;
  list(sightings: Sighting[]): Response;
  lookup(sighting: Sighting | undefined): Response;
  identity(account: string): Response;
  created(sighting: Sighting): Response;
  deleted(): Response;
  noCapacity(): Response;
  refusal(status: number, headers?: Record<string, string>): Response;
}

const taggedWith =
  (key: string, value: string | undefined) =>
  ({ order }: Sighting): boolean =>
    order?.tags[key] === value;

interface CreateBody {
  name: string;
  labels?: Record<string, string>;
  tags?: string[];
  user_data: string;
}

/** Hetzner's and DigitalOcean's. */
async function readRest(request: Request): Promise<Question> {
  const { pathname, searchParams } = new URL(request.url);
  const key = request.headers.get("authorization")?.replace("Bearer ", "") ?? "";
  const instance = Number(/\/(\d+)$/.exec(pathname)?.[1]);
  if (request.method === "POST") {
    const { name, labels, tags = [], user_data: userData }: CreateBody = JSON.parse(await request.text());
    return {
      key,
      kind: "create",
      order: { name, userData, tags: labels ?? Object.fromEntries(tags.map((tag) => tag.split(":"))) },
    };
  }
  if (instance)
    return request.method === "DELETE" ? { key, kind: "delete", instance } : { key, kind: "lookup", instance };
  if (searchParams.get("type") === "gpus") return { key, kind: "list", isWanted: () => false };
  const [label, value] = searchParams.get("label_selector")?.split("=") ?? [];
  return { key, kind: "list", isWanted: label ? taggedWith(label, value) : undefined };
}

const server = ({ instance, state, address, order }: Sighting): object => ({
  ...{ public_net: {}, private_net: [{ ip: address }] },
  ...{ id: instance, name: order?.name ?? "", labels: order?.tags ?? {} },
  status: state === "running" ? state : "off",
});

const hetznerError = (code: string, init: ResponseInit): Response => Response.json({ error: { code } }, init);

const hetzner: Dialect = {
  providerId: (instance) => `hcloud://${instance}`,
  account: (token) => ({ type: "hetzner", endpoint: "https://hetzner.test/v1", credentials: { token } }),
  read: readRest,
  list: (sightings) => Response.json({ servers: sightings.map(server), meta: { pagination: { next_page: null } } }),
  lookup: (found) => (found ? Response.json({ server: server(found) }) : hetznerError("not_found", { status: 404 })),
  identity: () => hetznerError("not_found", { status: 404 }),
  created: (made) => Response.json({ server: server(made) }, { status: 201 }),
  deleted: () => Response.json({ action: {} }),
  noCapacity: () => hetznerError("resource_unavailable", { status: 412 }),
  refusal: (status, headers) => hetznerError(status === 429 ? "rate_limit_exceeded" : "error", { status, headers }),
};

const droplet = ({ instance, state, order }: Sighting): object => ({
  ...{ id: instance, name: order?.name ?? "", tags: Object.entries(order?.tags ?? {}).map((tag) => tag.join(":")) },
  status: state === "running" ? "active" : "off",
});

const dropletError = (id: string, init: ResponseInit): Response => Response.json({ id, message: id }, init);

const digitalocean: Dialect = {
  providerId: (instance) => `digitalocean://${instance}`,
  account: (token) => ({ type: "digitalocean", endpoint: "https://digitalocean.test", credentials: { token } }),
  read: readRest,
  list: (sightings) => Response.json({ droplets: sightings.map(droplet), links: {} }),
  lookup: (found) => (found ? Response.json({ droplet: droplet(found) }) : dropletError("not_found", { status: 404 })),
  identity: () => dropletError("not_found", { status: 404 }),
  created: (made) => Response.json({ droplet: droplet(made) }, { status: 202 }),
  deleted: () => new Response(null, { status: 204 }),
  noCapacity: () => dropletError("unprocessable_entity", { status: 422 }),
  refusal: (status, headers) => dropletError(status === 429 ? "too_many_requests" : "error", { status, headers }),
};

/** `nest("a b", text)` is `<a><b>text</b></a>`. */
const nest = (tags: string, text: string): string =>
  tags.split(" ").reduceRight((inner, tag) => `<${tag}>${inner}</${tag}>`, text);

const awsError = (code: string, init: ResponseInit): Response =>
  new Response(nest("Response Errors Error Code", code), init);

function instancesSet({ instance, state, address = "", order }: Sighting): string {
  const tags = Object.entries(order?.tags ?? {}).map(([key, value]) =>
    nest("item", nest("key", key) + nest("value", value)),
  );
  const made =
    nest("clientToken", order?.name ?? "") +
    nest("placement availabilityZone", "us-east-1a") +
    nest("tagSet", tags.join(""));
  return nest(
    "instancesSet item",
    nest("instanceId", `i-${instance}`) +
      nest("instanceState name", state) +
      nest("privateIpAddress", address) +
      (order ? made : ""),
  );
}

const reservation = (sighting: Sighting): string => nest("item", instancesSet(sighting));

function launchIn(form: URLSearchParams): Order {
  const keys = [...form].filter(([field]) => /^TagSpecification\.1\.Tag\.\d+\.Key$/.test(field));
  const tags = Object.fromEntries(keys.map(([field, key]) => [key, form.get(field.replace(/Key$/, "Value")) ?? ""]));
  return { name: form.get("ClientToken") ?? "", tags, userData: atob(form.get("UserData") ?? "") };
}

const aws: Dialect = {
  providerId: (instance) => `aws:///us-east-1a/i-${instance}`,
  account: (accessKeyId) => ({
    ...{ type: "aws", region: "us-east-1", endpoint: "https://aws.test" },
    credentials: { accessKeyId, secretAccessKey: "secret" },
  }),
  async read(request) {
    const key = /Credential=(\w+)/.exec(request.headers.get("authorization") ?? "")?.[1] ?? "";
    const form = new URLSearchParams(await request.text());
    const ids = [...form.values()].filter((value) => value.startsWith("i-")).map((id) => Number(id.slice(2)));
    if (form.get("Action") === "GetCallerIdentity") return { key, kind: "identity" };
    if (form.get("Action") === "RunInstances") return { key, kind: "create", order: launchIn(form) };
    if (form.get("Action") === "TerminateInstances") return { key, kind: "delete", instance: ids[0] ?? 0 };
    if (form.has("InstanceId.1")) return { key, kind: "lookup", instance: ids[0] ?? 0 };
    const [, tag] = /^tag:(.*)/.exec(form.get("Filter.1.Name") ?? "") ?? [];
    if (tag) return { key, kind: "list", isWanted: taggedWith(tag, form.get("Filter.1.Value.1") ?? "") };
    return { key, kind: "list", isWanted: ({ instance }) => ids.length === 0 || ids.includes(instance) };
  },
  list: (sightings) =>
    new Response(nest("DescribeInstancesResponse reservationSet", sightings.map(reservation).join(""))),
  lookup: (found) => (found ? aws.list([found]) : awsError("InvalidInstanceID.NotFound", { status: 400 })),
  identity: (account) => new Response(nest("GetCallerIdentityResponse GetCallerIdentityResult Account", account)),
  created: (made) => new Response(nest("RunInstancesResponse", instancesSet(made))),
  deleted: () => new Response(nest("TerminateInstancesResponse requestId", "1")),
  noCapacity: () => awsError("InsufficientInstanceCapacity", { status: 500 }),
  refusal: (status, headers) => awsError(status === 429 ? "RequestLimitExceeded" : "Error", { status, headers }),
};

export const dialects = { aws, digitalocean, hetzner };
