import { z } from "zod";
import type { Addons } from "../../addons/rules/addons.ts";
import { recordSuccess } from "../../kubeadm/rules/admission.ts";
import { memberIdShape } from "../../kubeadm/rules/etcd.ts";
import { noteOutcome } from "../../kubeadm/rules/state.ts";
import type { TaskKind } from "../../kubeadm/task-kind.ts";
import type { BackupFacts } from "../rules/backup.ts";
import { finishStep } from "../rules/progress.ts";
import { START_VERB } from "../rules/restore.ts";
import { hostTask } from "../rules/restore-tasks.ts";

const result = z.object({ restoredMemberId: memberIdShape.optional() });

type Result = z.infer<typeof result>;

export const startRestoredTask: TaskKind<BackupFacts & Addons, Result> = {
  ...hostTask<BackupFacts & Addons, Result>({
    verb: START_VERB,
    step: "start",
    timeoutSeconds: 30 * 60,

    args: ({ restore, state }) => ({
      epoch: String(restore.epoch),
      revision: String(restore.revision),
      version: state.apiserverVersions[0] ?? "",
    }),

    settles(facts, host, { ok, restoredMemberId: memberId }) {
      if (!ok || !memberId) return false;
      const { state, restore } = facts;
      const ofCluster = { caHash: state.clusterInfo?.caHash, endpoint: undefined, unconfirmedMember: undefined };
      recordSuccess(facts, host, {
        ...ofCluster,
        memberId,
        epoch: restore.epoch ?? 0,
        alreadyMember: false,
        taints: host.taints,
      });
      noteOutcome(host, null);
      state.voters = [{ memberId, nodeId: host.id }];
      facts.areAddonsLost = true;
      finishStep(facts, "settle");
      return true;
    },
  }),
  result,
};
