import type { Cluster } from "../db/clusters.ts";
import { clusterNotFound } from "../db/clusters.ts";
import type { Db } from "../db/db.ts";
import { type EventRow, listEvents } from "../db/events.ts";
import { Problem } from "../lib/problem.ts";
import { countCapacity } from "../nodes/census.ts";
import type { Capacity } from "../nodes/rules/cidr-allocator.ts";
import { findNodeById, type Node } from "../nodes/store/nodes.ts";
import type { StepRun } from "../rollouts/rules/rollout.ts";
import { type Alert, alertsOf } from "./rules/alerts.ts";
import { countWhere, type ReconcilerHealth, reconcilerHealth } from "./rules/overview.ts";
import { explainRemoval, type RemovalExplanation } from "./rules/removal-explanation.ts";
import { countTiles, listTenures, type NodeFilter, readTiles, type Tenure, type Tile } from "./store/nodes.ts";
import { readOverviews, type StoredOverview } from "./store/overview.ts";
import { readActiveSteps } from "./store/rollout-steps.ts";

// What each page of the dashboard shows.

const TILES_PER_PAGE = 120;
const EVENTS_PER_PAGE = 50;
const RECENT_EVENTS = 8;

export interface Summary extends StoredOverview {
  reconcilers: ReconcilerHealth[];
  alerts: Alert[];
}

export async function readSummaries(
  db: Db,
  reconcilerNames: string[],
  now: number,
  only: string[] | null,
): Promise<Summary[]> {
  return (await readOverviews(db, now, only)).map((overview) => {
    const reconcilers = reconcilerHealth(overview, reconcilerNames, now);
    return { ...overview, reconcilers, alerts: alertsOf(overview, reconcilers) };
  });
}

export interface Grid {
  filter: NodeFilter;
  page: number;
  pages: number;
  total: number;
  tiles: Tile[];
}

async function readGrid(db: Db, { cluster, nodes }: Summary, filter: NodeFilter, wanted: number, now: number): Promise<Grid> {
  const { status, role, q } = filter;
  const total =
    q || status === "Removed"
      ? await countTiles(db, cluster, filter, now)
      : countWhere(nodes, (tally) => tally.status === (status ?? tally.status) && tally.role === (role ?? tally.role));
  const pages = Math.ceil(total / TILES_PER_PAGE);
  // A page that is left open can outlast its nodes.
  const page = wanted > pages ? 1 : wanted;
  const window = { limit: TILES_PER_PAGE, offset: (page - 1) * TILES_PER_PAGE };
  return { filter, page, pages, total, tiles: await readTiles(db, cluster, filter, window, now) };
}

export interface ClusterView extends Summary {
  grid: Grid;
  capacity: Capacity[];
  activeSteps: StepRun[];
  events: EventRow[];
}

export async function readClusterView(
  db: Db,
  reconcilerNames: string[],
  name: string,
  { page, ...filter }: NodeFilter & { page: number },
  now: number,
): Promise<ClusterView> {
  const [summary] = await readSummaries(db, reconcilerNames, now, [name]);
  if (!summary) throw clusterNotFound(name);
  const { cluster, rollout } = summary;
  const [grid, capacity, activeSteps, events] = await Promise.all([
    readGrid(db, summary, filter, page, now),
    summary.capacity ?? countCapacity(db, cluster, now),
    rollout?.endedAt === null ? readActiveSteps(db, rollout.id) : [],
    listEvents(db, name, {}, { limit: RECENT_EVENTS, after: undefined }),
  ]);
  return { ...summary, grid, capacity, activeSteps, events };
}

export interface History {
  events: EventRow[];
  /** The `before` of the next page, if there is one. */
  older: number | undefined;
}

export async function readHistory(db: Db, cluster: string, before?: number, nodeId?: string): Promise<History> {
  const rows = await listEvents(db, cluster, { nodeId }, { limit: EVENTS_PER_PAGE + 1, after: before?.toString() });
  const events = rows.slice(0, EVENTS_PER_PAGE);
  return { events, older: rows.length > events.length ? events.at(-1)?.id : undefined };
}

export interface NodeView {
  cluster: Cluster;
  node: Node;
  explanation: RemovalExplanation;
  history: History;
  otherTenures: Tenure[];
}

/** The tenure with this id, or else the name's present or last one. */
export async function readNodeView(
  db: Db,
  cluster: Cluster,
  { name, id, before }: { name: string; id?: string | undefined; before?: number | undefined },
  now: number,
): Promise<NodeView> {
  const tenures = await listTenures(db, cluster.name, name);
  const node = await findNodeById(db, id ?? tenures[0]?.id ?? "");
  if (node?.cluster !== cluster.name || node.name !== name) {
    const which = id === undefined ? "" : " with this id";
    throw new Problem("node_not_found", `Cluster ${cluster.name} has never had a node named ${name}${which}.`);
  }
  return {
    cluster,
    node,
    explanation: explainRemoval(node, cluster.policy, now),
    history: await readHistory(db, cluster.name, before, node.id),
    otherTenures: tenures.filter((tenure) => tenure.id !== node.id),
  };
}
