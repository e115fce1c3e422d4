ALTER TABLE `nodes` ADD `is_declared_member` integer DEFAULT false NOT NULL;--> statement-breakpoint
CREATE INDEX `nodes_live_sample` ON `nodes` (`cluster`,`id`) WHERE removed_at is null and id > '';--> statement-breakpoint
CREATE INDEX `nodes_declared_members` ON `nodes` (`cluster`,`name`) WHERE removed_at is null and is_declared_member;--> statement-breakpoint
UPDATE `nodes` SET is_declared_member = 1 WHERE member AND removed_at IS NULL;
