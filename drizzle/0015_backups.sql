CREATE TABLE `backup_secrets` (
	`cluster` text NOT NULL,
	`name` text NOT NULL,
	`sealed` text NOT NULL,
	PRIMARY KEY(`cluster`, `name`),
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE TABLE `backups` (
	`id` text PRIMARY KEY NOT NULL,
	`cluster` text NOT NULL,
	`status` text NOT NULL,
	`cause` text NOT NULL,
	`error` text,
	`asked_at` integer NOT NULL,
	`taken_at` integer,
	`node` text,
	`storage` text,
	`object_key` text,
	`upload_id` text,
	`bytes` integer,
	`sha256` text,
	`revision` integer,
	`recipient` text,
	`ca_hash` text,
	`kubernetes_version` text,
	`etcd_version` text,
	`configuration` text,
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `backups_cluster` ON `backups` (`cluster`,`status`);--> statement-breakpoint
CREATE TABLE `restores` (
	`id` text PRIMARY KEY NOT NULL,
	`cluster` text NOT NULL,
	`status` text NOT NULL,
	`step` text NOT NULL,
	`message` text,
	`is_automatic` integer NOT NULL,
	`backup_id` text,
	`node_id` text,
	`node` text,
	`epoch` integer,
	`revision` integer,
	`sealed_identity` text,
	`started_at` integer NOT NULL,
	`ended_at` integer,
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `restores_cluster` ON `restores` (`cluster`,`started_at`);--> statement-breakpoint
ALTER TABLE `clusters` ADD `recovery` text DEFAULT '{"automatic":false,"maxBackupAgeSeconds":86400}' NOT NULL;--> statement-breakpoint
ALTER TABLE `clusters` ADD `backup_policy` text;--> statement-breakpoint
ALTER TABLE `clusters` ADD `epoch` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `clusters` ADD `served_epoch` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `nodes` ADD `is_fenced` integer DEFAULT false NOT NULL;--> statement-breakpoint
DROP VIEW `node_status`;--> statement-breakpoint
CREATE VIEW `backup_policies` AS 
select c.name as cluster, c.backup_policy ->> 'everySeconds' as every_seconds,
  c.backup_policy ->> '$.keep.last' as keep_last, c.backup_policy ->> '$.keep.daily' as keep_daily,
  c.backup_policy ->> '$.keep.weekly' as keep_weekly, c.backup_policy ->> '$.storage.bucket' as bucket,
  c.backup_policy ->> 'recipient' as recipient, c.recovery ->> 'automatic' as automatic_recovery,
  strftime('%Y-%m-%dT%H:%M:%SZ', (select max(taken_at) from backups b where b.cluster = c.name and b.status = 'good') / 1000, 'unixepoch') as last_good_at
from clusters c where c.bootstrap = 'kubeadm';--> statement-breakpoint
CREATE VIEW `backup_status` AS 
select b.cluster, b.id, b.status, b.status = 'good' as verified, b.cause, strftime('%Y-%m-%dT%H:%M:%SZ', b.taken_at / 1000, 'unixepoch') as taken_at,
  cast((unixepoch('subsec') * 1000 - b.taken_at) / 1000 as integer) as age_seconds, b.node, b.revision, b.bytes, b.sha256, b.recipient,
  b.kubernetes_version, b.etcd_version, b.storage ->> 'bucket' as bucket, b.object_key, b.error
from backups b where b.status != 'expired';--> statement-breakpoint
CREATE VIEW `etcd_status` AS 
select p.cluster, m.value ->> 'name' as name, m.value ->> 'id' as id, m.value ->> 'health' as health,
  m.value ->> 'isLearner' as is_learner, m.value ->> '$.status.isLeader' as is_leader,
  m.value ->> '$.status.dbSize' as db_size, m.value ->> '$.status.dbSizeInUse' as db_size_in_use,
  m.value ->> '$.status.quota' as quota,
  (select group_concat(a.value, ',') from json_each(m.value, '$.status.alarms') a) as alarms,
  strftime('%Y-%m-%dT%H:%M:%SZ', (p.state ->> '$.report.at') / 1000, 'unixepoch') as reported_at
from control_planes p, json_each(p.state, '$.report.members') m where m.type = 'object';--> statement-breakpoint
CREATE VIEW `restore_status` AS 
select r.cluster, r.id, r.status, r.step, r.is_automatic as automatic, r.backup_id as backup, r.node, r.epoch, r.revision,
  r.message, strftime('%Y-%m-%dT%H:%M:%SZ', r.started_at / 1000, 'unixepoch') as started_at, strftime('%Y-%m-%dT%H:%M:%SZ', r.ended_at / 1000, 'unixepoch') as ended_at
from restores r;--> statement-breakpoint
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
  n.node_info ->> 'etcdClusterId' as etcd_cluster_id
from nodes n join clusters c on c.name = n.cluster
where n.removed_at is null;