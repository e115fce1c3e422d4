import { and, asc, eq, gt, isNull, or, type SQL, sql } from "drizzle-orm";
import { type Db, type PageRequest, requireThat, type Statement } from "../db/db.ts";
import { manifestParts, manifests } from "../db/manifest-schema.ts";
import { prepared } from "../db/prepared.ts";
import { tasks } from "../db/task-schema.ts";
import type { DueManifest } from "./rules/addons.ts";

export type Manifest = typeof manifests.$inferSelect;
export type ManifestSummary = Omit<Manifest, "sealed" | "cluster" | "digest" | "objects" | "groups">;

type Key = Pick<Manifest, "cluster" | "name">;

function named({ cluster, name }: Key, table: typeof manifests | typeof manifestParts = manifests): SQL | undefined {
  return and(eq(table.cluster, cluster), eq(table.name, name));
}

export function findManifest(db: Db, cluster: string, name: string): Promise<Manifest | undefined> {
  return db.select().from(manifests).where(named({ cluster, name })).get();
}

/** Only while the node has been given the task with this key. */
export async function findManifestOfTask(
  db: Db,
  { cluster, id }: { cluster: string; id: string },
  key: string,
  digest: string,
): Promise<Manifest | undefined> {
  const given = and(
    eq(tasks.cluster, cluster),
    eq(tasks.key, key),
    eq(tasks.nodeId, id),
    eq(tasks.status, "delivered"),
  );
  if ((await db.$count(tasks, given)) === 0) return undefined;
  return db
    .select()
    .from(manifests)
    .where(and(eq(manifests.cluster, cluster), eq(manifests.digest, digest)))
    .get();
}

export function listManifests(db: Db, cluster: string, { limit, after = "" }: PageRequest): Promise<ManifestSummary[]> {
  const { name, savedAt, appliedAt, bytes, source, error, dropped, prune } = manifests;
  return db
    .select({ name, savedAt, appliedAt, bytes, source, error, dropped, prune })
    .from(manifests)
    .where(and(eq(manifests.cluster, cluster), gt(name, after)))
    .orderBy(asc(name))
    .limit(limit);
}

export function listInventories(db: Db, cluster: string): Promise<Pick<Manifest, "name" | "bytes" | "objects">[]> {
  const { name, bytes, objects } = manifests;
  return db.select({ name, bytes, objects }).from(manifests).where(eq(manifests.cluster, cluster));
}

export function manifestsSealedWithout(db: Db, cluster: string, keyId: string): Promise<Manifest[]> {
  const isOtherKey = sql`substr(sealed, 1, ${keyId.length}) != ${keyId}`;
  return db
    .select()
    .from(manifests)
    .where(and(eq(manifests.cluster, cluster), isOtherKey));
}

const selectDue = prepared(["cluster"], (db, { cluster }) => {
  const { name, digest, bytes, groups, appliedAt, error } = manifests;
  const toPrune = sql`iif(prune, dropped, '[]')`.mapWith(manifests.dropped);
  return db
    .select({ name, digest, bytes, groups, appliedAt, error, toPrune })
    .from(manifests)
    .where(and(eq(manifests.cluster, cluster), or(isNull(appliedAt), eq(manifests.prune, true))))
    .orderBy(name);
});

export function listDue(db: Db, cluster: string): Promise<DueManifest[]> {
  return selectDue(db, { cluster }).all();
}

export async function readParts(db: Db, cluster: string, name: string): Promise<string[]> {
  const rows = await db
    .select({ sealed: manifestParts.sealed })
    .from(manifestParts)
    .where(named({ cluster, name }, manifestParts))
    .orderBy(manifestParts.position);
  return rows.map(({ sealed }) => sealed);
}

/** The manifest still has the text with this digest, or still does not exist. */
export function requireText(db: Db, key: Key, digest: string | undefined): Statement {
  return requireThat(db, sql`(select digest from ${manifests} where ${named(key)}) is ${digest ?? null}`);
}

export function saveManifest(db: Db, manifest: Manifest): Statement[] {
  return [db.delete(manifests).where(named(manifest)), db.insert(manifests).values(manifest)];
}

export function replaceParts(db: Db, { cluster, name }: Key, parts: string[]): Statement[] {
  return [
    db.delete(manifestParts).where(named({ cluster, name }, manifestParts)),
    ...parts.map((sealed, position) => db.insert(manifestParts).values({ cluster, name, position, sealed })),
  ];
}

/** Does nothing if it has another text by now. */
export function updateManifest(db: Db, key: Key & { digest: string }, changes: Partial<Manifest>): Statement {
  return db
    .update(manifests)
    .set(changes)
    .where(and(named(key), eq(manifests.digest, key.digest)));
}

export function deleteManifest(db: Db, key: Key): Statement[] {
  return [...replaceParts(db, key, []), db.delete(manifests).where(named(key))];
}

export function markAllUnapplied(db: Db, cluster: string): Statement {
  return db
    .update(manifests)
    .set({ appliedAt: null, error: null, dropped: [], prune: false })
    .where(eq(manifests.cluster, cluster));
}
