import type { Db, PageRequest } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { readControlPlane } from "../kubeadm/control-plane.ts";
import { drainPreflight } from "../kubeadm/rules/leaders.ts";
import type { ControlPlaneStatus } from "../kubeadm/rules/waits.ts";
import { waitsFor, waitsOf } from "../kubeadm/rules/waits.ts";
import { readSnapshot } from "../kubeadm/store.ts";
import { rolloutPreflight } from "../rollouts/rules/advance.ts";
import { isRollingOut } from "../rollouts/rules/rollout.ts";
import type { ListedTask } from "../tasks/store.ts";
import { listTasks } from "../tasks/store.ts";
import { taskKinds, wholeScope } from "./reconcile.ts";

export async function readControlPlaneStatus(services: Services, cluster: string): Promise<ControlPlaneStatus> {
  const facts = await readControlPlane(services, wholeScope(services, cluster));
  const isHeld = isRollingOut(facts) && facts.state.rollout?.heldSince != null;
  const failures = isHeld ? rolloutPreflight(facts) : [];
  const ofRollout = waitsFor("rollout", null, isHeld && failures.length === 0 ? drainPreflight(facts) : failures);
  return { controlPlane: facts, waits: [...waitsOf(facts, taskKinds), ...ofRollout] };
}

/** The rows, and in its place among them the report, which is kept in the state. */
export async function readTasks(db: Db, cluster: string, page: PageRequest): Promise<ListedTask[]> {
  const [rows, snapshot] = await Promise.all([listTasks(db, cluster, page), readSnapshot(db, { cluster })]);
  const report = snapshot?.reportTask;
  if (!report || report.key <= (page.after ?? "")) return rows;
  const node = snapshot.nodes.find(({ id }) => id === report.nodeId)?.name ?? null;
  return [...rows, { ...report, node }].sort((a, b) => (a.key < b.key ? -1 : 1)).slice(0, page.limit);
}
