import { and, asc, desc, eq, isNull, ne } from "drizzle-orm";
import { joinRequests } from "../../db/access-schema.ts";
import { backups, restores } from "../../db/backup-schema.ts";
import type { Db } from "../../db/db.ts";
import { prepared } from "../../db/prepared.ts";
import { nodes } from "../../db/schema.ts";
import { isLiveTask, tasks } from "../../db/task-schema.ts";
import { selectReadiness, toSamples } from "../../nodes/store/readiness.ts";
import { isStanding } from "../../registration/store/join-requests.ts";

// What a cluster's page shows beyond its overview. Each list is bounded, the backups by their retention.

const ROWS_SHOWN = 8;

const selectBackups = prepared(["cluster"], (db, { cluster }) =>
  db
    .select({ status: backups.status, askedAt: backups.askedAt, takenAt: backups.takenAt, error: backups.error })
    .from(backups)
    .where(and(eq(backups.cluster, cluster), ne(backups.status, "expired"))),
);

const selectRestore = prepared(["cluster"], (db, { cluster }) => {
  const { status, step, message, isAutomatic, startedAt, endedAt } = restores;
  return db
    .select({ status, step, message, isAutomatic, startedAt, endedAt })
    .from(restores)
    .where(eq(restores.cluster, cluster))
    .orderBy(desc(startedAt))
    .limit(1);
});

const selectTasks = prepared(["cluster"], (db, { cluster }) =>
  db
    .select({ verb: tasks.verb, status: tasks.status, error: tasks.error, node: nodes.name })
    .from(tasks)
    .leftJoin(nodes, eq(nodes.id, tasks.nodeId))
    .where(and(eq(tasks.cluster, cluster), isLiveTask))
    .limit(ROWS_SHOWN),
);

const selectUnapproved = prepared(["cluster", "now"], (db, { cluster, now }) => {
  const { id, name, role, from, askedAt } = joinRequests;
  return db
    .select({ id, name, role, from, askedAt })
    .from(joinRequests)
    .where(and(eq(joinRequests.cluster, cluster), isNull(joinRequests.approvedAt), isStanding(now)))
    .orderBy(asc(id))
    .limit(ROWS_SHOWN);
});

export async function readActivity(db: Db, cluster: string, now: number) {
  const [readiness, taken, [restore], liveTasks, requests] = await db.batch([
    selectReadiness(db, { cluster }),
    selectBackups(db, { cluster }),
    selectRestore(db, { cluster }),
    selectTasks(db, { cluster }),
    selectUnapproved(db, { cluster, now }),
  ]);
  const newestFirst = taken.sort((a, b) => b.askedAt - a.askedAt);
  return { readiness: toSamples(readiness), backups: newestFirst, restore, tasks: liveTasks, joinRequests: requests };
}

export type Activity = Awaited<ReturnType<typeof readActivity>>;
