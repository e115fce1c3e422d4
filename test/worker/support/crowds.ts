import { env } from "cloudflare:workers";
import { newMembership } from "../../../src/kubeadm/rules/membership.ts";
import { writeMembership } from "../../../src/kubeadm/rules/stored.ts";
import { nodeCredential } from "../../../src/lib/secrets/bearer.ts";
import { openKeyring } from "../../../src/lib/secrets/keyring.ts";
import { populate } from "../../support/fleet.ts";
import { call, query } from "./api.ts";
import { meteredDatabase } from "./meter.ts";

// Rows by the thousand, written straight into the database.

export const series = (count) =>
  `with recursive series(n) as (select 1 union all select n + 1 from series where n < ${count})`;

/** What D1 would bill for one request. */
export async function costOf(method, path, options) {
  const { usage, bindings } = meteredDatabase();
  const reply = await call(method, path, { bearer: env.ADMIN_TOKEN, ...options, bindings });
  return { ...usage, status: reply.status, body: reply.body };
}

export async function insertRemoved(cluster, count, removedAt = Date.now(), prefix = "gone") {
  await query(
    `${series(count)} insert into nodes (id, cluster, name, role, created_at, last_seen, announced_status, removed_at, removal_cause)
    select ?3 || n, ?1, ?3 || n, 'worker', ?2, ?2, 'Unknown', ?2, 'Terminated' from series`,
    ...[cluster.name, removedAt, prefix],
  );
}

export async function insertEvents(cluster, count, at = Date.now()) {
  await query(
    `${series(count)} insert into events (cluster, at, node, node_id, reason, message, evidence)
    select ?1, ?2, 'other' || n, 'id' || n, 'NodeReady', 'It is ready.', '{}' from series`,
    ...[cluster.name, at],
  );
}

/** Workers that have joined a pretend cluster, and that no report has seen yet. Each has a Node object and can call. */
export async function insertJoined(cluster, cloud, count) {
  for (const statement of populate(cluster.name, cloud, count)) await query(...statement);
  await query("update nodes set interval_seconds = 30, member = 1, is_declared_member = 1 where name like 'node-%'");
  await query(
    "insert into memberships (node_id, cluster, membership, due, serial, turn) select id, cluster, ?, 1, 1, 5 from nodes where name like 'node-%'",
    JSON.stringify(writeMembership({ ...newMembership("joined"), resyncAt: Date.now() })),
  );
  const keyring = await openKeyring(env.ROLLCALL_SECRET, undefined);
  const workers = [];
  for (const { id, name, pod_cidrs } of await query(
    "select id, name, pod_cidrs from nodes where name like 'node-%' order by 2",
  )) {
    const machine = { id, name, credential: await nodeCredential(keyring, id) };
    const object = { name, uid: id, ready: true, labels: {}, podCidrs: JSON.parse(pod_cidrs), leaseSeconds: 40 };
    cluster.world.objects.set(name, { ...object, renewTime: new Date().toISOString(), machine });
    workers.push(machine);
  }
  return workers;
}
