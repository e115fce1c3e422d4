import { voidReport } from "../../kubeadm/rules/lock.ts";
import { newMembership } from "../../kubeadm/rules/membership.ts";
import type { KubeadmNode } from "../../kubeadm/rules/state.ts";
import { formatTaint } from "../../lib/labels.ts";
import { graceMs, isHeartbeating } from "../../nodes/rules/health.ts";
import { end } from "../../rollouts/rules/control.ts";
import { isRollingOut } from "../../rollouts/rules/rollout.ts";
import { cancelTask } from "../../tasks/rules/task.ts";
import type { GoodBackup } from "./backup.ts";
import { liveControlPlane, mayHaveServed, versionToRestore } from "./plan.ts";
import type { Restoring } from "./restore.ts";
import { ownerOfRestore } from "./restore.ts";
import { failBackup } from "./schedule.ts";

// The point of no return, at which the old control plane stops counting.

function fenceNodes({ nodes }: Restoring, host: KubeadmNode): void {
  const kept = host.membership ?? newMembership("joining", host.taints.map(formatTaint));
  for (const node of nodes.filter(({ role }) => role === "control-plane")) {
    if (node.removedAt === null && (node === host || mayHaveServed(node)))
      Object.assign(node, { isFenced: true, retireOrder: null });
    node.membership = null;
  }
  host.membership = { ...kept, phase: "joining", memberId: null, request: null, repair: null };
}

function endOtherWork(facts: Restoring): void {
  const why = "The cluster is being restored.";
  if (isRollingOut(facts)) end(facts, "aborted", why);
  for (const order of facts.state.backups.queue) failBackup(facts, order, why);
  for (const task of facts.tasks.filter(({ owner }) => owner !== ownerOfRestore(facts.restore)))
    cancelTask(facts, task, why);
  voidReport(facts);
}

export function cutOver(facts: Restoring, host: KubeadmNode, backup: GoodBackup | undefined): void {
  const { state, cluster, restore, now } = facts;
  // Taken from the clock, so that a restored database cannot give out an epoch that agents already hold.
  restore.epoch = Math.max(cluster.epoch + 1, Math.floor(now / 1000));
  fenceNodes(facts, host);
  endOtherWork(facts);
  Object.assign(state, { steward: null, token: null, voters: [{ memberId: "", nodeId: host.id }] });
  state.highestRevision = Math.max(state.highestRevision, restore.revision ?? 0);
  if (state.clusterInfo) state.clusterInfo.soleMember = null;
  if (!backup) return;
  // Joiners must get the keys and flags that go with the restored data.
  state.configuration = backup.configuration ?? state.configuration;
  state.apiserverVersions = [versionToRestore(facts, backup) ?? []].flat();
}

/** The nodes that may still serve the old data, and that can be expected to say when they have stopped. */
export function yetToStop(facts: Restoring, host: KubeadmNode): KubeadmNode[] {
  const { restore, policy, now } = facts;
  // While the host is only just heard again, the others' silence may have been Rollcall's own.
  const isOutOfReach = (node: KubeadmNode): boolean =>
    node !== host &&
    !isHeartbeating(node, policy, now) &&
    now - (host.heardSince ?? now) > graceMs(node.intervalSeconds, policy);
  return liveControlPlane(facts).filter(
    (node) => node.isFenced && (node.nodeInfo?.epoch ?? 0) < (restore.epoch ?? 0) && !isOutOfReach(node),
  );
}
