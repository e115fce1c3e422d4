import { type SQL, sql } from "drizzle-orm";
import { sqliteView } from "drizzle-orm/sqlite-core";
import { liveStatusAt } from "./silence.ts";

// A stable interface for admins: add columns, and never rename or drop one. The Worker itself does not read them.

const time = (column: string): SQL => sql.raw(`strftime('%Y-%m-%dT%H:%M:%SZ', ${column} / 1000, 'unixepoch')`);
const commaList = (column: string, path = "value"): SQL =>
  sql.raw(`(select group_concat(${path}, ',') from json_each(${column}))`);
const now = sql`unixepoch('subsec') * 1000`;

export const nodeStatus = sqliteView("node_status", {}).as(sql`
select n.cluster, n.name, n.role,
  ${liveStatusAt(now, sql`c.policy ->> 'missedBeats'`, "n.")} as status,
  ${time("n.last_seen")} as last_seen,
  cast((${now} - n.last_seen) / 1000 as integer) as seconds_since_seen,
  n.addresses ->> 0 as address,
  ${commaList("n.addresses")} as addresses,
  ${commaList("n.pod_cidrs")} as pod_cidrs,
  n.provider_id,
  n.cloud ->> 'state' as cloud_state,
  n.kept_because,
  json_patch(json_patch(n.own_labels, n.token_labels), n.admin_labels) as labels,
  n.taints, n.kubelet_version, n.agent_version, n.token_id,
  ${time("n.registered_at")} as registered_at,
  n.registered_from, n.id,
  (select m.membership ->> 'phase' from memberships m where m.node_id = n.id) as membership,
  n.progress,
  n.node_info ->> 'osImage' as os_image,
  n.node_info ->> 'kernelVersion' as kernel_version,
  n.node_info ->> 'architecture' as architecture,
  n.node_info ->> 'containerRuntimeVersion' as container_runtime_version,
  n.node_info ->> 'cgroupVersion' as cgroup_version,
  n.node_info ->> 'etcdVersion' as etcd_version,
  ${time("(n.node_info ->> 'reportedAt')")} as node_info_at,
  n.node_info ->> 'rebootRequired' as reboot_required,
  n.node_info ->> 'agentDigest' as agent_digest,
  n.node_info ->> '$.problem.reason' as problem,
  n.node_info ->> '$.problem.message' as problem_message,
  nullif(n.node_object ->> 'state', 'Ready') as node_object_state,
  n.node_object ->> 'cordonedBy' as cordoned_by,
  n.cordon ->> 'order' as cordon_order,
  n.cordon ->> 'status' as cordon_status,
  n.cordon ->> 'message' as cordon_message,
  n.is_fenced as fenced,
  n.node_info ->> 'etcdClusterId' as etcd_cluster_id,
  iif(n.last_seen is null, null, max(n.long_seconds, n.interval_seconds)) as heartbeat_seconds,
  case when n.interval_seconds < n.long_seconds then 'lapsed' when n.long_seconds then 'watched' end as lease,
  ${time("n.cloud_answered_at")} as cloud_answered_at
from nodes n join clusters c on c.name = n.cluster
where n.removed_at is null`);

export const certificateStatus = sqliteView("certificate_status", {}).as(sql`
select n.cluster, n.name as node, n.role, c.value ->> 'name' as name, c.value ->> 'kind' as kind,
  ${time("(c.value ->> 'issuedAt')")} as issued_at, ${time("(c.value ->> 'expiresAt')")} as expires_at,
  cast(((c.value ->> 'expiresAt') - ${now}) / 86400000 as integer) as days_left,
  c.value ->> 'externallyManaged' as externally_managed,
  ${time("(n.node_info ->> 'reportedAt')")} as reported_at
from nodes n, json_each(n.node_info, '$.certificates') c
where n.removed_at is null`);

export const apiserverStatus = sqliteView("apiserver_status", {}).as(sql`
select l.cluster, e.value ->> 'node' as node, e.value ->> 'url' as url, l.version, l.stale,
  ${time("l.updated_at")} as updated_at
from apiserver_lists l, json_each(l.entries) e`);

export const clusterNetworks = sqliteView("cluster_networks", {}).as(sql`
select c.name as cluster, c.primary_family,
  ${commaList("c.node_address_cidrs")} as node_address_cidrs,
  ${commaList("c.pod_cidrs")} as pod_cidrs,
  ${commaList("c.service_cidrs")} as service_cidrs,
  ${commaList("c.occupied_blocks")} as skipped_pod_blocks
from clusters c`);

export const recentEvents = sqliteView("recent_events", {}).as(sql`
select e.id, ${time("e.at")} as at, e.cluster, e.node, e.node_id, e.reason, e.message, e.evidence,
  e.actor, e.actor_address, e.count, ${time("coalesce(e.last_at, e.at)")} as last_at
from events e order by e.id desc`);

// The report is the one task that is kept in the control plane's state.
const REPORT_FIELDS =
  "verb status nodeId owner failures error message createdAt deliveredAt deadline endedAt retryAt id".split(" ");
const ofReport = (field: string): SQL => sql.raw(`state ->> '$.reportTask.${field}'`);

export const taskStatus = sqliteView("task_status", {}).as(sql`
select t.cluster, t.verb, t.status, n.name as node, t.owner, t.failures, t.error, t.message,
  ${time("t.created_at")} as created_at, ${time("t.delivered_at")} as delivered_at, ${time("t.deadline")} as deadline,
  ${time("t.ended_at")} as ended_at, ${time("t.retry_at")} as retry_at, t.id
from (
  select cluster, verb, status, node_id, owner, failures, error, message,
    created_at, delivered_at, deadline, ended_at, retry_at, id
  from tasks
  union all
  select cluster, ${sql.join(REPORT_FIELDS.map(ofReport), sql`, `)}
  from control_planes where ${ofReport("id")} is not null
) t left join nodes n on n.id = t.node_id`);

export const manifestStatus = sqliteView("manifest_status", {}).as(sql`
select m.cluster, m.name,
  case when m.applied_at is not null then 'applied' when m.error is not null then 'failed' else 'pending' end as status,
  m.error, m.bytes, m.source ->> 'url' as url, m.source ->> 'sha256' as sha256,
  json_array_length(m.dropped) as dropped, m.prune as pruning,
  ${time("m.saved_at")} as saved_at, ${time("m.applied_at")} as applied_at
from manifests m`);

export const configurationStatus = sqliteView("configuration_status", {}).as(sql`
select n.cluster, n.name as node, n.role, n.node_info ->> 'configuration' as runs,
  p.state -> '$.configuration.running.nodeDigests' ->> n.role as cluster_runs,
  n.node_info ->> 'configuration' = p.state -> '$.configuration.running.nodeDigests' ->> n.role as is_current,
  ${time("(n.node_info ->> 'reportedAt')")} as reported_at
from nodes n join control_planes p on p.cluster = n.cluster
where n.removed_at is null`);

export const clusterFiles = sqliteView("cluster_files", {}).as(sql`
select c.name as cluster, f.value ->> 'path' as path, f.value ->> 'mode' as mode,
  ${commaList("f.value -> 'roles'")} as roles, f.value ->> 'digest' as digest
from clusters c, json_each(c.kubeadm, '$.files') f`);

export const rolloutStatus = sqliteView("rollout_status", {}).as(sql`
select r.cluster, r.id, r.kind, r.status, r.from_version, r.version, r.message,
  (select count(*) from upgrade_steps s where s.upgrade_id = r.id and s.status in ('done', 'skipped')) as steps_done,
  (select count(*) from upgrade_steps s where s.upgrade_id = r.id) as steps,
  ${time("r.started_at")} as started_at, ${time("r.ended_at")} as ended_at
from upgrades r`);

export const backupStatus = sqliteView("backup_status", {}).as(sql`
select b.cluster, b.id, b.status, b.status = 'good' as verified, b.cause, ${time("b.taken_at")} as taken_at,
  cast((${now} - b.taken_at) / 1000 as integer) as age_seconds, b.node, b.revision, b.bytes, b.sha256, b.recipient,
  b.kubernetes_version, b.etcd_version, b.storage ->> 'bucket' as bucket, b.object_key, b.error
from backups b where b.status != 'expired'`);

export const backupPolicies = sqliteView("backup_policies", {}).as(sql`
select c.name as cluster, c.backup_policy ->> 'everySeconds' as every_seconds,
  c.backup_policy ->> '$.keep.last' as keep_last, c.backup_policy ->> '$.keep.daily' as keep_daily,
  c.backup_policy ->> '$.keep.weekly' as keep_weekly, c.backup_policy ->> '$.storage.bucket' as bucket,
  c.backup_policy ->> 'recipient' as recipient, c.recovery ->> 'automatic' as automatic_recovery,
  ${time("(select max(taken_at) from backups b where b.cluster = c.name and b.status = 'good')")} as last_good_at
from clusters c where c.bootstrap = 'kubeadm'`);

export const restoreStatus = sqliteView("restore_status", {}).as(sql`
select r.cluster, r.id, r.status, r.step, r.is_automatic as automatic, r.backup_id as backup, r.node, r.epoch, r.revision,
  r.message, ${time("r.started_at")} as started_at, ${time("r.ended_at")} as ended_at
from restores r`);

export const etcdStatus = sqliteView("etcd_status", {}).as(sql`
select p.cluster, m.value ->> 'name' as name, m.value ->> 'id' as id, m.value ->> 'health' as health,
  m.value ->> 'isLearner' as is_learner, m.value ->> '$.status.isLeader' as is_leader,
  m.value ->> '$.status.dbSize' as db_size, m.value ->> '$.status.dbSizeInUse' as db_size_in_use,
  m.value ->> '$.status.quota' as quota,
  (select group_concat(a.value, ',') from json_each(m.value, '$.status.alarms') a) as alarms,
  ${time("(p.state ->> '$.report.at')")} as reported_at
from control_planes p, json_each(p.state, '$.report.members') m where m.type = 'object'`);

export const machinePoolStatus = sqliteView("machine_pool_status", {}).as(sql`
select p.cluster, p.name, p.account as provider, p.spec ->> 'role' as role, p.spec ->> 'count' as count,
  (select count(*) from pool_machines m
    where m.cluster = p.cluster and m.pool = p.name and m.state ->> 'phase' = 'Running') as running,
  p.spec ->> '$.blueprint.digest' != coalesce(p.state ->> '$.trial.digest', p.state ->> '$.proven.digest') as is_pending,
  p.state ->> 'halted' as halted, p.state ->> 'waiting' as waiting,
  coalesce(p.state ->> 'cloudError', p.state ->> 'lastFailure') as last_error,
  json_array_length(p.state, '$.strays') as strays, ${time("(p.state ->> 'listedAt')")} as listed_at
from machine_pools p`);

export const machineStatus = sqliteView("machine_status", {}).as(sql`
select m.cluster, m.name, m.pool, m.state ->> 'phase' as state, m.state ->> 'providerId' as provider_id,
  n.name as node, m.state ->> 'zone' as zone, m.state ->> 'digest' as template_digest, m.state ->> 'message' as message,
  ${time("(m.state ->> 'createdAt')")} as created_at, ${time("(m.state ->> 'since')")} as since
from pool_machines m left join nodes n on n.id = m.state ->> 'nodeId'`);

export const auditTrail = sqliteView("audit_trail", {}).as(sql`
select a.id, ${time("a.at")} as at, a.about_cluster as cluster, a.actor, a.token_id, a.called_from, a.request, a.message
from audit_entries a order by a.id desc`);

export const adminTokenStatus = sqliteView("admin_token_status", {}).as(sql`
select t.id, t.name, t.access, ${commaList("t.clusters")} as clusters,
  case when t.revoked_at is not null then 'revoked' when t.expires_at <= ${now} then 'expired' else 'active' end as state,
  t.created_by, ${time("t.created_at")} as created_at, ${time("t.expires_at")} as expires_at,
  ${time("t.last_used_at")} as last_used_at, t.last_used_from
from admin_tokens t`);

export const joinRequestStatus = sqliteView("join_request_status", {}).as(sql`
select r.cluster, r.id, r.name, r.role, r.token_id, r.provider_id, ${commaList("r.addresses")} as addresses, r.called_from,
  ${time("r.asked_at")} as asked_at, ${time("r.last_asked_at")} as last_asked_at, ${time("r.approved_at")} as approved_at
from join_requests r`);

export const readyNodes = sqliteView("ready_nodes", {}).as(sql`
select r.cluster, ${time("(s.value ->> 0)")} as at, s.value ->> 1 as ready, s.value ->> 2 as nodes
from readiness r, json_each(r.samples) s
where s.value ->> 0 > ${now} - 86400000`);

export const clusterConditions = sqliteView("cluster_conditions", {}).as(sql`
select cluster, subject as condition, state from conditions
where subject in ('control-plane-lost', 'quorum', 'etcd-split', 'etcd-full', 'reports', 'recovery', 'disruption',
    'backups-overdue', 'backups-unconfigured')
  or subject glob 'certificates/*' or subject glob 'pod-cidrs/*' or subject glob 'cloud/*' or subject glob 'cloud-credential/*'`);
