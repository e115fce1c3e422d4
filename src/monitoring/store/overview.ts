import { and, asc, inArray, isNotNull, type SQL, sql } from "drizzle-orm";
import type { SQLiteColumn } from "drizzle-orm/sqlite-core";
import { backupSubjects } from "../../backups/rules/conditions.ts";
import { CREDENTIAL_SUBJECT } from "../../clouds/observe.ts";
import { joinRequests } from "../../db/access-schema.ts";
import { isNotDeleted } from "../../db/clusters.ts";
import type { Db, Preparable } from "../../db/db.ts";
import { trafficBindings } from "../../db/endpoint-schema.ts";
import { censuses, headcounts, removalCounts } from "../../db/history-schema.ts";
import { machinePools } from "../../db/machine-pool-schema.ts";
import { manifests } from "../../db/manifest-schema.ts";
import { prepared } from "../../db/prepared.ts";
import { rollouts } from "../../db/rollout-schema.ts";
import {
  apiserverLists,
  cloudAccounts,
  clusters,
  conditions,
  controlPlanes,
  nodes,
  reconcilerRuns,
} from "../../db/schema.ts";
import { webhooks } from "../../db/webhook-schema.ts";
import { namesIn } from "../../endpoints/control-plane-address.ts";
import { bindingOrder, toBinding } from "../../endpoints/store/bindings.ts";
import { readState } from "../../kubeadm/rules/stored.ts";
import { hasPendingChanges, type Running } from "../../kubeadm/settings.ts";
import { families } from "../../lib/cidr.ts";
import type { Role } from "../../lib/names.ts";
import { isRecentCensus, tallyBlocks, tallyCertificates } from "../../nodes/store/census.ts";
import { isOnRoll } from "../../nodes/store/nodes.ts";
import { isStanding } from "../../registration/store/join-requests.ts";
import { toRollout } from "../../rollouts/store.ts";
import type { MachineCounts } from "../rules/headcount.ts";
import type { Overview } from "../rules/overview.ts";
import { fromHeadcount } from "./headcounts.ts";
import { machinePhases, nodeKinds, tallyNodes, tallyOpenSteps, tallyPhases } from "./tallies.ts";

/** The condition that picks the wanted clusters by a table's column. */
type Scope = (cluster: SQLiteColumn) => SQL | undefined;

const now = sql.placeholder("now");
const countedSince = sql.placeholder("countedSince");
const SUBJECTS = [
  "disruption",
  "quorum",
  "reports",
  "recovery",
  ...backupSubjects,
  ...families.map((family) => `pod-cidrs/${family}`),
];

function listClusters(db: Db, scope: Scope) {
  const unapproved = sql<number>`(select count(*) from ${joinRequests}
    where join_requests.cluster = clusters.name and approved_at is null and ${isStanding(now)})`;
  const kindsOf = (which: SQL): SQL =>
    sql`(select ${nodeKinds(now)} from ${nodes} where nodes.cluster = clusters.name and ${which})`;
  const kinds = sql<string | null>`iif(${fromHeadcount(sql`clusters.name`, sql`'$.workers'`, countedSince)} is null,
    ${kindsOf(isOnRoll)}, ${kindsOf(sql`removed_at is null and role = 'control-plane'`)})`;
  return db
    .select({
      cluster: clusters,
      kinds: kinds.as("kinds"),
      unapproved: unapproved.as("unapproved"),
    })
    .from(clusters)
    .where(and(scope(clusters.name), isNotDeleted))
    .orderBy(asc(clusters.name));
}

function selectStates(db: Db, scope: Scope) {
  return db
    .select({ cluster: controlPlanes.cluster, state: controlPlanes.state })
    .from(controlPlanes)
    .where(scope(controlPlanes.cluster));
}

function selectFailingManifests(db: Db, scope: Scope) {
  return db
    .select({ cluster: manifests.cluster, name: manifests.name, error: sql<string>`error`.as("error") })
    .from(manifests)
    .where(and(scope(manifests.cluster), isNotNull(manifests.error)));
}

function selectIntegrations(db: Db, scope: Scope, table: typeof cloudAccounts | typeof webhooks, kind: SQL<string>) {
  const { cluster, name, failures, lastError } = table;
  const isRefused = sql`${kind} = 'CloudAccount' and ${lastError} is not null and exists (select 1 from ${conditions}
    where conditions.cluster = ${table}.cluster and subject = ${CREDENTIAL_SUBJECT} || ${table}.name)`;
  return db
    .select({
      cluster,
      kind: kind.as("kind"),
      name,
      failures,
      lastError,
      isRefused: isRefused.mapWith(Boolean).as("is_refused"),
    })
    .from(table)
    .where(scope(cluster));
}

function selectMachinePools(db: Db, scope: Scope) {
  const ofPool = fromHeadcount(sql`machine_pools.cluster`, sql`'$.pools."' || machine_pools.name || '"'`, countedSince);
  const phases = sql<string | null>`iif(${ofPool} is null, ${machinePhases(now)}, null)`;
  const isPending = sql`spec ->> '$.blueprint.digest' != coalesce(state ->> '$.trial.digest', state ->> '$.proven.digest')`;
  return db
    .select({
      cluster: machinePools.cluster,
      name: machinePools.name,
      count: sql<number>`spec ->> 'count'`.as("count"),
      role: sql<Role>`spec ->> 'role'`.as("role"),
      phases: phases.as("phases"),
      strays: sql<number>`json_array_length(state, '$.strays')`.as("strays"),
      isPending: isPending.mapWith(Boolean).as("is_pending"),
      waiting: sql<string | null>`state ->> 'waiting'`.as("waiting"),
      halted: sql<string | null>`state ->> 'halted'`.as("halted"),
      lastError: sql<string | null>`coalesce(state ->> 'cloudError', state ->> 'lastFailure')`.as("last_error"),
    })
    .from(machinePools)
    .where(scope(machinePools.cluster));
}

function tallyMachines(machines: MachineCounts, strays: number) {
  const inPhase = (...wanted: string[]): number => wanted.reduce((sum, phase) => sum + (machines[phase] ?? 0), 0);
  return {
    running: inPhase("Running", "Silent"),
    silent: inPhase("Silent"),
    coming: inPhase("Creating", "Booting"),
    going: inPhase("Draining", "Deleting"),
    unaccounted: inPhase("Abandoned") + strays,
  };
}

function selectLatestRollouts(db: Db, scope: Scope) {
  const latest = sql`select id from upgrades later where later.cluster = upgrades.cluster and later.kind = upgrades.kind
    order by started_at desc, rowid desc limit 1`;
  return db
    .select()
    .from(rollouts)
    .where(and(scope(rollouts.cluster), sql`id = (${latest})`))
    .orderBy(sql`started_at desc, rowid desc`);
}

function tallyUncountedSteps(db: Db, scope: Scope) {
  const ofRollout = fromHeadcount(sql`upgrades.cluster`, sql`'$.steps."' || upgrades.id || '"'`, countedSince);
  return tallyOpenSteps(db, and(scope(rollouts.cluster), sql`${ofRollout} is null`));
}

function byCluster<Row extends { cluster: string }>(rows: Row[]): (name: string) => Row[] {
  const groups = Map.groupBy(rows, (row) => row.cluster);
  return (name) => groups.get(name) ?? [];
}

export type StoredOverview = Overview & Running;

const wanted = sql.placeholder("only");

/** A statement for all clusters, and one for some, since the planner cannot choose between them as it runs. */
function scoped<Query extends Preparable>(build: (db: Db, scope: Scope) => Query) {
  const ofAll = prepared(["now", "countedSince"], (db) => build(db, () => undefined));
  const ofSome = prepared(["now", "countedSince", "only"], (db) =>
    build(db, (cluster) => sql`${cluster} in (select value from json_each(${wanted}))`),
  );
  return (db: Db, values: { now: number; countedSince: number; only: string | null }) =>
    (values.only === null ? ofAll : ofSome)(db, values);
}

const withoutCensus = (scope: Scope): SQL =>
  sql`select name from ${clusters} where ${and(
    scope(clusters.name),
    sql`not exists (select 1 from ${censuses} where cluster = clusters.name and ${isRecentCensus(now)})`,
  )}`;

const select = {
  clusters: scoped(listClusters),
  headcounts: scoped((db, scope) =>
    db
      .select()
      .from(headcounts)
      .where(and(scope(headcounts.cluster), sql`taken_at > ${countedSince}`)),
  ),
  removals: scoped((db, scope) => db.select().from(removalCounts).where(scope(removalCounts.cluster))),
  censuses: scoped((db, scope) =>
    db
      .select()
      .from(censuses)
      .where(and(scope(censuses.cluster), isRecentCensus(now))),
  ),
  certificates: scoped((db, scope) => tallyCertificates(db, withoutCensus(scope), now)),
  blocks: scoped((db, scope) => tallyBlocks(db, withoutCensus(scope), now)),
  lists: scoped((db, scope) => db.select().from(apiserverLists).where(scope(apiserverLists.cluster))),
  states: scoped(selectStates),
  manifests: scoped(selectFailingManifests),
  conditions: scoped((db, scope) =>
    db
      .select()
      .from(conditions)
      .where(and(scope(conditions.cluster), inArray(conditions.subject, SUBJECTS))),
  ),
  runs: scoped((db, scope) => db.select().from(reconcilerRuns).where(scope(reconcilerRuns.cluster))),
  rollouts: scoped(selectLatestRollouts),
  steps: scoped(tallyUncountedSteps),
  pools: scoped(selectMachinePools),
  accounts: scoped((db, scope) => selectIntegrations(db, scope, cloudAccounts, sql`'CloudAccount'`)),
  bindings: scoped((db, scope) =>
    db
      .select()
      .from(trafficBindings)
      .where(scope(trafficBindings.cluster))
      .orderBy(...bindingOrder),
  ),
  webhooks: scoped((db, scope) => selectIntegrations(db, scope, webhooks, sql`'Webhook'`)),
};

type Rows = { [Name in keyof typeof select]: ReturnType<(typeof select)[Name]>["_"]["result"] };

async function readRows(db: Db, values: Parameters<typeof select.clusters>[1]): Promise<Rows> {
  const results = await db.batch([
    select.clusters(db, values),
    ...Object.values(select)
      .slice(1)
      .map((one) => one(db, values)),
  ]);
  return Object.fromEntries(Object.keys(select).map((name, index) => [name, results[index]])) as Rows;
}

export interface OverviewRequest {
  now: number;
  /** What a headcount since then has is taken from it, and the rest is counted now. */
  countedSince: number;
  /** Null for every cluster. */
  only: string[] | null;
}

/** In one consistent read. */
export async function readOverviews(db: Db, request: OverviewRequest): Promise<StoredOverview[]> {
  const rows = await readRows(db, { ...request, only: request.only && JSON.stringify(request.only) });
  const of = {
    headcounts: byCluster(rows.headcounts),
    removals: byCluster(rows.removals),
    censuses: byCluster(rows.censuses),
    certificates: byCluster(rows.certificates),
    lists: byCluster(rows.lists),
    states: byCluster(rows.states),
    manifests: byCluster(rows.manifests),
    conditions: byCluster(rows.conditions),
    blocks: byCluster(rows.blocks),
    runs: byCluster(rows.runs),
    rollouts: byCluster(rows.rollouts),
    steps: byCluster(rows.steps),
    pools: byCluster(rows.pools),
    accounts: byCluster(rows.accounts),
    bindings: byCluster(rows.bindings),
    webhooks: byCluster(rows.webhooks),
  };
  const overviews = rows.clusters.map(async ({ cluster, kinds, unapproved }): Promise<StoredOverview> => {
    const { name } = cluster;
    const { state } = readState(of.states(name)[0]?.state);
    const [census] = of.censuses(name);
    const [headcount] = of.headcounts(name);
    const { workers = [], pools = {}, steps = {} } = headcount?.counts ?? {};
    const countedPools = new Map(Object.entries(pools));
    const bindings = of.bindings(name).map(toBinding);
    const latestRollouts = of.rollouts(name).map(toRollout);
    return {
      cluster,
      state,
      nodes: [...tallyNodes(kinds), ...workers],
      workersCountedAt: headcount?.takenAt ?? request.now,
      unapproved,
      removals: of.removals(name),
      certificates: of.certificates(name),
      podBlocks: of.blocks(name),
      ...census?.counts,
      capacity: census?.revision === cluster.revision ? census.counts.capacity : undefined,
      countedAt: census?.takenAt ?? request.now,
      apiservers: of.lists(name)[0],
      hasControlPlane: state.clusterInfo !== null || state.adoption !== null,
      apiserverVersions: state.apiserverVersions,
      report: state.report,
      reportVoidedAt: state.reportVoidedAt,
      lastBackupAt: state.backups.lastGoodAt,
      lockedFor: state.lock?.operation ?? null,
      isRestoring: state.restoreId !== null,
      hasPendingChanges: await hasPendingChanges({ cluster, state }, namesIn(bindings)),
      failingManifests: of.manifests(name),
      conditions: new Map(of.conditions(name).map((condition) => [condition.subject, condition.state])),
      runs: of.runs(name),
      integrations: [
        ...of.accounts(name),
        ...bindings.map((one) => ({ ...one, isRefused: false })),
        ...of.webhooks(name),
      ],
      machinePools: of.pools(name).map((pool) => ({
        ...pool,
        ...tallyMachines(countedPools.get(pool.name) ?? tallyPhases(pool.phases), pool.strays),
      })),
      rollout: latestRollouts[0],
      rollouts: latestRollouts,
      rolloutSteps: steps[latestRollouts[0]?.id ?? ""] ?? of.steps(name),
    };
  });
  return Promise.all(overviews);
}
