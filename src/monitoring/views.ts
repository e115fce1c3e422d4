import { accountsFor } from "../clouds/accounts.ts";
import { listCloudAccounts } from "../clouds/store/accounts.ts";
import { sectionsOf } from "../configuration/rules/changes.ts";
import type { Cluster } from "../db/clusters.ts";
import type { Db } from "../db/db.ts";
import { type EventRow, listEvents } from "../db/events.ts";
import { readPendingChanges } from "../kubeadm/settings.ts";
import { Problem } from "../lib/problem.ts";
import { countCapacity } from "../nodes/census.ts";
import type { Capacity } from "../nodes/rules/cidr-allocator.ts";
import { findNodeById, type Node } from "../nodes/store/nodes.ts";
import type { StepRun } from "../rollouts/rules/rollout.ts";
import { type Grid, readGrid } from "./grid.ts";
import type { Summary } from "./health.ts";
import { type CloudWord, cloudWordOf } from "./rules/cloud-word.ts";
import { explainRemoval, type RemovalExplanation } from "./rules/removal-explanation.ts";
import { type Activity, readActivity } from "./store/activity.ts";
import { listTenures, type Match, type NodeFilter, searchNodes, type Tenure } from "./store/nodes.ts";
import { readActiveSteps } from "./store/rollout-steps.ts";

// What each page of the dashboard shows.

const EVENTS_PER_PAGE = 50;
const RECENT_EVENTS = 8;
const MATCHES_SHOWN = 100;

export interface ClusterView extends Summary, Activity {
  grid: Grid;
  capacity: Capacity[];
  activeSteps: StepRun[];
  /** Their names alone, since a read token may not see their values. */
  pendingSections: string[];
  events: EventRow[];
}

export async function readClusterView(
  db: Db,
  summary: Summary,
  { page, ...filter }: NodeFilter & { page: number },
): Promise<ClusterView> {
  const { cluster, rollout, now } = summary;
  const [grid, activity, capacity, activeSteps, pending, events] = await Promise.all([
    readGrid(db, summary, filter, page),
    readActivity(db, cluster.name, now),
    summary.capacity ?? countCapacity(db, cluster, now),
    rollout?.endedAt === null ? readActiveSteps(db, rollout.id) : [],
    summary.hasPendingChanges ? readPendingChanges(db, summary) : [],
    listEvents(db, cluster.name, {}, { limit: RECENT_EVENTS, after: undefined }),
  ]);
  return { ...summary, ...activity, grid, capacity, activeSteps, pendingSections: sectionsOf(pending), events };
}

export interface SearchView {
  q: string;
  matches: Match[];
  hasMore: boolean;
}

export async function readSearchView(db: Db, only: string[] | null, q: string, now: number): Promise<SearchView> {
  const found = q ? await searchNodes(db, only, q, MATCHES_SHOWN + 1, now) : [];
  return { q, matches: found.slice(0, MATCHES_SHOWN), hasMore: found.length > MATCHES_SHOWN };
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
  cloudWord: CloudWord | null;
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
    explanation: explainRemoval(node, cluster, now),
    cloudWord: cloudWordOf(node, accountsFor(node, node.cloud ? await listCloudAccounts(db, cluster.name) : [])),
    history: await readHistory(db, cluster.name, before, node.id),
    otherTenures: tenures.filter((tenure) => tenure.id !== node.id),
  };
}
