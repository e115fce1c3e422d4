import { roles } from "../lib/names.ts";
import type { Tile } from "../monitoring/store/nodes.ts";
import type { ClusterView, Grid } from "../monitoring/views.ts";
import { problemsOf } from "../nodes/rules/problems.ts";
import { Ago, Card, countOnRoll, Mark, StatusBar, statusCounts, statusTones } from "./parts.tsx";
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
        <strong title={domain && tile.name}>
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

function StatusFilter({ view: { cluster, nodes, removals, grid } }: { view: ClusterView }) {
  const removed = removals.reduce((sum, count) => sum + count.removed - count.pruned, 0);
  const link = (status: string | undefined) => ({
    id: `status-${status ?? "any"}`,
    href: paths.cluster(cluster.name, { ...grid.filter, status }),
    "aria-current": grid.filter.status === status ? "true" : undefined,
  });
  return (
    <nav class="chips" aria-label="Filter by status">
      <a {...link(undefined)}>
        All <b>{number(countOnRoll(nodes))}</b>
      </a>
      {[...statusCounts(nodes), ...(removed > 0 ? [["Removed", removed] as const] : [])].map(([status, count]) => (
        <a {...link(status)}>
          <Mark tone={statusTones[status]}>{status}</Mark> <b>{number(count)}</b>
        </a>
      ))}
    </nav>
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
  const isFiltered = Object.values(grid.filter).some(Boolean);
  return (
    <Card id="nodes" title="Nodes" aside={<Search cluster={cluster.name} grid={grid} />}>
      <StatusBar nodes={nodes} />
      <StatusFilter view={view} />
      <ul class="tiles">
        {grid.tiles.map((tile) => (
          <NodeTile cluster={cluster} tile={tile} now={now} />
        ))}
      </ul>
      {grid.total === 0 && (
        <p class="empty" id="no-nodes">
          {isFiltered ? "No node matches. " : "No node is on the roll. A machine appears here when it runs the agent."}
          {isFiltered && <a href={paths.cluster(cluster.name)}>Show all</a>}
        </p>
      )}
      {grid.pages > 1 && <Pager cluster={cluster.name} grid={grid} />}
    </Card>
  );
}
