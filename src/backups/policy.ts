import type { BackupPolicy, Bucket, Retention } from "../clusters/rules/backup-settings.ts";
import { defaultBackupPolicy } from "../clusters/rules/backup-settings.ts";
import type { Cluster } from "../db/clusters.ts";
import { getCluster, updateSettings } from "../db/clusters.ts";
import type { Statement } from "../db/db.ts";
import { commit, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { requireFetchable } from "../lib/fetchable.ts";
import { differs } from "../lib/objects.ts";
import { Problem } from "../lib/problem.ts";
import { randomHex } from "../lib/secrets/bytes.ts";
import type { AwsCredentials } from "../providers/aws/query.ts";
import { checkRecipient, saveCredentials } from "./secrets.ts";
import { openStore } from "./storage/open.ts";
import { s3Store } from "./storage/s3.ts";

/** An omitted field is left as it is, and null puts back its default. */
export interface PolicyPatch {
  everySeconds?: number | null | undefined;
  keep?: { [Kind in keyof Retention]?: number | undefined } | null | undefined;
  storage?: (Bucket & { credentials?: AwsCredentials | undefined }) | null | undefined;
  recipient?: string | null | undefined;
}

function patched(before: BackupPolicy, { everySeconds, keep, storage, recipient }: PolicyPatch): BackupPolicy {
  const kept = keep === null ? defaultBackupPolicy.keep : before.keep;
  const bucket = storage && {
    endpoint: storage.endpoint,
    bucket: storage.bucket,
    region: storage.region,
    prefix: storage.prefix,
  };
  return {
    everySeconds: everySeconds === null ? defaultBackupPolicy.everySeconds : (everySeconds ?? before.everySeconds),
    keep: { last: keep?.last ?? kept.last, daily: keep?.daily ?? kept.daily, weekly: keep?.weekly ?? kept.weekly },
    storage: bucket === undefined ? before.storage : bucket,
    recipient: recipient === undefined ? before.recipient : recipient,
    createdAt: before.createdAt,
  };
}

/** Begins an upload and gives it up, which leaves nothing behind. */
export async function tryStorage(
  services: Services,
  cluster: string,
  storage: Bucket | null,
  credentials?: AwsCredentials,
): Promise<void> {
  if (storage) requireFetchable(services, "The bucket", storage.endpoint);
  const store = storage && credentials ? s3Store(storage, credentials) : await openStore(services, cluster, storage);
  const key = `${storage?.prefix ?? ""}${cluster}/trial-${randomHex(8)}`;
  await store.abortUpload(key, await store.beginUpload(key));
}

function policyWrites({ db }: Services, cluster: Cluster, backupPolicy: BackupPolicy | null): Statement[] {
  const event = backupPolicy
    ? ({
        reason: "BackupPolicySaved",
        message: `Backups are taken every ${backupPolicy.everySeconds} s.`,
        evidence: { ...backupPolicy },
      } as const)
    : ({ reason: "BackupPolicyDeleted", message: "No more backups are taken. Those that exist are kept." } as const);
  return [...updateSettings(db, cluster, { backupPolicy }), ...insertEvents(db, cluster.name, [event], Date.now())];
}

/** The policy as the patch would leave it, once its storage has been tried. Nothing is stored. */
export async function checkPolicy(services: Services, cluster: Cluster, patch: PolicyPatch): Promise<BackupPolicy> {
  if (patch.recipient) checkRecipient(patch.recipient);
  if (cluster.bootstrap !== "kubeadm")
    throw new Problem(
      "cannot_back_up",
      "The cluster's bootstrap is none, so its agents never touch etcd. Set it to kubeadm.",
    );
  const policy = patched(cluster.backupPolicy ?? { ...defaultBackupPolicy, createdAt: Date.now() }, patch);
  if (patch.storage !== undefined || !cluster.backupPolicy)
    await tryStorage(services, cluster.name, policy.storage, patch.storage?.credentials);
  return policy;
}

export function savePolicy(services: Services, name: string, patch: PolicyPatch): Promise<BackupPolicy> {
  const { db } = services;
  return untilCommitted(async () => {
    const cluster = await getCluster(db, name);
    const policy = await checkPolicy(services, cluster, patch);
    const credentials = patch.storage?.credentials;
    const statements = [
      ...(differs(policy, cluster.backupPolicy) ? policyWrites(services, cluster, policy) : []),
      ...(policy.storage && credentials ? await saveCredentials(services, name, policy.storage, credentials) : []),
    ];
    return (await commit(db, statements)) ? policy : undefined;
  });
}

export function getPolicy({ name, backupPolicy }: Cluster): BackupPolicy {
  if (backupPolicy) return backupPolicy;
  const cause = `The cluster ${name} has no backup policy.`;
  throw new Problem("backup_policy_not_found", {
    http: `${cause} Save one with PUT /v1/clusters/${name}/backup-policy.`,
    command: `${cause} Make one with: rollcall create backup-policy`,
  });
}

export function deletePolicy(services: Services, name: string): Promise<BackupPolicy> {
  return untilCommitted(async () => {
    const cluster = await getCluster(services.db, name);
    const policy = getPolicy(cluster);
    return (await commit(services.db, policyWrites(services, cluster, null))) ? policy : undefined;
  });
}

/** What a new cluster starts with. */
export function policyAtCreation({ r2 }: Services, { bootstrap, createdAt }: Cluster): BackupPolicy | null {
  return r2 && bootstrap === "kubeadm" ? { ...defaultBackupPolicy, createdAt } : null;
}

export function policyWarnings({ recovery }: Cluster, policy: BackupPolicy | null): string[] {
  if (!recovery.automatic) return [];
  const onlySurvivor = "so automatic recovery works only while a control-plane node survives.";
  if (!policy) return [`The cluster has no backup policy, ${onlySurvivor}`];
  if (policy.recipient) return [`Only you have the backups' key, ${onlySurvivor}`];
  return policy.everySeconds < recovery.maxBackupAgeSeconds
    ? []
    : ["Backups are further apart than recovery.maxBackupAgeSeconds, so automatic recovery may find none to use."];
}
