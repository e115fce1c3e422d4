import { isFull } from "../../kubeadm/rules/etcd.ts";
import { findNode } from "../../kubeadm/rules/state.ts";
import type { TaskKind } from "../../kubeadm/task-kind.ts";
import { restTask } from "../../tasks/rules/task.ts";
import { DEFRAGMENT_VERB, nextToDefragment } from "../rules/defragmentation.ts";

/** Where the data itself fills the quota, no more comes of trying sooner. */
const REST_SECONDS = 600;

export const defragmentTask: TaskKind = {
  verb: DEFRAGMENT_VERB,
  lane: "node",
  priority: 60,
  timeoutSeconds: 15 * 60,

  wanted(controlPlane) {
    const node = nextToDefragment(controlPlane);
    // Otherwise compaction is the apiserver's, which a full etcd keeps from writing down that it has begun.
    const compact = String(isFull(controlPlane.state.report?.members ?? []));
    return node ? [{ owner: "etcd", nodeId: node.id, args: { compact } }] : [];
  },

  disrupts(controlPlane, { nodeId = null }) {
    const node = findNode(controlPlane, nodeId);
    return node && { operation: "defragmentation", change: "restart", node };
  },

  onAnswer(controlPlane, task, { ok, note }) {
    restTask(controlPlane, task, REST_SECONDS);
    const node = findNode(controlPlane, task.nodeId);
    if (ok)
      controlPlane.events.push({
        reason: "EtcdDefragmented",
        node,
        message: `Defragmented the etcd member of ${node?.name}. ${note}`,
      });
  },
};
