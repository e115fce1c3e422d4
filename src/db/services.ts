import { isOffCloudflare } from "../lib/fetchable.ts";
import { isLocation, type LocationHint } from "../lib/locations.ts";
import { Problem } from "../lib/problem.ts";
import { type Keyring, openKeyring } from "../lib/secrets/keyring.ts";
import { type Db, openDb } from "./db.ts";

export interface Env {
  DB: D1Database;
  BACKUPS?: R2Bucket;
  /** Without it, an order waits for the next heartbeat, and no node is told the long interval. */
  DOORBELLS?: DurableObjectNamespace;
  /** Where Durable Objects go. */
  HEARTBEAT_LOCATION?: string;
  ADMIN_TOKEN?: string;
  ROLLCALL_SECRET?: string;
  /** The secret being rotated out. */
  ROLLCALL_PREVIOUS_SECRET?: string;
  /** Set to "true" by `rollcall serve`. */
  LOCAL_SERVER?: string;
}

/** What routes and reconcilers work with. */
export interface Services {
  db: Db;
  /** Undefined in a deployment that has no R2. */
  r2: R2Bucket | undefined;
  /** Each cluster's own. Undefined in a deployment without the binding. */
  doorbellOf: ((cluster: string) => Pick<Fetcher, "fetch">) | undefined;
  keyring: Keyring;
  adminToken: string;
  /** It runs on somebody's machine, and can fetch what that machine can. */
  isLocalServer: boolean;
}

/** Near the database, if its location is set. */
export function placement({ HEARTBEAT_LOCATION }: Env): { locationHint: LocationHint | undefined } {
  const location = HEARTBEAT_LOCATION?.trim();
  return { locationHint: isLocation(location) ? location : undefined };
}

/** `reachedAt` is the request's URL, which gives away a local runtime that set nothing, such as `wrangler dev`. */
export async function openServices(env: Env, reachedAt?: string): Promise<Services> {
  // `echo ... | wrangler secret put` can leave a newline, which no header could match.
  const adminToken = env.ADMIN_TOKEN?.trim();
  const secret = env.ROLLCALL_SECRET?.trim();
  if (!adminToken || !secret) {
    const missing = [adminToken ? [] : "ADMIN_TOKEN", secret ? [] : "ROLLCALL_SECRET"].flat();
    const cure = missing.map((name) => `wrangler secret put ${name}`).join(" && ");
    throw new Problem("not_configured", `Rollcall needs ${missing.join(" and ")} to be set. Run: ${cure}`);
  }
  const keyring = await openKeyring(secret, env.ROLLCALL_PREVIOUS_SECRET?.trim());
  const isLocalServer = env.LOCAL_SERVER === "true" || (reachedAt !== undefined && isOffCloudflare(reachedAt));
  const { DOORBELLS } = env;
  const doorbellOf = DOORBELLS && ((cluster: string) => DOORBELLS.getByName(cluster, placement(env)));
  return { db: openDb(env.DB), r2: env.BACKUPS, doorbellOf, keyring, adminToken, isLocalServer };
}
