import { resealManifests } from "../addons/texts.ts";
import { deleteDisposableBackups } from "../backups/pruning.ts";
import { resealBackupSecrets } from "../backups/secrets.ts";
import { resealContents } from "../configuration/contents.ts";
import { setConditions } from "../db/conditions.ts";
import { pruneEvents } from "../db/events.ts";
import { limits } from "../lib/limits.ts";
import { deleteLapsedConditions } from "../monitoring/store/lapsed-conditions.ts";
import { capacityEvent, capacityOf, isRunningLow } from "../nodes/rules/cidr-allocator.ts";
import { readTakenBlocks } from "../nodes/store/pod-cidrs.ts";
import { pruneTasks } from "../tasks/store.ts";
import type { Reconciler } from "./reconciler.ts";

const DAY_MS = 86_400_000;

export const housekeeping: Reconciler = {
  name: "housekeeping",
  async run(services, cluster) {
    const { db } = services;
    const now = Date.now();
    await pruneEvents(db, cluster.name, now - limits.eventRetentionDays * DAY_MS);
    await deleteLapsedConditions(db, cluster.name);
    await pruneTasks(db, cluster.name, now - limits.taskRetentionDays * DAY_MS);
    await resealManifests(services, cluster.name);
    await resealContents(services, cluster.name);
    await resealBackupSecrets(services, cluster.name);
    if (cluster.bootstrap === "kubeadm") await deleteDisposableBackups(services, cluster.name);

    if (cluster.podCidrs.length === 0) return;
    const conditions = capacityOf(cluster, await readTakenBlocks(db, cluster, now)).map((capacity) => ({
      subject: `pod-cidrs/${capacity.family}`,
      state: isRunningLow(capacity) ? "low" : "",
      event: capacityEvent(capacity),
    }));
    await setConditions(db, cluster.name, conditions, now);
  },
};
