import { z } from "@hono/zod-openapi";
import { memberIdShape } from "../kubeadm/rules/etcd.ts";
import { parseAddresses } from "../lib/addresses.ts";
import { families } from "../lib/cidr.ts";
import { parseLabels, taintEffects } from "../lib/labels.ts";
import { parseNodeName, parseResourceName, roles } from "../lib/names.ts";
import { versionShape } from "../lib/shape.ts";

// Zod checks the shape. The domain's parsers then check the meaning, and throw problems with codes of their own.

export const clusterPath = "/v1/clusters/{cluster}";
export const resourceName = z.string().transform(parseResourceName);
export const clusterParams = z.object({ cluster: resourceName });

export const nodeName = z.string().transform(parseNodeName);
export const nodePath = `${clusterPath}/nodes/{name}`;
export const nodeParams = clusterParams.extend({ name: nodeName });
export const role = z.enum(roles);
export const addresses = z.array(z.string()).transform(parseAddresses);
export const primaryFamily = z
  .enum(families)
  .nullable()
  .openapi({ description: "A node is reached at its address of this family. With null, at its first." });
export const port = z.int().min(1).max(65_535);
export const version = versionShape;
export const labelMap = z.record(z.string(), z.string());
export const labels = labelMap.transform(parseLabels);
export const taint = z.object({ key: z.string(), value: z.string().optional(), effect: z.enum(taintEffects) });
export const memberId = memberIdShape;
export const time = z.iso.datetime();

const CENTURY_SECONDS = 100 * 365 * 86_400;
export const ttlSeconds = z.int().min(1).max(CENTURY_SECONDS);

/** A write refuses a parameter that it does not know: it may be a `dryRun` that would not be honoured. */
export const noQuery = z.strictObject({});

/** A query flag. `?force` alone means true. */
export const flag = z
  .enum(["true", "false", "1", "0", ""])
  .optional()
  .transform((value) => value !== undefined && value !== "false" && value !== "0");

export const warnings = z.array(z.string()).openapi({ description: "What was saved, but may not do what was meant." });
