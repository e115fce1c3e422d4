import { z } from "@hono/zod-openapi";
import { limits } from "../lib/limits.ts";
import { cleanError } from "../tasks/rules/answers.ts";
import { reportedCertificateShape } from "./certificates.ts";
import { time } from "./fields.ts";

// Cut and not refused: an odd name for an OS must not cost the node its heartbeat.
const fact = z
  .string()
  .nullish()
  .transform((text) => text?.trim().slice(0, limits.nodeInfoCharacters).toWellFormed() || null);

export const nodeInfoRequestShape = z
  .object({
    osImage: fact,
    kernelVersion: fact,
    architecture: fact,
    containerRuntimeVersion: fact,
    cgroupVersion: z.int().nullable().default(null),
    etcdVersion: fact,
    configuration: fact,
    bootID: fact,
    rebootRequired: z.boolean().default(false),
    agentDigest: fact,
    certificates: z.array(reportedCertificateShape).max(limits.certificatesPerNode).catch([]).meta({
      type: "array",
      description: "Each has `name`, `kind`, `externallyManaged`, and `issuedAt` and `expiresAt` in milliseconds.",
    }),
    problem: z
      .object({ reason: z.string().regex(/^[A-Za-z]{1,64}$/), message: z.string().transform(cleanError) })
      .nullable()
      .default(null),
    epoch: z.int().nullable().default(null),
    etcdClusterId: fact,
  })
  .openapi({ description: "What the machine runs. It replaces the last, and is best sent only now and then." });

const text = z.string().nullable();

export const nodeInfoShape = z.object({
  osImage: text,
  kernelVersion: text,
  architecture: text,
  containerRuntimeVersion: text,
  cgroupVersion: z.int().nullable(),
  etcdVersion: text,
  etcdClusterId: text,
  configuration: text.openapi({ description: "The digest of the cluster's configuration that it runs." }),
  bootID: text,
  rebootRequired: z.boolean().openapi({ description: "The OS asks for a reboot." }),
  agentDigest: text.openapi({ description: "Of the agent's script. Null from one that cannot update itself." }),
  reportedAt: time,
  warnings: z.array(z.string()).openapi({ description: "What is unsupported under the kubelet that it runs now." }),
});
