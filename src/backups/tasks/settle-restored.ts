import type { BackupFacts } from "../rules/backup.ts";
import { completeRestore } from "../rules/progress.ts";
import { hostTask } from "../rules/restore-tasks.ts";

/** Apart from the start, since the cluster's endpoint leads to the host only once its apiserver is published. */
export const settleRestoredTask = hostTask<BackupFacts, object>({
  verb: "settle-restored",
  step: "settle",
  timeoutSeconds: 15 * 60,
  args: () => ({}),

  settles(facts, _, { ok }) {
    if (ok) completeRestore(facts);
    return ok;
  },
});
