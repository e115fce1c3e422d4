CREATE TABLE `readiness` (
	`cluster` text PRIMARY KEY NOT NULL,
	`samples` text NOT NULL,
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
ALTER TABLE `nodes` ADD `cloud_answered_at` integer;--> statement-breakpoint
DROP VIEW `node_status`;--> statement-breakpoint
CREATE VIEW `cluster_conditions` AS 
select cluster, subject as condition, state from conditions
where subject in ('control-plane-lost', 'quorum', 'etcd-split', 'etcd-full', 'reports', 'recovery', 'disruption',
    'backups-overdue', 'backups-unconfigured')
  or subject glob 'certificates/*' or subject glob 'pod-cidrs/*' or subject glob 'cloud/*' or subject glob 'cloud-credential/*';--> statement-breakpoint
CREATE VIEW `ready_nodes` AS 
select r.cluster, strftime('%Y-%m-%dT%H:%M:%SZ', (s.value ->> 0) / 1000, 'unixepoch') as at, s.value ->> 1 as ready, s.value ->> 2 as nodes
from readiness r, json_each(r.samples) s
where s.value ->> 0 > unixepoch('subsec') * 1000 - 86400000;--> statement-breakpoint
CREATE VIEW `node_status` AS 
select n.cluster, n.name, n.role,
  case
    when n.last_seen is null then 'Pending'
    when unixepoch('subsec') * 1000 > n.last_seen + n.interval_seconds * (c.policy ->> 'missedBeats') * 1000
      then iif(n.cloud ->> 'state' = 'stopped', 'Stopped', 'Unknown')
    when n.ready then 'Ready'
    when n.ever_ready then 'NotReady'
    else 'Joining'
  end as status,
  strftime('%Y-%m-%dT%H:%M:%SZ', n.last_seen / 1000, 'unixepoch') as last_seen,
  cast((unixepoch('subsec') * 1000 - n.last_seen) / 1000 as integer) as seconds_since_seen,
  n.addresses ->> 0 as address,
  (select group_concat(value, ',') from json_each(n.addresses)) as addresses,
  (select group_concat(value, ',') from json_each(n.pod_cidrs)) as pod_cidrs,
  n.provider_id,
  n.cloud ->> 'state' as cloud_state,
  n.kept_because,
  json_patch(json_patch(n.own_labels, n.token_labels), n.admin_labels) as labels,
  n.taints, n.kubelet_version, n.agent_version, n.token_id,
  strftime('%Y-%m-%dT%H:%M:%SZ', n.registered_at / 1000, 'unixepoch') as registered_at,
  n.registered_from, n.id,
  (select m.membership ->> 'phase' from memberships m where m.node_id = n.id) as membership,
  n.progress,
  n.node_info ->> 'osImage' as os_image,
  n.node_info ->> 'kernelVersion' as kernel_version,
  n.node_info ->> 'architecture' as architecture,
  n.node_info ->> 'containerRuntimeVersion' as container_runtime_version,
  n.node_info ->> 'cgroupVersion' as cgroup_version,
  n.node_info ->> 'etcdVersion' as etcd_version,
  strftime('%Y-%m-%dT%H:%M:%SZ', (n.node_info ->> 'reportedAt') / 1000, 'unixepoch') as node_info_at,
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
  strftime('%Y-%m-%dT%H:%M:%SZ', n.cloud_answered_at / 1000, 'unixepoch') as cloud_answered_at
from nodes n join clusters c on c.name = n.cluster
where n.removed_at is null;