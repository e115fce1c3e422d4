CREATE TABLE `censuses` (
	`cluster` text PRIMARY KEY NOT NULL,
	`taken_at` integer NOT NULL,
	`revision` integer NOT NULL,
	`counts` text NOT NULL,
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE TABLE `removal_counts` (
	`cluster` text NOT NULL,
	`role` text NOT NULL,
	`cause` text NOT NULL,
	`removed` integer NOT NULL,
	`pruned` integer DEFAULT 0 NOT NULL,
	PRIMARY KEY(`cluster`, `role`, `cause`),
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE TABLE `tombstones` (
	`id` text PRIMARY KEY NOT NULL,
	`cluster` text NOT NULL,
	`name` text NOT NULL,
	`nonce_hash` text,
	`removed_at` integer NOT NULL,
	`removal_cause` text,
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `tombstones_tenure` ON `tombstones` (`cluster`,`name`,`nonce_hash`);--> statement-breakpoint
DROP INDEX `memberships_due`;--> statement-breakpoint
ALTER TABLE `memberships` ADD `turn` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
CREATE INDEX `memberships_backlog` ON `memberships` (`cluster`,`turn`) WHERE due;--> statement-breakpoint
ALTER TABLE `clusters` ADD `is_deleted` integer DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE `nodes` ADD `long_seconds` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `nodes` ADD `long_ended_at` integer;--> statement-breakpoint
CREATE INDEX `nodes_token` ON `nodes` (`token_id`,`cluster`);--> statement-breakpoint
CREATE INDEX `nodes_removed` ON `nodes` (`cluster`,`role`,`removed_at`) WHERE removed_at is not null;--> statement-breakpoint
CREATE INDEX `events_name` ON `events` (`cluster`,`node`) WHERE node is not null;--> statement-breakpoint
CREATE INDEX `events_reason` ON `events` (`cluster`,`reason`);--> statement-breakpoint
CREATE INDEX `events_actor` ON `events` (`cluster`,`actor`) WHERE actor is not null;--> statement-breakpoint
DROP VIEW `node_status`;--> statement-breakpoint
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
  case when n.interval_seconds < n.long_seconds then 'lapsed' when n.long_seconds then 'watched' end as lease
from nodes n join clusters c on c.name = n.cluster
where n.removed_at is null;--> statement-breakpoint
INSERT INTO `removal_counts` (`cluster`, `role`, `cause`, `removed`)
SELECT `cluster`, `role`, `removal_cause`, count(*) FROM `nodes` WHERE `removal_cause` IS NOT NULL GROUP BY 1, 2, 3;
