import { and, asc, count, desc, eq, isNotNull, ne, or, type SQL, sql } from "drizzle-orm";
import { type Cluster, isNotDeleted } from "../../db/clusters.ts";
import { type Db, rowsOf } from "../../db/db.ts";
import { clusters, nodes } from "../../db/schema.ts";
import type { Role } from "../../lib/names.ts";
import type { ExaminedNode } from "../../nodes/rules/problems.ts";
import { type Node, wholeRollOf } from "../../nodes/store/nodes.ts";
import type { ShownStatus } from "../rules/overview.ts";
import type { Machine } from "../rules/targets.ts";
import { statusAt } from "./status.ts";

const labels = sql`json_patch(json_patch(own_labels, token_labels), admin_labels)`;
const address = sql<string>`addresses ->> 0`;

/** Every node that has a machine, silent or not. */
export function listMachines(db: Db, cluster: Cluster, now: number): Promise<Machine[]> {
  const { id, name, role, providerId } = nodes;
  return db
    .select({
      id,
      name,
      role,
      providerId,
      status: statusAt(now, cluster.policy.missedBeats),
      address,
      labels: sql`${labels}`.mapWith(nodes.ownLabels),
    })
    .from(nodes)
    .where(and(wholeRollOf(cluster.name), isNotNull(nodes.lastSeen), isNotNull(address)))
    .orderBy(asc(name));
}

export interface NodeFilter {
  status?: ShownStatus | "AnyButReady" | undefined;
  role?: Role | undefined;
  /** Part of a name, address, pod block, providerID or kubelet version, or a whole label as `key=value`. */
  q?: string | undefined;
}

function matching(text: string): SQL | undefined {
  if (text.includes("=")) return sql`exists (select 1 from json_each(${labels}) where key || '=' || value = ${text})`;
  const columns = [nodes.name, nodes.addresses, nodes.podCidrs, nodes.providerId, nodes.kubeletVersion];
  return or(...columns.map((column) => sql`instr(lower(${column}), lower(${text})) > 0`));
}

export interface Tile extends ExaminedNode, Pick<Node, "id" | "name"> {
  status: ShownStatus;
  address: string | null;
}

function passing({ name, policy }: Cluster, { status, role, q }: NodeFilter, now: number): SQL | undefined {
  const actual = statusAt(now, policy.missedBeats);
  return and(
    status === "Removed" ? and(eq(nodes.cluster, name), isNotNull(nodes.removedAt)) : wholeRollOf(name),
    status && (status === "AnyButReady" ? ne(actual, "Ready") : eq(actual, status)),
    role && eq(nodes.role, role),
    q ? matching(q) : undefined,
  );
}

const isNamed = (q: string | undefined): SQL => sql`${nodes.name} = lower(${q ?? ""})`;

/** What a search finds of each status, among the removed too. */
export function countMatches(db: Db, cluster: Cluster, { role, q = "" }: NodeFilter, now: number) {
  return db
    .select({ status: statusAt(now, cluster.policy.missedBeats).as("shown_status"), count: count() })
    .from(nodes)
    .where(and(eq(nodes.cluster, cluster.name), role && eq(nodes.role, role), matching(q)))
    .groupBy(sql`shown_status`);
}

export interface Match extends Pick<Node, "id" | "cluster" | "name" | "role"> {
  status: ShownStatus;
  address: string | null;
}

/** Over the clusters in `only`, or all. The exact name comes first, and the removed last. */
export function searchNodes(db: Db, only: string[] | null, q: string, limit: number, now: number): Promise<Match[]> {
  const { id, cluster, name, role } = nodes;
  return db
    .select({ id, cluster, name, role, status: statusAt(now, sql`policy ->> 'missedBeats'`), address })
    .from(nodes)
    .innerJoin(clusters, eq(clusters.name, cluster))
    .where(and(isNotDeleted, only ? sql`${cluster} in (select value from ${rowsOf(only)})` : undefined, matching(q)))
    .orderBy(desc(isNamed(q)), sql`removed_at desc nulls first`, asc(name), asc(cluster))
    .limit(limit);
}

/** The name that was searched for comes first, and then those that need a look, so that the first page is the useful one. The removed come newest first. */
export function readTiles(
  db: Db,
  cluster: Cluster,
  filter: NodeFilter,
  { limit, offset }: { limit: number; offset: number },
  now: number,
): Promise<Tile[]> {
  const { id, name, role, lastSeen, removedAt, intervalSeconds, ready, apiserverReady, nodeInfo, nodeObject } = nodes;
  const status = statusAt(now, cluster.policy.missedBeats);
  const urgency = sql`instr(' Unknown Stopped NotReady Joining Pending Ready ', ' ' || ${status} || ' ')`;
  const health = { lastSeen, intervalSeconds, ready, apiserverReady, nodeInfo, nodeObject };
  const seemsWell = sql`node_info ->> 'problem' is null and coalesce(node_object ->> 'state', 'Ready') = 'Ready'`;
  return db
    .select({ id, name, role, removedAt, status, address, ...health })
    .from(nodes)
    .where(passing(cluster, filter, now))
    .orderBy(desc(isNamed(filter.q)), desc(removedAt), urgency, seemsWell, asc(role), asc(name))
    .limit(limit)
    .offset(offset);
}

export type Tenure = Pick<Node, "id" | "createdAt" | "removedAt" | "removalCause">;

const TENURES_SHOWN = 20;

/** The machines that have held a name: the present one, then the most recently removed. */
export function listTenures(db: Db, cluster: string, name: string): Promise<Tenure[]> {
  const { id, createdAt, removedAt, removalCause } = nodes;
  return db
    .select({ id, createdAt, removedAt, removalCause })
    .from(nodes)
    .where(and(eq(nodes.cluster, cluster), eq(nodes.name, name)))
    .orderBy(sql`removed_at desc nulls first`, desc(sql`rowid`))
    .limit(TENURES_SHOWN);
}
