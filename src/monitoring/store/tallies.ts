import { type Placeholder, type SQL, sql } from "drizzle-orm";
import type { Db } from "../../db/db.ts";
import { rolloutSteps, rollouts } from "../../db/rollout-schema.ts";
import { isSilentAt, liveStatusAt } from "../../db/silence.ts";
import type { Role } from "../../lib/names.ts";
import type { Status } from "../../nodes/rules/health.ts";
import type { KeepReason } from "../../nodes/rules/removal.ts";
import { hasCurrentInfo } from "../../nodes/store/certificates.ts";
import type { MachineCounts } from "../rules/headcount.ts";
import type { NodeTally } from "../rules/overview.ts";

// Nodes and machines come as a word each and are counted here, because to group them in SQL would read each again.

/** A node that has just joined or restarted is not Ready for a while, and nothing is wrong. */
const SETTLING_MS = 5 * 60_000;

const troubles = [null, "unwell", "no-network"] as const;

type Flag = 0 | 1 | null;
type Kind = [Role, Status, KeepReason | null, Flag, string | null, Flag, number, number];

/** An aggregate over rows of `nodes`, beside their row of `clusters`. Status is worked out for `now`. */
export function nodeKinds(now: Placeholder): SQL<string | null> {
  const ownDigest = sql`iif(${hasCurrentInfo}, node_info ->> 'agentDigest', null)`;
  const hasSettledBadly = sql`node_object ->> 'state' != 'Ready' and node_object ->> 'since' < ${now} - ${SETTLING_MS}`;
  const fields = [
    sql`role`,
    liveStatusAt(sql`${now}`, sql`policy ->> 'missedBeats'`),
    sql`kept_because`,
    sql`role = 'control-plane' and bootstrap = 'kubeadm' and member and ${ownDigest} is null`,
    sql`iif(nonce_hash is not null and ever_ready, substr(coalesce(${ownDigest}, ''), 1, 100), null)`,
    sql`member`,
    sql`coalesce(cast(substr(kubelet_version, instr(kubelet_version, '.') + 1, 3) as integer), 0)`,
    sql`case
      when ${hasSettledBadly} and instr(node_object ->> 'message', 'NetworkPluginNotReady') then 2
      when ${hasSettledBadly} or (${hasCurrentInfo} and node_info ->> 'problem' is not null) or (ever_ready and not ready) then 1
      else 0 end`,
  ];
  return sql`group_concat(json_array(${sql.join(fields, sql`, `)}), char(10))`;
}

function countWords(lines: string | null): [word: string, count: number][] {
  return [...Map.groupBy(lines?.split("\n") ?? [], (word) => word)].map(([word, { length }]) => [word, length]);
}

export function tallyNodes(kinds: string | null): NodeTally[] {
  return countWords(kinds).map(([kind, count]) => {
    const [role, status, keptBecause, hides, agentDigest, member, kubeletMinor, trouble]: Kind = JSON.parse(kind);
    return {
      role,
      status,
      keptBecause,
      hidesCertificates: hides === 1,
      agentDigest,
      isMember: member === 1,
      kubeletMinor,
      trouble: troubles[trouble] ?? null,
      count,
    };
  });
}

/** For a row of `machine_pools`. */
export function machinePhases(now: Placeholder): SQL<string | null> {
  const missedBeats = sql`select policy ->> 'missedBeats' from clusters where clusters.name = machine_pools.cluster`;
  const isSilent = sql`machine.state ->> 'phase' = 'Running' and ${isSilentAt(sql`${now}`, missedBeats, "node.")}`;
  return sql`(select group_concat(iif(${isSilent}, 'Silent', machine.state ->> 'phase'), char(10))
    from pool_machines machine left join nodes node on node.id = machine.state ->> 'nodeId'
    where machine.cluster = machine_pools.cluster and machine.pool = machine_pools.name)`;
}

export function tallyPhases(phases: string | null): MachineCounts {
  return Object.fromEntries(countWords(phases));
}

/** Of the rollouts under way that `isWanted` picks from `upgrades`. */
export function tallyOpenSteps(db: Db, isWanted: SQL | undefined) {
  const { cluster, rolloutId, status } = rolloutSteps;
  return db
    .select({ cluster, rolloutId, status, count: sql<number>`count(*)`.as("count") })
    .from(rolloutSteps)
    .where(sql`upgrade_id in (select id from ${rollouts} where ended_at is null and ${isWanted ?? sql`true`})`)
    .groupBy(rolloutId, status);
}

/** Aggregates over rows of `nodes`: how many have an agent, and its heartbeats a day. */
export const callers = sql<number>`count(nonce_hash)`;
export const dailyHeartbeats = sql<number>`total(86400.0 / max(interval_seconds, long_seconds))
  filter (where nonce_hash is not null)`;
