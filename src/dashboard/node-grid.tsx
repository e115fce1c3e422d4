import { roles } from "../lib/names.ts";
import { countPassing, type Grid } from "../monitoring/grid.ts";
import type { Tile } from "../monitoring/store/nodes.ts";
import type { ClusterView } from "../monitoring/views.ts";
import { problemsOf } from "../nodes/rules/problems.ts";
import { ReadinessChart } from "./charts.tsx";
import { Ago, Card, Mark, StatusBar, shownStatuses, statusTones } from "./parts.tsx";
import { paths } from "./paths.ts";
import { duration, number, plural } from "./words.ts";

function Detail({ tile: { status, lastSeen, removedAt, address }, now }: { tile: Tile; now: number }) {
  if (removedAt !== null) return <Ago time={removedAt} now={now} />;
  if (lastSeen === null) return <>no machine yet</>;
  return <>{status === "Unknown" || status === "Stopped" ? `silent ${duration((now - lastSeen) / 1000)}` : address}</>;
}

function NodeTile({ cluster, tile, now }: { cluster: ClusterView["cluster"]; tile: Tile; now: number }) {
  const [problem] = problemsOf(tile, cluster.policy, now);
  const tone = problem && tile.status === "Ready" ? "warn" : statusTones[tile.status];
  const [host, domain] = tile.name.split(/(\..*)/);
  return (
    <li id={`node-${tile.id}`}>
      <a class={`tile ${tone}`} href={paths.node(cluster.name, tile.name, { id: tile.id })}>
        <strong>
          {host}
          {domain && <small>{domain}</small>}
        </strong>
        <span class="line">
          <Mark tone={tone}>{tile.status}</Mark>
          {tile.role === "control-plane" && <small class="tag">control plane</small>}
        </span>
        <small>{problem ? problem.reason : <Detail tile={tile} now={now} />}</small>
      </a>
    </li>
  );
}

const CHIP_WORDS = { any: "All", AnyButReady: "All but Ready" };

function StatusFilter({ view: { cluster, grid } }: { view: ClusterView }) {
  const chips = [undefined, "AnyButReady" as const, ...shownStatuses]
    .map((status) => ({ status, count: countPassing(grid.counts, status), isActive: status === grid.filter.status }))
    .filter(({ status, count, isActive }) => status === undefined || count > 0 || isActive);
  return (
    <nav class="chips" aria-label="Filter by status">
      {chips.map(({ status, count, isActive }) => (
        <a
          id={`status-${status ?? "any"}`}
          href={paths.cluster(cluster.name, { ...grid.filter, status })}
          aria-current={isActive ? "true" : undefined}
        >
          {status === undefined || status === "AnyButReady" ? (
            CHIP_WORDS[status ?? "any"]
          ) : (
            <Mark tone={statusTones[status]}>{status}</Mark>
          )}{" "}
          <b>{number(count)}</b>
        </a>
      ))}
    </nav>
  );
}

/** An empty grid says where the search would have found something. */
function NoMatch({ cluster, grid: { filter, counts } }: { cluster: string; grid: Grid }) {
  const [live, removed] = [countPassing(counts, undefined), countPassing(counts, "Removed")];
  const isFiltered = Object.values(filter).some(Boolean);
  const offer = (status: string | undefined, text: string) => (
    <a href={paths.cluster(cluster, { ...filter, status })}>{text}</a>
  );
  return (
    <p class="empty" id="no-nodes">
      {isFiltered ? "No node matches. " : "No node is on the roll. A machine appears here when it runs the agent. "}
      {live > 0 && offer(undefined, `Show ${plural(live, "node")} of another status`)}
      {live === 0 && removed > 0 && offer("Removed", `Show ${plural(removed, "removed node")}`)}
      {isFiltered && live + removed === 0 && <a href={paths.cluster(cluster)}>Show all</a>}
    </p>
  );
}

function Search({ cluster, grid: { filter } }: { cluster: string; grid: Grid }) {
  return (
    <search>
      <form class="search" action={paths.cluster(cluster)}>
        {filter.status && <input type="hidden" name="status" value={filter.status} />}
        <input
          type="search"
          name="q"
          value={filter.q}
          aria-label="Search nodes"
          placeholder="Name, address or label=value"
        />
        <select name="role" aria-label="Role">
          <option value="">Any role</option>
          {roles.map((role) => (
            <option selected={filter.role === role}>{role}</option>
          ))}
        </select>
        <button type="submit">Filter</button>
      </form>
    </search>
  );
}

function Pager({ cluster, grid: { filter, page, pages, total } }: { cluster: string; grid: Grid }) {
  const link = (to: number, rel: string, text: string) => (
    <a id={`page-${rel}`} rel={rel} href={`${paths.cluster(cluster, { ...filter, page: to })}#nodes`}>
      {text}
    </a>
  );
  return (
    <nav class="pager" id="pager" aria-label="Pages">
      <span class="quiet">
        Page {page} of {number(pages)} · {plural(total, "node")}
      </span>
      {page > 1 && link(page - 1, "prev", "Previous")}
      {page < pages && link(page + 1, "next", "Next")}
    </nav>
  );
}

export function NodeGrid({ view, now }: { view: ClusterView; now: number }) {
  const { cluster, nodes, grid } = view;
  return (
    <Card id="nodes" title="Nodes" aside={<Search cluster={cluster.name} grid={grid} />}>
      <StatusBar nodes={nodes} />
      <StatusFilter view={view} />
      <ul class="tiles">
        {grid.tiles.map((tile) => (
          <NodeTile cluster={cluster} tile={tile} now={now} />
        ))}
      </ul>
      {grid.total === 0 && <NoMatch cluster={cluster.name} grid={grid} />}
      {grid.pages > 1 && <Pager cluster={cluster.name} grid={grid} />}
      <ReadinessChart samples={view.readiness} now={now} />
    </Card>
  );
}
