import { admin, call, ok, query } from "../support/api.ts";
import { network } from "../support/network.ts";

export const READ_TOKEN = "test-read-token";

export function reader(method, path, { bindings, ...options } = {}) {
  return call(method, path, { bearer: READ_TOKEN, bindings: { READ_TOKEN, ...bindings }, ...options });
}

/** A webhook on the cluster, and what its receiver has been sent. */
export async function subscribe(cluster, name = "ops", fields = {}) {
  const origin = `https://${name}.hooks.test`;
  const receiver = {
    url: `${origin}/services/hush-path`,
    path: `${cluster.path}/webhooks/${name}`,
    requests: [],
    answer: (_request) => new Response("ok"),
    messages: () => receiver.requests.map(({ body }) => JSON.parse(body)),
    state: () => ok(admin("GET", receiver.path)),
  };
  network.serve(origin, async (request) => {
    const { url, redirect, headers } = request;
    receiver.requests.push({ url, redirect, headers: Object.fromEntries(headers), body: await request.text() });
    return receiver.answer(request);
  });
  receiver.saved = await ok(admin("PUT", receiver.path, { url: receiver.url, ...fields }));
  return receiver;
}

/** Ready workers n1, n2, ..., each with a pod block in 10.64.0.0/10. Registering thousands would take minutes. */
export async function insertWorkers(cluster, count) {
  const numbers = `with recursive series(n) as (select 1 union all select n + 1 from series where n < ${count})`;
  const cidr = "'10.' || (64 + n / 256) || '.' || (n % 256) || '.0/24'";
  const bound = (offset) => `printf('ipv4:%08x', 0x0a400000 + n * 256 + ${offset})`;
  await query(
    `${numbers} insert into nodes (id, cluster, name, role, addresses, pod_cidrs, created_at, last_seen, heard_since,
      interval_seconds, ready, ever_ready, announced_status)
    select ?1 || n, ?1, 'n' || n, 'worker', json_array('10.1.' || (n / 256) || '.' || (n % 256)), json_array(${cidr}),
      ?2, ?2, ?2, 30, 1, 1, 'Ready' from series`,
    cluster.name,
    Date.now(),
  );
  await query(
    `${numbers} insert into pod_blocks (cluster, first, last, cidr, node_id)
    select ?1, ${bound(0)}, ${bound(255)}, ${cidr}, ?1 || n from series`,
    cluster.name,
  );
}

/** An upgrade whose steps upgrade w1, w2, ... and have these statuses. */
export async function insertUpgrade(cluster, status, stepStatuses, message = null) {
  const id = crypto.randomUUID();
  await query(
    `insert into upgrades (id, cluster, from_version, version, status, max_unavailable, message, warnings, started_at, ended_at)
    values (?1, ?2, 'v1.33.5', 'v1.34.3', ?3, 1, ?4, '[]', ?5, iif(?3 in ('running', 'paused'), null, ?5))`,
    ...[id, cluster.name, status, message, Date.now()],
  );
  await query(
    `insert into upgrade_steps (upgrade_id, position, cluster, step, status, phase, message)
    select ?1, key, ?2, json_object('action', 'upgrade-kubelet', 'node', 'w' || (key + 1), 'from', 'v1.33.5'), value,
      iif(value in ('running', 'failed'), 'drain', null), iif(value = 'failed', ?4, null) from json_each(?3)`,
    ...[id, cluster.name, JSON.stringify(stepStatuses), message],
  );
}

export function postSignIn({ token, next = "" }, options) {
  const headers = { "content-type": "application/x-www-form-urlencoded", ...options?.headers };
  const raw = String(new URLSearchParams({ token }));
  return call("POST", `/dashboard/sign-in?${new URLSearchParams({ next })}`, {
    raw,
    bindings: { READ_TOKEN },
    ...options,
    headers,
  });
}

/** Signs in, and returns a way to get pages. `words` is a page's text without its markup. */
export async function browse(token = READ_TOKEN) {
  const [cookie] = (await postSignIn({ token })).headers.get("set-cookie").split(";");
  const visit = async (path, bindings) => {
    const page = await call("GET", path, { headers: { cookie }, bindings: { READ_TOKEN, ...bindings } });
    return { ...page, words: page.text.replace(/<[^>]*>/g, " ").replace(/\s+/g, " ") };
  };
  return Object.assign(visit, { cookie });
}

export const tilesOn = ({ text }) => [...text.matchAll(/class="tile [^>]*><strong>([^<]+)/g)].map(([, name]) => name);
