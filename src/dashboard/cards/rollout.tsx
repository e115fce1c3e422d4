import { printable } from "../../lib/problem.ts";
import { commands } from "../../monitoring/rules/commands.ts";
import { countWhere } from "../../monitoring/rules/overview.ts";
import { kindNamed } from "../../rollouts/rules/kinds.ts";
import type { Rollout, StepRun } from "../../rollouts/rules/rollout.ts";
import { Ago, Bar, Card, Command, Mark, type Tone } from "../parts.tsx";
import { paths } from "../paths.ts";
import { number, plural } from "../words.ts";
import type { CardProps } from "./props.ts";

const rolloutStates: Record<Rollout["status"], [Tone, string]> = {
  running: ["busy", "Running"],
  paused: ["warn", "Paused"],
  aborted: ["idle", "Aborted"],
  completed: ["good", "Completed"],
};

function ActiveStep({ cluster, step }: { cluster: string; step: StepRun }) {
  const { node, nodeId, status, phase, message } = step;
  const doing = phase ?? step.action;
  return (
    <li>
      {node ? (
        <a href={paths.node(cluster, node, { id: nodeId ?? undefined })}>{node}</a>
      ) : (
        <span>{step.component ?? step.name ?? "cluster"}</span>
      )}
      {status === "failed" ? <Mark tone="bad">failed: {doing}</Mark> : <Mark tone="busy">{doing}</Mark>}
      {message && <small>{printable(message)}</small>}
    </li>
  );
}

export function titleOfRollout({ kind }: Rollout): string {
  return kindNamed(kind).noun.replace(/^./, (letter) => letter.toUpperCase());
}

export function RolloutCard({ view: { cluster, rollout, rolloutSteps, activeSteps }, now }: CardProps) {
  if (!rollout) return null;
  const [tone, word] = rolloutStates[rollout.status];
  const stepsIn = (...wanted: string[]): number => countWhere(rolloutSteps, ({ status }) => wanted.includes(status));
  const total = countWhere(rolloutSteps, () => true);
  const parts: [Tone, number][] = [
    ["good", stepsIn("done")],
    ["idle", stepsIn("skipped")],
    ["busy", stepsIn("running")],
    ["bad", stepsIn("failed")],
  ];
  return (
    <Card id="upgrade" title={titleOfRollout(rollout)} aside={<Mark tone={tone}>{word}</Mark>}>
      <div class="stack">
        <p>
          <code>{rollout.from}</code> <span class="quiet">to</span> <code>{rollout.version}</code>
        </p>
        {rollout.endedAt === null && <Bar parts={parts} total={total} />}
        {rollout.endedAt === null ? (
          <p class="quiet">
            {number(stepsIn("done", "skipped"))} of {plural(total, "step")} · started{" "}
            <Ago time={rollout.startedAt} now={now} />
          </p>
        ) : (
          <p class="quiet">
            Ended <Ago time={rollout.endedAt} now={now} />
          </p>
        )}
        {rollout.status !== "paused" && rollout.message && <p>{printable(rollout.message)}</p>}
      </div>
      <ul class="rows">
        {activeSteps.map((step) => (
          <ActiveStep cluster={cluster.name} step={step} />
        ))}
      </ul>
    </Card>
  );
}

export function PendingCard({ view: { cluster, pendingSections } }: CardProps) {
  if (pendingSections.length === 0) return null;
  return (
    <Card id="pending" title="Pending changes">
      <p class="labels">
        {pendingSections.map((section) => (
          <code class="item">{printable(section)}</code>
        ))}
      </p>
      <Command>{commands.planConfiguration(cluster.name)}</Command>
    </Card>
  );
}
