import { sql } from "drizzle-orm";
import type { Db } from "../../db/db.ts";
import { prepared } from "../../db/prepared.ts";
import { nodes } from "../../db/schema.ts";
import { limits } from "../../lib/limits.ts";
import { hasMachine, type RollEntry, rollColumns } from "./roll.ts";

export interface RollSample {
  /** Only nodes that have a machine. */
  roll: RollEntry[];
  isWhole: boolean;
}

// Ids are random, so the first by id favour no zone, pool or age, as the first by name would.
const selectFirstById = prepared(["cluster"], (db, { cluster }) =>
  db
    .select(rollColumns)
    .from(nodes)
    .where(sql`cluster = ${cluster} and removed_at is null and id > ''`)
    .orderBy(nodes.id)
    .limit(limits.sampledNodes + 1),
);

const selectControlPlaneAnd = prepared(["cluster", "id"], (db, { cluster, id }) =>
  db
    .select(rollColumns)
    .from(nodes)
    .where(sql`removed_at is null and id in (
      select id from ${nodes} where cluster = ${cluster} and removed_at is null and role = 'control-plane'
      union select id from ${nodes} where id = ${id} and cluster = ${cluster})`),
);

/** The roll of a small cluster. Of a large one, a fair sample, with the control-plane nodes and the node of `subjectId`. */
export async function sampleRoll(db: Db, cluster: string, subjectId = ""): Promise<RollSample> {
  const first = await selectFirstById(db, { cluster }).all();
  const isWhole = first.length <= limits.sampledNodes;
  const others = isWhole ? [] : await selectControlPlaneAnd(db, { cluster, id: subjectId }).all();
  const byId = new Map([...first, ...others].map((node) => [node.id, node]));
  return { roll: [...byId.values()].filter(hasMachine), isWhole };
}
