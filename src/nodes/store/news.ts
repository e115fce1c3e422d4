import { eq, sql } from "drizzle-orm";
import type { Db } from "../../db/db.ts";
import { prepared } from "../../db/prepared.ts";
import { apiserverLists, nodes } from "../../db/schema.ts";
import { isLiveTask, isOpenTaskRow } from "../../db/task-schema.ts";

export interface News {
  cluster: string;
  apiserversVersion: number;
  /** A heartbeat of its would be answered otherwise than the last one was. */
  isCalledFor: boolean;
}

// A task that its last heartbeat could have had is waiting for something else. To count it would make a loop.
const hasNewTask = sql`exists (select 1 from tasks where node_id = nodes.id and ${isOpenTaskRow}
  and (long_seconds > 0 or (status = 'pending' and tasks.created_at > last_seen)))`;
const hasNewStewardTask = sql`role = 'control-plane' and exists (select 1 from tasks indexed by tasks_live
  where tasks.cluster = nodes.cluster and ${isLiveTask} and node_id is null and status = 'pending' and tasks.created_at > last_seen)`;

const selectNews = prepared(["id"], (db, { id }) =>
  db
    .select({
      cluster: nodes.cluster,
      apiserversVersion: apiserverLists.version,
      isCalledFor: sql`interval_seconds < long_seconds or ${hasNewTask} or (${hasNewStewardTask})`.mapWith(Boolean),
    })
    .from(nodes)
    .innerJoin(apiserverLists, eq(apiserverLists.cluster, nodes.cluster))
    .where(sql`${nodes.id} = ${id} and removed_at is null`),
);

/** Nothing for a node that is not on a roll. */
export async function readNews(db: Db, id: string): Promise<News | undefined> {
  return (await selectNews(db, { id }).all())[0];
}
