CREATE TABLE `admin_tokens` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`hash` text NOT NULL,
	`access` text NOT NULL,
	`clusters` text,
	`parent_id` text,
	`created_by` text NOT NULL,
	`created_at` integer NOT NULL,
	`expires_at` integer,
	`revoked_at` integer,
	`last_used_at` integer,
	`last_used_from` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `admin_tokens_hash_unique` ON `admin_tokens` (`hash`);--> statement-breakpoint
CREATE TABLE `audit_entries` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`at` integer NOT NULL,
	`about_cluster` text,
	`actor` text NOT NULL,
	`token_id` text,
	`called_from` text,
	`request` text NOT NULL,
	`message` text
);
--> statement-breakpoint
CREATE INDEX `audit_entries_cluster` ON `audit_entries` (`about_cluster`,`id`);--> statement-breakpoint
CREATE TABLE `cloud_listings` (
	`cluster` text NOT NULL,
	`account` text NOT NULL,
	`fingerprint` text NOT NULL,
	`next_at` integer NOT NULL,
	`listed_at` integer,
	`expires_at` integer NOT NULL,
	`error` text,
	`machines` text NOT NULL,
	PRIMARY KEY(`cluster`, `account`),
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE TABLE `join_requests` (
	`cluster` text NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`nonce_hash` text NOT NULL,
	`token_id` text NOT NULL,
	`role` text NOT NULL,
	`provider_id` text,
	`addresses` text NOT NULL,
	`called_from` text,
	`asked_at` integer NOT NULL,
	`last_asked_at` integer NOT NULL,
	`approved_at` integer,
	PRIMARY KEY(`cluster`, `id`),
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
ALTER TABLE `events` ADD `actor` text;--> statement-breakpoint
ALTER TABLE `events` ADD `actor_address` text;--> statement-breakpoint
ALTER TABLE `events` ADD `count` integer DEFAULT 1 NOT NULL;--> statement-breakpoint
ALTER TABLE `events` ADD `last_at` integer;--> statement-breakpoint
CREATE INDEX `events_node` ON `events` (`node_id`) WHERE node_id is not null;--> statement-breakpoint
ALTER TABLE `join_tokens` ADD `provider` text;--> statement-breakpoint
ALTER TABLE `join_tokens` ADD `require_approval` integer DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE `join_tokens` ADD `machine` text;--> statement-breakpoint
DROP VIEW `recent_events`;--> statement-breakpoint
CREATE VIEW `admin_token_status` AS 
select t.id, t.name, t.access, (select group_concat(value, ',') from json_each(t.clusters)) as clusters,
  case when t.revoked_at is not null then 'revoked' when t.expires_at <= unixepoch('subsec') * 1000 then 'expired' else 'active' end as state,
  t.created_by, strftime('%Y-%m-%dT%H:%M:%SZ', t.created_at / 1000, 'unixepoch') as created_at, strftime('%Y-%m-%dT%H:%M:%SZ', t.expires_at / 1000, 'unixepoch') as expires_at,
  strftime('%Y-%m-%dT%H:%M:%SZ', t.last_used_at / 1000, 'unixepoch') as last_used_at, t.last_used_from
from admin_tokens t;--> statement-breakpoint
CREATE VIEW `audit_trail` AS 
select a.id, strftime('%Y-%m-%dT%H:%M:%SZ', a.at / 1000, 'unixepoch') as at, a.about_cluster as cluster, a.actor, a.token_id, a.called_from, a.request, a.message
from audit_entries a order by a.id desc;--> statement-breakpoint
CREATE VIEW `join_request_status` AS 
select r.cluster, r.id, r.name, r.role, r.token_id, r.provider_id, (select group_concat(value, ',') from json_each(r.addresses)) as addresses, r.called_from,
  strftime('%Y-%m-%dT%H:%M:%SZ', r.asked_at / 1000, 'unixepoch') as asked_at, strftime('%Y-%m-%dT%H:%M:%SZ', r.last_asked_at / 1000, 'unixepoch') as last_asked_at, strftime('%Y-%m-%dT%H:%M:%SZ', r.approved_at / 1000, 'unixepoch') as approved_at
from join_requests r;--> statement-breakpoint
CREATE VIEW `recent_events` AS 
select e.id, strftime('%Y-%m-%dT%H:%M:%SZ', e.at / 1000, 'unixepoch') as at, e.cluster, e.node, e.node_id, e.reason, e.message, e.evidence,
  e.actor, e.actor_address, e.count, strftime('%Y-%m-%dT%H:%M:%SZ', coalesce(e.last_at, e.at) / 1000, 'unixepoch') as last_at
from events e order by e.id desc;