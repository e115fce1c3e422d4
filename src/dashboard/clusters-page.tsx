import type { Summary } from "../monitoring/health.ts";
import { isBroken } from "../monitoring/rules/findings/finding.ts";
import { urlsOf } from "../nodes/rules/publication.ts";
import { titleOfRollout } from "./cards/rollout.tsx";
import { levelTones } from "./findings.tsx";
import { Page } from "./layout.tsx";
import { Ago, countOnRoll, Mark, StatusBar, statusCounts, statusTones } from "./parts.tsx";
import { paths } from "./paths.ts";
import { NodeSearch } from "./search-page.tsx";
import { number, plural } from "./words.ts";

function ClusterCard({ cluster, nodes, workersCountedAt, apiservers, rollout, findings, now }: Summary) {
  const sizes = [plural(countOnRoll(nodes), "node"), plural(apiservers ? urlsOf(apiservers).length : 0, "apiserver")];
  return (
    <li class="card" id={`cluster-${cluster.name}`}>
      <header>
        <h2>
          <a href={paths.cluster(cluster.name)}>{cluster.name}</a>
        </h2>
        <span class="quiet">{sizes.join(" · ")}</span>
      </header>
      <StatusBar nodes={nodes} />
      <p class="marks">
        {statusCounts(nodes).map(([status, count]) => (
          <Mark tone={statusTones[status]}>
            {number(count)} {status}
          </Mark>
        ))}
        {workersCountedAt < now && (
          <span class="quiet">
            Counted <Ago time={workersCountedAt} now={now} />.
          </span>
        )}
      </p>
      <ul class="notes">
        {findings.map(({ level, title }) => (
          <li class={levelTones[level]}>{title}</li>
        ))}
        {rollout?.status === "running" && (
          <li class="busy">
            {rollout.kind === "upgrade" ? `Upgrading to ${rollout.version}` : titleOfRollout(rollout)}
          </li>
        )}
      </ul>
    </li>
  );
}

export function ClustersPage({ summaries, now }: { summaries: Summary[]; now: number }) {
  const brokenFirst = summaries.toSorted((a, b) => Number(isBroken(b.findings)) - Number(isBroken(a.findings)));
  return (
    <Page title="Clusters" now={now}>
      <div class="title">
        <h1>Clusters</h1>
        {summaries.length > 0 && <NodeSearch />}
      </div>
      {summaries.length === 0 ? (
        <p class="card empty">
          There is no cluster yet. Create one with <code>rollcall apply -f cluster.yaml</code>, and it appears here.
        </p>
      ) : (
        <ul class="clusters">{brokenFirst.map(ClusterCard)}</ul>
      )}
    </Page>
  );
}
