import { isHeartbeating } from "../../nodes/rules/health.ts";
import type { Task, TaskDraft } from "../../tasks/rules/task.ts";
import { cancelTask, findTask } from "../../tasks/rules/task.ts";
import { isRestarting, REPORT_VERB } from "./lock.ts";
import { isAsking } from "./membership.ts";
import type { ControlPlane, KubeadmNode, Member } from "./state.ts";
import { isMember, joinedControlPlane } from "./state.ts";

const FAILURES_BEFORE_HANDOVER = 3;
/** These fail only if the steward itself is at fault, as with an expired admin.conf. */
const TELLTALE_VERBS = [REPORT_VERB, "create-token"];
/** They ride in a heartbeat's reply, and are stored in one row. */
const CHARACTERS_PER_TASK = 64_000;

function hasFailedOften(controlPlane: ControlPlane, steward: KubeadmNode): boolean {
  return TELLTALE_VERBS.some((verb) => {
    const task = findTask(controlPlane, verb);
    return task?.status === "failed" && task.nodeId === steward.id && task.failures % FAILURES_BEFORE_HANDOVER === 0;
  });
}

/** Keeps the steward unless another is fitter. One whose apiserver is down can still report that quorum is lost. */
export function chooseSteward(controlPlane: ControlPlane): KubeadmNode | undefined {
  const { state, policy, now } = controlPlane;
  const candidates = joinedControlPlane(controlPlane).filter(
    (node) => isHeartbeating(node, policy, now) && node.verbs.includes(REPORT_VERB),
  );
  const current = candidates.find(({ id }) => id === state.steward);
  // One that fails though its apiserver is well gives way to the next in line.
  const givesWay = current?.apiserverReady === true && hasFailedOften(controlPlane, current);
  const first = current ? candidates.indexOf(current) + Number(givesWay) : 0;
  const fitness = (node: KubeadmNode): number =>
    (node.apiserverReady && !isRestarting(controlPlane, node) ? 2 : 0) +
    (node.retireOrder === null && !isAsking(node, "etcd", now) ? 1 : 0);
  return [...candidates.slice(first), ...candidates.slice(0, first)].sort((a, b) => fitness(b) - fitness(a))[0];
}

export function appointSteward(controlPlane: ControlPlane): void {
  const { state, tasks } = controlPlane;
  const steward = chooseSteward(controlPlane)?.id ?? null;
  if (steward === state.steward) return;
  state.steward = steward;
  for (const task of tasks.filter(({ lane, status }) => lane === "steward" && status === "delivered")) {
    cancelTask(controlPlane, task, "Its node is no longer the steward.");
  }
}

/** One word a node, with `;` between its fields and `,` within them. No name, label or CIDR can hold either. */
export function draftOverNodes(all: Member[], most: number, fieldsOf: (node: Member) => unknown[]): TaskDraft[] {
  const words: string[] = [];
  let characters = 0;
  for (const node of all.slice(0, most)) {
    const word = [node.name, ...fieldsOf(node)].join(";");
    characters += word.length;
    if (words.length > 0 && characters > CHARACTERS_PER_TASK) break;
    words.push(word);
  }
  const subjects = all.slice(0, words.length).map(({ id }) => id);
  return words.length === 0 ? [] : [{ owner: "cluster", args: { nodes: words.join(" ") }, subjects }];
}

export function membersIn({ nodes }: ControlPlane, { subjects }: Task): Member[] {
  const ids = new Set(subjects);
  return nodes.filter(isMember).filter(({ id }) => ids.has(id));
}
