import { type Placeholder, type SQL, sql } from "drizzle-orm";
import type { Db, Statement } from "../../db/db.ts";
import { prepared } from "../../db/prepared.ts";
import { conditions } from "../../db/schema.ts";
import { hasJoined, liveIn } from "../../nodes/store/nodes.ts";

/** By the start of a subject: what must exist for its condition to stand. `rest` is the subject after that start. */
function groundsIn(cluster: Placeholder, now: Placeholder): Record<string, (rest: SQL) => SQL> {
  // The state begins with the node's id and the time of its last heartbeat.
  const stillSilent = (name: SQL): SQL => sql`select 1 from nodes where ${liveIn(cluster)} and name = ${name}
    and instr(conditions.state, id || ' ' || cast(last_seen as integer)) = 1`;
  const onRoll = (id: SQL): SQL => sql`select 1 from nodes where id = ${id} and removed_at is null`;
  const account = (name: SQL): SQL => sql`select 1 from cloud_accounts where cluster = ${cluster} and name = ${name}`;
  const binding = (key: SQL): SQL =>
    sql`select 1 from traffic_bindings where cluster = ${cluster} and kind || '/' || name = ${key}`;
  return {
    "asked-for/": stillSilent,
    "replacement/": stillSilent,
    "replaced/": (name) => sql`select 1 from nodes where ${liveIn(cluster)} and name = ${name}`,
    "cleanup/": (id) => sql`select 1 from memberships where node_id = ${id}`,
    "pod-cidr/": onRoll,
    "serving-certificate/": onRoll,
    "degraded/": onRoll,
    "pod-cidrs/": (family) => sql`select 1 from clusters, json_each(pod_cidrs)
      where name = ${cluster} and iif(instr(value, ':'), 'ipv6', 'ipv4') = ${family}`,
    "pod-cidrs-full/": () => sql`select 1 where cast(conditions.state as integer) > ${now}`,
    "pod-cidrs-spare/": () =>
      sql`select 1 from clusters where name = ${cluster} and revision = cast(conditions.state as integer)`,
    "cloud/": account,
    "cloud-credential/": account,
    "traffic/": binding,
    "traffic-paused/": binding,
    "traffic-init": () =>
      sql`select 1 from nodes where id = conditions.state and removed_at is null and not ${hasJoined}`,
  };
}

const deleteLapsed = prepared(["cluster", "now"], (db, { cluster, now }) => {
  const cases = Object.entries(groundsIn(cluster, now)).map(([start, grounds]) => {
    const rest = sql`substr(conditions.subject, ${start.length + 1})`;
    return sql`when instr(subject, ${start}) = 1 then not exists (${grounds(rest)})`;
  });
  return db.delete(conditions).where(sql`cluster = ${cluster} and case ${sql.join(cases, sql` `)} end`);
});

/** Whatever sets a condition also clears it, but only for a subject that it still looks at. This deletes the rest. */
export function deleteLapsedConditions(db: Db, cluster: string, now: number): Statement {
  return deleteLapsed(db, { cluster, now });
}
