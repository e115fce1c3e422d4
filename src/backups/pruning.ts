import { commit } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { logFailure } from "../lib/log.ts";
import type { Backup } from "./rules/backup.ts";
import { openStore } from "./storage/open.ts";
import { deleteBackups, readDisposable } from "./store/backups.ts";

const DAY_MS = 86_400_000;
const PER_PASS = 5;

async function deleteContent(
  services: Services,
  cluster: string,
  { storage, objectKey, uploadId, bytes }: Backup,
): Promise<void> {
  if (objectKey === null || (uploadId === null && bytes === null)) return;
  const store = await openStore(services, cluster, storage);
  if (uploadId !== null) await store.abortUpload(objectKey, uploadId);
  await store.delete(objectKey);
}

/** Only objects that a row names are ever deleted, and the row goes last. One that resists is tried again. */
export async function deleteDisposableBackups(services: Services, cluster: string): Promise<void> {
  const now = Date.now();
  // A damaged one stays long enough for someone to find out what happened to it.
  const before = { failed: now - DAY_MS, damaged: now - 90 * DAY_MS };
  const deleted: string[] = [];
  for (const backup of await readDisposable(services.db, cluster, before, PER_PASS)) {
    try {
      await deleteContent(services, cluster, backup);
      deleted.push(backup.id);
    } catch (error) {
      logFailure("a backup could not be deleted", error, { cluster, backup: backup.id });
      break;
    }
  }
  await commit(services.db, deleteBackups(services.db, deleted));
}
