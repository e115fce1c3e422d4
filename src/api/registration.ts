import { z } from "@hono/zod-openapi";
import { bootstrapModes } from "../clusters/rules/settings.ts";
import { parseAddress } from "../lib/addresses.ts";
import { parseOwnLabels } from "../lib/labels.ts";
import { limits } from "../lib/limits.ts";
import { parseNonce, parseProviderId } from "../lib/names.ts";
import { addresses, labelMap, nodeName, port, primaryFamily, role, taint, version } from "./fields.ts";

// Unknown fields are let through: an agent may be newer than the Worker after a rollback.
export const registerRequestShape = z.object({
  name: nodeName,
  nonce: z.string().transform(parseNonce),
  addresses,
  candidateAddresses: z.array(z.string().transform(parseAddress)).max(limits.candidateAddresses).nullish().openapi({
    description: "Best first. One in the cluster's nodeAddressCIDRs replaces the `addresses` of its family.",
  }),
  providerID: z.string().transform(parseProviderId).nullish(),
  labels: labelMap.transform(parseOwnLabels).nullish(),
  kubeletVersion: version.nullish(),
  agentVersion: version.nullish(),
  apiserverPort: port.nullish(),
  podCIDRs: z.array(z.string().max(64)).max(2).nullish(),
  member: z.boolean().nullish(),
});

export const registrationShape = z
  .object({
    id: z.string(),
    cluster: z.string(),
    name: z.string(),
    role,
    bootstrap: z.enum(bootstrapModes),
    credential: z.string(),
    podCIDRs: z.array(z.string()),
    primaryFamily,
    nodeAddressCIDRs: z.array(z.string()),
    labels: labelMap,
    taints: z.array(taint),
    heartbeatSeconds: z.int(),
  })
  .openapi("Registration");

export type WireRegistration = z.infer<typeof registrationShape>;

export const ownTokenShape = z.object({ cluster: z.string(), role, bootstrap: z.enum(["none", "kubeadm"]) });
