import { type Placeholder, type SQL, sql } from "drizzle-orm";
import { nodes } from "../../db/schema.ts";
import { liveStatusAt } from "../../db/silence.ts";
import type { Role } from "../../lib/names.ts";
import type { Status } from "../../nodes/rules/health.ts";
import type { KeepReason } from "../../nodes/rules/removal.ts";
import { hasCurrentInfo } from "../../nodes/store/certificates.ts";
import { isOnRoll } from "../../nodes/store/nodes.ts";
import type { NodeTally } from "../rules/overview.ts";

/** A node that has just joined or restarted is not Ready for a while, and nothing is wrong. */
const SETTLING_MS = 5 * 60_000;

const troubles = [null, "unwell", "no-network"] as const;

/**
 * For a row of `clusters`. Status is worked out now, so that a missed cron hides nothing, and that takes each live node's
 * row. They come as a word each, because to group them in SQL would read each again.
 */
export function nodeKinds(now: Placeholder, agentDigest: Placeholder): SQL<string | null> {
  const ownDigest = sql`iif(${hasCurrentInfo}, node_info ->> 'agentDigest', null)`;
  const hasSettledBadly = sql`node_object ->> 'state' != 'Ready' and node_object ->> 'since' < ${now} - ${SETTLING_MS}`;
  const fields = [
    sql`role`,
    liveStatusAt(sql`${now}`, sql`policy ->> 'missedBeats'`),
    sql`coalesce(kept_because, '')`,
    sql`role = 'control-plane' and bootstrap = 'kubeadm' and member and ${ownDigest} is null`,
    sql`nonce_hash is not null and ever_ready and ${ownDigest} is not ${agentDigest}`,
    sql`member`,
    sql`coalesce(cast(substr(kubelet_version, instr(kubelet_version, '.') + 1, 3) as integer), 0)`,
    sql`case
      when ${hasSettledBadly} and instr(node_object ->> 'message', 'NetworkPluginNotReady') then 2
      when ${hasSettledBadly} or (${hasCurrentInfo} and node_info ->> 'problem' is not null) or (ever_ready and not ready) then 1
      else 0 end`,
  ];
  const word = sql.join(
    fields.map((field) => sql`(${field})`),
    sql` || ',' || `,
  );
  return sql`(select group_concat(${word}, ' ') from ${nodes} where nodes.cluster = clusters.name and ${isOnRoll})`;
}

export function tallyNodes(kinds: string | null): NodeTally[] {
  return [...Map.groupBy(kinds?.split(" ") ?? [], (kind) => kind)].map(([kind, { length }]) => {
    const [role, status, keptBecause, hidesCertificates, hasOtherAgent, isMember, minor, trouble] = kind.split(",");
    return {
      role: role as Role,
      status: status as Status,
      keptBecause: (keptBecause as KeepReason | "") || null,
      hidesCertificates: hidesCertificates === "1",
      hasOtherAgent: hasOtherAgent === "1",
      isMember: isMember === "1",
      kubeletMinor: Number(minor),
      trouble: troubles[Number(trouble)] ?? null,
      count: length,
    };
  });
}
