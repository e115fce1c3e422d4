import type { PolicyPatch } from "../backups/policy.ts";
import type { AccountRequest } from "../clouds/accounts.ts";
import { listCloudAccounts } from "../clouds/store/accounts.ts";
import { kubeadmWarnings } from "../clusters/rules/kubeadm/warnings.ts";
import { type Cluster, clusterNotFound, findCluster } from "../db/clusters.ts";
import type { Services } from "../db/services.ts";
import type { DnsRequest } from "../endpoints/dns.ts";
import type { PoolRequest } from "../endpoints/pools.ts";
import type { ReservedIpRequest } from "../endpoints/reserved-ip.ts";
import { checkSettings, type GivenPatch } from "../lifecycle/settings.ts";
import type { PoolPatch } from "../machine-pools/save.ts";
import { readPools } from "../machine-pools/store.ts";
import * as documents from "./documents.ts";
import { type Comparison, type Step, type Subject, stepFor } from "./plan.ts";

type ByName<Request> = Record<string, Request> | undefined;

export interface ClusterFile {
  cluster?: GivenPatch | undefined;
  providers?: ByName<AccountRequest>;
  backupPolicy?: PolicyPatch | undefined;
  manifests?: ByName<documents.ManifestRequest>;
  reservedIP?: ReservedIpRequest | undefined;
  pools?: ByName<PoolRequest>;
  dns?: DnsRequest | undefined;
  machinePools?: ByName<PoolPatch>;
}

export interface Context {
  name: string;
  reachedAt: string;
  /** A cluster's settings, under the names that a file has for them. */
  view(cluster: Cluster): object;
}

/**
 * What saving each document would do, or the first refusal. Nothing is stored. The steps are in the order in which
 * to save them: machine pools come last, so that no machine boots before the rest is there.
 */
export async function checkFile(
  services: Services,
  { name, reachedAt, view }: Context,
  file: ClusterFile,
): Promise<Step[]> {
  const { db } = services;
  const [saved, accounts, pools] = await Promise.all([
    findCluster(db, name),
    listCloudAccounts(db, name),
    readPools(db, name),
  ]);
  const steps: Step[] = [];
  let cluster = saved;
  if (file.cluster) {
    const patch = file.cluster;
    const compare = async (): Promise<Comparison> => {
      cluster = await checkSettings(services, name, saved, patch);
      return {
        before: saved && view(saved),
        after: view(cluster),
        warnings: kubeadmWarnings(cluster.bootstrap, patch.kubeadm),
      };
    };
    steps.push(await stepFor({ kind: "cluster", name }, compare));
  }
  if (!cluster) throw clusterNotFound(name);

  const draft: documents.Draft = {
    ...{ services, cluster, pools, reachedAt },
    accounts: new Map(accounts.map((account) => [account.name, account])),
    poolNames: new Set(pools.map(({ pool }) => pool.name)),
  };
  const one = async <Request>(
    kind: Subject["kind"],
    given: Request | undefined,
    compare: (draft: documents.Draft, request: Request) => Promise<Comparison>,
  ): Promise<void> => {
    if (given) steps.push(await stepFor({ kind, name: null }, () => compare(draft, given)));
  };
  const each = async <Request>(
    kind: Subject["kind"],
    given: ByName<Request>,
    compare: (draft: documents.Draft, name: string, request: Request) => Promise<Comparison>,
  ): Promise<void> => {
    for (const [own, request] of Object.entries(given ?? {})) {
      steps.push(await stepFor({ kind, name: own }, () => compare(draft, own, request)));
    }
  };
  await each("provider", file.providers, documents.compareAccount);
  await one("backup-policy", file.backupPolicy, (_, patch) =>
    documents.comparePolicy(draft, saved?.backupPolicy ?? null, patch),
  );
  await each("manifest", file.manifests, documents.compareManifest);
  await one("reserved-ip", file.reservedIP, documents.compareReservedIp);
  await each("pool", file.pools, documents.compareBalancer);
  await one("dns", file.dns, documents.compareDns);
  await each("machine-pool", file.machinePools, documents.compareMachinePool);
  return steps;
}
