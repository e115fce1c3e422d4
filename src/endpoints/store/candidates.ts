import { and, getTableColumns, isNotNull, sql } from "drizzle-orm";
import type { Db } from "../../db/db.ts";
import { nodes } from "../../db/schema.ts";
import { liveIn, type Node, wholeRollOf } from "../../nodes/store/nodes.ts";

// What steering traffic has no use for, and would only fill memory in a large cluster.
const { podCidrs, taints, nonceHash, tokenId, registeredFrom, verbs, ...candidateColumns } = getTableColumns(nodes);

export type CandidateRow = Pick<Node, keyof typeof candidateColumns>;

/** Every node that has a machine, with its labels and addresses. */
export function readCandidates(db: Db, cluster: string, among: "all" | "control-plane"): Promise<CandidateRow[]> {
  const which = among === "all" ? wholeRollOf(cluster) : sql`${liveIn(cluster)} and role = 'control-plane'`;
  const hasMachine = and(which, isNotNull(nodes.lastSeen));
  return db.select(candidateColumns).from(nodes).where(hasMachine);
}
