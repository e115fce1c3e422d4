import { BACKLOG_WINDOW } from "../../nodes/rules/backlog.ts";
import { isMember } from "../rules/state.ts";
import { draftOverNodes, membersIn } from "../rules/steward.ts";
import type { TaskKind } from "../task-kind.ts";

/** So that an answer finds the next task's nodes among its facts. An old agent, which takes them in turn, still ends in time. */
const NODES_PER_TASK = BACKLOG_WINDOW / 2;

/** Puts the roll's labels, taints and pod CIDRs on the Node objects that a report found to differ. */
export const syncNodesTask: TaskKind = {
  verb: "sync-nodes",
  lane: "steward",
  priority: 40,
  timeoutSeconds: 300,

  wanted({ nodes }) {
    const changed = nodes.filter(isMember).filter((node) => node.removedAt === null && node.membership.change);
    return draftOverNodes(changed, NODES_PER_TASK, ({ membership: { change } }) => [
      change?.labels,
      change?.taints,
      change?.podCidrs,
    ]);
  },

  onAnswer(controlPlane, task, { ok }) {
    for (const { membership } of membersIn(controlPlane, task)) {
      if (ok)
        Object.assign(membership, { managed: membership.change?.managed ?? membership.managed, isRecreated: false });
      else membership.resyncAt = controlPlane.now;
      membership.change = null;
    }
  },
};
