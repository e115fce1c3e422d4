import { loadAddons } from "../addons/manifests.ts";
import type { Addons } from "../addons/rules/addons.ts";
import { noticeReopening } from "../addons/rules/addons.ts";
import { loadBackups } from "../backups/facts.ts";
import { recoverIfCalledFor } from "../backups/rules/automatic.ts";
import type { Backups } from "../backups/rules/backup.ts";
import { advanceRestore } from "../backups/rules/progress.ts";
import { isRestoring } from "../backups/rules/restore.ts";
import { scheduleBackups } from "../backups/rules/schedule.ts";
import type { Db } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import type { Scope, Slice, StoredControlPlane } from "../kubeadm/control-plane.ts";
import { secretPlace, updateControlPlane } from "../kubeadm/control-plane.ts";
import type { Caller } from "../kubeadm/rules/dispatch.ts";
import { dispatch, reviewTasks } from "../kubeadm/rules/dispatch.ts";
import { waitsOf } from "../kubeadm/rules/waits.ts";
import type { Snapshot } from "../kubeadm/store.ts";
import { readNodes } from "../kubeadm/store.ts";
import type { TaskKind } from "../kubeadm/task-kind.ts";
import { seal } from "../lib/secrets/sealing.ts";
import { runAutomaticRollouts } from "../maintenance/rules/automatic.ts";
import { loadRun } from "../rollouts/rollouts.ts";
import { advance, noteWaits } from "../rollouts/rules/advance.ts";
import { end } from "../rollouts/rules/control.ts";
import type { Run } from "../rollouts/rules/rollout.ts";
import { isRollingOut } from "../rollouts/rules/rollout.ts";
import type { Task } from "../tasks/rules/task.ts";
import { isOpenTask } from "../tasks/rules/task.ts";
import * as kindsByName from "./task-kinds.ts";

type Features = Addons & Backups & { run: Run | null };

export type Facts = StoredControlPlane & Features;

export const taskKinds: TaskKind<Facts>[] = Object.values(kindsByName);

/** Every feature's facts: whether a task is still wanted can be told only from all of them. */
export function wholeScope(
  services: Services,
  cluster: string,
  { readsBackups = false, isCron = false }: Pick<Occasion, "readsBackups" | "isCron"> = {},
): Scope<Features> {
  const load = async (db: Db, snapshot: Snapshot): Promise<Slice<Features>> => {
    const known = new Set(snapshot.nodes.map(({ id }) => id));
    const assignees = snapshot.tasks
      .filter(isOpenTask)
      .flatMap(({ nodeId }) => (nodeId && !known.has(nodeId) ? nodeId : []));
    const [addons, rollout, backups, others] = await Promise.all([
      loadAddons(db, snapshot),
      loadRun(db, snapshot, isCron),
      loadBackups(services, snapshot, readsBackups),
      readNodes(db, assignees),
    ]);
    const nodes = new Map(
      [...(rollout.nodes ?? []), ...(backups.nodes ?? []), ...others].map((node) => [node.id, node]),
    );
    return {
      facts: { ...addons.facts, ...rollout.facts, ...backups.facts },
      nodes: [...nodes.values()],
      writes: (after) => [addons, rollout, backups].flatMap((slice) => slice.writes?.(after) ?? []),
    };
  };
  return { cluster, withBacklog: true, load };
}

export interface Occasion {
  cluster: string;
  caller?: Caller;
  isCron?: boolean;
  isWatching?: boolean;
  readsBackups?: boolean;
  /** What the request itself changes, ahead of what follows from it. */
  first?(facts: Facts): void;
}

async function mintSecret({ keyring }: Services, { cluster }: Facts, task: Task): Promise<void> {
  const secret = kindOf(task)?.secret;
  if (secret) task.sealed ??= await seal(keyring, secretPlace(cluster.name), secret.mint());
}

export function kindOf({ verb }: Task): TaskKind<Facts> | undefined {
  return taskKinds.find((kind) => kind.verb === verb);
}

/** The one driver. Heartbeats, answers, admins' orders and the cron all run it. Returns the caller's tasks. */
export async function reconcileControlPlane(
  services: Services,
  { cluster, caller, isWatching, first, ...reads }: Occasion,
): Promise<{ facts: Facts; tasks: Task[] }> {
  const scope = { ...wholeScope(services, cluster, reads), nodeId: caller?.nodeId, isWatching };
  const { facts, result } = await updateControlPlane(services, scope, async (facts) => {
    if (facts.state.wasReopened && isRollingOut(facts))
      end(facts, "aborted", "The cluster that it planned for is gone.");
    noticeReopening(facts);
    first?.(facts);
    reviewTasks(facts, taskKinds);
    recoverIfCalledFor(facts);
    if (isRestoring(facts)) advanceRestore(facts);
    runAutomaticRollouts(facts);
    if (isRollingOut(facts)) advance(facts);
    scheduleBackups(facts);
    const tasks = dispatch(facts, taskKinds, caller);
    if (isRollingOut(facts)) noteWaits(facts, waitsOf(facts, taskKinds));
    for (const task of tasks) await mintSecret(services, facts, task);
    return tasks;
  });
  return { facts, tasks: result };
}
