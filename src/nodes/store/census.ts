import { and, eq, type Placeholder, type SQL, sql } from "drizzle-orm";
import type { Cluster } from "../../db/clusters.ts";
import { type Db, type Statement, unlessClusterGone } from "../../db/db.ts";
import { censuses } from "../../db/history-schema.ts";
import { prepared } from "../../db/prepared.ts";
import { clusters, nodes, podBlocks } from "../../db/schema.ts";
import type { Family } from "../../lib/cidr.ts";
import { CENSUS_FROM_NODES, CENSUS_LASTS_MS, type CensusCounts } from "../rules/census.ts";
import type { CertificateKind } from "../rules/certificates.ts";
import { eachCertificate, hasCurrentInfo } from "./certificates.ts";
import { isOnRoll, wholeRollOf } from "./nodes.ts";

export type Census = typeof censuses.$inferSelect;

/** Of a row of `censuses`. */
export function isRecentCensus(now: Placeholder | number): SQL {
  return sql`taken_at > ${now} - ${CENSUS_LASTS_MS}`;
}

/** `names` selects the clusters' names. */
export function tallyCertificates(db: Db, names: SQL, now: Placeholder) {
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
    .where(and(sql`cluster in (${names}) and ${isOnRoll}`, hasCurrentInfo))
    .groupBy(nodes.cluster, sql`kind`);
}

export function tallyBlocks(db: Db, names: SQL, now: Placeholder) {
  const restedBy = sql`${now} - (policy ->> 'cidrCooldownSeconds') * 1000`;
  // A wider block counts for as many as it covers. The shift is capped to stay within an integer.
  const width = sql`1 << min(32, max(0, (node_mask ->> substr(first, 1, 4)) - substr(cidr, instr(cidr, '/') + 1)))`;
  return db
    .select({
      cluster: podBlocks.cluster,
      family: sql<Family>`substr(first, 1, 4)`.as("family"),
      mask: sql<number>`node_mask ->> substr(first, 1, 4)`.as("mask"),
      held: sql<number>`total(${width}) filter (where released_at is null)`.as("held"),
      resting: sql<number>`total(${width}) filter (where released_at > ${restedBy})`.as("resting"),
    })
    .from(clusters)
    .crossJoin(podBlocks)
    .where(sql`clusters.name in (${names}) and cluster = clusters.name`)
    .groupBy(podBlocks.cluster, sql`family`);
}

const countCertificates = prepared(["cluster", "now"], (db, { cluster, now }) =>
  tallyCertificates(db, sql`${cluster}`, now),
);
const countBlocks = prepared(["cluster", "now"], (db, { cluster, now }) => tallyBlocks(db, sql`${cluster}`, now));

export async function readTallies(db: Db, cluster: string, now: number): Promise<Omit<CensusCounts, "capacity">> {
  const [certificates, blocks] = await db.batch([
    countCertificates(db, { cluster, now }),
    countBlocks(db, { cluster, now }),
  ]);
  return { certificates, podBlocks: blocks };
}

const selectCensus = prepared(["cluster", "now"], (db, { cluster, now }) =>
  db
    .select()
    .from(censuses)
    .where(and(eq(censuses.cluster, cluster), isRecentCensus(now))),
);

/** Even if the cluster's settings have changed since. */
export async function findRecentCensus(db: Db, cluster: string, now: number): Promise<Census | undefined> {
  return (await selectCensus(db, { cluster, now }).all())[0];
}

export function hasRecentCensus(cluster: string, now: number): SQL {
  return sql`exists (select 1 from ${censuses} where censuses.cluster = ${cluster} and ${isRecentCensus(now)})`;
}

const selectOneTooMany = prepared(["cluster"], (db, { cluster }) =>
  db
    .select({ id: nodes.id })
    .from(nodes)
    .where(wholeRollOf(cluster))
    .limit(1)
    .offset(CENSUS_FROM_NODES - 1),
);

export async function isLarge(db: Db, cluster: string): Promise<boolean> {
  return (await selectOneTooMany(db, { cluster }).all()).length > 0;
}

export function saveCensus(db: Db, { name, revision }: Cluster, counts: CensusCounts, takenAt: number): Statement {
  const set = { revision, counts, takenAt };
  return unlessClusterGone(
    name,
    db
      .insert(censuses)
      .values({ cluster: name, ...set })
      .onConflictDoUpdate({ target: censuses.cluster, set }),
  );
}
