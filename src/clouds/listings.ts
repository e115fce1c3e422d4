import { commit } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { limits } from "../lib/limits.ts";
import { CloudError, orCloudError } from "../providers/cloud.ts";
import { connectAccount } from "./accounts.ts";
import { listingTerms, type Sighting } from "./rules/verification.ts";
import { type CloudAccount, updateCloudAccount } from "./store/accounts.ts";
import { claimListing, readSightings, saveListing } from "./store/listings.ts";

// However many machines ask, real or made up, an account is listed once in an interval, and never asked by id.

/** In case the request that is listing dies. */
const CLAIM_MS = 60_000;

async function listMachines({ keyring }: Services, account: CloudAccount): Promise<string[]> {
  const members: string[] = [];
  let size = 0;
  for await (const { id, ...machine } of (await connectAccount(keyring, account)).listAddressed()) {
    if (machine.state === "terminated") continue;
    const member = `${JSON.stringify(id)}:${JSON.stringify(machine)}`;
    size += member.length + 1;
    if (size > limits.cloudListingBytes) throw new CloudError(`it has over ${members.length} machines`, "refused");
    members.push(member);
  }
  return members;
}

async function refresh(services: Services, account: CloudAccount): Promise<void> {
  const { db } = services;
  const listedAt = Date.now();
  if (!(await commit(db, claimListing(db, account, listedAt, listedAt + CLAIM_MS)))) return;
  const found = await orCloudError(listMachines(services, account));
  const now = Date.now();
  if (found instanceof CloudError) {
    const { message: error, retryAfterSeconds } = found;
    const nextAt = now + Math.max(retryAfterSeconds ?? 0, limits.cloudBackoff.firstSeconds) * 1000;
    const throttle = retryAfterSeconds ? [updateCloudAccount(db, account, { throttledUntil: nextAt })] : [];
    await commit(db, [saveListing(db, account, { error, nextAt }), ...throttle]);
  } else {
    const machines = `{${found.join()}}`;
    await commit(db, [
      saveListing(db, account, { error: null, listedAt, machines, ...listingTerms(found.length, now) }),
    ]);
  }
}

/** By machine id. The account is listed anew if that is due, unless the last list is enough for `isEnough`. */
export async function sightMachines(
  services: Services,
  account: CloudAccount,
  ids: string[],
  isEnough: (sighting: Sighting) => boolean,
): Promise<(id: string) => Sighting> {
  const known = await readSightings(services.db, account, ids, Date.now());
  if (ids.map(known).every((sighting) => isEnough(sighting) || Date.now() < sighting.nextAt)) return known;
  await refresh(services, account);
  return readSightings(services.db, account, ids, Date.now());
}
