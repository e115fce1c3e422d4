import { type SQL, sql } from "drizzle-orm";
import type { Cluster } from "../../db/clusters.ts";
import { type Db, jsonSets, rowSets, type Statement } from "../../db/db.ts";
import { nodes } from "../../db/schema.ts";
import { isSilentAt } from "../../db/silence.ts";
import { isOpenTaskRow } from "../../db/task-schema.ts";
import { type Family, familyOf } from "../../lib/cidr.ts";
import { memoize } from "../../lib/memoize.ts";
import { withFamilyFirst } from "../rules/addresses.ts";
import { LATE_AFTER_INTERVALS } from "../rules/health.ts";
import type { NodeInfo, ReportedNodeInfo } from "../rules/node-info.ts";
import { CONTROL_PLANE_HEARTBEAT_SECONDS, type Policy } from "../rules/policy.ts";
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
} & { nodeInfo?: NodeInfo | undefined };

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
    changes.set(id, { ...earlier, ...said, at, everReady: beat.ready || earlier?.everReady, nodeInfo });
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

// A row is [id, at, ...FIELDS, otherOrder].
const cell = (index: number): SQL => sql.raw(`(value ->> ${index})`);
const told = policy("heartbeatSeconds");
const reordered = cell(FIELDS.length + 2);
const inPrimaryOrder = sql`case when ${reordered} is not null and iif(instr(${reordered} ->> 0, ':'), 'ipv6', 'ipv4') =
  (select primary_family from clusters where clusters.name = nodes.cluster) then ${reordered} end`;
const assignments = {
  ...Object.fromEntries(FIELDS.map((field, index) => [field, sql`coalesce(${cell(index + 2)}, ${nodes[field]})`])),
  addresses: sql`coalesce(${inPrimaryOrder}, ${cell(FIELDS.indexOf("addresses") + 2)}, ${nodes.addresses})`,
  apiserverReady: sql`not is_fenced and coalesce(${cell(FIELDS.indexOf("apiserverReady") + 2)}, ${nodes.apiserverReady})`,
  ...heardAt(cell(1)),
  intervalSeconds: sql`iif(role = 'control-plane', min(${told}, ${CONTROL_PLANE_HEARTBEAT_SECONDS}), ${told})`,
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
  ofCluster: [
    Cluster["bootstrap"],
    primaryFamily: Family | null,
    nodeAddressCidrs: string[],
    epoch: number,
    servedEpoch: number,
  ],
];

function readRow(text: string): StoredHeartbeat & { id: string } {
  const row: StoredRow = JSON.parse(text);
  const [id, cluster, role, providerId, intervalSeconds, hasTask, joined, apiserversVersion, ofCluster] = row;
  const [bootstrap, primaryFamily, nodeAddressCidrs, epoch, servedEpoch] = ofCluster;
  const ofNode = { id, cluster, role, providerId, intervalSeconds, hasTask: hasTask === 1, joined: joined === 1 };
  return Object.assign(ofNode, { apiserversVersion, bootstrap, primaryFamily, nodeAddressCidrs, epoch, servedEpoch });
}

// One short cell a row: on its way from D1, each cell is checked and copied several times.
const stored = sql`json_array(id, cluster, role, provider_id, interval_seconds,
  retire_order is not null or errand is not null or exists (select 1 from tasks where node_id = nodes.id and ${isOpenTaskRow}),
  iif(${hasJoined}, 1, 0),
  (select version from apiserver_lists where apiserver_lists.cluster = nodes.cluster),
  json((select json_array(bootstrap, primary_family, json(node_address_cidrs), epoch, served_epoch) from clusters where clusters.name = nodes.cluster)))`.mapWith(
  readRow,
);

// Building the statement takes longer than running it, so it is built once.
const statementFor = memoize((db: Db) =>
  db
    .update(nodes)
    .set(assignments)
    .from(sql`json_each(${sql.placeholder("rows")}) as beat`)
    .where(sql`nodes.id = value ->> 0 and removed_at is null`)
    .returning({ stored })
    .prepare(),
);

/** One statement, and one row written a node. A result a beat, in order; null for a node that is removed or unknown. */
export async function recordHeartbeats(db: Db, beats: ReceivedHeartbeat[]): Promise<(StoredHeartbeat | null)[]> {
  const changes = changesOf(beats).map(([id, change]) => [
    id,
    change.at,
    ...FIELDS.map((field) => change[field]),
    otherOrder(change.addresses),
  ]);
  const byId = new Map<string, StoredHeartbeat>();
  for (const rows of jsonSets(changes)) {
    for (const row of await statementFor(db).all({ rows })) byId.set(row.stored.id, row.stored);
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
