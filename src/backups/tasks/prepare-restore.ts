import { z } from "zod";
import type { TaskKind } from "../../kubeadm/task-kind.ts";
import type { BackupFacts } from "../rules/backup.ts";
import { backupOf, beginFencing, refuseBackup } from "../rules/progress.ts";
import { PREPARE_VERB } from "../rules/restore.ts";
import { hostTask } from "../rules/restore-tasks.ts";
import { identityForRestore } from "../secrets.ts";

const result = z.object({
  /** Of the data that is ready to be started. */
  restoredRevision: z.int().positive().optional(),
  /** The store gave something other than what was put there, or nothing. */
  isBackupDamaged: z.boolean().optional(),
});

type Result = z.infer<typeof result>;

export const prepareRestoreTask: TaskKind<BackupFacts, Result> = {
  ...hostTask<BackupFacts, Result>({
    verb: PREPARE_VERB,
    step: "fetch",
    timeoutSeconds: 45 * 60,

    args: (facts, host) => ({
      address: host.addresses[0] ?? "",
      bytes: String(backupOf(facts)?.bytes ?? 0),
      sha256: backupOf(facts)?.sha256 ?? "",
      caHash: facts.state.clusterInfo?.caHash ?? "",
      highestRevision: String(facts.state.highestRevision),
    }),

    settles(facts, host, { ok, error, restoredRevision, isBackupDamaged }) {
      if (ok && restoredRevision) beginFencing(facts, host, restoredRevision);
      else if (isBackupDamaged && backupOf(facts)) refuseBackup(facts, error);
      else return false;
      return true;
    },
  }),
  result,

  async load(services, cluster, { args: { restore = "", backup } }): Promise<Record<string, string>> {
    return backup ? { identity: await identityForRestore(services, cluster, restore) } : {};
  },
};
