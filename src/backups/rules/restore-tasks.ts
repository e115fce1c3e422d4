import type { ControlPlaneTaskRules } from "../../kubeadm/rules/dispatch.ts";
import type { KubeadmNode } from "../../kubeadm/rules/state.ts";
import { findNode } from "../../kubeadm/rules/state.ts";
import type { TaskAnswer } from "../../tasks/rules/task.ts";
import type { BackupFacts } from "./backup.ts";
import { noteFailure } from "./progress.ts";
import type { RestoreStep, Restoring } from "./restore.ts";
import { isRestoring, ownerOfRestore } from "./restore.ts";

interface HostStep<Facts, Result> {
  verb: string;
  step: RestoreStep;
  timeoutSeconds: number;
  args(facts: Restoring, host: KubeadmNode): Record<string, string>;
  /** False: the answer is a failure like any other, and the step is tried again. */
  settles(facts: Facts & Restoring, host: KubeadmNode, answer: TaskAnswer<Result>): boolean;
}

/** The task for one step of a restore, on the node that it is restored on. */
export function hostTask<Facts extends BackupFacts, Result>({
  step,
  args,
  settles,
  ...kind
}: HostStep<Facts, Result>): ControlPlaneTaskRules<Facts, Result> {
  const hostAtStep = (facts: Restoring): KubeadmNode | undefined =>
    facts.restore.step === step && facts.state.lock?.operation === "recovery"
      ? findNode(facts, facts.restore.nodeId)
      : undefined;

  return {
    ...kind,
    lane: "node",
    priority: 0,

    wanted(facts) {
      if (!isRestoring(facts)) return [];
      const { restore } = facts;
      const host = hostAtStep(facts);
      const common = { restore: restore.id, backup: restore.backupId ?? "" };
      return host
        ? [{ owner: ownerOfRestore(restore), nodeId: host.id, args: { ...common, ...args(facts, host) } }]
        : [];
    },

    onAnswer(facts, task, answer) {
      if (!isRestoring(facts) || task.owner !== ownerOfRestore(facts.restore)) return;
      const host = hostAtStep(facts);
      if (host?.id === task.nodeId && !settles(facts, host, answer))
        noteFailure(facts, host, task.failures, answer.error);
    },
  };
}
