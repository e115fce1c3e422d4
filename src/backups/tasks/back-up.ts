import type { BackupOrder } from "../../kubeadm/rules/state.ts";
import { findNode } from "../../kubeadm/rules/state.ts";
import type { TaskKind } from "../../kubeadm/task-kind.ts";
import { versionForNewNodes } from "../../lib/kubernetes-version.ts";
import { BACKUP_VERB } from "../../rollouts/rules/snapshot.ts";
import type { Task } from "../../tasks/rules/task.ts";
import type { BackupFacts } from "../rules/backup.ts";
import { objectKeyFor } from "../rules/backup.ts";
import { chooseSource, failBackup, ownerOfBackup, taskOf } from "../rules/schedule.ts";
import { ownRecipient } from "../secrets.ts";

function orderOf({ state }: BackupFacts, { owner }: Task): BackupOrder | undefined {
  return state.backups.queue.find((order) => ownerOfBackup(order) === owner);
}

/** A backup becomes good as its upload is completed. So an answer that finds it still in the queue is a failure. */
export const backUpTask: TaskKind<BackupFacts> = {
  verb: BACKUP_VERB,
  lane: "node",
  priority: 70,
  timeoutSeconds: 2 * 3600,
  isRetriedByOwner: true,
  isAlwaysAwaited: true,
  // It only reads.
  ignoresPause: true,

  wanted(facts) {
    const [order] = facts.state.backups.queue;
    const nodeId = order && (taskOf(facts, order)?.nodeId ?? chooseSource(facts)?.id);
    if (!order || !nodeId) return [];
    const args = { backup: order.id, recipient: facts.cluster.backupPolicy?.recipient ?? "" };
    return [{ owner: ownerOfBackup(order), nodeId, args }];
  },

  load: async (services, cluster, { args }) => ({
    recipient: args.recipient || (await ownRecipient(services, cluster)),
  }),

  onDelivery(facts, { args: { backup: id = "" }, nodeId }) {
    const { state, cluster, now } = facts;
    const storage = cluster.backupPolicy?.storage ?? null;
    facts.backupEdits.push({
      ...{ id, status: "running", takenAt: now, node: findNode(facts, nodeId)?.name ?? null },
      ...{ storage, objectKey: objectKeyFor(facts, storage?.prefix ?? "", id) },
      caHash: state.clusterInfo?.caHash ?? null,
      kubernetesVersion: versionForNewNodes(state.apiserverVersions),
      configuration: state.configuration,
    });
  },

  onAnswer(facts, task, { error }) {
    const order = orderOf(facts, task);
    if (order) failBackup(facts, order, error);
  },

  onCancel(facts, task) {
    const order = orderOf(facts, task);
    if (order && task.deliveredAt !== null) failBackup(facts, order, task.message ?? "It was cancelled.");
  },
};
