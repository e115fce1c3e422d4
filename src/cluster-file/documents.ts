import { download } from "../addons/download.ts";
import { checkIsAdmins, planSaving } from "../addons/manifests.ts";
import { findManifest, type Manifest } from "../addons/store.ts";
import { checkPolicy, type PolicyPatch, policyWarnings } from "../backups/policy.ts";
import { findCredentials } from "../backups/secrets.ts";
import { type AccountRequest, checkAccount, credentialsOf } from "../clouds/accounts.ts";
import type { CloudAccount } from "../clouds/store/accounts.ts";
import type { BackupPolicy } from "../clusters/rules/backup-settings.ts";
import type { Cluster } from "../db/clusters.ts";
import type { Services } from "../db/services.ts";
import { checkDns, type DnsRequest, dnsKey } from "../endpoints/dns.ts";
import { openDnsToken } from "../endpoints/dns-token.ts";
import { checkPool as checkBalancer, type PoolRequest } from "../endpoints/pools.ts";
import { checkReservedIp, isAsSaved, type ReservedIpRequest, reservedIpKey } from "../endpoints/reserved-ip.ts";
import type { DnsSpec } from "../endpoints/rules/dns.ts";
import { findBinding } from "../endpoints/store/bindings.ts";
import { limits } from "../lib/limits.ts";
import { differs, withSortedKeys } from "../lib/objects.ts";
import { Problem } from "../lib/problem.ts";
import { utf8 } from "../lib/secrets/bytes.ts";
import { findPool } from "../machine-pools/edit.ts";
import { checkPool, type PoolPatch, patchPool, poolWarnings, type Settings } from "../machine-pools/save.ts";
import type { StoredPool } from "../machine-pools/store.ts";
import { orCloudError } from "../providers/cloud.ts";
import { type Comparison, withCredentials } from "./plan.ts";

// Each kind of document, checked as its own route would check it, against the cluster as the file would leave it.

export interface Draft {
  services: Services;
  cluster: Cluster;
  accounts: Map<string, CloudAccount>;
  pools: StoredPool[];
  /** Of the pools that there would be. */
  poolNames: Set<string>;
  reachedAt: string;
}

function accountNamed({ accounts }: Draft, name: string): CloudAccount {
  const account = accounts.get(name);
  if (account) return account;
  throw new Problem("provider_not_found", `Neither the file nor the cluster has a cloud account named ${name}.`);
}

export async function compareAccount(draft: Draft, name: string, request: AccountRequest): Promise<Comparison> {
  const { services, cluster } = draft;
  const { account, existing } = await checkAccount(services, cluster.name, name, request);
  draft.accounts.set(name, account);
  const view = ({ type, region, endpoint }: CloudAccount): object => ({ type, region, endpoint });
  const opened = (one: CloudAccount): Promise<unknown> => orCloudError(credentialsOf(services.keyring, one));
  const areNew = !existing || differs(await opened(existing), await opened(account));
  return withCredentials({ before: existing && view(existing), after: view(account) }, areNew);
}

/** `saved` is null for a new cluster, which may start with a policy. */
export async function comparePolicy(draft: Draft, saved: BackupPolicy | null, patch: PolicyPatch): Promise<Comparison> {
  const { services, cluster } = draft;
  const policy = await checkPolicy(services, cluster, patch);
  const view = ({ createdAt: _, ...settings }: BackupPolicy): object => settings;
  const given = patch.storage?.credentials;
  const stored = policy.storage && (await findCredentials(services, cluster.name, policy.storage));
  const areNew = given !== undefined && differs(withSortedKeys(given), withSortedKeys(stored));
  const comparison = withCredentials({ before: saved ? view(saved) : undefined, after: view(policy) }, areNew);
  return { ...comparison, warnings: policyWarnings(cluster, policy) };
}

export interface ManifestRequest {
  content?: string | undefined;
  url?: string | undefined;
  sha256?: string | undefined;
  prune?: boolean | undefined;
}

export async function compareManifest(draft: Draft, name: string, request: ManifestRequest): Promise<Comparison> {
  const { services, cluster } = draft;
  const { content, url, sha256, prune = false } = request;
  checkIsAdmins(cluster, name);
  const view = (one: Manifest): object => ({
    text: one.digest.slice(0, 12),
    url: one.source?.url,
    pruning: one.prune || null,
  });
  const saved = await findManifest(services.db, cluster.name, name);
  const before = saved && view(saved);
  const source = url && sha256 ? { url, sha256 } : undefined;
  const isKnown = source ? source.sha256 === saved?.source?.sha256 && !prune : content === undefined;
  if (before && isKnown) return { before, after: before };
  const text = source ? await download(services, source, limits.manifestBytes) : content;
  if (text === undefined) throw new Problem("invalid_request", "A new manifest needs its objects.");
  if (utf8(text).length > limits.manifestBytes) {
    throw new Problem("body_too_large", `A manifest may have ${limits.manifestBytes / 1024} KiB.`);
  }
  const { manifest, warnings } = await planSaving(services, { cluster: cluster.name, name, text, source, prune });
  return { before, after: view(manifest), warnings };
}

export async function compareReservedIp(draft: Draft, request: ReservedIpRequest): Promise<Comparison> {
  await checkReservedIp(draft.services, accountNamed(draft, request.provider), request.address);
  const saved = await findBinding(draft.services.db, reservedIpKey(draft.cluster.name));
  const before = saved && { provider: saved.account, address: saved.state.address ?? "auto" };
  return { before, after: before && isAsSaved(saved, request) ? before : request };
}

export async function compareBalancer(draft: Draft, name: string, request: PoolRequest): Promise<Comparison> {
  const spec = await checkBalancer(draft.services, accountNamed(draft, request.provider), request);
  const saved = await findBinding(draft.services.db, { cluster: draft.cluster.name, kind: "Pool", name });
  return {
    before: saved && { provider: saved.account, ...saved.spec },
    after: { provider: request.provider, ...spec },
  };
}

export async function compareDns({ services, cluster }: Draft, request: DnsRequest): Promise<Comparison> {
  const spec = await checkDns(services, cluster.name, request);
  const saved = (await findBinding(services.db, dnsKey(cluster.name)))?.spec;
  const view = ({ name, zoneId, endpoint }: DnsSpec): object => ({ name, zoneID: zoneId, endpoint });
  const stored = saved && (await openDnsToken(services.keyring, cluster.name, saved));
  const areNew = request.credentials !== undefined && request.credentials.token !== stored;
  return withCredentials({ before: saved && view(saved), after: view(spec) }, areNew);
}

function viewOfPool({ account, spec }: Settings): object {
  const { blueprint, reachedAt, url, zones, ...rest } = spec;
  const { digest, ...parts } = blueprint;
  const where = { url, reachedAt: url ? null : reachedAt, zones: zones.length > 0 ? zones : null };
  return { provider: account, ...rest, ...where, ...Object(withSortedKeys(parts)), templateDigest: digest };
}

export async function compareMachinePool(draft: Draft, name: string, patch: PoolPatch): Promise<Comparison> {
  const { cluster, pools, poolNames, reachedAt } = draft;
  const saved = findPool(pools, name);
  const settings = await patchPool(saved?.pool, patch, reachedAt);
  checkPool(cluster, accountNamed(draft, settings.account), saved, settings, poolNames.add(name).size - 1);
  return {
    before: saved && viewOfPool(saved.pool),
    after: viewOfPool(settings),
    warnings: poolWarnings(cluster, settings.spec),
  };
}
