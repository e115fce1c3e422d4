import { and, asc, eq, gt, lt, sql } from "drizzle-orm";
import { oneStepOf } from "../db/batches.ts";
import type { Db, PageRequest, Statement } from "../db/db.ts";
import { rowSets } from "../db/db.ts";
import { insertMany } from "../db/insert-many.ts";
import { prepared } from "../db/prepared.ts";
import { nodes } from "../db/schema.ts";
import { isLiveTask, isOpenTaskRow, tasks } from "../db/task-schema.ts";
import type { Task } from "./rules/task.ts";
import { taskShape } from "./rules/task.ts";

export function toTask(row: typeof tasks.$inferSelect): Task {
  return taskShape.parse(row);
}

/** What a decision needs: the open tasks, and those whose next try has to wait. For a batch. */
export const selectLiveTasks = prepared(["cluster"], (db, { cluster }) =>
  db
    .select()
    .from(tasks)
    .where(and(eq(tasks.cluster, cluster), isLiveTask)),
);

export function saveTasks(db: Db, cluster: string, changed: Task[]): Statement[] {
  return [
    ...rowSets(changed.map(({ key }) => key)).map((keys) =>
      db.delete(tasks).where(sql`cluster = ${cluster} and key in (select value from ${keys})`),
    ),
    ...insertMany(
      db,
      tasks,
      changed.map((task) => ({ ...task, cluster })),
    ),
  ];
}

export type ListedTask = Task & { node: string | null };

export async function listTasks(db: Db, cluster: string, { limit, after = "" }: PageRequest): Promise<ListedTask[]> {
  const rows = await db
    .select({ task: tasks, node: nodes.name })
    .from(tasks)
    .leftJoin(nodes, eq(nodes.id, tasks.nodeId))
    .where(and(eq(tasks.cluster, cluster), gt(tasks.key, after)))
    .orderBy(asc(tasks.key))
    .limit(limit);
  return rows.map(({ task, node }) => ({ ...toTask(task), node }));
}

/** A task that fails for good is tried each minute, so it never gets this old. */
export const pruneTasks = prepared(["cluster", "endedBefore"], (db, { cluster, endedBefore }) =>
  db.delete(tasks).where(oneStepOf(tasks, and(eq(tasks.cluster, cluster), lt(tasks.endedAt, endedBefore)))),
);

export async function hasDeliveredTask(db: Db, nodeId: string, id: string): Promise<boolean> {
  const isOwn = sql`node_id = ${nodeId} and ${isOpenTaskRow} and id = ${id} and status = 'delivered'`;
  return (await db.$count(tasks, isOwn)) > 0;
}
