import { z } from "@hono/zod-openapi";
import { retirementSteps } from "../kubeadm/rules/membership.ts";
import { parseControlPlaneEndpoint } from "../lib/addresses.ts";
import { fileOrdersShape } from "./configuration.ts";
import { memberId, version } from "./fields.ts";
import { nodeInfoRequestShape } from "./node-info.ts";

export const joinRequestShape = z.object({
  outcome: z.enum(["done", "failed", "released"]).optional(),
  kubeadmVersion: version.optional(),
  kubeletVersion: version.optional(),
  nodeInfo: nodeInfoRequestShape.optional(),
  missing: z.array(z.string().max(600)).max(32).optional(),
  takesFiles: z.boolean().optional().openapi({ description: "Without it, a node that has files to get is refused." }),
  epoch: z.int().optional().openapi({ description: "Nothing of a control plane from before it runs on the node." }),
  caHash: z
    .string()
    .regex(/^sha256:[0-9a-f]{64}$/, "expected sha256: and 64 hex digits")
    .optional(),
  memberId: memberId.optional(),
  alreadyMember: z.boolean().optional(),
  endpoint: z.string().transform(parseControlPlaneEndpoint).optional(),
  phase: z.string().optional(),
  error: z.string().optional(),
});

export const instructionsShape = z
  .object({
    action: z.enum(["init", "join", "wait"]),
    reason: z.string().optional(),
    config: z.string().optional().openapi({ description: "For kubeadm's --config. Base64 in a text reply." }),
    patches: z.record(z.string(), z.string()).optional(),
    files: fileOrdersShape.optional(),
    configuration: z.string().nullish().openapi({ description: "The digest to report once it has joined." }),
    endpoint: z.string().optional(),
    apiservers: z.array(z.string()).optional(),
    podCIDRs: z.array(z.string()).optional(),
  })
  .openapi("JoinInstructions");

export const requirementsShape = z.object({
  kubernetesVersion: z.string().nullable(),
  imageRepository: z.string().nullable(),
  localProxy: z.boolean(),
  swapAllowed: z.boolean(),
  criSocket: z.string().nullable(),
  cgroupDriver: z.enum(["systemd", "cgroupfs"]),
  noProxy: z.array(z.string()).openapi({ description: "The cluster's own ranges and names, for NO_PROXY." }),
});

export const resetRequestShape = z.object({ step: z.enum(retirementSteps), ordered: z.boolean().default(false) });

export const resetReplyShape = z.object({ done: z.boolean(), reason: z.string().optional() });
