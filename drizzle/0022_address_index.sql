CREATE TABLE `node_addresses` (
	`cluster` text NOT NULL,
	`node_id` text NOT NULL,
	`bound` text NOT NULL,
	FOREIGN KEY (`cluster`) REFERENCES `clusters`(`name`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `node_addresses_bound` ON `node_addresses` (`cluster`,`bound`);--> statement-breakpoint
CREATE INDEX `node_addresses_node` ON `node_addresses` (`node_id`);--> statement-breakpoint
ALTER TABLE `nodes` ADD `indexed_addresses` text DEFAULT '[]' NOT NULL;--> statement-breakpoint
UPDATE `nodes` SET indexed_addresses = addresses WHERE removed_at IS NULL;--> statement-breakpoint
INSERT INTO `node_addresses` (cluster, node_id, bound)
SELECT cluster, node_id, iif(instr(spelt_out, ':'),
  (SELECT 'ipv6:' || group_concat(substr('0000' || value, -4), '') FROM json_each('["' || replace(spelt_out, ':', '","') || '"]')),
  (SELECT 'ipv4:' || group_concat(printf('%02x', value), '') FROM json_each('["' || replace(spelt_out, '.', '","') || '"]')))
FROM (
  SELECT cluster, nodes.id AS node_id,
    replace(value, '::', substr(':0:0:0:0:0:0:', 1, 17 - 2 * (length(value) - length(replace(value, ':', ''))))) AS spelt_out
  FROM `nodes`, json_each(addresses) WHERE removed_at IS NULL);
