import { restTask } from "../../tasks/rules/task.ts";
import { voidReport } from "../rules/lock.ts";
import { isDeletable } from "../rules/node-objects.ts";
import { EVIDENCE_MS } from "../rules/preflight.ts";
import { isMember } from "../rules/state.ts";
import { draftOverNodes } from "../rules/steward.ts";
import type { TaskKind } from "../task-kind.ts";

/** An object with a finalizer stays, and so does the wish to delete it. */
const REST_SECONDS = 10;
/** Few, so that the last is still deleted on a recent report. */
const NODES_PER_TASK = 25;

export const deleteNodesTask: TaskKind = {
  verb: "delete-nodes",
  lane: "steward",
  priority: 25,
  timeoutSeconds: 300,
  isAlwaysAwaited: true,

  wanted({ state: { report }, nodes, now }) {
    if (!report || now - report.at > EVIDENCE_MS) return [];
    const deletable = nodes.filter(isMember).filter(isDeletable);
    return draftOverNodes(deletable, NODES_PER_TASK, ({ membership }) => [
      membership.nodeUid,
      membership.lease?.renewTime,
    ]);
  },

  onAnswer(controlPlane, task, { ok }) {
    if (ok) restTask(controlPlane, task, REST_SECONDS);
    // The next report shows what is gone.
    voidReport(controlPlane);
  },
};
