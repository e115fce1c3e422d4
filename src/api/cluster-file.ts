import { z } from "@hono/zod-openapi";
import { documentKinds } from "../cluster-file/rules/kinds.ts";
import { limits } from "../lib/limits.ts";
import { policyPatchShape } from "./backups.ts";
import { accountRequestShape } from "./cloud-accounts.ts";
import { clusterPatchShape } from "./clusters.ts";
import { dnsRequestShape } from "./dns.ts";
import { resourceName, warnings } from "./fields.ts";
import { machinePoolPatchShape } from "./machine-pools.ts";
import { sourceFields } from "./manifests.ts";
import { poolRequestShape } from "./pools.ts";
import { reservedIpRequestShape } from "./reserved-ip.ts";

/** As its own route would hold it. The contents of `kubeadm.files` have a limit of their own. */
function bounded<Shape extends z.ZodType>(shape: Shape): Shape {
  const withoutFiles = (key: string, value: unknown): unknown => (key === "files" ? undefined : value);
  const fits = (value: unknown): boolean =>
    new Blob([JSON.stringify(value, withoutFiles)]).size <= limits.bodyBytes &&
    new Blob([JSON.stringify(value)]).size <= limits.settingsBytes;
  return shape.refine(
    fits,
    `it may have ${limits.bodyBytes / 1024} KiB, and ${limits.settingsBytes / 1024} KiB with its files`,
  );
}

function byName<Shape extends z.ZodType>(shape: Shape) {
  const most = limits.documentsPerClusterFile;
  return z
    .record(resourceName, shape)
    .refine((documents) => Object.keys(documents).length <= most, `a file may have ${most} of a kind`)
    .optional();
}

const manifestShape = z
  .strictObject({ content: z.string(), ...sourceFields, prune: z.boolean() })
  .partial()
  .refine(({ url, sha256 }) => (url === undefined) === (sha256 === undefined), "url and sha256 go together")
  .refine(({ url, content }) => url === undefined || content === undefined, "give either its objects or a url");

export const clusterFileShape = z.strictObject({
  cluster: bounded(clusterPatchShape).optional(),
  providers: byName(bounded(accountRequestShape)),
  backupPolicy: policyPatchShape.optional(),
  manifests: byName(manifestShape),
  reservedIP: reservedIpRequestShape.optional(),
  pools: byName(poolRequestShape),
  dns: dnsRequestShape.optional(),
  machinePools: byName(bounded(machinePoolPatchShape)),
});

export const filePlanShape = z
  .object({
    items: z.array(
      z.object({
        kind: z.enum(documentKinds),
        name: z.string().nullable(),
        action: z.enum(["create", "change", "none"]),
        changes: z.array(z.object({ setting: z.string(), from: z.unknown(), to: z.unknown() })),
        warnings,
      }),
    ),
  })
  .openapi("FilePlan");

export type WireFilePlan = z.infer<typeof filePlanShape>;
