import { commit } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { Problem, quote } from "../lib/problem.ts";
import type { Backup } from "./rules/backup.ts";
import { heldIdentities, ownRecipient } from "./secrets.ts";
import { openStore } from "./storage/open.ts";
import { findBackup, readGoodBackups } from "./store/backups.ts";

/** `latest` is the newest good one. */
export async function getBackup({ db }: Services, cluster: string, id: string): Promise<Backup> {
  const backup = id === "latest" ? (await readGoodBackups(db, cluster))[0] : await findBackup(db, cluster, id);
  if (backup && backup.status !== "expired") return backup;
  throw new Problem(
    "backup_not_found",
    `The cluster ${cluster} has no ${id === "latest" ? "good backup" : `backup ${quote(id)}`}.`,
  );
}

export async function openBackup(services: Services, cluster: string, backup: Backup): Promise<ReadableStream> {
  const { id, status, storage, objectKey, bytes } = backup;
  if (objectKey === null || bytes === null)
    throw new Problem("backup_not_found", `The backup ${id} is ${status}, and has no content.`);
  const content = await (await openStore(services, cluster, storage)).read(objectKey);
  if (!content) throw new Problem("backup_lost", `The bucket no longer has the backup ${id}.`);
  return content;
}

export async function downloadBackup(services: Services, cluster: string, backup: Backup): Promise<ReadableStream> {
  const content = await openBackup(services, cluster, backup);
  const event = {
    reason: "BackupDownloaded",
    message: `An admin downloaded the backup ${backup.id}.`,
    evidence: { backup: backup.id },
  } as const;
  await commit(services.db, insertEvents(services.db, cluster, [event], Date.now()));
  return content;
}

/** It is made now if need be, so that it can be put away before the first backup. */
export async function exportKeys(services: Services, cluster: string): Promise<string[]> {
  const recipient = await ownRecipient(services, cluster);
  const event = {
    reason: "BackupKeyExported",
    message: "An admin took a copy of the backups' key.",
    evidence: { recipient },
  } as const;
  await commit(services.db, insertEvents(services.db, cluster, [event], Date.now()));
  return heldIdentities(services, cluster);
}
