import { Encrypter, generateX25519Identity, identityToRecipient } from "age-encryption";
import type { Bucket } from "../clusters/rules/backup-settings.ts";
import type { Statement } from "../db/db.ts";
import { commit, untilCommitted } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { Problem } from "../lib/problem.ts";
import { canUnseal, reseal, seal, tryUnseal, unseal } from "../lib/secrets/sealing.ts";
import type { AwsCredentials } from "../providers/aws/query.ts";
import { awsCredentials } from "../providers/aws/query.ts";
import type { Backup } from "./rules/backup.ts";
import { findBackup } from "./store/backups.ts";
import { findRestore } from "./store/restores.ts";
import { readSecrets, replaceSeal, requireSecretCount, saveSecret } from "./store/secrets.ts";

// A cluster's age keys, each under its recipient, and its buckets' credentials. No key is ever replaced or deleted.

const KEY = "key ";
const placeOf = (cluster: string, name: string): string => JSON.stringify(["backup secret", cluster, name]);
const nameOfBucket = ({ endpoint, bucket }: Bucket): string => `bucket ${endpoint}/${bucket}`;

async function findSecret({ db, keyring }: Services, cluster: string, name: string): Promise<string | undefined> {
  const secret = (await readSecrets(db, cluster)).find((candidate) => candidate.name === name);
  const text = secret && (await tryUnseal(keyring, placeOf(cluster, name), secret.sealed));
  return typeof text === "string" ? text : undefined;
}

/** The recipients whose keys Rollcall holds, and can open. */
export async function heldRecipients({ db, keyring }: Services, cluster: string): Promise<string[]> {
  const keys = (await readSecrets(db, cluster)).filter(
    ({ name, sealed }) => name.startsWith(KEY) && canUnseal(keyring, sealed),
  );
  return keys.map(({ name }) => name.slice(KEY.length));
}

/** Makes a key the first time, and if ROLLCALL_SECRET no longer opens the one before. */
export function ownRecipient(services: Services, cluster: string): Promise<string> {
  const { db, keyring } = services;
  return untilCommitted(async () => {
    const { length } = await readSecrets(db, cluster);
    const [held] = await heldRecipients(services, cluster);
    if (held) return held;
    const identity = await generateX25519Identity();
    const recipient = await identityToRecipient(identity);
    const name = KEY + recipient;
    const sealed = await seal(keyring, placeOf(cluster, name), identity);
    const isSaved = await commit(db, [
      requireSecretCount(db, cluster, length),
      saveSecret(db, { cluster, name, sealed }),
    ]);
    return isSaved ? recipient : undefined;
  });
}

export async function heldIdentities(services: Services, cluster: string): Promise<string[]> {
  const recipients = await heldRecipients(services, cluster);
  const identities = await Promise.all(recipients.map((recipient) => findSecret(services, cluster, KEY + recipient)));
  return identities.filter((identity) => identity !== undefined);
}

/** A typing mistake would otherwise show only when a node first tries to encrypt. */
export function checkRecipient(recipient: string): void {
  try {
    new Encrypter().addRecipient(recipient);
  } catch {
    throw new Problem("invalid_key", "The recipient's checksum is wrong. Copy it again from 'age-keygen -y KEY_FILE'.");
  }
}

/** Of the keys in an identity file, the one that opens the backup, sealed for the length of a restore. */
export async function sealOwnersKey(
  { keyring }: Services,
  cluster: string,
  file: string,
  backup: Backup,
): Promise<string> {
  const identities = file.match(/\bAGE-SECRET-KEY-1[0-9A-Z]{58}\b/g) ?? [];
  for (const identity of identities) {
    const recipient = await identityToRecipient(identity).catch(() => undefined);
    if (recipient === backup.recipient) return seal(keyring, placeOf(cluster, "restore"), identity);
  }
  const found = identities.length === 0 ? "holds no AGE-SECRET-KEY-1 line" : "has no key that opens this backup";
  throw new Problem(
    "invalid_key",
    `The identity ${found}. The backup ${backup.id} is encrypted to ${backup.recipient}.`,
  );
}

/** Empty if it can no longer be opened, which the node then reports. */
export async function identityForRestore(services: Services, cluster: string, restoreId: string): Promise<string> {
  const { db, keyring } = services;
  const { sealedIdentity, backupId } = (await findRestore(db, cluster, restoreId)) ?? {};
  if (sealedIdentity && canUnseal(keyring, sealedIdentity))
    return unseal(keyring, placeOf(cluster, "restore"), sealedIdentity);
  const backup = await findBackup(db, cluster, backupId ?? "");
  return (await findSecret(services, cluster, KEY + backup?.recipient)) ?? "";
}

export async function findCredentials(
  services: Services,
  cluster: string,
  bucket: Bucket,
): Promise<AwsCredentials | undefined> {
  const text = await findSecret(services, cluster, nameOfBucket(bucket));
  return text === undefined ? undefined : awsCredentials.parse(JSON.parse(text));
}

/** In a list, since a statement is a thenable, and would run as it was returned. */
export async function saveCredentials(
  { db, keyring }: Services,
  cluster: string,
  bucket: Bucket,
  credentials: AwsCredentials,
): Promise<Statement[]> {
  const name = nameOfBucket(bucket);
  const sealed = await seal(keyring, placeOf(cluster, name), JSON.stringify(credentials));
  return [saveSecret(db, { cluster, name, sealed })];
}

/** Moves them off a secret that is being rotated out. */
export async function resealBackupSecrets({ db, keyring }: Services, cluster: string): Promise<void> {
  if (keyring.all.length === 1) return;
  const statements: Statement[] = [];
  for (const secret of await readSecrets(db, cluster)) {
    const sealed = await reseal(keyring, placeOf(cluster, secret.name), secret.sealed);
    if (sealed) statements.push(replaceSeal(db, secret, sealed));
  }
  await commit(db, statements);
}
