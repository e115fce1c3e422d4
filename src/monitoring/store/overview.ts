import { and, asc, eq, inArray, type SQL, sql } from "drizzle-orm";
import type { SQLiteColumn } from "drizzle-orm/sqlite-core";
import { backupSubjects } from "../../backups/rules/conditions.ts";
import type { Cluster } from "../../db/clusters.ts";
import type { Db } from "../../db/db.ts";
import { trafficBindings } from "../../db/endpoint-schema.ts";
import { machinePools } from "../../db/machine-pool-schema.ts";
import { rolloutSteps, rollouts } from "../../db/rollout-schema.ts";
import {
  apiserverLists,
  cloudAccounts,
  clusters,
  conditions,
  controlPlanes,
  nodes,
  podBlocks,
  reconcilerRuns,
} from "../../db/schema.ts";
import { webhooks } from "../../db/webhook-schema.ts";
import type { Report } from "../../kubeadm/rules/state.ts";
import { readReport } from "../../kubeadm/rules/stored.ts";
import { type Family, families } from "../../lib/cidr.ts";
import type { CertificateKind } from "../../nodes/rules/certificates.ts";
import { eachCertificate, hasCurrentInfo } from "../../nodes/store/certificates.ts";
import { toRollout } from "../../rollouts/store.ts";
import type { Overview } from "../rules/overview.ts";
import { statusAt } from "./status.ts";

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

function tallyNodes(db: Db, scope: Scope, now: number) {
  const { cluster, role, keptBecause, removalCause } = nodes;
  const status = statusAt(now, sql`policy ->> 'missedBeats'`).as("status");
  const hidesCertificates = sql`role = 'control-plane' and removed_at is null and bootstrap = 'kubeadm' and member
    and not coalesce(${hasCurrentInfo} and node_info ->> 'agentDigest' is not null, false)`
    .mapWith(Boolean)
    .as("hides_certificates");
  return db
    .select({ cluster, role, status, keptBecause, removalCause, hidesCertificates, count })
    .from(nodes)
    .innerJoin(clusters, eq(clusters.name, cluster))
    .where(scope(cluster))
    .groupBy(cluster, role, sql`status`, keptBecause, removalCause, sql`hides_certificates`);
}

function tallyCertificates(db: Db, scope: Scope, now: number) {
  const expiresAt = sql`(certificate.value ->> 'expiresAt')`;
  const life = sql`max(1.0, ${expiresAt} - (certificate.value ->> 'issuedAt'))`;
  return db
    .select({
      cluster: nodes.cluster,
      kind: sql<CertificateKind>`certificate.value ->> 'kind'`.as("kind"),
      firstExpiresAt: sql<number>`min(${expiresAt})`.as("first_expires_at"),
      leastShareLeft: sql<number>`min((${expiresAt} - ${now}) * 1.0 / ${life})`.as("least_share_left"),
    })
    .from(nodes)
    .crossJoin(eachCertificate)
    .where(and(scope(nodes.cluster), sql`removed_at is null`, hasCurrentInfo))
    .groupBy(nodes.cluster, sql`kind`);
}

function tallyBlocks(db: Db, scope: Scope, now: number) {
  const restedBy = sql`${now} - (policy ->> 'cidrCooldownSeconds') * 1000`;
  // A wider block counts for as many as it covers. The shift is capped to stay within an integer.
  const width = sql`1 << min(32, max(0, (node_mask ->> substr(first, 1, 4)) - substr(cidr, instr(cidr, '/') + 1)))`;
  return db
    .select({
      cluster: podBlocks.cluster,
      family: sql<Family>`substr(first, 1, 4)`.as("family"),
      held: sql<number>`total(${width}) filter (where released_at is null)`.as("held"),
      resting: sql<number>`total(${width}) filter (where released_at > ${restedBy})`.as("resting"),
    })
    .from(podBlocks)
    .innerJoin(clusters, eq(clusters.name, podBlocks.cluster))
    .where(scope(podBlocks.cluster))
    .groupBy(podBlocks.cluster, sql`family`);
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

/** Every cluster, or only some, in one consistent read. */
export async function readOverviews(db: Db, now: number, only: string[] | null): Promise<StoredOverview[]> {
  const scope: Scope = (cluster) => (only === null ? undefined : inArray(cluster, only));
  const [all, tallies, certificates, lists, reports, unhealthy, blocks, runs, latest, steps, pools, ...integrations] =
    await db.batch([
      db.select().from(clusters).where(scope(clusters.name)).orderBy(asc(clusters.name)),
      tallyNodes(db, scope, now),
      tallyCertificates(db, scope, now),
      db.select().from(apiserverLists).where(scope(apiserverLists.cluster)),
      selectReports(db, scope),
      db
        .select()
        .from(conditions)
        .where(and(scope(conditions.cluster), inArray(conditions.subject, SUBJECTS))),
      tallyBlocks(db, scope, now),
      db.select().from(reconcilerRuns).where(scope(reconcilerRuns.cluster)),
      selectLatestRollouts(db, scope),
      tallyOpenSteps(db, scope),
      selectMachinePools(db, scope),
      selectIntegrations(db, scope, cloudAccounts, sql`'CloudAccount'`),
      selectIntegrations(db, scope, trafficBindings, sql`kind`),
      selectIntegrations(db, scope, webhooks, sql`'Webhook'`),
    ]);
  const of = {
    nodes: byCluster(tallies),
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
  return all.map((cluster) => ({
    cluster,
    nodes: of.nodes(cluster.name),
    certificates: of.certificates(cluster.name),
    apiservers: of.lists(cluster.name)[0],
    report: of.reports(cluster.name)[0]?.report ?? null,
    lastBackupAt: of.reports(cluster.name)[0]?.lastBackupAt ?? null,
    isRestoring: of.reports(cluster.name)[0]?.restoreId != null,
    conditions: of.conditions(cluster.name).map(({ subject }) => subject),
    podBlocks: of.blocks(cluster.name),
    runs: of.runs(cluster.name),
    integrations: of.integrations(cluster.name),
    machinePools: of.pools(cluster.name),
    rollout: of.rollouts(cluster.name).map(toRollout)[0],
    rollouts: of.rollouts(cluster.name).map(toRollout),
    rolloutSteps: of.steps(cluster.name),
  }));
}
