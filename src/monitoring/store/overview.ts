import { isOnRoll } from "../../nodes/store/nodes.ts";
import { and, asc, inArray, type Placeholder, type SQL, sql } from "drizzle-orm";
import type { SQLiteColumn } from "drizzle-orm/sqlite-core";
import { backupSubjects } from "../../backups/rules/conditions.ts";
import { type Cluster, isNotDeleted } from "../../db/clusters.ts";
import type { Db, Preparable } from "../../db/db.ts";
import { trafficBindings } from "../../db/endpoint-schema.ts";
import { censuses, removalCounts } from "../../db/history-schema.ts";
import { machinePools } from "../../db/machine-pool-schema.ts";
import { prepared } from "../../db/prepared.ts";
import { rolloutSteps, rollouts } from "../../db/rollout-schema.ts";
import {
  apiserverLists,
  cloudAccounts,
  clusters,
  conditions,
  controlPlanes,
  nodes,
  reconcilerRuns,
} from "../../db/schema.ts";
import { liveStatusAt } from "../../db/silence.ts";
import { webhooks } from "../../db/webhook-schema.ts";
import type { Report } from "../../kubeadm/rules/state.ts";
import { readReport } from "../../kubeadm/rules/stored.ts";
import { families } from "../../lib/cidr.ts";
import type { Role } from "../../lib/names.ts";
import type { Status } from "../../nodes/rules/health.ts";
import type { KeepReason } from "../../nodes/rules/removal.ts";
import { isCurrentCensus, tallyBlocks, tallyCertificates } from "../../nodes/store/census.ts";
import { hasCurrentInfo } from "../../nodes/store/certificates.ts";
import { toRollout } from "../../rollouts/store.ts";
import type { NodeTally, Overview } from "../rules/overview.ts";

/** The condition that picks the wanted clusters by a table's column. */
type Scope = (cluster: SQLiteColumn) => SQL | undefined;

const count = sql<number>`count(*)`.as("count");
const SUBJECTS = [
  "disruption",
  "quorum",
  "reports",
  ...backupSubjects,
  ...families.map((family) => `pod-cidrs/${family}`),
];

/**
 * Status is worked out now, so that a missed cron hides nothing, and that takes each live node's row. A word a node is
 * counted here, because to group them in SQL would read each again.
 */
function listNodeKinds(db: Db, scope: Scope, now: Placeholder) {
  const hidesCertificates = sql`role = 'control-plane' and bootstrap = 'kubeadm' and member
    and not coalesce(${hasCurrentInfo} and node_info ->> 'agentDigest' is not null, false)`;
  const kind = sql`role || ',' || ${liveStatusAt(sql`${now}`, sql`policy ->> 'missedBeats'`)} || ',' || coalesce(kept_because, '') || ',' || (${hidesCertificates})`;
  const kinds = sql<
    string | null
  >`(select group_concat(${kind}, ' ') from ${nodes} where nodes.cluster = clusters.name and ${isOnRoll})`;
  return db
    .select({ cluster: clusters, kinds: kinds.as("kinds") })
    .from(clusters)
    .where(and(scope(clusters.name), isNotDeleted))
    .orderBy(asc(clusters.name));
}

function tallyNodes(kinds: string | null): NodeTally[] {
  return [...Map.groupBy(kinds?.split(" ") ?? [], (kind) => kind)].map(([kind, { length }]) => {
    const [role, status, keptBecause, hidesCertificates] = kind.split(",") as [Role, Status, KeepReason | "", string];
    return {
      role,
      status,
      keptBecause: keptBecause || null,
      hidesCertificates: hidesCertificates === "1",
      count: length,
    };
  });
}

function selectReports(db: Db, scope: Scope) {
  const report = sql`state -> 'report'`
    .mapWith((text: string): Report | null => readReport(JSON.parse(text)))
    .as("report");
  const lastBackupAt = sql<number | null>`state ->> '$.backups.lastGoodAt'`.as("last_backup_at");
  const restoreId = sql<string | null>`state ->> 'restoreId'`.as("restore_id");
  return db
    .select({ cluster: controlPlanes.cluster, report, lastBackupAt, restoreId })
    .from(controlPlanes)
    .where(scope(controlPlanes.cluster));
}

function selectIntegrations(
  db: Db,
  scope: Scope,
  table: typeof cloudAccounts | typeof trafficBindings | typeof webhooks,
  kind: SQL<string>,
) {
  const { cluster, name, failures, lastError } = table;
  return db
    .select({ cluster, kind: kind.as("kind"), name, failures, lastError })
    .from(table)
    .where(scope(cluster));
}

function selectMachinePools(db: Db, scope: Scope) {
  const inPhase = (phase: string): SQL<number> => sql`(select count(*) from pool_machines machine
    where machine.cluster = machine_pools.cluster and machine.pool = machine_pools.name and machine.state ->> 'phase' = ${phase})`;
  return db
    .select({
      cluster: machinePools.cluster,
      name: machinePools.name,
      count: sql<number>`spec ->> 'count'`.as("count"),
      running: inPhase("Running").as("running"),
      unaccounted: sql<number>`${inPhase("Abandoned")} + json_array_length(state, '$.strays')`.as("unaccounted"),
      halted: sql<string | null>`state ->> 'halted'`.as("halted"),
      lastError: sql<string | null>`coalesce(state ->> 'cloudError', state ->> 'lastFailure')`.as("last_error"),
    })
    .from(machinePools)
    .where(scope(machinePools.cluster));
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

function tallyOpenSteps(db: Db, scope: Scope) {
  const { cluster, status } = rolloutSteps;
  return db
    .select({ cluster, status, count })
    .from(rolloutSteps)
    .where(and(scope(cluster), sql`upgrade_id in (select id from ${rollouts} where ended_at is null)`))
    .groupBy(cluster, status);
}

function byCluster<Row extends { cluster: string }>(rows: Row[]): (name: string) => Row[] {
  const groups = Map.groupBy(rows, (row) => row.cluster);
  return (name) => groups.get(name) ?? [];
}

export type StoredOverview = Overview & { cluster: Cluster };

const wanted = sql.placeholder("only");
const now = sql.placeholder("now");

/** A statement for all clusters, and one for some, since the planner cannot choose between them as it runs. */
function scoped<Query extends Preparable>(build: (db: Db, scope: Scope) => Query) {
  const ofAll = prepared(["now"], (db) => build(db, () => undefined));
  const ofSome = prepared(["now", "only"], (db) =>
    build(db, (cluster) => sql`${cluster} in (select value from json_each(${wanted}))`),
  );
  return (db: Db, values: { now: number; only: string | null }) => (values.only === null ? ofAll : ofSome)(db, values);
}

const withoutCensus = (scope: Scope): SQL =>
  sql`select name from ${clusters} where ${and(
    scope(clusters.name),
    sql`not exists (select 1 from ${censuses} where cluster = clusters.name and ${isCurrentCensus(now)})`,
  )}`;

const select = {
  clusters: scoped((db, scope) => listNodeKinds(db, scope, now)),
  removals: scoped((db, scope) => db.select().from(removalCounts).where(scope(removalCounts.cluster))),
  censuses: scoped((db, scope) =>
    db
      .select()
      .from(censuses)
      .where(and(scope(censuses.cluster), isCurrentCensus(now))),
  ),
  certificates: scoped((db, scope) => tallyCertificates(db, withoutCensus(scope), now)),
  blocks: scoped((db, scope) => tallyBlocks(db, withoutCensus(scope), now)),
  lists: scoped((db, scope) => db.select().from(apiserverLists).where(scope(apiserverLists.cluster))),
  reports: scoped(selectReports),
  conditions: scoped((db, scope) =>
    db
      .select()
      .from(conditions)
      .where(and(scope(conditions.cluster), inArray(conditions.subject, SUBJECTS))),
  ),
  runs: scoped((db, scope) => db.select().from(reconcilerRuns).where(scope(reconcilerRuns.cluster))),
  rollouts: scoped(selectLatestRollouts),
  steps: scoped(tallyOpenSteps),
  pools: scoped(selectMachinePools),
  accounts: scoped((db, scope) => selectIntegrations(db, scope, cloudAccounts, sql`'CloudAccount'`)),
  bindings: scoped((db, scope) => selectIntegrations(db, scope, trafficBindings, sql`kind`)),
  webhooks: scoped((db, scope) => selectIntegrations(db, scope, webhooks, sql`'Webhook'`)),
};

/** Every cluster, or only some, in one consistent read. */
export async function readOverviews(db: Db, at: number, only: string[] | null): Promise<StoredOverview[]> {
  const values = { now: at, only: only && JSON.stringify(only) };
  const [
    all,
    removals,
    counted,
    certificates,
    blocks,
    lists,
    reports,
    unhealthy,
    runs,
    latest,
    steps,
    pools,
    ...integrations
  ] = await db.batch([
    select.clusters(db, values),
    select.removals(db, values),
    select.censuses(db, values),
    select.certificates(db, values),
    select.blocks(db, values),
    select.lists(db, values),
    select.reports(db, values),
    select.conditions(db, values),
    select.runs(db, values),
    select.rollouts(db, values),
    select.steps(db, values),
    select.pools(db, values),
    select.accounts(db, values),
    select.bindings(db, values),
    select.webhooks(db, values),
  ]);
  const of = {
    removals: byCluster(removals),
    censuses: byCluster(counted),
    certificates: byCluster(certificates),
    lists: byCluster(lists),
    reports: byCluster(reports),
    conditions: byCluster(unhealthy),
    blocks: byCluster(blocks),
    runs: byCluster(runs),
    rollouts: byCluster(latest),
    steps: byCluster(steps),
    pools: byCluster(pools),
    integrations: byCluster(integrations.flat()),
  };
  return all.map(({ cluster, kinds }) => ({
    cluster,
    nodes: tallyNodes(kinds),
    removals: of.removals(cluster.name),
    certificates: of.certificates(cluster.name),
    podBlocks: of.blocks(cluster.name),
    capacity: undefined,
    ...of.censuses(cluster.name)[0]?.counts,
    countedAt: of.censuses(cluster.name)[0]?.takenAt ?? at,
    apiservers: of.lists(cluster.name)[0],
    report: of.reports(cluster.name)[0]?.report ?? null,
    lastBackupAt: of.reports(cluster.name)[0]?.lastBackupAt ?? null,
    isRestoring: of.reports(cluster.name)[0]?.restoreId != null,
    conditions: of.conditions(cluster.name).map(({ subject }) => subject),
    runs: of.runs(cluster.name),
    integrations: of.integrations(cluster.name),
    machinePools: of.pools(cluster.name),
    rollout: of.rollouts(cluster.name).map(toRollout)[0],
    rollouts: of.rollouts(cluster.name).map(toRollout),
    rolloutSteps: of.steps(cluster.name),
  }));
}
