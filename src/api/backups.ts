import { z } from "@hono/zod-openapi";
import { backupStatuses } from "../backups/rules/backup.ts";
import { backupCauses } from "../kubeadm/rules/state.ts";
import { parseCloudEndpoint } from "../lib/addresses.ts";
import { limits } from "../lib/limits.ts";
import { versionShape } from "../lib/shape.ts";
import { secretWord } from "../providers/rules/credentials.ts";
import { clusterParams, time, warnings } from "./fields.ts";

const recipient = z
  .string()
  .trim()
  .regex(/^age1[02-9ac-hj-np-z]{58}$/, "expected an age public key, which starts with age1 and has 62 characters");

const count = z.int().min(0).max(limits.keptBackups);

const bucketRequestShape = z.strictObject({
  endpoint: z
    .string()
    .transform(parseCloudEndpoint)
    .openapi({ description: "Without the bucket, such as https://s3.eu-west-1.amazonaws.com." }),
  bucket: z.string().regex(/^[a-z0-9][a-z0-9.-]{1,62}$/, "expected a bucket's name"),
  region: z
    .string()
    .regex(/^[\w-]{1,64}$/, "expected a region, such as us-east-1")
    .default("us-east-1"),
  prefix: z
    .string()
    .max(200)
    .regex(/^\/?(\w[\w.-]*(\/|$))*$/, "expected folders of letters, digits, dots and dashes")
    .transform((text) => text.replace(/^\//, "").replace(/(?<=[^/])$/, "/"))
    .default(""),
  credentials: z
    .strictObject({ accessKeyId: secretWord, secretAccessKey: secretWord })
    .optional()
    .openapi({ description: "Without them, those last saved for this bucket." }),
});

export const policyPatchShape = z.strictObject({
  everySeconds: z
    .int()
    .min(1)
    .max(31 * 86_400)
    .nullish(),
  keep: z
    .union([
      z.strictObject({ last: count.min(1).optional(), daily: count.optional(), weekly: count.optional() }),
      count.min(1).transform((last) => ({ last, daily: 0, weekly: 0 })),
    ])
    .nullish()
    .openapi({ description: "A number keeps that many of the newest, and no others." }),
  storage: bucketRequestShape
    .nullish()
    .openapi({ description: "An S3-compatible bucket. Null is the deployment's R2." }),
  recipient: recipient.nullish().openapi({ description: "Your own age key. With null, Rollcall holds one." }),
});

const bucketShape = z.object({ endpoint: z.string(), bucket: z.string(), region: z.string(), prefix: z.string() });

export const policyShape = z
  .object({
    everySeconds: z.int(),
    keep: z.object({ last: z.int(), daily: z.int(), weekly: z.int() }),
    storage: bucketShape.nullable(),
    recipient: z.string().nullable(),
  })
  .openapi("BackupPolicy");

export const savedPolicyShape = policyShape.extend({ warnings }).openapi("SavedBackupPolicy");

export type WireBackupPolicy = z.infer<typeof policyShape>;

export const backupParams = clusterParams.extend({
  id: z.string().openapi({ description: "Or `latest`, for the newest good one." }),
});

const text = z.string().nullable();

export const backupShape = z
  .object({
    id: z.string(),
    status: z.enum(backupStatuses),
    cause: z.enum(backupCauses),
    askedAt: time,
    takenAt: time.nullable().openapi({ description: "It has every write before this." }),
    node: text,
    revision: z.int().nullable(),
    bytes: z.int().nullable(),
    verified: z.boolean().openapi({ description: "Its node restored it on trial, and the store confirmed its size." }),
    sha256: text.openapi({ description: "Of the encrypted file." }),
    recipient: text,
    kubernetesVersion: text,
    etcdVersion: text,
    storage: bucketShape.nullable(),
    objectKey: text,
    error: text,
  })
  .openapi("Backup");

export type WireBackup = z.infer<typeof backupShape>;

export const backupKeysShape = z.object({
  identities: z.array(z.string()).openapi({ description: "The lines of an age identity file." }),
});

export type WireBackupKeys = z.infer<typeof backupKeysShape>;

export const uploadParams = z.object({ id: z.string() });
export const partParams = uploadParams.extend({ part: z.coerce.number().int().min(1).max(limits.backupParts) });
export const uploadShape = z.object({ partBytes: z.int() });
export const partShape = z.object({ etag: z.string() });

export const completionShape = z.object({
  etags: z.array(z.string().max(500)).min(1).max(limits.backupParts),
  bytes: z.int().positive(),
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
  revision: z.int().min(0),
  recipient,
  etcdVersion: versionShape,
});
