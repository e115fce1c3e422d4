import { and, eq, type SQL, sql } from "drizzle-orm";
import type { NodeSettings } from "../clusters/rules/kubeadm-settings.ts";
import type { Cluster } from "../db/clusters.ts";
import { clusterNamed } from "../db/clusters.ts";
import type { Db, Statement } from "../db/db.ts";
import { requireThat, rowSets, rowsOf } from "../db/db.ts";
import { insertMany } from "../db/insert-many.ts";
import { prepared } from "../db/prepared.ts";
import { clusters, controlPlanes, hasPendingCordon, joinTokens, memberships, nodes } from "../db/schema.ts";
import { differs } from "../lib/objects.ts";
import { BACKLOG_WINDOW, turns } from "../nodes/rules/backlog.ts";
import type { Node } from "../nodes/store/nodes.ts";
import { liveIn, wholeRollOf } from "../nodes/store/nodes.ts";
import { releaseBlocks } from "../nodes/store/pod-cidrs.ts";
import type { Task } from "../tasks/rules/task.ts";
import { selectLiveTasks, toTask } from "../tasks/store.ts";
import type { SelfDeclaredMember } from "./rules/admission.ts";
import type { Membership } from "./rules/membership.ts";
import { turnOf } from "./rules/membership.ts";
import type { StoredState } from "./rules/stored.ts";
import { readMembership, readState, writeMembership, writeState } from "./rules/stored.ts";

export type StoredNode = Node & { membership: Membership | null; membershipRevision: number | null };

function selectNodes(db: Db, where: SQL | undefined) {
  return db
    .select({ node: nodes, membership: memberships.state, membershipRevision: memberships.serial })
    .from(nodes)
    .leftJoin(memberships, eq(memberships.nodeId, nodes.id))
    .where(where);
}

function toStoredNode({
  node,
  membership,
  membershipRevision,
}: Awaited<ReturnType<typeof selectNodes>>[number]): StoredNode {
  return { ...node, membership: membership === null ? null : readMembership(membership), membershipRevision };
}

export async function readNodes(db: Db, ids: string[]): Promise<StoredNode[]> {
  if (ids.length === 0) return [];
  return (await selectNodes(db, sql`${nodes.id} in (select value from ${rowsOf(ids)})`)).map(toStoredNode);
}

export interface Snapshot extends StoredState {
  cluster: Cluster;
  /** Null until the state is first written. */
  revision: number | null;
  nodes: StoredNode[];
  tasks: Task[];
}

const selectSettings = prepared(["name"], (db, { name }) =>
  db
    .select({
      cluster: clusters,
      state: controlPlanes.state,
      revision: sql<number | null>`control_planes.revision`.as("state_revision"),
    })
    .from(clusters)
    .leftJoin(controlPlanes, eq(controlPlanes.cluster, clusters.name))
    .where(clusterNamed(name)),
);

const selectControlPlane = prepared(["name"], (db, { name }) =>
  selectNodes(db, sql`${liveIn(name)} and role = 'control-plane'`),
);

const selectOthers = prepared(["name", "nodeId", "window"], (db, { name, nodeId, window }) => {
  const due = sql`select node_id from ${memberships} where cluster = ${name} and due`;
  const cordoning = sql`select id from ${nodes} indexed by nodes_pending_cordon where cluster = ${name} and ${hasPendingCordon}`;
  const namesakes = sql`select namesake.id from ${nodes} as own cross join ${nodes} as namesake
    on namesake.cluster = own.cluster and namesake.name = own.name
    where own.id = ${nodeId} and (namesake.id = own.id or exists (select 1 from ${memberships} where node_id = namesake.id))`;
  return selectNodes(
    db,
    sql`${nodes.id} in (${due} and turn = ${turns.controlPlane}
      union all select * from (${due} and turn > ${turns.controlPlane} order by turn limit ${window})
      union all select * from (${cordoning} limit ${window})
      union all ${namesakes})`,
  );
});

export interface SnapshotScope {
  cluster: string;
  /** A node to read whatever its role, with those that had its name and left something in Kubernetes. */
  nodeId?: string | undefined;
  /** Also the first of the workers that have work due. */
  withBacklog?: boolean | undefined;
}

/** One consistent read. Its nodes are the control plane, live or with something left of it, and those of the scope. */
export async function readSnapshot(db: Db, scope: SnapshotScope): Promise<Snapshot | undefined> {
  const { cluster: name, nodeId = "", withBacklog } = scope;
  const [[stored], controlPlane, others, liveTasks] = await db.batch([
    selectSettings(db, { name }),
    selectControlPlane(db, { name }),
    selectOthers(db, { name, nodeId, window: withBacklog ? BACKLOG_WINDOW : 0 }),
    selectLiveTasks(db, { cluster: name }),
  ]);
  const rows = new Map([...controlPlane, ...others].map((row) => [row.node.id, row]));
  return (
    stored && {
      cluster: stored.cluster,
      ...readState(stored.state),
      revision: stored.revision,
      nodes: [...rows.values()].map(toStoredNode),
      tasks: liveTasks.map(toTask),
    }
  );
}

const selectLiveMembers = prepared(["cluster", "after", "through"], (db, { cluster, after, through }) =>
  selectNodes(
    db,
    sql`${liveIn(cluster)} and name > ${after} and name <= ${through} and ${memberships.nodeId} is not null`,
  ),
);

// A removed node is due for as long as it has a membership, so those that left nothing behind are never read.
const selectRemovedMembers = prepared(["cluster", "after", "through"], (db, { cluster, after, through }) =>
  selectNodes(
    db,
    sql`${nodes.id} in (select node_id from ${memberships} where cluster = ${cluster} and due
      and turn in (${turns.controlPlane}, ${turns.deletion}, ${turns.removed}))
      and removed_at is not null and name > ${after} and name <= ${through}`,
  ),
);

/** The removed nodes that have left something in Kubernetes. */
export async function readRemovedMembers(db: Db, cluster: string): Promise<StoredNode[]> {
  return (await selectRemovedMembers(db, { cluster, after: "", through: "~" }).all()).map(toStoredNode);
}

/** The nodes, live or removed, that have a membership and a name within a report's page. */
export async function readMembersNamed(
  db: Db,
  cluster: string,
  after: string,
  through: string | null,
): Promise<StoredNode[]> {
  const page = { cluster, after, through: through ?? "~" };
  return (await db.batch([selectLiveMembers(db, page), selectRemovedMembers(db, page)])).flat().map(toStoredNode);
}

/** A live node that says that it is in a cluster. */
export function findSelfDeclaredMember(db: Db, cluster: string): Promise<SelfDeclaredMember | undefined> {
  return db
    .select({ name: nodes.name, tokenId: nodes.tokenId })
    .from(nodes)
    .where(and(wholeRollOf(cluster), sql`${nodes.isDeclaredMember}`))
    .limit(1)
    .get();
}

/** What the token that let a node in adds to its kubeadm configuration. */
export async function readTokenSettings(db: Db, { tokenId }: Node): Promise<NodeSettings> {
  const token = await db
    .select({ kubeadm: joinTokens.kubeadm })
    .from(joinTokens)
    .where(eq(joinTokens.id, tokenId ?? ""))
    .get();
  return token?.kubeadm ?? {};
}

/** Fails if the state has been written since `before` was read. Its revision also guards tasks and rollouts. */
export function requireState(db: Db, { cluster, revision }: Snapshot): Statement {
  return requireThat(db, sql`(select revision from ${controlPlanes} where cluster = ${cluster.name}) is ${revision}`);
}

export function replaceState(db: Db, before: Snapshot, after: StoredState): Statement[] {
  const { cluster, revision } = before;
  const set = { state: writeState(after), revision: (revision ?? 0) + 1 };
  return [
    requireState(db, before),
    db
      .insert(controlPlanes)
      .values({ cluster: cluster.name, ...set })
      .onConflictDoUpdate({ target: controlPlanes.cluster, set }),
  ];
}

/** Writes only the columns that differ, since a node's note is not worth a compare-and-swap. */
export function saveNodeEdits(db: Db, edited: StoredNode[], before: Map<string, StoredNode>): Statement[] {
  return edited.flatMap(({ id, retireOrder, cordon, errand, progress, isWaiting, isFenced }) => {
    const old = before.get(id);
    const set = {
      ...(retireOrder !== old?.retireOrder && { retireOrder }),
      ...(isFenced !== old?.isFenced && { isFenced, ...(isFenced && { apiserverReady: false }) }),
      ...(differs(cordon, old?.cordon) && { cordon }),
      ...(errand === null && old?.errand !== null && { errand }),
      ...((progress !== old?.progress || isWaiting !== old.isWaiting) && { progress, isWaiting }),
    };
    const isLive = errand === old?.errand ? sql`removed_at is null` : undefined;
    return Object.keys(set).length === 0
      ? []
      : db
          .update(nodes)
          .set(set)
          .where(and(eq(nodes.id, id), isLive));
  });
}

/** Writes these nodes' memberships, unless any of them, or its node's removal, has changed since it was read. */
export function saveMemberships(db: Db, changed: StoredNode[], now: number): Statement[] {
  const rows = changed.flatMap(({ id, cluster, role, removedAt, membership, membershipRevision }) => {
    if (!membership) return [];
    const turn = turnOf({ role, removedAt, membership });
    const serial = (membershipRevision ?? 0) + 1;
    return { nodeId: id, cluster, state: writeMembership(membership), due: turn !== undefined, turn, serial };
  });
  const vacated = changed.filter((node) => node.removedAt !== null && (node.membership?.nodeObjectGone ?? true));
  return [
    ...rowSets(changed.map((node) => [node.id, node.membershipRevision, node.removedAt])).flatMap((seen) => [
      requireThat(
        db,
        sql`not exists (select 1 from ${seen} as seen join ${nodes} on nodes.id = value ->> 0
          left join ${memberships} on node_id = nodes.id where serial is not value ->> 1 or removed_at is not value ->> 2)`,
      ),
      db.delete(memberships).where(sql`node_id in (select value ->> 0 from ${seen})`),
    ]),
    ...insertMany(db, memberships, rows),
    // A joined node's pod CIDRs begin to cool down only now that no Node object has them.
    ...rowSets(vacated.map(({ id }) => id)).map((ids) => releaseBlocks(db, sql`(select value from ${ids})`, now)),
  ];
}

export function insertMemberships(db: Db, cluster: string, rows: { nodeId: string; state: Membership }[]): Statement[] {
  return insertMany(
    db,
    memberships,
    rows.map(({ nodeId, state }) => ({ nodeId, state: writeMembership(state), cluster, serial: 1 })),
  );
}
