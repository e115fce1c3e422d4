import { bearerOf, noContent, numberedPage, route, standIn } from "./stand-in.ts";

const failure = (status, code, headers, message = code) =>
  Response.json({ error: { code, message } }, { status, headers });

const actionOn = (id, command) => ({ id: 1_000_000 + id, command, status: "running", progress: 0, error: null });

function serverRoutes(cloud, { url, body }, isStranger) {
  const describe = (id) => {
    const { name = `by-hand-${id}`, tags: labels = {} } = cloud.created.get(id) ?? {};
    const public_net = { ipv4: { ip: cloud.externalAddress(id) }, ipv6: { ip: `2001:db8:${id}::/64` } };
    const private_net = cloud.addresses.has(id) ? [{ ip: cloud.addresses.get(id) }] : [];
    return { id, name, status: cloud.machines.get(id), labels, public_net, private_net };
  };
  const servers = isStranger ? [] : [...cloud.machines.keys()].map(describe);
  const endedAction = (id) => {
    const error = cloud.failedActions.get(id - 1_000_000) ?? null;
    return { id: Number(id), status: error ? "error" : "success", progress: 100, error };
  };
  const withServer = (use) => (id) => {
    const server = servers.find((candidate) => candidate.id === Number(id));
    return server ? use(server) : failure(404, "not_found");
  };
  return {
    "GET /v1/servers"() {
      const [key, value] = url.searchParams.get("label_selector")?.split(/==?/) ?? [];
      const name = url.searchParams.get("name");
      const isWanted = (server) => server.labels[key] === value && server.name === (name ?? server.name);
      return list(
        "servers",
        servers.filter((server) => isWanted(server) && !cloud.unlisted.has(server.id)),
        url,
      );
    },
    "GET /v1/servers/(.+)": withServer((server) => Response.json({ server })),
    // The hcloud client looks these up by name before it creates a server.
    "GET /v1/(server_types|images)": (kind) => list(kind, [{ id: 1, name: url.searchParams.get("name") }], url),
    "POST /v1/servers"() {
      const { name, server_type, image, labels: tags = {}, user_data: userData, location: zone } = body;
      if (!name || !server_type || !image) return failure(422, "invalid_input");
      if (servers.some((server) => server.name === name)) return failure(409, "uniqueness_error");
      const id = cloud.create({ name, tags, userData, zone, request: body });
      const reply = { server: describe(id), action: actionOn(id, "create_server"), next_actions: [] };
      return Response.json({ ...reply, root_password: "root-password-of-the-server" }, { status: 201 });
    },
    "DELETE /v1/servers/(\\d+)": withServer(async ({ id }) => {
      await cloud.destroy(id);
      return Response.json({ action: actionOn(id, "delete_server") });
    }),
    "GET /v1/actions/(1\\d{6})": (id) => Response.json({ action: endedAction(id) }),
    "GET /v1/actions": () => list("actions", url.searchParams.getAll("id").map(endedAction), url),
  };
}

function list(name, all, url) {
  const { items, next = null } = numberedPage(all, url, 25, 50);
  return Response.json({ [name]: items, meta: { pagination: { next_page: next } } });
}

/** Tokens end in "project-token", and those that start with "other" see nothing. */
export const hetzner = (origin) =>
  standIn(origin, (cloud) => {
    // A resource stays locked until its action has been seen to end.
    let isLocked = false;
    const action = (change) => {
      if (isLocked) return failure(423, "locked");
      const refused = change();
      if (refused instanceof Response) return refused;
      isLocked = true;
      return Response.json({ action: { id: 7, status: "running", error: null } }, { status: 201 });
    };
    const floating = ({ id, address, tag, machine }) => ({ id, ip: address, name: tag, server: machine });
    const ipAt = (id) => cloud.ips.find((ip) => ip.id === Number(id));

    return {
      states: {
        running: ["running"],
        stopped: ["off"],
        transitional: ["initializing", "migrating", "deleting", "unknown"],
      },
      balancer: "4711",
      failure: (status, code = "server_error", headers = {}, message = code) => failure(status, code, headers, message),
      /** By a server's id, the error that its creation ended with. */
      failedActions: new Map(),
      template: { server_type: "cx23", image: "debian-12" },
      userDataField: "user_data",
      id: (n) => n,
      providerIDOf: (id) => `hcloud://${id}`,
      account: (who) => ({
        ...{ type: "hetzner", endpoint: `${origin}/v1` },
        credentials: { token: { stranger: "other-project-token", forged: "forged-secret" }[who] ?? "project-token" },
      }),
      answer(call) {
        const { url, body } = call;
        const token = bearerOf(call);
        if (!token.endsWith("project-token")) return failure(401, "unauthorized");
        return route(call, {
          ...serverRoutes(cloud, call, token.startsWith("other")),
          "GET /v1/actions/7"() {
            isLocked = false;
            return Response.json({ action: { id: 7, status: "success", error: null } });
          },
          "GET /v1/floating_ips": () => list("floating_ips", cloud.ips.map(floating), url),
          "POST /v1/floating_ips"() {
            if (cloud.ips.some(({ tag }) => tag === body.name)) return failure(409, "uniqueness_error");
            return Response.json(
              { floating_ip: floating(cloud.reserve({ tag: body.name, machine: body.server })) },
              { status: 201 },
            );
          },
          "POST /v1/floating_ips/(\\d+)/actions/(?:un)?assign": (id) =>
            action(() => Object.assign(ipAt(id), { machine: body.server ?? null })),
          "DELETE /v1/floating_ips/(\\d+)": (id) => cloud.release(ipAt(id)) ?? noContent(),
          "GET /v1/load_balancers/(\\d+)"(id) {
            if (id !== cloud.balancer) return failure(404, "not_found");
            const targets = [...cloud.pool.targets].map((server) => ({ type: "server", server: { id: server } }));
            return Response.json({
              load_balancer: { targets: [...targets, { type: "ip", ip: { ip: "198.51.100.1" } }] },
            });
          },
          "POST /v1/load_balancers/4711/actions/add_target": () =>
            action(() => cloud.admit([body.server.id]) || failure(403, "resource_limit_exceeded")),
          "POST /v1/load_balancers/4711/actions/remove_target": () => action(() => cloud.evict([body.server.id])),
        });
      },
    };
  });
