import { sql } from "drizzle-orm";
import { check, index, integer, primaryKey, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { KubeadmSettings, NodeSettings } from "../clusters/rules/kubeadm-settings.ts";
import type { ClusterSettings } from "../clusters/rules/settings.ts";
import type { RetireOrder } from "../kubeadm/rules/state.ts";
import type { Family } from "../lib/cidr.ts";
import type { EventReason } from "../lib/events.ts";
import type { Role } from "../lib/names.ts";
import type { Status } from "../nodes/rules/health.ts";
import type { KeepReason, RemovalCause } from "../nodes/rules/removal.ts";
import type { ProviderType } from "../providers/rules/types.ts";
import { parsedJson, sharedJson } from "./json-column.ts";
import * as stored from "./stored-shapes.ts";

// Times are milliseconds since 1970, by the server's clock.
// No foreign key cascades: on D1 a migration that rebuilds a table would fire it, and silently empty the child.

const flag = (name: string) => integer(name, { mode: "boolean" }).notNull().default(false);
export const clusterKey = () =>
  text("cluster")
    .notNull()
    .references(() => clusters.name);

export const clusters = sqliteTable("clusters", {
  name: text("name").primaryKey(),
  bootstrap: text("bootstrap").$type<ClusterSettings["bootstrap"]>().notNull(),
  paused: flag("paused"),
  podCidrs: parsedJson("pod_cidrs", stored.strings).notNull(),
  serviceCidrs: parsedJson("service_cidrs", stored.strings).notNull(),
  nodeMask: parsedJson("node_mask", stored.nodeMask).notNull(),
  controlPlaneEndpoint: text("control_plane_endpoint"),
  policy: parsedJson("policy", stored.policy).notNull(),
  /** Rises with each change of settings, so that a decision made under the old ones is not applied. */
  revision: integer("revision").notNull(),
  /** How many tickets for pod blocks have been handed out. */
  blockTickets: integer("block_tickets").notNull().default(0),
  createdAt: integer("created_at").notNull(),
  kubeadm: parsedJson<KubeadmSettings>("kubeadm", stored.kubeadmSettings).notNull().default({}),
  cni: text("cni").$type<ClusterSettings["cni"]>(),
  cniSource: parsedJson("cni_source", stored.source),
  nodeAddressCidrs: parsedJson("node_address_cidrs", stored.strings).notNull().default([]),
  /** Never null in a kubeadm cluster. */
  primaryFamily: text("primary_family").$type<Family>(),
  /** Pod blocks that a node's own address lies in. Kept here so that a registration need not read every node. */
  occupiedBlocks: parsedJson("occupied_blocks", stored.strings).notNull().default([]),
  /** Null: in a cluster that Rollcall built, and in no other. */
  renewCertificates: integer("renew_certificates", { mode: "boolean" }),
  maintenanceWindow: parsedJson("maintenance_window", stored.maintenanceWindow),
  recovery: parsedJson("recovery", stored.recovery)
    .notNull()
    .default({ automatic: false, maxBackupAgeSeconds: 86_400 }),
  backupPolicy: parsedJson("backup_policy", stored.backupPolicy),
  /** Rises with each restore. A control-plane node of an older one must not serve. */
  epoch: integer("epoch").notNull().default(0),
  /** The latest epoch in which an apiserver has served. */
  servedEpoch: integer("served_epoch").notNull().default(0),
  /** It is gone for every purpose, but has more rows left than one request may delete. */
  isDeleted: flag("is_deleted"),
});

export const joinTokens = sqliteTable(
  "join_tokens",
  {
    id: text("id").primaryKey(),
    cluster: clusterKey(),
    hash: text("hash").notNull().unique(),
    role: text("role").$type<Role>().notNull(),
    description: text("description"),
    labels: sharedJson("labels", stored.labels).notNull(),
    maxUses: integer("max_uses"),
    uses: integer("uses").notNull().default(0),
    createdAt: integer("created_at").notNull(),
    expiresAt: integer("expires_at"),
    revokedAt: integer("revoked_at"),
    lastUsedAt: integer("last_used_at"),
    lastUsedFrom: text("last_used_from"),
    kubeadm: parsedJson<NodeSettings>("kubeadm", stored.nodeSettings).notNull().default({}),
    /** The cloud account that must show a machine before it is let in. */
    provider: text("provider"),
    requireApproval: flag("require_approval"),
    /** The one machine of a pool that it lets in. */
    machine: text("machine"),
  },
  (token) => [index("join_tokens_cluster").on(token.cluster, token.id)],
);

export const hasPendingCordon = sql`removed_at is null and cordon ->> 'status' = 'pending'`;

/** One row per tenure of a name. A removed node's row stays, and later its tombstone, which makes its removal stick. */
export const nodes = sqliteTable(
  "nodes",
  {
    id: text("id").primaryKey(),
    cluster: clusterKey(),
    name: text("name").notNull(),
    role: text("role").$type<Role>().notNull(),
    /** An admin has set the role, so adopting again leaves it as it is. */
    isRolePinned: flag("is_role_pinned"),
    providerId: text("provider_id"),
    podCidrs: parsedJson("pod_cidrs", stored.strings).notNull().default([]),
    adminLabels: sharedJson("admin_labels", stored.labels).notNull().default({}),
    tokenLabels: sharedJson("token_labels", stored.labels).notNull().default({}),
    ownLabels: sharedJson("own_labels", stored.labels).notNull().default({}),
    taints: parsedJson("taints", stored.taints).notNull().default([]),
    /** Rises when an admin edits the record. */
    revision: integer("revision").notNull().default(0),
    createdAt: integer("created_at").notNull(),

    nonceHash: text("nonce_hash"),
    tokenId: text("token_id"),
    registeredAt: integer("registered_at"),
    registeredFrom: text("registered_from"),
    adoptedAt: integer("adopted_at"),

    // Written by heartbeats. D1 bills a row for each index touched, so none of these may be indexed.
    lastSeen: integer("last_seen"),
    heardSince: integer("heard_since"),
    lateAt: integer("late_at"),
    intervalSeconds: integer("interval_seconds").notNull().default(0),
    /** The long interval, if that is what it was last told, or else 0. See nodes/rules/long-interval.ts. */
    longSeconds: integer("long_seconds").notNull().default(0),
    longEndedAt: integer("long_ended_at"),
    ready: flag("ready"),
    everReady: flag("ever_ready"),
    writtenOff: flag("written_off"),
    addresses: parsedJson("addresses", stored.strings).notNull().default([]),
    apiserverPort: integer("apiserver_port").notNull().default(6443),
    apiserverReady: flag("apiserver_ready"),
    kubeletVersion: text("kubelet_version"),
    agentVersion: text("agent_version"),
    nodeInfo: parsedJson("node_info", stored.nodeInfo),
    /** The task verbs that its agent knows. */
    verbs: parsedJson("verbs", stored.strings).notNull().default([]),
    /** The node says that it is in a Kubernetes cluster. */
    member: flag("member"),

    /** A copy of `member` that can be indexed: it is written only when that changes. */
    isDeclaredMember: flag("is_declared_member"),
    /** The text of `addresses` that `node_addresses` has, by which a heartbeat sees that the node has moved. */
    indexedAddresses: text("indexed_addresses").notNull().default("[]"),

    /** It was in the control plane before a restore, and has not joined since. Its apiserver never counts as ready. */
    isFenced: flag("is_fenced"),

    /** What its join or reset waits for, or last failed with. */
    progress: text("progress"),
    /** `progress` says what it waits for, and so lasts only while it keeps asking. */
    isWaiting: flag("is_waiting"),
    retireOrder: text("retire_order").$type<RetireOrder>(),
    nodeObject: parsedJson("node_object", stored.nodeObject),
    cordon: parsedJson("cordon", stored.cordon),
    /** Format 1 kept a node's task here. It is only ever emptied. */
    errand: text("errand", { mode: "json" }),

    /** The status that the last event announced. */
    announcedStatus: text("announced_status").$type<Status>().notNull(),
    cloud: sharedJson("cloud", stored.cloudRecord),
    /** Noted with each change, and otherwise only now and then. */
    cloudAnsweredAt: integer("cloud_answered_at"),
    keptBecause: text("kept_because").$type<KeepReason>(),
    /** Rises with each change to the two columns above, so that overlapping passes cannot undo each other. */
    cloudRevision: integer("cloud_revision").notNull().default(0),

    removedAt: integer("removed_at"),
    removalCause: text("removal_cause").$type<RemovalCause>(),
  },
  (node) => [
    uniqueIndex("nodes_live_name").on(node.cluster, node.name).where(sql`removed_at is null`),
    uniqueIndex("nodes_live_provider_id")
      .on(node.cluster, node.providerId)
      .where(sql`removed_at is null and provider_id is not null`),
    uniqueIndex("nodes_tenure").on(node.cluster, node.name, node.nonceHash),
    index("nodes_live_control_plane")
      .on(node.cluster, node.role)
      .where(sql`removed_at is null and role = 'control-plane'`),
    // The bound on the id keeps the planner from choosing this for a query that wants another order.
    index("nodes_live_sample").on(node.cluster, node.id).where(sql`removed_at is null and id > ''`),
    index("nodes_declared_members").on(node.cluster, node.name).where(sql`removed_at is null and is_declared_member`),
    index("nodes_pending_cordon").on(node.cluster).where(hasPendingCordon),
    index("nodes_token").on(node.tokenId, node.cluster),
    index("nodes_removed").on(node.cluster, node.role, node.removedAt).where(sql`removed_at is not null`),
  ],
);

/** The live nodes' addresses, to be searched by range. A `bound` is spelt like those of `pod_blocks`. */
export const nodeAddresses = sqliteTable(
  "node_addresses",
  { cluster: clusterKey(), nodeId: text("node_id").notNull(), bound: text("bound").notNull() },
  (address) => [
    index("node_addresses_bound").on(address.cluster, address.bound),
    index("node_addresses_node").on(address.nodeId),
  ],
);

/** Held and resting blocks. Bounds are fixed-width hex behind the family, so that text order is address order. */
export const podBlocks = sqliteTable(
  "pod_blocks",
  {
    cluster: clusterKey(),
    first: text("first").notNull(),
    last: text("last").notNull(),
    cidr: text("cidr").notNull(),
    nodeId: text("node_id").notNull(),
    releasedAt: integer("released_at"),
  },
  (block) => [
    primaryKey({ columns: [block.cluster, block.first] }),
    index("pod_blocks_node").on(block.nodeId),
    index("pod_blocks_resting").on(block.cluster, block.releasedAt).where(sql`released_at is not null`),
  ],
);

export const apiserverLists = sqliteTable("apiserver_lists", {
  cluster: clusterKey().primaryKey(),
  version: integer("version").notNull().default(0),
  stale: flag("stale"),
  entries: parsedJson("entries", stored.apiserverEntries).notNull().default([]),
  /** Rises with every write, also one that leaves the version alone. */
  revision: integer("revision").notNull().default(0),
  updatedAt: integer("updated_at"),
  everListed: parsedJson("ever_listed", stored.strings).notNull().default([]),
});

export const controlPlanes = sqliteTable("control_planes", {
  cluster: clusterKey().primaryKey(),
  state: text("state", { mode: "json" }).notNull(),
  revision: integer("revision").notNull(),
});

// Its column names differ from those of `nodes`, because a batch returns the columns of a join by name.
export const memberships = sqliteTable(
  "memberships",
  {
    nodeId: text("node_id").primaryKey(),
    cluster: clusterKey(),
    state: text("membership", { mode: "json" }).notNull(),
    /** The steward has something to do about it. */
    due: flag("due"),
    serial: integer("serial").notNull(),
    /** Its place in the backlog of those that are due. See nodes/rules/backlog.ts. */
    turn: integer("turn").notNull().default(0),
  },
  (membership) => [index("memberships_backlog").on(membership.cluster, membership.turn).where(sql`due`)],
);

export const cloudAccounts = sqliteTable(
  "cloud_accounts",
  {
    cluster: clusterKey(),
    name: text("name").notNull(),
    type: text("type").$type<ProviderType>().notNull(),
    region: text("region"),
    endpoint: text("endpoint"),
    sealedCredentials: text("sealed_credentials").notNull(),
    fingerprint: text("fingerprint").notNull(),
    identity: text("identity"),
    updatedAt: integer("updated_at").notNull(),
    lastFullSurveyAt: integer("last_full_survey_at"),
    failures: integer("failures").notNull().default(0),
    lastError: text("last_error"),
    /** Rollcall's own backoff, which an admin's reconcile overrides. */
    backoffUntil: integer("backoff_until"),
    /** The cloud's Retry-After, which nothing overrides. */
    throttledUntil: integer("throttled_until"),
  },
  (account) => [primaryKey({ columns: [account.cluster, account.name] })],
);

export const events = sqliteTable(
  "events",
  {
    id: integer("id").primaryKey({ autoIncrement: true }),
    cluster: clusterKey(),
    at: integer("at").notNull(),
    node: text("node"),
    nodeId: text("node_id"),
    reason: text("reason").$type<EventReason>().notNull(),
    message: text("message").notNull(),
    evidence: parsedJson("evidence", stored.evidence).notNull(),
    /** The admin token whose request recorded it, and where that came from. */
    actor: text("actor"),
    actorAddress: text("actor_address"),
    /** How often it has happened. `lastAt` is null while that is once. */
    count: integer("count").notNull().default(1),
    lastAt: integer("last_at"),
  },
  (event) => [
    index("events_cluster").on(event.cluster, event.id),
    index("events_node").on(event.nodeId).where(sql`node_id is not null`),
    index("events_name").on(event.cluster, event.node).where(sql`node is not null`),
    index("events_reason").on(event.cluster, event.reason),
    index("events_actor").on(event.cluster, event.actor).where(sql`actor is not null`),
  ],
);

/** The last announced state of something that lasts, so that it makes one event and not one a minute. */
export const conditions = sqliteTable(
  "conditions",
  { cluster: clusterKey(), subject: text("subject").notNull(), state: text("state").notNull() },
  (condition) => [primaryKey({ columns: [condition.cluster, condition.subject] })],
);

export const reconcilerRuns = sqliteTable(
  "reconciler_runs",
  {
    cluster: clusterKey(),
    reconciler: text("reconciler").notNull(),
    attemptedAt: integer("attempted_at").notNull(),
    succeededAt: integer("succeeded_at"),
    error: text("error"),
  },
  (run) => [primaryKey({ columns: [run.cluster, run.reconciler] })],
);

/** Always empty: inserting into it is how a statement rolls back its batch. See `requireThat`. */
export const preconditions = sqliteTable("preconditions", { met: integer("met").notNull() }, () => [
  check("precondition_met", sql`met`),
]);
