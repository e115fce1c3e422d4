import { clusterNotFound } from "../db/clusters.ts";
import { commit, type Db } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { requireFetchable } from "../lib/fetchable.ts";
import { Problem } from "../lib/problem.ts";
import { type Keyring, sign } from "../lib/secrets/keyring.ts";
import { reseal, seal, tryUnseal, type UnsealError } from "../lib/secrets/sealing.ts";
import { describeIssues } from "../lib/shape.ts";
import { isSameScope, type Scope } from "../nodes/rules/cloud-record.ts";
import type { Node } from "../nodes/store/nodes.ts";
import { type Cloud, CloudError, orCloudError } from "../providers/cloud.ts";
import { providers } from "../providers/index.ts";
import type { ProviderType } from "../providers/rules/types.ts";
import { titleOf } from "./rules/bindings.ts";
import {
  type CloudAccount,
  deleteCloudAccount,
  findBindingOn,
  findCloudAccount,
  findMachinePoolOn,
  requireUnbound,
  saveCloudAccount,
  updateCloudAccount,
} from "./store/accounts.ts";
import { deleteListing } from "./store/listings.ts";

type Address = Pick<CloudAccount, "cluster" | "name" | "endpoint">;

/** The endpoint is part of the seal, so not even a write to the database can send the credentials elsewhere. */
function placeOf({ cluster, name, endpoint }: Address): string {
  return JSON.stringify(["cloud account", cluster, name, endpoint]);
}

function openCredentials(keyring: Keyring, account: CloudAccount): Promise<string | UnsealError> {
  return tryUnseal(keyring, placeOf(account), account.sealedCredentials);
}

export async function credentialsOf(keyring: Keyring, account: CloudAccount): Promise<unknown> {
  const credentials = await openCredentials(keyring, account);
  if (typeof credentials === "string") return JSON.parse(credentials);
  throw new CloudError(`save its credentials again: ${credentials.message}`, "refused");
}

export async function connectAccount(keyring: Keyring, account: CloudAccount): Promise<Cloud> {
  return providers[account.type].connect(await credentialsOf(keyring, account), account);
}

function credentialsRefused(why: string): Problem {
  return new Problem("credentials_refused", `The cloud refused: ${why}. Check the credentials and their permissions.`);
}

/** A cloud call on an admin's behalf, whose failure is the admin's to hear about. */
export async function tryCloud<T>(call: Promise<T>, refused = credentialsRefused): Promise<T> {
  const result = await orCloudError(call);
  if (!(result instanceof CloudError)) return result;
  if (result.fault === "refused") throw refused(result.message);
  const detail = `The cloud gave no usable answer: ${result.message}. Check the endpoint, or try again.`;
  throw new Problem("cloud_unreachable", detail, result.retryAfterSeconds);
}

export function machineIdIn(account: CloudAccount, providerId: string | null): string | undefined {
  return providerId === null ? undefined : providers[account.type].machineId(providerId, account);
}

export function scopeOf({ fingerprint, identity }: CloudAccount): Scope {
  return { fingerprint, identity };
}

/** The account that has seen the node's machine; until one has, every account that might. */
export function accountsFor(node: Pick<Node, "providerId" | "cloud">, accounts: CloudAccount[]): CloudAccount[] {
  const covering = accounts.filter((account) => machineIdIn(account, node.providerId) !== undefined);
  const witness = covering.find((account) => node.cloud && isSameScope(node.cloud.scope, scopeOf(account)));
  return witness ? [witness] : covering;
}

/** Moves credentials off a secret that is being rotated out. */
export async function resealAccounts({ db, keyring }: Services, accounts: CloudAccount[]): Promise<void> {
  for (const account of accounts) {
    const sealedCredentials = await reseal(keyring, placeOf(account), account.sealedCredentials);
    if (sealedCredentials) await commit(db, [updateCloudAccount(db, account, { sealedCredentials })]);
  }
}

export interface AccountRequest {
  type: ProviderType;
  credentials?: unknown;
  region?: string | null | undefined;
  endpoint?: string | null | undefined;
}

async function credentialsFor(
  keyring: Keyring,
  { type, credentials }: AccountRequest,
  before: CloudAccount | undefined,
  endpoint: string | null,
): Promise<string> {
  if (credentials !== undefined) {
    const parsed = providers[type].credentials.safeParse(credentials);
    if (parsed.success) return JSON.stringify(parsed.data);
    throw new Problem("invalid_request", `These are not ${type} credentials: ${describeIssues(parsed.error)}`);
  }
  if (!before) throw new Problem("invalid_request", `A new ${type} account needs credentials.`);
  if (endpoint !== before.endpoint) {
    throw new Problem("invalid_endpoint", "The endpoint can change only together with the credentials. Send both.");
  }
  const stored = await openCredentials(keyring, before);
  if (typeof stored === "string") return stored;
  throw new Problem("invalid_request", `Send the credentials too. The stored value is unreadable: ${stored.message}.`);
}

async function refuseIfBound(db: Db, account: CloudAccount): Promise<void> {
  const [binding, pool] = await Promise.all([findBindingOn(db, account), findMachinePoolOn(db, account)]);
  const user = binding ? titleOf(binding) : pool && `machine pool ${pool}`;
  if (user) throw new Problem("provider_in_use", `Account ${account.name} is used by ${user}. Delete that first.`);
}

async function tryAccount(services: Services, account: CloudAccount, credentials: unknown): Promise<void> {
  const provider = providers[account.type];
  const urls = { endpoint: account.endpoint, ...provider.urlsIn?.(credentials, account) };
  for (const [field, url] of Object.entries(urls)) if (url) requireFetchable(services, `The ${field}`, url);
  // These very credentials have been tried, and the cloud has asked to be left alone.
  if (account.updatedAt < (account.throttledUntil ?? 0)) return;

  const cloud = provider.connect(credentials, account);
  if (cloud.discoverUrl) {
    const what = "The account needs an endpoint. The catalog's compute service";
    requireFetchable(services, what, await tryCloud(cloud.discoverUrl()));
  }
  await tryCloud(cloud.showsAnyMachine());
}

export interface CheckedAccount {
  account: CloudAccount;
  existing: CloudAccount | undefined;
}

/** The account as the request would leave it, once the cloud has taken its credentials. Nothing is stored. */
export async function checkAccount(
  services: Services,
  cluster: string,
  name: string,
  request: AccountRequest,
): Promise<CheckedAccount> {
  const { db, keyring } = services;
  const { type } = request;
  const existing = await findCloudAccount(db, cluster, name);
  const before = existing?.type === type ? existing : undefined;
  const { region = before?.region ?? null, endpoint = before?.endpoint ?? null } = request;
  const credentials = await credentialsFor(keyring, request, before, endpoint);
  const { exampleRegion } = providers[type];
  if (exampleRegion && region === null) {
    throw new Problem("invalid_request", `An account of type ${type} needs a region, such as ${exampleRegion}.`);
  }

  // Keyed, so that a copy of the database cannot be used to test guesses at the credentials.
  const fingerprint = (await sign(keyring.current, JSON.stringify([type, region, endpoint, credentials]))).slice(0, 16);
  const unchanged = before?.fingerprint === fingerprint ? before : undefined;
  const account: CloudAccount = {
    ...{ cluster, name, type, region, endpoint, fingerprint },
    sealedCredentials: await seal(keyring, placeOf({ cluster, name, endpoint }), credentials),
    identity: unchanged?.identity ?? null,
    throttledUntil: unchanged?.throttledUntil ?? null,
    updatedAt: Date.now(),
    lastFullSurveyAt: null,
    failures: 0,
    lastError: null,
    backoffUntil: null,
  };
  if (existing && !before) await refuseIfBound(db, existing);
  await tryAccount(services, account, JSON.parse(credentials));
  return { account, existing };
}

export async function saveAccount(
  services: Services,
  cluster: string,
  name: string,
  request: AccountRequest,
): Promise<CloudAccount> {
  const { db } = services;
  const { account, existing } = await checkAccount(services, cluster, name, request);
  const { type, region, endpoint } = account;
  const replaced = existing?.type === type ? undefined : existing;
  const evidence = { account: name, type, region, endpoint };
  const event = { reason: "ProviderSaved", message: `Saved cloud account ${name}.`, evidence } as const;
  const statements = [
    ...(replaced ? [requireUnbound(db, replaced)] : []),
    saveCloudAccount(db, account),
    ...insertEvents(db, cluster, [event], account.updatedAt),
  ];
  if (await commit(db, statements)) return account;
  if (replaced) await refuseIfBound(db, replaced);
  throw clusterNotFound(cluster);
}

export async function getAccount(db: Db, cluster: string, name: string): Promise<CloudAccount> {
  const account = await findCloudAccount(db, cluster, name);
  if (account) return account;
  throw new Problem("provider_not_found", `Cluster ${cluster} has no cloud account named ${name}.`);
}

export async function deleteAccount(db: Db, cluster: string, name: string): Promise<CloudAccount> {
  const account = await getAccount(db, cluster, name);
  const message = `Deleted cloud account ${account.name}. The nodes that it covered are kept.`;
  const event = { reason: "ProviderDeleted", message, evidence: { account: account.name } } as const;
  const events = insertEvents(db, account.cluster, [event], Date.now());
  const deletions = [deleteCloudAccount(db, account), deleteListing(db, account)];
  if (await commit(db, [requireUnbound(db, account), ...deletions, ...events])) return account;
  await refuseIfBound(db, account);
  throw new Problem("busy", `Account ${account.name} changed while it was being deleted. Try again.`, 1);
}
