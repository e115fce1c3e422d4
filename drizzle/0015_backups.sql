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
from restores r;