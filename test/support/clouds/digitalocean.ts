import { bearerOf, noContent, numberedPage, route, standIn } from "./stand-in.ts";

const BALANCER = "4de7ac8b-495b-4884-9a69-1050c6793cd6";

const failure = (status, id = "server_error", headers = {}, message = id) =>
  Response.json({ id, message }, { status, headers });

function list(name, all, url) {
  const { items, next } = numberedPage(all, url, 20, 200);
  // The real link is to the vendor's host, whatever the endpoint. This one is to a port where nothing listens.
  const links = next ? { pages: { next: `http://127.0.0.1:9/v2/${name}?page=${next}` } } : {};
  return Response.json({ [name]: items, links, meta: { total: all.length } });
}

const reserved = ({ address, machine }) => ({ ip: address, droplet: machine && { id: machine }, locked: false });

export const digitalocean = (origin) =>
  standIn(origin, (cloud) => ({
    states: { running: ["active"], stopped: ["off"], transitional: ["new", "archive"] },
    gpus: new Set(),
    areTagsLate: false,
    template: { size: "s-2vcpu-4gb", image: "debian-12-x64" },
    userDataField: "user_data",
    balancer: BALANCER,
    balancerTag: "",
    failure,
    id: (n) => n,
    providerIDOf: (id) => `digitalocean://${id}`,
    account: (who = "owner") => ({ type: "digitalocean", endpoint: origin, credentials: { token: `${who}-secret` } }),
    answer(call) {
      const { url, body } = call;
      const visible = { "owner-secret": cloud.machines, "stranger-secret": [] }[bearerOf(call)];
      if (!visible) return failure(401, "unauthorized");
      const describe = (id) => {
        const { name = `by-hand-${id}`, request } = cloud.created.get(id) ?? {};
        const networks = { v4: [{ ip_address: cloud.addresses.get(id), type: "private" }], v6: [] };
        const tags = cloud.areTagsLate ? [] : (request?.tags ?? []);
        return { id, name, status: cloud.machines.get(id), tags, networks };
      };
      const droplets = [...visible].map(([id]) => describe(id));
      const ipAt = (address) => cloud.ips.find((ip) => ip.address === address);
      const hasOne = cloud.ips.some(({ machine }) => machine === body.droplet_id);
      const wantsGpus = url.searchParams.get("type") === "gpus";
      return route(call, {
        "GET /v2/droplets": () =>
          list(
            "droplets",
            droplets.filter(({ id }) => cloud.gpus.has(id) === wantsGpus && !cloud.unlisted.has(id)),
            url,
          ),
        "GET /v2/droplets/(\\d+)"(id) {
          const droplet = droplets.find((candidate) => candidate.id === Number(id));
          return droplet ? Response.json({ droplet }) : failure(404, "not_found");
        },
        "POST /v2/droplets"() {
          const { name, size, image, user_data: userData, region: zone } = body;
          if (!name || !size || !image) return failure(422, "unprocessable_entity");
          const tags = Object.fromEntries(body.tags.map((tag) => tag.split(":")));
          const droplet = { ...describe(cloud.create({ name, tags, userData, zone, request: body })), status: "new" };
          return Response.json({ droplet, links: { actions: [{ id: 7, rel: "create" }] } }, { status: 202 });
        },
        async "DELETE /v2/droplets/(\\d+)"(id) {
          if (!droplets.some((droplet) => droplet.id === Number(id))) return failure(404, "not_found");
          await cloud.destroy(Number(id));
          return noContent();
        },
        "GET /v2/reserved_ips": () => list("reserved_ips", cloud.ips.map(reserved), url),
        "POST /v2/reserved_ips"() {
          if (hasOne) return failure(422, "unprocessable_entity");
          const { address } = cloud.reserve({ machine: body.droplet_id });
          return Response.json({ reserved_ip: { ip: address, droplet: null, locked: true } }, { status: 202 });
        },
        "POST /v2/reserved_ips/(.+)/actions"(address) {
          if (hasOne) return failure(422, "unprocessable_entity");
          ipAt(address).machine = body.type === "assign" ? body.droplet_id : null;
          return Response.json({ action: { id: 7, status: "in-progress" } }, { status: 201 });
        },
        "GET /v2/reserved_ips/.+/actions/7": () => Response.json({ action: { id: 7, status: "completed" } }),
        "DELETE /v2/reserved_ips/(.+)": (address) => cloud.release(ipAt(address)) ?? noContent(),
        [`GET /v2/load_balancers/${BALANCER}`]: () =>
          Response.json({ load_balancer: { droplet_ids: [...cloud.pool.targets], tag: cloud.balancerTag } }),
        [`POST /v2/load_balancers/${BALANCER}/droplets`]: () =>
          cloud.admit(body.droplet_ids) ? noContent() : failure(422, "unprocessable_entity"),
        [`DELETE /v2/load_balancers/${BALANCER}/droplets`]: () => cloud.evict(body.droplet_ids) ?? noContent(),
      });
    },
  }));
