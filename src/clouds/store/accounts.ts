import { and, asc, desc, eq, type SQL, sql } from "drizzle-orm";
import { type Db, requireThat, rowsOf, type Statement } from "../../db/db.ts";
import { trafficBindings as bindings } from "../../db/endpoint-schema.ts";
import { machinePools } from "../../db/machine-pool-schema.ts";
import { prepared } from "../../db/prepared.ts";
import { cloudAccounts } from "../../db/schema.ts";
import type { BindingName } from "../rules/bindings.ts";

export type CloudAccount = typeof cloudAccounts.$inferSelect;

function named({ cluster, name }: Pick<CloudAccount, "cluster" | "name">): SQL | undefined {
  return and(eq(cloudAccounts.cluster, cluster), eq(cloudAccounts.name, name));
}

const selectAccounts = prepared(["cluster"], (db, { cluster }) =>
  db.select().from(cloudAccounts).where(eq(cloudAccounts.cluster, cluster)).orderBy(asc(cloudAccounts.name)),
);

export function listCloudAccounts(db: Db, cluster: string): Promise<CloudAccount[]> {
  return selectAccounts(db, { cluster }).all();
}

export function findCloudAccount(db: Db, cluster: string, name: string): Promise<CloudAccount | undefined> {
  return db.select().from(cloudAccounts).where(named({ cluster, name })).get();
}

export function saveCloudAccount(db: Db, account: CloudAccount): Statement {
  return db
    .insert(cloudAccounts)
    .values(account)
    .onConflictDoUpdate({ target: [cloudAccounts.cluster, cloudAccounts.name], set: account });
}

export function deleteCloudAccount(db: Db, account: CloudAccount): Statement {
  return db.delete(cloudAccounts).where(named(account));
}

/** Does nothing if an admin has saved the account since it was read. */
export function updateCloudAccount(db: Db, account: CloudAccount, change: Partial<CloudAccount>): Statement {
  return db
    .update(cloudAccounts)
    .set(change)
    .where(and(named(account), eq(cloudAccounts.sealedCredentials, account.sealedCredentials)));
}

/** An answer from an account that has since been deleted or given other credentials is no evidence. */
export function requireAccounts(db: Db, cluster: string, accounts: CloudAccount[]): Statement {
  const fingerprints = rowsOf(accounts.map((account) => account.fingerprint));
  return requireThat(
    db,
    sql`not exists (select 1 from ${fingerprints}
      where value not in (select fingerprint from ${cloudAccounts} where cluster = ${cluster}))`,
  );
}

function boundTo({ cluster, name }: CloudAccount): SQL | undefined {
  return and(eq(bindings.cluster, cluster), eq(bindings.account, name));
}

/** A reserved IP or else a pool that uses the account. */
export function findBindingOn(db: Db, account: CloudAccount): Promise<BindingName | undefined> {
  const { kind, name } = bindings;
  return db.select({ kind, name }).from(bindings).where(boundTo(account)).orderBy(desc(kind), asc(name)).get();
}

function createdBy({ cluster, name }: CloudAccount): SQL | undefined {
  return and(eq(machinePools.cluster, cluster), eq(machinePools.account, name));
}

export async function findMachinePoolOn(db: Db, account: CloudAccount): Promise<string | undefined> {
  return (await db.select({ name: machinePools.name }).from(machinePools).where(createdBy(account)).get())?.name;
}

export function requireUnbound(db: Db, account: CloudAccount): Statement {
  return requireThat(
    db,
    sql`not exists (select 1 from ${bindings} where ${boundTo(account)})
      and not exists (select 1 from ${machinePools} where ${createdBy(account)})`,
  );
}
