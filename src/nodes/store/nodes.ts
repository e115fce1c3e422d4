import { and, asc, desc, eq, gt, isNotNull, isNull, lt, or, type Placeholder, type SQL, sql } from "drizzle-orm";
import { isNotDeleted } from "../../db/clusters.ts";
import { type Db, type PageRequest, requireThat, rowSets, rowsOf, type Statement, unlessTaken } from "../../db/db.ts";
import { tombstones } from "../../db/history-schema.ts";
import { insertMany } from "../../db/insert-many.ts";
import { prepared } from "../../db/prepared.ts";
import { nodes } from "../../db/schema.ts";
import { indexAddresses, unindexAddresses } from "./address-index.ts";
import { selectTombstoneOf, type Tombstone } from "./tombstones.ts";

export type Node = typeof nodes.$inferSelect;
export type NewNode = typeof nodes.$inferInsert;

export function liveIn(cluster: string | Placeholder): SQL {
  return sql`${nodes.cluster} = ${cluster} and ${isNull(nodes.removedAt)}`;
}

/** On the roll, for a query that reads all of it. Without a bound on the name, the planner reads the removed too. */
export const isOnRoll = sql`${nodes.removedAt} is null and ${nodes.name} > ''`;

export function wholeRollOf(cluster: string | Placeholder): SQL {
  return sql`${nodes.cluster} = ${cluster} and ${isOnRoll}`;
}

export const hasJoined = sql`exists (select 1 from memberships where node_id = nodes.id and membership ->> 'phase' = 'joined')`;

const selectById = prepared(["id"], (db, { id }) =>
  db
    .select()
    .from(nodes)
    .where(sql`id = ${id} and (select ${isNotDeleted} from clusters where clusters.name = nodes.cluster)`),
);

export async function findNodeById(db: Db, id: string): Promise<Node | undefined> {
  return (await selectById(db, { id }).all())[0];
}

export function findLiveNode(db: Db, cluster: string, name: string): Promise<Node | undefined> {
  return db
    .select()
    .from(nodes)
    .where(and(liveIn(cluster), eq(nodes.name, name)))
    .get();
}

export function findLiveNodes(db: Db, cluster: string, by: "name" | "providerId", values: string[]): Promise<Node[]> {
  return db
    .select()
    .from(nodes)
    .where(and(liveIn(cluster), isNotNull(nodes[by]), sql`${nodes[by]} in (select value from ${rowsOf(values)})`));
}

/** The nodes whose name is this host name and a domain. */
export function findLiveNodesUnder(db: Db, cluster: string, host: string): Promise<Node[]> {
  // A slash is the character after the dot, so this is a range of the index.
  return db
    .select()
    .from(nodes)
    .where(and(liveIn(cluster), gt(nodes.name, `${host}.`), lt(nodes.name, `${host}/`)));
}

export function nodesAdmittedBy(db: Db, cluster: string, tokenId: string): Promise<Pick<Node, "id" | "name">[]> {
  return db
    .select({ id: nodes.id, name: nodes.name })
    .from(nodes)
    .where(and(liveIn(cluster), eq(nodes.tokenId, tokenId)));
}

/** The key that pages are ordered by. A space sorts before every character of a name. */
export function nodeCursor({ name, id }: Node): string {
  return `${name} ${id}`;
}

export function listNodes(db: Db, cluster: string, removed: boolean, page: PageRequest): Promise<Node[]> {
  const [name = "", id = ""] = page.after?.split(" ") ?? [];
  const rest = removed
    ? and(eq(nodes.cluster, cluster), isNotNull(nodes.removedAt), sql`(name, id) > (${name}, ${id})`)
    : and(liveIn(cluster), gt(nodes.name, name));
  return db.select().from(nodes).where(rest).orderBy(asc(nodes.name), asc(nodes.id)).limit(page.limit);
}

export interface NameHistory {
  /** The tenure of the machine with this nonce, live or removed. */
  own: Node | undefined;
  /** Or what is left of it. */
  tombstone: Tombstone | undefined;
  existing: Node | undefined;
  lastRemoved: Node | undefined;
  providerIdHolder: Node | undefined;
}

export async function readNameHistory(
  db: Db,
  cluster: string,
  { name, nonceHash, providerId }: { name: string; nonceHash: string; providerId: string | null },
): Promise<NameHistory> {
  const named = and(eq(nodes.cluster, cluster), eq(nodes.name, name));
  const select = (where: SQL | undefined) => db.select().from(nodes).where(where);
  const [current, [lastRemoved], [providerIdHolder], [tombstone]] = await db.batch([
    select(and(named, or(isNull(nodes.removedAt), eq(nodes.nonceHash, nonceHash)))),
    select(and(named, isNotNull(nodes.removedAt)))
      .orderBy(desc(nodes.removedAt), desc(sql`rowid`))
      .limit(1),
    select(and(liveIn(cluster), eq(nodes.providerId, providerId ?? ""))),
    selectTombstoneOf(db, cluster, name, nonceHash),
  ]);
  return {
    tombstone,
    own: current.find((node) => node.nonceHash === nonceHash),
    existing: current.find((node) => node.removedAt === null),
    lastRemoved,
    providerIdHolder,
  };
}

/** For a batch: the places, in `machines`, of those whose name has a history or whose providerID is held. */
export const selectKnown = prepared(["cluster", "machines"], (db, { cluster, machines }) =>
  db
    .select({ index: sql<number>`key` })
    .from(sql`json_each(${machines})`)
    .where(sql`exists (select 1 from ${nodes} where cluster = ${cluster} and name = value ->> 0)
      or exists (select 1 from ${tombstones} where cluster = ${cluster} and name = value ->> 0)
      or exists (select 1 from ${nodes} where ${liveIn(cluster)} and provider_id = value ->> 1)`),
);

/** Fails if another node has taken one of the names or providerIDs, or the same machine has registered meanwhile. */
export function insertNodes(db: Db, rows: NewNode[]): Statement[] {
  const { cluster, name, providerId, nonceHash } = nodes;
  const keys = [
    [cluster, name],
    [cluster, providerId],
    [cluster, name, nonceHash],
  ];
  const records = rows.map(({ addresses = [], ...row }) => ({
    ...row,
    addresses,
    indexedAddresses: JSON.stringify(addresses),
  }));
  return [...insertMany(db, nodes, records).map((insert) => unlessTaken(keys, insert)), ...indexAddresses(db, records)];
}

/** Drops records that no machine has claimed, so that the same batch can write them anew under the same id. */
export function withdrawUnclaimed(db: Db, records: Pick<Node, "id" | "revision">[]): Statement[] {
  return rowSets(records.map(({ id, revision }) => [id, revision])).flatMap((rows) => [
    requireThat(
      db,
      sql`not exists (select 1 from ${rows} as seen left join ${nodes} on nodes.id = value ->> 0
        where revision is not value ->> 1 or nonce_hash is not null or removed_at is not null)`,
    ),
    db.delete(nodes).where(sql`id in (select value ->> 0 from ${rows})`),
    unindexAddresses(db, sql`(select value ->> 0 from ${rows})`),
  ]);
}

type NodeEdit = Pick<Node, "adminLabels" | "taints"> | Pick<Node, "role" | "isRolePinned" | "apiserverReady">;

export function editNode(db: Db, node: Node, edit: NodeEdit): Statement[] {
  return [
    requireThat(db, sql`select revision = ${node.revision} and removed_at is null from ${nodes} where id = ${node.id}`),
    db
      .update(nodes)
      .set({ ...edit, revision: node.revision + 1 })
      .where(eq(nodes.id, node.id)),
  ];
}

/** Fails if the node has gone, or if a removed node of its name had that nonce. */
export function replaceNonce(db: Db, node: Node, nonceHash: string): Statement[] {
  const { cluster, name } = nodes;
  return [
    requireThat(db, sql`select removed_at is null from ${nodes} where id = ${node.id}`),
    unlessTaken([[cluster, name, nodes.nonceHash]], db.update(nodes).set({ nonceHash }).where(eq(nodes.id, node.id))),
  ];
}

/** It stops at `most`. */
export async function countLiveNodes(db: Db, cluster: string, most: number): Promise<number> {
  return (await db.select({ id: nodes.id }).from(nodes).where(wholeRollOf(cluster)).limit(most)).length;
}

export function setWait(db: Db, id: string, reason: string): Statement {
  return db.update(nodes).set({ progress: reason, isWaiting: true }).where(eq(nodes.id, id));
}

/** Fails unless each node is live and still has the blocks that it was read with. */
export function setPodCidrs(db: Db, changes: { node: Node; podCidrs: string[] }[]): Statement[] {
  return rowSets(changes.map(({ node, podCidrs }) => [node.id, node.podCidrs, podCidrs])).flatMap((rows) => [
    requireThat(
      db,
      sql`not exists (select 1 from ${rows} as change join ${nodes} on nodes.id = value ->> 0
        where removed_at is not null or pod_cidrs != value ->> 1)`,
    ),
    db
      .update(nodes)
      .set({ podCidrs: sql`value ->> 2` })
      .from(sql`${rows} as change`)
      .where(sql`nodes.id = value ->> 0`),
  ]);
}

export function setNodeObjects(db: Db, changed: Pick<Node, "id" | "nodeObject">[]): Statement[] {
  return rowSets(changed.map(({ id, nodeObject }) => [id, nodeObject])).map((rows) =>
    db
      .update(nodes)
      .set({ nodeObject: sql`value ->> 1` })
      .from(sql`${rows} as change`)
      .where(sql`nodes.id = value ->> 0`),
  );
}
