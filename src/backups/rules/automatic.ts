import type { KubeadmNode } from "../../kubeadm/rules/state.ts";
import { countVoters } from "../../kubeadm/rules/voters.ts";
import { toTheSecond } from "../../rollouts/rules/planning.ts";
import type { BackupFacts } from "./backup.ts";
import type { RestorePlan } from "./plan.ts";
import { chooseSurvivor, planRestore, servingNode } from "./plan.ts";
import { startRestore } from "./progress.ts";

// The restore that nobody asks for. Only machines that are gone by the removal rule ever call for it.

function planFromBackup(facts: BackupFacts): RestorePlan | string {
  const { cluster, state, goodBackups, now } = facts;
  // A join may have ended well without Rollcall's hearing of it.
  const mayVote = (node: KubeadmNode): boolean =>
    node.membership?.phase === "joining" || state.voters.some(({ nodeId }) => nodeId === node.id);
  const absent = countVoters(facts).others.filter((node) => !node || (node.removedAt === null && mayVote(node)));
  if (absent.length > 0) {
    const names = absent.map((node) => node?.name ?? "a member of no known node").join(", ");
    return `${names} may have later data than any backup. Start its machine and agent, or delete its node.`;
  }
  const [newest] = goodBackups;
  if (!newest) return "There is no good backup.";
  if (now - newest.takenAt > cluster.recovery.maxBackupAgeSeconds * 1000) {
    return `The newest good backup, of ${toTheSecond(newest.takenAt)}, is older than recovery.maxBackupAgeSeconds.`;
  }
  return facts.heldRecipients.includes(newest.recipient ?? "")
    ? planRestore(facts, newest)
    : "Only its owner has the key to the newest backup.";
}

/** Undefined while a quorum of voters could return. Otherwise the plan, or why an admin is needed. */
export function considerRecovery(facts: BackupFacts): RestorePlan | string | undefined {
  if (facts.state.restoreId !== null || !countVoters(facts).isQuorumGone) return undefined;
  if (!facts.cluster.recovery.automatic) return "recovery.automatic is off.";
  const serving = servingNode(facts);
  if (serving) return `The apiserver of ${serving.name} is still ready.`;
  const plan = chooseSurvivor(facts) ? planRestore(facts, undefined) : planFromBackup(facts);
  return typeof plan === "string" || plan.obstacles.length === 0 ? plan : plan.obstacles.join(" ");
}

export function recoverIfCalledFor(facts: BackupFacts): void {
  const plan = considerRecovery(facts);
  if (typeof plan !== "object" || facts.now < facts.state.recoverAfter) return;
  startRestore(facts, plan, { isAutomatic: true, sealedIdentity: null });
}
