CREATE TABLE `headcounts` (
	`cluster` text PRIMARY KEY NOT NULL,
	`taken_at` integer NOT NULL,
	`counts` text NOT NULL,
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `pool_machines_pool` ON `pool_machines` (`cluster`,`pool`);