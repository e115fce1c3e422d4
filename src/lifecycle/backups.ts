import { getBackup } from "../backups/downloads.ts";
import type { Backup, GoodBackup } from "../backups/rules/backup.ts";
import type { RestorePlan } from "../backups/rules/plan.ts";
import { planRestore } from "../backups/rules/plan.ts";
import { endRestore, startRestore } from "../backups/rules/progress.ts";
import type { Restore } from "../backups/rules/restore.ts";
import { isRestoring } from "../backups/rules/restore.ts";
import type { Proof } from "../backups/rules/schedule.ts";
import { acceptBackup, orderBackup, whyNoBackup } from "../backups/rules/schedule.ts";
import { sealOwnersKey } from "../backups/secrets.ts";
import { findRestore, listRestores } from "../backups/store/restores.ts";
import { completeUpload, runningBackup } from "../backups/uploads.ts";
import type { Services } from "../db/services.ts";
import { readControlPlane } from "../kubeadm/control-plane.ts";
import { Problem, quote } from "../lib/problem.ts";
import type { Node } from "../nodes/store/nodes.ts";
import type { Facts } from "./reconcile.ts";
import { reconcileControlPlane, wholeScope } from "./reconcile.ts";

// What admins and nodes ask of backups and restores. Each runs the driver, so that what follows commits with it.

export async function requestBackup(services: Services, cluster: string): Promise<Backup> {
  let id = "";
  await reconcileControlPlane(services, {
    cluster,
    first(facts) {
      const obstacle = whyNoBackup(facts);
      if (obstacle) throw new Problem("cannot_back_up", obstacle);
      id = orderBackup(facts, "admin").id;
      facts.events.push({ reason: "BackupOrdered", message: `Ordered the backup ${id}.`, evidence: { backup: id } });
    },
  });
  return getBackup(services, cluster, id);
}

export async function finishBackup(
  services: Services,
  node: Node,
  id: string,
  { etags, ...proof }: Proof & { etags: string[]; bytes: number },
): Promise<void> {
  await completeUpload(services, node, id, etags, proof.bytes);
  await reconcileControlPlane(services, {
    cluster: node.cluster,
    readsBackups: true,
    first(facts) {
      const { order, task } = runningBackup(facts, node, id);
      acceptBackup(facts, order, task, proof);
    },
  });
}

export interface RestoreRequest {
  backup?: string | undefined;
  /** The text of the owner's age identity file. */
  identity?: string | undefined;
}

function goodBackupIn({ goodBackups }: Facts, { id, status, error }: Backup): GoodBackup {
  const good = goodBackups.find((backup) => backup.id === id);
  if (good) return good;
  throw new Problem("cannot_restore", `The backup ${id} is not good, but ${status}${error ? `: ${error}` : "."}`);
}

async function readRequest(services: Services, cluster: string, { backup: id, identity }: RestoreRequest) {
  const named = id === undefined ? undefined : await getBackup(services, cluster, id);
  const sealedIdentity =
    named?.recipient && identity !== undefined ? await sealOwnersKey(services, cluster, identity, named) : null;
  const plan = (facts: Facts): RestorePlan & { needsIdentity: boolean } => {
    const backup = named && goodBackupIn(facts, named);
    const planned = planRestore(facts, backup);
    const needsIdentity =
      backup !== undefined && !sealedIdentity && !facts.heldRecipients.includes(backup.recipient ?? "");
    if (needsIdentity)
      planned.obstacles.push(
        `Rollcall does not have the key to this backup. Give the identity of ${backup.recipient}.`,
      );
    return { ...planned, needsIdentity };
  };
  return { sealedIdentity, plan };
}

export async function previewRestore(
  services: Services,
  cluster: string,
  request: RestoreRequest,
): Promise<RestorePlan & { needsIdentity: boolean }> {
  const { plan } = await readRequest(services, cluster, request);
  return plan(await readControlPlane(services, wholeScope(services, cluster, { readsBackups: true })));
}

export async function requestRestore(services: Services, cluster: string, request: RestoreRequest): Promise<Restore> {
  const { plan, sealedIdentity } = await readRequest(services, cluster, request);
  let id = "";
  await reconcileControlPlane(services, {
    cluster,
    readsBackups: true,
    first(facts) {
      id = startRestore(facts, plan(facts), { isAutomatic: false, sealedIdentity }).id;
    },
  });
  return getRestore(services, cluster, id);
}

export async function getRestore({ db }: Services, cluster: string, id: string): Promise<Restore> {
  const restore =
    id === "latest"
      ? (await listRestores(db, cluster, { limit: 1, after: undefined }))[0]
      : await findRestore(db, cluster, id);
  if (restore) return restore;
  throw new Problem(
    "restore_not_found",
    `The cluster ${cluster} has no restore${id === "latest" ? "" : ` ${quote(id)}`}.`,
  );
}

/** Repeating it is harmless. */
export async function abortRestore(services: Services, cluster: string, { id, status }: Restore): Promise<void> {
  if (status === "aborted") return;
  await reconcileControlPlane(services, {
    cluster,
    first(facts) {
      if (!isRestoring(facts) || facts.restore.id !== id)
        throw new Problem("cannot_restore", `The restore ${id} has ended.`);
      endRestore(facts, "aborted", "An admin aborted it.");
    },
  });
}
