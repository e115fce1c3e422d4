CREATE TABLE `machine_pools` (
	`cluster` text NOT NULL,
	`name` text NOT NULL,
	`account` text NOT NULL,
	`spec` text NOT NULL,
	`state` text NOT NULL,
	`revision` text NOT NULL,
	PRIMARY KEY(`cluster`, `name`),
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE TABLE `pool_machines` (
	`cluster` text NOT NULL,
	`name` text NOT NULL,
	`pool` text NOT NULL,
	`state` text NOT NULL,
	PRIMARY KEY(`cluster`, `name`),
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE VIEW `machine_pool_status` AS 
select p.cluster, p.name, p.account as provider, p.spec ->> 'role' as role, p.spec ->> 'count' as count,
  (select count(*) from pool_machines m
    where m.cluster = p.cluster and m.pool = p.name and m.state ->> 'phase' = 'Running') as running,
  p.spec ->> '$.blueprint.digest' != coalesce(p.state ->> '$.trial.digest', p.state ->> '$.proven.digest') as is_pending,
  p.state ->> 'halted' as halted, p.state ->> 'waiting' as waiting,
  coalesce(p.state ->> 'cloudError', p.state ->> 'lastFailure') as last_error,
  json_array_length(p.state, '$.strays') as strays, strftime('%Y-%m-%dT%H:%M:%SZ', (p.state ->> 'listedAt') / 1000, 'unixepoch') as listed_at
from machine_pools p;--> statement-breakpoint
CREATE VIEW `machine_status` AS 
select m.cluster, m.name, m.pool, m.state ->> 'phase' as state, m.state ->> 'providerId' as provider_id,
  n.name as node, m.state ->> 'zone' as zone, m.state ->> 'digest' as template_digest, m.state ->> 'message' as message,
  strftime('%Y-%m-%dT%H:%M:%SZ', (m.state ->> 'createdAt') / 1000, 'unixepoch') as created_at, strftime('%Y-%m-%dT%H:%M:%SZ', (m.state ->> 'since') / 1000, 'unixepoch') as since
from pool_machines m left join nodes n on n.id = m.state ->> 'nodeId';