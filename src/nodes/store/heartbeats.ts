import { type SQL, sql } from "drizzle-orm";
import { type Cluster, isNotDeleted } from "../../db/clusters.ts";
import { commit, type Db, jsonSets, rowSets, type Statement } from "../../db/db.ts";
import { prepared } from "../../db/prepared.ts";
import { nodes } from "../../db/schema.ts";
import { isSilentAt } from "../../db/silence.ts";
import { isOpenTaskRow } from "../../db/task-schema.ts";
import { type Family, familyOf } from "../../lib/cidr.ts";
import { withFamilyFirst } from "../rules/addresses.ts";
import { LATE_AFTER_INTERVALS } from "../rules/health.ts";
import { LEASES_WATCHED_MS, LEAST_GRACE_SECONDS } from "../rules/long-interval.ts";
import type { NodeInfo, ReportedNodeInfo } from "../rules/node-info.ts";
import { CONTROL_PLANE_HEARTBEAT_SECONDS, defaultPolicy, type Policy } from "../rules/policy.ts";
import { reindexAddresses } from "./address-index.ts";
import { hasJoined, type Node } from "./nodes.ts";

/** What a node says of itself. An omitted field keeps its value. */
export type Heartbeat = {
  [Field in
    | "ready"
    | "apiserverReady"
    | "apiserverPort"
    | "addresses"
    | "kubeletVersion"
    | "agentVersion"
    | "verbs"
    | "member"]?: NonNullable<Node[Field]> | undefined;
} & {
  nodeInfo?: NodeInfo | undefined;
  /** Its agent finds its Lease fresh, and will call as soon as it does not. Unlike the rest, it holds for one beat. */
  leaseFresh?: boolean | undefined;
};

export interface StoredHeartbeat extends Pick<Node, "cluster" | "role" | "providerId" | "intervalSeconds"> {
  bootstrap: Cluster["bootstrap"];
  primaryFamily: Family | null;
  nodeAddressCidrs: string[];
  epoch: number;
  servedEpoch: number;
  /** Rollcall has accepted that the node is in the cluster. */
  joined: boolean;
  /** It has an open task, or an order of format 1 that has yet to become one. */
  hasTask: boolean;
  apiserversVersion: number;
  /** How often it must check its Lease to be told the long interval. Null if it cannot be told that. */
  checkSeconds: number | null;
}

const policy = (field: keyof Policy): SQL =>
  sql.raw(`(select policy ->> '${field}' from clusters where clusters.name = nodes.cluster)`);

function heardAt(now: number | SQL): { writtenOff: false; lastSeen: SQL; heardSince: SQL; lateAt: SQL } {
  return {
    writtenOff: false,
    lastSeen: sql`max(last_seen, ${now})`,
    heardSince: sql`iif(${isSilentAt(now, policy("missedBeats"))}, ${now}, heard_since)`,
    lateAt: sql`iif(${isSilentAt(now, LATE_AFTER_INTERVALS)}, ${now}, late_at)`,
  };
}

/** Heartbeats on behalf of nodes that have no agent. */
export function recordStandIns(
  db: Db,
  beats: { id: string; ready: boolean; mayServe: boolean }[],
  intervalSeconds: number,
  now: number,
): Statement[] {
  const apiserverReady = sql`role = 'control-plane' and not is_fenced and addresses != '[]' and value ->> 1 and value ->> 2`;
  return rowSets(beats.map(({ id, ready, mayServe }) => [id, ready, mayServe])).map((rows) =>
    db
      .update(nodes)
      .set({ ...heardAt(now), intervalSeconds, ready: sql`value ->> 1`, apiserverReady })
      .from(sql`${rows} as beat`)
      .where(sql`nodes.id = value ->> 0 and nonce_hash is null and removed_at is null`),
  );
}

export interface ReceivedHeartbeat {
  id: string;
  /** When the request arrived. Time spent in a queue must not count as life. */
  at: number;
  beat: Heartbeat;
}

type Change = Heartbeat & { at: number; everReady: true | undefined; nodeInfo: ReportedNodeInfo | undefined };

/** One change a node, as if its beats had been written in turn: of several rows that match, SQLite would pick any. */
function changesOf(beats: ReceivedHeartbeat[]): [string, Change][] {
  const changes = new Map<string, Change>();
  for (const { id, at, beat } of beats.toSorted((a, b) => a.at - b.at)) {
    const earlier = changes.get(id);
    const said = earlier ? Object.fromEntries(Object.entries(beat).filter(([, value]) => value !== undefined)) : beat;
    const nodeInfo = beat.nodeInfo ? { ...beat.nodeInfo, reportedAt: at } : earlier?.nodeInfo;
    changes.set(id, {
      ...earlier,
      ...said,
      at,
      everReady: beat.ready || earlier?.everReady,
      nodeInfo,
      leaseFresh: beat.leaseFresh,
    });
  }
  return [...changes];
}

const FIELDS = [
  "ready",
  "everReady",
  "apiserverReady",
  "apiserverPort",
  "addresses",
  "kubeletVersion",
  "agentVersion",
  "verbs",
  "member",
  "nodeInfo",
] as const satisfies (keyof Change)[];

/** An agent may be too old to know the cluster's family, and only the statement does. So it is given both orders. */
function otherOrder(addresses: string[] = []): string[] | undefined {
  if (addresses.length < 2) return undefined;
  const other = addresses.map(familyOf).find((family, _, [first]) => family !== first);
  return other && withFamilyFirst(addresses, other);
}

// A row is [id, at, ...FIELDS, otherOrder, mayBeLong].
const cell = (index: number): SQL => sql.raw(`(value ->> ${index})`);
const told = policy("heartbeatSeconds");
const longOfPolicy = `coalesce(policy ->> 'longHeartbeatSeconds', ${defaultPolicy.longHeartbeatSeconds})`;
const reordered = cell(FIELDS.length + 2);
const inPrimaryOrder = sql`case when ${reordered} is not null and iif(instr(${reordered} ->> 0, ':'), 'ipv6', 'ipv4') =
  (select primary_family from clusters where clusters.name = nodes.cluster) then ${reordered} end`;
const hasTask = sql`(retire_order is not null or errand is not null
  or exists (select 1 from tasks where node_id = nodes.id and ${isOpenTaskRow}))`;
const allowsLong =
  sql.raw(`role = 'worker' and bootstrap = 'kubeadm' and ${longOfPolicy} > policy ->> 'heartbeatSeconds'
  and (policy ->> 'heartbeatSeconds') * (policy ->> 'missedBeats') >= ${LEAST_GRACE_SECONDS}`);
// A node that its cloud calls gone must be seen to outlive that as soon as any other.
const longSeconds = sql`case when ${cell(FIELDS.length + 3)} and not ${hasTask} and cloud ->> 'goneSince' is null then (
  select ${sql.raw(longOfPolicy)} from clusters, memberships, control_planes
  where clusters.name = nodes.cluster and node_id = nodes.id and control_planes.cluster = nodes.cluster and ${allowsLong}
    and membership ->> 'isLeaseFresh'
    and state ->> '$.report.complete' and state ->> '$.report.at' > ${cell(1)} - ${sql.raw(String(LEASES_WATCHED_MS))}) end`;
const assignments = {
  ...Object.fromEntries(FIELDS.map((field, index) => [field, sql`coalesce(${cell(index + 2)}, ${nodes[field]})`])),
  addresses: sql`coalesce(${inPrimaryOrder}, ${cell(FIELDS.indexOf("addresses") + 2)}, ${nodes.addresses})`,
  apiserverReady: sql`not is_fenced and coalesce(${cell(FIELDS.indexOf("apiserverReady") + 2)}, ${nodes.apiserverReady})`,
  ...heardAt(cell(1)),
  intervalSeconds: sql`iif(role = 'control-plane', min(${told}, ${CONTROL_PLANE_HEARTBEAT_SECONDS}), coalesce(${longSeconds}, ${told}))`,
  longSeconds: sql`coalesce(${longSeconds}, 0)`,
  longEndedAt: sql`iif(long_seconds, ${cell(1)}, long_ended_at)`,
};

type StoredRow = [
  id: string,
  cluster: string,
  role: Node["role"],
  providerId: string | null,
  intervalSeconds: number,
  hasTask: 0 | 1,
  joined: 0 | 1,
  apiserversVersion: number,
  hasMemberChanged: 0 | 1,
  movedTo: string | null,
  ofCluster:
    | [
        Cluster["bootstrap"],
        primaryFamily: Family | null,
        nodeAddressCidrs: string[],
        epoch: number,
        servedEpoch: number,
        checkSeconds: number | null,
      ]
    | null,
];

interface Written {
  id: string;
  /** Null for a node of a cluster that is being deleted. */
  heartbeat: StoredHeartbeat | null;
  hasMemberChanged: boolean;
  /** Its addresses as JSON, if the index has others. */
  movedTo: string | null;
}

function readRow(text: string): Written {
  const row: StoredRow = JSON.parse(text);
  const [
    id,
    cluster,
    role,
    providerId,
    intervalSeconds,
    hasTask,
    joined,
    apiserversVersion,
    changed,
    movedTo,
    ofCluster,
  ] = row;
  if (!ofCluster) return { id, heartbeat: null, hasMemberChanged: false, movedTo: null };
  const [bootstrap, primaryFamily, nodeAddressCidrs, epoch, servedEpoch, checkSeconds] = ofCluster;
  const ofNode = {
    cluster,
    role,
    providerId,
    intervalSeconds,
    hasTask: hasTask === 1,
    joined: joined === 1,
    apiserversVersion,
  };
  const heartbeat = Object.assign(ofNode, {
    bootstrap,
    primaryFamily,
    nodeAddressCidrs,
    epoch,
    servedEpoch,
    checkSeconds,
  });
  return { id, heartbeat, hasMemberChanged: changed === 1, movedTo };
}

// One short cell a row: on its way from D1, each cell is checked and copied several times.
const stored = sql`json_array(id, cluster, role, provider_id, interval_seconds, ${hasTask}, iif(${hasJoined}, 1, 0),
  (select version from apiserver_lists where apiserver_lists.cluster = nodes.cluster), member != is_declared_member,
  nullif(addresses, indexed_addresses),
  json((select json_array(bootstrap, primary_family, json(node_address_cidrs), epoch, served_epoch,
      iif(${allowsLong}, policy ->> 'heartbeatSeconds', null))
    from clusters where clusters.name = nodes.cluster and ${isNotDeleted})))`.mapWith(readRow);

const writeBeats = prepared(["rows"], (db, { rows }) =>
  db
    .update(nodes)
    .set(assignments)
    .from(sql`json_each(${rows}) as beat`)
    .where(sql`nodes.id = value ->> 0 and removed_at is null`)
    .returning({ stored }),
);

// A statement of its own: to set an indexed column costs a row even when its value stays. If this fails, the next beat
// tries again. SQL triggers would do it atomically, but D1's API cannot be relied on to take a migration that has one.
const copyMember = prepared(["ids"], (db, { ids }) =>
  db
    .update(nodes)
    .set({ isDeclaredMember: sql`member` })
    .where(sql`id in (select value from json_each(${ids}))`)
    .returning({ id: nodes.id }),
);

/** Brings up to date what is indexed, and so cannot be in the heartbeat's own statement. */
async function followChanges(db: Db, written: Written[]): Promise<void> {
  const changed = written.filter(({ hasMemberChanged }) => hasMemberChanged).map(({ id }) => id);
  if (changed.length > 0) await copyMember(db, { ids: JSON.stringify(changed) }).all();
  const moved = written.flatMap(({ id, movedTo }) => (movedTo === null ? [] : { id, addresses: JSON.parse(movedTo) }));
  if (moved.length > 0) await commit(db, reindexAddresses(db, moved));
}

/** For nodes with the long interval whose Lease has lapsed, or is fresh again. A heartbeat since then has the last word. */
export function setIntervals(db: Db, changes: Pick<Node, "id" | "lastSeen" | "intervalSeconds">[]): Statement[] {
  return rowSets(changes.map(({ id, lastSeen, intervalSeconds }) => [id, lastSeen, intervalSeconds])).map((rows) =>
    db
      .update(nodes)
      .set({ intervalSeconds: sql`value ->> 2` })
      .from(sql`${rows} as change`)
      .where(sql`nodes.id = value ->> 0 and last_seen = value ->> 1`),
  );
}

/** As a rule, one statement, and one row written a node. A result a beat, in order; null for a node that is removed or unknown. */
export async function recordHeartbeats(db: Db, beats: ReceivedHeartbeat[]): Promise<(StoredHeartbeat | null)[]> {
  const changes = changesOf(beats).map(([id, change]) => [
    id,
    change.at,
    ...FIELDS.map((field) => change[field]),
    otherOrder(change.addresses),
    change.leaseFresh === true && change.ready === true,
  ]);
  const byId = new Map<string, StoredHeartbeat | null>();
  for (const rows of jsonSets(changes)) {
    const written = (await writeBeats(db, { rows }).all()).map((row) => row.stored);
    for (const { id, heartbeat } of written) byId.set(id, heartbeat);
    await followChanges(db, written);
  }
  return beats.map(({ id }) => byId.get(id) ?? null);
}

export async function recordHeartbeat(
  db: Db,
  id: string,
  beat: Heartbeat,
  at: number,
): Promise<StoredHeartbeat | undefined> {
  return (await recordHeartbeats(db, [{ id, at, beat }]))[0] ?? undefined;
}
