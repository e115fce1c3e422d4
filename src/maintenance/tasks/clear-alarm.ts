import { isFull } from "../../kubeadm/rules/etcd.ts";
import { voidReport } from "../../kubeadm/rules/lock.ts";
import type { TaskKind } from "../../kubeadm/task-kind.ts";
import { hasRoom } from "../rules/defragmentation.ts";

/** Disarms NOSPACE once every member has room. No other alarm is ever cleared. */
export const clearAlarmTask: TaskKind = {
  verb: "clear-alarm",
  lane: "steward",
  priority: 5,
  timeoutSeconds: 120,
  needsNoApiserver: true,

  wanted({ state }) {
    const members = state.report?.members ?? [];
    return isFull(members) && members.every(hasRoom) ? [{ owner: "etcd" }] : [];
  },

  onAnswer(controlPlane, _, { ok }) {
    if (!ok) return;
    controlPlane.events.push({ reason: "EtcdAlarmCleared", message: "etcd has room again, and takes writes." });
    voidReport(controlPlane);
  },
};
