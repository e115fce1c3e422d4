import { type EtcdMember, quorumOf } from "../kubeadm/rules/etcd.ts";
import { printable } from "../lib/problem.ts";
import { isBehind } from "../monitoring/rules/alerts.ts";
import { countWhere } from "../monitoring/rules/overview.ts";
import type { ClusterView } from "../monitoring/views.ts";
import { kindNamed } from "../rollouts/rules/kinds.ts";
import type { Rollout, StepRun } from "../rollouts/rules/rollout.ts";
import { Ago, Bar, Card, Mark, type Tone } from "./parts.tsx";
import { paths } from "./paths.ts";
import { number, plural } from "./words.ts";

interface Props {
  view: ClusterView;
  now: number;
}

export function ApiserversCard({ view: { cluster, apiservers } }: Props) {
  const entries = apiservers?.entries ?? [];
  const state = apiservers?.stale ? <Mark tone="bad">Stale</Mark> : <Mark tone="good">{entries.length} published</Mark>;
  return (
    <Card id="apiservers" title="Apiservers" aside={entries.length > 0 && state}>
      {entries.length === 0 && <p class="quiet">None yet. The list begins with the first ready apiserver.</p>}
      <ul class="rows">
        {entries.map(({ node, nodeId, url }) => (
          <li>
            <a href={paths.node(cluster.name, node, { id: nodeId })}>{node}</a>
            <code>{url}</code>
          </li>
        ))}
      </ul>
    </Card>
  );
}

const memberTones: Record<EtcdMember["health"], Tone> = { healthy: "good", unhealthy: "warn", unreachable: "bad" };

function marginOf({ voters, healthy, holds }: ReturnType<typeof quorumOf>): string {
  const needed = Math.floor(voters / 2) + 1;
  const count = `${healthy} of ${plural(voters, "voter")} healthy`;
  if (!holds) return `${count}, and ${needed} are needed.`;
  return healthy === needed ? `${count}, with none to spare.` : `${count}, with ${healthy - needed} to spare.`;
}

export function hasEtcd({ cluster, report }: ClusterView): boolean {
  return report !== null || cluster.bootstrap === "kubeadm";
}

export function EtcdCard({ view, now }: Props) {
  if (!hasEtcd(view)) return null;
  const { report } = view;
  if (!report?.members?.length) {
    const why = report?.members ? "It runs outside the cluster's nodes." : "No control-plane node has a current list.";
    return (
      <Card id="etcd" title="etcd">
        <p class="quiet">{why}</p>
      </Card>
    );
  }
  const quorum = quorumOf(report.members);
  const state = quorum.holds ? <Mark tone="good">Has quorum</Mark> : <Mark tone="bad">No quorum</Mark>;
  return (
    <Card id="etcd" title="etcd" aside={state}>
      <ul class="rows">
        {report.members.map(({ name, peerUrl, health, isLearner }) => (
          <li>
            <span>{printable(name || peerUrl)}</span>
            <Mark tone={memberTones[health]}>{isLearner ? `learner, ${health}` : health}</Mark>
          </li>
        ))}
      </ul>
      <p class="quiet">
        {marginOf(quorum)} Reported <Ago time={report.at} now={now} />.
      </p>
    </Card>
  );
}

export function PodBlocksCard({ view: { cluster, capacity, podBlocks, countedAt }, now }: Props) {
  if (capacity.length === 0) return null;
  return (
    <Card id="pod-blocks" title="Pod CIDRs">
      {capacity.map(({ family, total, free }) => {
        const resting = Math.min(podBlocks.find((tally) => tally.family === family)?.resting ?? 0, total - free);
        const held = total - free - resting;
        const ranges = cluster.podCidrs.filter((range) => range.includes(":") === (family === "ipv6"));
        const parts: [Tone, number][] = [
          ["busy", held],
          ["idle", resting],
        ];
        return (
          <div class="stack">
            <p>
              <code>{ranges.join(", ")}</code> <span class="quiet">in blocks of /{cluster.nodeMask[family]}</span>
            </p>
            <Bar parts={parts} total={total} />
            <p class="quiet">
              {number(held)} held · {number(resting)} resting · {number(free)} of {number(total)} free
            </p>
          </div>
        );
      })}
      {countedAt < now && (
        <p class="quiet">
          Counted <Ago time={countedAt} now={now} />.
        </p>
      )}
    </Card>
  );
}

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

export function RolloutCard({ view: { cluster, rollout, rolloutSteps, activeSteps }, now }: Props) {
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

export function ReconcilersCard({ view: { reconcilers }, now }: Props) {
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
