import type { EtcdMember, MemberStatus } from "../../kubeadm/rules/etcd.ts";
import { isFull, ownerOf } from "../../kubeadm/rules/etcd.ts";
import type { ControlPlane, KubeadmNode } from "../../kubeadm/rules/state.ts";
import { joinedControlPlane } from "../../kubeadm/rules/state.ts";
import { findTask } from "../../tasks/rules/task.ts";

export const DEFRAGMENT_VERB = "defragment";

/** It blocks the member, which is not worth it for less, unless less is half of the quota. */
const LEAST_GAIN_BYTES = 100 * 1024 * 1024;
/** Nearer to its quota than this, a member would raise the alarm again at once. */
const ROOMY_SHARE = 0.9;

export function hasRoom({ status }: EtcdMember): boolean {
  return status?.quota != null && status.dbSize < status.quota * ROOMY_SHARE;
}

function isMostlyFree({ dbSize, dbSizeInUse, quota }: MemberStatus): boolean {
  return dbSizeInUse * 2 < dbSize && dbSize - dbSizeInUse >= Math.min(LEAST_GAIN_BYTES, (quota ?? Infinity) / 2);
}

/** The next node whose member is worth it. The leader goes last, and none goes while another's failure is recent. */
export function nextToDefragment(controlPlane: ControlPlane): KubeadmNode | undefined {
  const { state, now } = controlPlane;
  const members = state.report?.members ?? [];
  const able = joinedControlPlane(controlPlane).filter(({ verbs }) => verbs.includes(DEFRAGMENT_VERB));
  const resting = able
    .flatMap(({ id }) => findTask(controlPlane, DEFRAGMENT_VERB, id) ?? [])
    .filter(({ retryAt }) => now < (retryAt ?? 0));
  if (resting.some(({ status }) => status === "failed")) return undefined;
  return members
    .filter(
      (member) => member.status && (isFull(members) ? !hasRoom(member) : !state.rollout && isMostlyFree(member.status)),
    )
    .sort((a, b) => Number(a.status?.isLeader) - Number(b.status?.isLeader))
    .flatMap((member) => ownerOf(member, able) ?? [])
    .find(({ id }) => !resting.some(({ nodeId }) => nodeId === id));
}
