import { ownerOf } from "../../kubeadm/rules/etcd.ts";
import type { ControlPlane, KubeadmNode } from "../../kubeadm/rules/state.ts";
import { joinedControlPlane } from "../../kubeadm/rules/state.ts";
import { readVersion, versionForNewNodes } from "../../lib/kubernetes-version.ts";
import { isHeartbeating } from "../../nodes/rules/health.ts";
import { toTheSecond, warnOf } from "../../rollouts/rules/planning.ts";
import { findTask } from "../../tasks/rules/task.ts";
import type { BackupFacts, GoodBackup } from "./backup.ts";
import { PREPARE_VERB, START_VERB } from "./restore.ts";
import { isEtcdElsewhere } from "./schedule.ts";

// From what, and on which node, a cluster would be restored.

export interface RestorePlan {
  /** Undefined: from a survivor. */
  backup: GoodBackup | undefined;
  host: KubeadmNode | undefined;
  lost: string;
  warnings: string[];
  obstacles: string[];
}

export function liveControlPlane({ nodes }: ControlPlane): KubeadmNode[] {
  return nodes.filter(
    ({ role, removedAt, lastSeen }) => role === "control-plane" && removedAt === null && lastSeen !== null,
  );
}

/** It may have a control plane on its disk. */
export function mayHaveServed(node: KubeadmNode): boolean {
  return node.membership !== null || node.member || node.isFenced;
}

function ableNodes(controlPlane: ControlPlane): KubeadmNode[] {
  const { policy, now } = controlPlane;
  return liveControlPlane(controlPlane).filter(
    (node) => isHeartbeating(node, policy, now) && node.verbs.includes(PREPARE_VERB) && node.retireOrder === null,
  );
}

/** The voter that has the most of etcd's log. A learner or a removed member is none. */
export function chooseSurvivor(controlPlane: ControlPlane): KubeadmNode | undefined {
  const { voters, report } = controlPlane.state;
  const memberOf = (node: KubeadmNode) => report?.members?.find((member) => ownerOf(member, [node]));
  const votes = (node: KubeadmNode): boolean =>
    voters.length > 0 ? voters.some(({ nodeId }) => nodeId === node.id) : memberOf(node)?.isLearner === false;
  const lead = (node: KubeadmNode, field: "raftTerm" | "raftIndex"): number => memberOf(node)?.status?.[field] ?? 0;
  return ableNodes(controlPlane)
    .filter((node) => node.membership?.phase === "joined" && votes(node))
    .sort((a, b) => lead(b, "raftTerm") - lead(a, "raftTerm") || lead(b, "raftIndex") - lead(a, "raftIndex"))[0];
}

export function failuresOn(controlPlane: ControlPlane, { id }: Pick<KubeadmNode, "id">): number {
  return [PREPARE_VERB, START_VERB].reduce((sum, verb) => sum + (findTask(controlPlane, verb, id)?.failures ?? 0), 0);
}

/** One that has been in the cluster is known to be fit for it, and has the images. */
export function chooseHost(controlPlane: ControlPlane): KubeadmNode | undefined {
  return ableNodes(controlPlane).sort(
    (a, b) =>
      failuresOn(controlPlane, a) - failuresOn(controlPlane, b) || Number(mayHaveServed(b)) - Number(mayHaveServed(a)),
  )[0];
}

/** An apiserver is ready only while its etcd has quorum. */
export function servingNode(controlPlane: ControlPlane): KubeadmNode | undefined {
  const { policy, now } = controlPlane;
  return joinedControlPlane(controlPlane).find((node) => node.apiserverReady && isHeartbeating(node, policy, now));
}

/** A restore brings back data, and never an older Kubernetes: the kubelets would then be newer than the apiserver. */
export function versionToRestore({ state }: ControlPlane, backup: GoodBackup): string | null {
  return versionForNewNodes(state.apiserverVersions) ?? backup.kubernetesVersion;
}

function minorsBehind(controlPlane: ControlPlane, backup: GoodBackup): number {
  const [now, then] = [versionToRestore(controlPlane, backup), backup.kubernetesVersion].map((text) =>
    readVersion(text ?? ""),
  );
  return now && then ? now.minor - then.minor : 0;
}

function* obstaclesToAny(facts: BackupFacts): Generator<string> {
  const { cluster, state, policy, now } = facts;
  if (cluster.bootstrap !== "kubeadm" || !state.clusterInfo) yield "Rollcall knows of no kubeadm cluster to restore.";
  if (cluster.paused) yield "The cluster is paused.";
  if (isEtcdElsewhere(facts)) yield "etcd does not run on the nodes.";
  if (state.restoreId !== null) yield `The restore ${state.restoreId} has not ended.`;
  const unfenceable = liveControlPlane(facts).filter(
    (node) => mayHaveServed(node) && isHeartbeating(node, policy, now) && !node.verbs.includes(PREPARE_VERB),
  );
  yield* warnOf(unfenceable, (names) => `The agent on ${names} is too old to stop for a restore. Install it again.`);
}

function* obstaclesToBackup(facts: BackupFacts, backup: GoodBackup, host: KubeadmNode | undefined): Generator<string> {
  const { clusterInfo } = facts.state;
  if (clusterInfo && backup.caHash !== clusterInfo.caHash)
    yield `The backup ${backup.id} is of a cluster with another CA.`;
  if (minorsBehind(facts, backup) > 1) {
    yield `The backup ${backup.id} is of ${backup.kubernetesVersion}, over one minor version before the cluster's.`;
  }
  if (!host)
    yield "No control-plane machine is there to restore it on. Start one with the ordinary control-plane line.";
}

function* obstaclesToSurvivor(facts: BackupFacts, host: KubeadmNode | undefined): Generator<string> {
  const [newest] = facts.goodBackups;
  const serving = servingNode(facts);
  const otherWay = newest
    ? `Name a backup: the newest is ${newest.id}, of ${toTheSecond(newest.takenAt)}.`
    : "There is no good backup.";
  if (serving) yield `The apiserver of ${serving.name} is ready, so etcd has quorum. ${otherWay}`;
  else if (!host) yield `No voter of etcd is heartbeating. Starting one is better than any restore. ${otherWay}`;
}

function warningsAbout(facts: BackupFacts, backup: GoodBackup | undefined): string[] {
  const { state, policy, now } = facts;
  const silent = liveControlPlane(facts).filter((node) => mayHaveServed(node) && !isHeartbeating(node, policy, now));
  const offTheRoll = facts.nodes.filter(
    ({ role, removalCause, membership }) => role === "control-plane" && removalCause === "Deleted" && membership,
  );
  const isReconfigured = backup && backup.configuration?.running?.digest !== state.configuration.running?.digest;
  return [
    ...warnOf(
      silent,
      (names) =>
        `Rollcall cannot reach ${names}, which may serve the old data until it can. Stop the machine if it runs.`,
    ),
    ...warnOf(
      offTheRoll,
      (names) => `No agent runs on ${names} since its deletion. If the machine is up, stop or reboot it.`,
    ),
    ...(backup && minorsBehind(facts, backup) === 1
      ? [
          `The backup is of ${backup.kubernetesVersion}, and the control plane stays at ${versionToRestore(facts, backup)}. kube-proxy and CoreDNS go back.`,
        ]
      : []),
    ...(isReconfigured
      ? ["The control plane goes back to the backup's configuration, and the saved one is then pending."]
      : []),
    ...(state.rollout ? ["The rollout that is under way is aborted."] : []),
  ];
}

export function planRestore(facts: BackupFacts, backup: GoodBackup | undefined): RestorePlan {
  const host = backup ? chooseHost(facts) : chooseSurvivor(facts);
  const ofSource = backup ? obstaclesToBackup(facts, backup, host) : obstaclesToSurvivor(facts, host);
  const lost = backup
    ? `Every write to the cluster since ${toTheSecond(backup.takenAt)}.`
    : `Only a write that the lost members had agreed on, and that had yet to reach ${host?.name ?? "the survivor"}.`;
  return {
    backup,
    host,
    lost,
    warnings: warningsAbout(facts, backup),
    obstacles: [...obstaclesToAny(facts), ...ofSource],
  };
}
