import { hasLongInterval } from "../../nodes/rules/long-interval.ts";
import type { Task } from "../../tasks/rules/task.ts";
import type { ControlPlane } from "./state.ts";
import { findNode } from "./state.ts";

export interface Decision {
  /** The tasks that it started from. */
  earlierTasks: Task[];
  callerId: string | undefined;
  /** It changed something that the steward's work follows from. */
  concernsSteward: boolean;
}

/** The ids of the nodes that should not wait for their next heartbeat to hear of a decision. */
export function whoHasNews(after: ControlPlane, { earlierTasks, callerId, concernsSteward }: Decision): string[] {
  const known = new Set(earlierTasks.map(({ id, createdAt }) => `${id} ${createdAt}`));
  const isNew = ({ id, createdAt }: Task): boolean => !known.has(`${id} ${createdAt}`);
  const pending = after.tasks.filter(({ status }) => status === "pending");
  const assignees = pending.flatMap((task) => {
    const node = findNode(after, task.nodeId);
    // Rung for again with each decision, since a lost ring would cost it the whole interval.
    return node && (isNew(task) || hasLongInterval(node)) ? node.id : [];
  });

  const { steward } = after.state;
  // A steward at work is given its next task with its answer.
  const isAtWork = after.tasks.some(({ lane, status }) => lane === "steward" && status === "delivered");
  const hasWork =
    pending.some((task) => task.lane === "steward" && isNew(task)) || (concernsSteward && callerId !== steward);
  return steward !== null && hasWork && !isAtWork ? [...assignees, steward] : assignees;
}
