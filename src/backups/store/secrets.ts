import { and, asc, eq, sql } from "drizzle-orm";
import { backupSecrets } from "../../db/backup-schema.ts";
import type { Db, Statement } from "../../db/db.ts";
import { requireThat, unlessClusterGone } from "../../db/db.ts";

export type SealedSecret = typeof backupSecrets.$inferSelect;

/** There are few: a key, and one for each bucket that the cluster has used. */
export function readSecrets(db: Db, cluster: string): Promise<SealedSecret[]> {
  return db.select().from(backupSecrets).where(eq(backupSecrets.cluster, cluster)).orderBy(asc(backupSecrets.name));
}

export function requireSecretCount(db: Db, cluster: string, count: number): Statement {
  return requireThat(db, sql`(select count(*) from ${backupSecrets} where cluster = ${cluster}) = ${count}`);
}

export function saveSecret(db: Db, secret: SealedSecret): Statement {
  const target = [backupSecrets.cluster, backupSecrets.name];
  const insert = db
    .insert(backupSecrets)
    .values(secret)
    .onConflictDoUpdate({ target, set: { sealed: secret.sealed } });
  return unlessClusterGone(secret.cluster, insert);
}

/** Does nothing if the secret has been saved anew since it was read. */
export function replaceSeal(db: Db, before: SealedSecret, sealed: string): Statement {
  const { cluster, name } = backupSecrets;
  const isSame = and(eq(cluster, before.cluster), eq(name, before.name), eq(backupSecrets.sealed, before.sealed));
  return db.update(backupSecrets).set({ sealed }).where(isSame);
}
