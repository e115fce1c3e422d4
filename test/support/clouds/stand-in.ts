export const EPHEMERAL = "198.51.100.1";

/**
 * What the stand-in clouds have in common. Each follows its vendor's published API for the calls that Rollcall makes,
 * and `handle` answers a Request, so that it can sit behind a stubbed fetch or a real socket.
 * `account(who)` gives the body that saves it: as its `owner`, as a `stranger` with an empty account, or `forged`.
 */
export function standIn(origin, vendor) {
  let allocated = 0;
  const cloud = {
    origin,
    /** The vendor's word for each machine's state, by the vendor's id. */
    machines: new Map(),
    /** On clouds that have zones: those of the machines that are not in the usual one, and one that is out of order. */
    zones: new Map(),
    downZone: undefined,
    /** The private address of each machine that has one, by the vendor's id. */
    addresses: new Map(),
    ips: [],
    /** On clouds where a reserved IP replaces the external address: the machines that have none. */
    cutOff: new Set(),
    externalAddress: (id) =>
      cloud.cutOff.has(id) ? undefined : (cloud.ips.find(({ machine }) => machine === id)?.address ?? EPHEMERAL),
    pool: { targets: new Set(), rejects: new Set(), limit: Infinity },
    calls: [],
    /** Runs first. A response that it returns is sent in place of the real one, and nothing happens. */
    intercept: (_call) => undefined,
    /** Runs last. A response that it returns hides what did happen. */
    afterwards: (_call) => undefined,
    changes: () => cloud.calls.filter((call) => call.isChange),

    /** Makes the nth machine, and returns its providerID. */
    add(n, state = cloud.states.running[0]) {
      cloud.machines.set(cloud.id(n), state);
      return cloud.providerIDOf(cloud.id(n));
    },
    /** What create calls asked for, by the vendor's id: `name`, `tags`, `userData`, `zone` and the whole `request`. */
    created: new Map(),
    /** The ids that lists leave out, though a lookup shows them. */
    unlisted: new Set(),
    onCreate: (_id, _order) => undefined,
    onDelete: (_id) => undefined,
    create(order) {
      const id = cloud.id(1001 + cloud.created.size);
      cloud.created.set(id, order);
      cloud.machines.set(id, cloud.states.running[0]);
      cloud.onCreate(id, order);
      return id;
    },
    async destroy(id) {
      await cloud.onDelete(id);
      const [terminated] = cloud.states.terminated ?? [];
      if (terminated) cloud.machines.set(id, terminated);
      else cloud.machines.delete(id);
    },
    /** The ids of the created machines that still cost money. */
    billed: () =>
      [...cloud.created.keys()].filter((id) => cloud.machines.has(id) && cloud.machines.get(id) !== "terminated"),
    reserve(fields = {}) {
      allocated += 1;
      const ip = {
        id: allocated,
        address: `203.0.113.${allocated}`,
        tag: `by-hand-${allocated}`,
        machine: null,
        ...fields,
      };
      cloud.ips.push(ip);
      return ip;
    },
    release(ip) {
      cloud.ips.splice(cloud.ips.indexOf(ip), 1);
    },
    /** Like the real ones, it takes all of the targets or none. */
    admit(ids) {
      const { targets, rejects, limit } = cloud.pool;
      if (ids.some((id) => rejects.has(id)) || new Set([...targets, ...ids]).size > limit) return false;
      for (const id of ids) targets.add(id);
      return true;
    },
    evict(ids) {
      for (const id of ids) cloud.pool.targets.delete(id);
    },

    async handle(request) {
      const url = new URL(request.url);
      const text = new TextDecoder().decode(await request.arrayBuffer());
      const { method, headers } = request;
      const isJson = /json/.test(headers.get("content-type") ?? "");
      const form = new URLSearchParams(isJson ? "" : text);
      const isSignIn = /\/tokens?$/.test(url.pathname);
      const isChange = method !== "GET" && !isSignIn && !/^(Describe|Get)/.test(form.get("Action") ?? "");
      const call = { method, url, headers, text, form, body: isJson ? JSON.parse(text) : {}, isSignIn, isChange };
      cloud.calls.push(call);
      const intercepted = await cloud.intercept(call);
      if (intercepted) return intercepted;
      const response = await cloud.answer(call);
      return (await cloud.afterwards(call)) || response;
    },
  };
  return Object.assign(cloud, vendor(cloud));
}

/** Runs the first handler whose key, a pattern for "METHOD path", matches. It is given the pattern's groups. */
export function route({ method, url }, handlers) {
  for (const [pattern, handler] of Object.entries(handlers)) {
    const match = new RegExp(`^${pattern}$`, "i").exec(`${method} ${url.pathname}`);
    if (match) return handler(...match.slice(1));
  }
  return new Response("No such route", { status: 404 });
}

export const bearerOf = (call) => call.headers.get("authorization")?.replace("Bearer ", "") ?? "";

export const noContent = () => new Response(null, { status: 204 });

/** A slice of a list, and where the next one starts. */
export function slice(items, start, size) {
  const end = Number(start ?? 0) + size;
  return { items: items.slice(end - size, end), next: end < items.length ? end : undefined };
}

export function numberedPage(items, { searchParams }, defaultSize, maxSize) {
  const page = Number(searchParams.get("page") ?? 1);
  const size = Math.min(Number(searchParams.get("per_page") ?? defaultSize), maxSize);
  const part = slice(items, (page - 1) * size, size);
  return { items: part.items, next: part.next && page + 1 };
}
