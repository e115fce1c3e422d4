import { and, eq, type SQL, sql } from "drizzle-orm";
import { cloudListings } from "../../db/access-schema.ts";
import { type Db, requireThat, rowsOf, type Statement, unlessClusterGone } from "../../db/db.ts";
import type { ListedMachine, Sighting } from "../rules/verification.ts";
import type { CloudAccount } from "./accounts.ts";

/** What other credentials showed counts for nothing. */
function listingOf({ cluster, name, fingerprint }: CloudAccount): SQL | undefined {
  const { cluster: ofCluster, account, fingerprint: madeWith } = cloudListings;
  return and(eq(ofCluster, cluster), eq(account, name), eq(madeWith, fingerprint));
}

export async function readSightings(
  db: Db,
  account: CloudAccount,
  ids: string[],
  now: number,
): Promise<(id: string) => Sighting> {
  const { listedAt, expiresAt, nextAt, error } = cloudListings;
  const wanted =
    sql`(select json_group_object(value, machines -> ('$.' || json_quote(value))) from ${rowsOf(ids)})`.mapWith(
      (text: string): Partial<Record<string, ListedMachine>> => JSON.parse(text),
    );
  const listing = await db
    .select({ listedAt, expiresAt, nextAt, error, wanted })
    .from(cloudListings)
    .where(listingOf(account))
    .get();
  const recent = listing && now < listing.expiresAt ? listing : undefined;
  return (id) => ({
    account: account.name,
    listedAt: recent?.listedAt ?? null,
    machine: recent?.wanted[id] ?? null,
    error: listing?.error ?? null,
    nextAt: Math.max(listing?.nextAt ?? 0, account.throttledUntil ?? 0),
  });
}

/** Fails if another request is listing the account, or has just done so. */
export function claimListing(db: Db, account: CloudAccount, now: number, nextAt: number): Statement[] {
  const { cluster, name, fingerprint } = account;
  const set = { nextAt, fingerprint, expiresAt: sql`iif(fingerprint = ${fingerprint}, expires_at, 0)` };
  return [
    requireThat(db, sql`not exists (select 1 from ${cloudListings} where ${listingOf(account)} and next_at > ${now})`),
    unlessClusterGone(
      cluster,
      db
        .insert(cloudListings)
        .values({ cluster, account: name, fingerprint, nextAt, expiresAt: 0, machines: "{}" })
        .onConflictDoUpdate({ target: [cloudListings.cluster, cloudListings.account], set }),
    ),
  ];
}

export function saveListing(
  db: Db,
  account: CloudAccount,
  change: Partial<typeof cloudListings.$inferSelect>,
): Statement {
  return db.update(cloudListings).set(change).where(listingOf(account));
}

export function deleteListing(db: Db, { cluster, name }: CloudAccount): Statement {
  return db.delete(cloudListings).where(and(eq(cloudListings.cluster, cluster), eq(cloudListings.account, name)));
}
