import { setConditions } from "../db/conditions.ts";
import type { Services } from "../db/services.ts";
import { callerIn, secretPlace } from "../kubeadm/control-plane.ts";
import type { ReportPage } from "../kubeadm/report.ts";
import { receivePage } from "../kubeadm/report.ts";
import { conditionsOf } from "../kubeadm/rules/conditions.ts";
import type { Caller } from "../kubeadm/rules/dispatch.ts";
import { REPORT_VERB } from "../kubeadm/rules/lock.ts";
import { HURRIED_SECONDS, isInAHurry } from "../kubeadm/rules/report.ts";
import { stopRetirement } from "../kubeadm/rules/retirement.ts";
import { unseal } from "../lib/secrets/sealing.ts";
import { settleCordons } from "../maintenance/cordons.ts";
import { renewsCertificates } from "../maintenance/rules/automatic.ts";
import type { Node } from "../nodes/store/nodes.ts";
import { recordAnswer } from "../tasks/rules/answers.ts";
import type { Task } from "../tasks/rules/task.ts";
import type { Facts } from "./reconcile.ts";
import { kindOf, reconcileControlPlane } from "./reconcile.ts";

/** A task as an agent is given it. */
export interface TaskOrder {
  id: string;
  verb: string;
  args: Record<string, string>;
}

async function orderFor(services: Services, cluster: string, task: Task): Promise<TaskOrder> {
  const { id, verb, args, sealed } = task;
  const { secret, load } = kindOf(task) ?? {};
  const opened = secret &&
    sealed && { [secret.argument]: await unseal(services.keyring, secretPlace(cluster), sealed) };
  return { id, verb, args: { ...args, ...opened, ...(await load?.(services, cluster, task)) } };
}

export interface Orders {
  tasks: TaskOrder[];
  /** Whether a control-plane node may do so unasked, when they are about to expire. Missing, it changes nothing. */
  renewCertificates?: boolean;
  soonSeconds?: number | undefined;
}

/** For a heartbeat. */
export async function collectOrders(services: Services, cluster: string, nodeId: string): Promise<Orders> {
  const { facts, tasks } = await reconcileControlPlane(services, {
    cluster,
    caller: { nodeId, lanes: ["reset", "node", "steward"] },
  });
  return {
    tasks: await Promise.all(tasks.map((task) => orderFor(services, cluster, task))),
    renewCertificates: renewsCertificates(facts),
    soonSeconds: facts.state.steward === nodeId && isInAHurry(facts) ? HURRIED_SECONDS : undefined,
  };
}

export interface Answer {
  ok: boolean;
  error?: string | undefined;
  note?: string | undefined;
}

/**
 * Returns the steward's next task, so that a chain of them does not wait for heartbeats. A late or repeated answer is
 * ignored. `answer` also has the fields of its kind's `result`, parsed.
 */
export async function answerTask(services: Services, node: Node, id: string, answer: Answer): Promise<TaskOrder[]> {
  const { cluster } = node;
  let answered: Task | undefined;
  const caller: Caller = { nodeId: node.id, lanes: [] };
  const first = (facts: Facts): void => {
    const self = callerIn(facts, node.id);
    answered = facts.tasks.find((task) => task.id === id && task.nodeId === node.id && task.status === "delivered");
    const kind = answered && kindOf(answered);
    if (answered && kind) recordAnswer(facts, kind, answered, answer);
    // Format 1 recorded no delivery, so its reset may fail before a heartbeat has made it a task.
    else if (id === "reset" && !answer.ok) stopRetirement(facts, self, answer.error ?? "");
    // Only the agent's loop over the steward's tasks reads this reply.
    caller.lanes = id !== "reset" && answered?.lane !== "node" ? ["steward"] : [];
  };
  const { facts, tasks } = await reconcileControlPlane(services, { cluster, caller, first });
  if (answered?.verb === REPORT_VERB) await setConditions(services.db, cluster, conditionsOf(facts), facts.now);
  return Promise.all(tasks.map((task) => orderFor(services, cluster, task)));
}

export async function receiveReportPage(services: Services, steward: Node, page: ReportPage): Promise<void> {
  await settleCordons(services, await receivePage(services, steward, page), page.nodes);
}
