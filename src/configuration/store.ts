import { and, eq, type SQL, sql } from "drizzle-orm";
import type { NodeFile } from "../clusters/rules/kubeadm/files.ts";
import { configurations, fileContents } from "../db/configuration-schema.ts";
import type { Db, Statement } from "../db/db.ts";
import { requireThat, rowsOf } from "../db/db.ts";
import { hasRecentCensus } from "../nodes/store/census.ts";
import { wholeRollOf } from "../nodes/store/nodes.ts";
import type { KnownConfiguration } from "./rules/configuration.ts";

/** There are few: `deleteUnused` keeps only those in use. */
export async function readConfigurations(db: Db, cluster: string): Promise<KnownConfiguration[]> {
  const rows = await db.select().from(configurations).where(eq(configurations.cluster, cluster));
  return rows.map(({ digest, controlPlaneDigest, workerDigest, settings }) => ({
    digest,
    nodeDigests: { "control-plane": controlPlaneDigest, worker: workerDigest },
    settings,
  }));
}

function requireContents(db: Db, cluster: string, digests: string[]): Statement {
  const stored = sql`select digest from ${fileContents} where cluster = ${cluster}`;
  return requireThat(db, sql`not exists (select 1 from ${rowsOf(digests)} where value not in (${stored}))`);
}

/** Put it after the contents that it names. */
export function saveConfiguration(db: Db, cluster: string, known: KnownConfiguration, savedAt: number): Statement[] {
  const { digest, nodeDigests, settings } = known;
  const ofRoles = { controlPlaneDigest: nodeDigests["control-plane"], workerDigest: nodeDigests.worker };
  return [
    ...requireFiles(db, cluster, settings.files),
    db
      .insert(configurations)
      .values({ cluster, digest, ...ofRoles, settings, savedAt })
      .onConflictDoUpdate({ target: [configurations.cluster, configurations.digest], set: { savedAt } }),
  ];
}

/** Fails if the content of one of these has been deleted meanwhile. */
export function requireFiles(db: Db, cluster: string, files: NodeFile[] = []): Statement[] {
  const digests = files.map(({ digest }) => digest);
  return digests.length === 0 ? [] : [requireContents(db, cluster, digests)];
}

const contentOf = (cluster: string, digest: string): SQL | undefined =>
  and(eq(fileContents.cluster, cluster), eq(fileContents.digest, digest));

export async function findSealedContent(db: Db, cluster: string, digest: string): Promise<string | undefined> {
  return (await db.select().from(fileContents).where(contentOf(cluster, digest)).get())?.sealed;
}

export async function readSealedChecksums(db: Db, cluster: string): Promise<Map<string, string>> {
  const { digest, sealedChecksum } = fileContents;
  const rows = await db.select({ digest, sealedChecksum }).from(fileContents).where(eq(fileContents.cluster, cluster));
  return new Map(rows.map((row) => [row.digest, row.sealedChecksum]));
}

export type SealedContent = typeof fileContents.$inferSelect;

export function saveSealedContent(db: Db, row: SealedContent): Statement {
  const set = { sealed: sql`excluded.sealed`, sealedChecksum: sql`excluded.sealed_checksum` };
  return db
    .insert(fileContents)
    .values(row)
    .onConflictDoUpdate({ target: [fileContents.cluster, fileContents.digest], set });
}

export function replaceSealedContent(db: Db, { cluster, digest, ...sealed }: SealedContent): Statement {
  return db.update(fileContents).set(sealed).where(contentOf(cluster, digest));
}

const RESEALED_PER_PASS = 8;

export function someContentsSealedWith(db: Db, cluster: string, keyId: string): Promise<SealedContent[]> {
  return db
    .select()
    .from(fileContents)
    .where(and(eq(fileContents.cluster, cluster), sql`sealed_checksum like ${`${keyId}.%`}`))
    .limit(RESEALED_PER_PASS);
}

/** A node whose rollout was aborted may finish its step, and only then say what it runs. */
const KEPT_UNUSED_MS = 86_400_000;

/**
 * Put it last in a batch: it goes by the cluster's settings, state and nodes as that leaves them. Finding a configuration
 * unused takes every node's row, so in a large cluster only the cron does that, with its census.
 */
export function deleteUnused(db: Db, cluster: string, now: number, by: "request" | "cron" = "request"): Statement[] {
  const mayReadRoll = by === "cron" ? sql`true` : sql`not ${hasRecentCensus(cluster, now)}`;
  const inState = sql`select atom from control_planes, json_tree(state, '$.configuration')
    where cluster = ${cluster} and atom is not null`;
  const inBackups = sql`select atom from backups, json_tree(configuration)
    where cluster = ${cluster} and status = 'good' and atom is not null`;
  const onNodes = sql`select node_info ->> 'configuration' as reported from nodes
    where ${wholeRollOf(cluster)} and reported is not null`;
  const named = sql`select value ->> 'digest' from clusters, json_each(kubeadm, '$.files') where name = ${cluster}
    union select value ->> 'digest' from ${configurations}, json_each(settings, '$.files') where cluster = ${cluster}`;
  return [
    db.delete(configurations).where(
      sql`${mayReadRoll} and cluster = ${cluster} and saved_at < ${now - KEPT_UNUSED_MS}
        and digest not in (${inState}) and digest not in (${inBackups})
        and control_plane_digest not in (${onNodes}) and worker_digest not in (${onNodes})`,
    ),
    db.delete(fileContents).where(sql`cluster = ${cluster} and digest not in (${named})`),
  ];
}
