import { resealManifests } from "../addons/texts.ts";
import { deleteDisposableBackups } from "../backups/pruning.ts";
import { resealBackupSecrets } from "../backups/secrets.ts";
import { resealContents } from "../configuration/contents.ts";
import { deleteUnused } from "../configuration/store.ts";
import { inSteps } from "../db/batches.ts";
import { commit } from "../db/db.ts";
import { pruneEvents } from "../db/events.ts";
import { limits } from "../lib/limits.ts";
import { deleteLapsedConditions } from "../monitoring/store/lapsed-conditions.ts";
import { takeCensus } from "../nodes/census.ts";
import { pruneRemovedNodes } from "../nodes/store/tombstones.ts";
import { pruneTasks } from "../tasks/store.ts";
import type { Reconciler } from "./reconciler.ts";

const DAY_MS = 86_400_000;

export const housekeeping: Reconciler = {
  name: "housekeeping",
  async run(services, cluster, { onDemand }) {
    const { db } = services;
    const { name } = cluster;
    const now = Date.now();
    await inSteps(() => pruneEvents(db, name, now - limits.eventRetentionDays * DAY_MS));
    await inSteps(() => pruneRemovedNodes(db, name, now - limits.removedNodeRetentionDays * DAY_MS));
    await commit(db, [
      deleteLapsedConditions(db, name, now),
      pruneTasks(db, { cluster: name, endedBefore: now - limits.taskRetentionDays * DAY_MS }),
    ]);
    await resealManifests(services, name);
    await resealContents(services, name);
    await resealBackupSecrets(services, name);
    if (cluster.bootstrap === "kubeadm") await deleteDisposableBackups(services, name);
    if (await takeCensus(db, cluster, onDemand)) await commit(db, deleteUnused(db, name, now, "cron"));
  },
};
