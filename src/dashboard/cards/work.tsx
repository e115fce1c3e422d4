import { printable } from "../../lib/problem.ts";
import { isBehind } from "../../monitoring/rules/overview.ts";
import type { Task } from "../../tasks/rules/task.ts";
import { Ago, Card, Mark, type Tone } from "../parts.tsx";
import type { CardProps } from "./props.ts";

const taskStates: Record<Task["status"], [Tone, string]> = {
  pending: ["idle", "pending"],
  delivered: ["busy", "running"],
  succeeded: ["good", "succeeded"],
  failed: ["bad", "failed"],
  cancelled: ["idle", "cancelled"],
};

export function TasksCard({ view: { tasks, state } }: CardProps) {
  if (tasks.length === 0 && !state.lock) return null;
  return (
    <Card id="tasks" title="Tasks" aside={state.lock && <span class="quiet">Lock: {state.lock.operation}</span>}>
      <ul class="rows">
        {tasks.map(({ verb, node, status, error }) => (
          <li>
            <span>
              {verb} {node && <span class="quiet">on {node}</span>}
            </span>
            <Mark tone={taskStates[status][0]}>{taskStates[status][1]}</Mark>
            {error && <small>{printable(error)}</small>}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function ReconcilersCard({ view: { reconcilers }, now }: CardProps) {
  return (
    <Card id="reconcilers" title="Reconcilers" aside={<span class="quiet">Last success</span>}>
      <ul class="rows">
        {reconcilers.map((run) => (
          <li>
            <span>{run.name}</span>
            <Mark tone={run.error !== null || isBehind(run) ? "warn" : run.succeededAt === null ? "idle" : "good"}>
              {run.succeededAt === null ? "none yet" : <Ago time={run.succeededAt} now={now} />}
            </Mark>
          </li>
        ))}
      </ul>
    </Card>
  );
}
