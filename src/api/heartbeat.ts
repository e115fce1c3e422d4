import { z } from "@hono/zod-openapi";
import { bootstrapModes } from "../clusters/rules/settings.ts";
import { addresses, flag, port, primaryFamily, role, version } from "./fields.ts";
import { nodeInfoRequestShape } from "./node-info.ts";
import { tasksShape } from "./tasks.ts";

export const heartbeatShape = z.object({
  ready: z.boolean(),
  apiserverReady: z.boolean().default(false),
  apiserverPort: port.optional(),
  addresses: addresses.optional(),
  kubeletVersion: version.optional(),
  agentVersion: version.optional(),
  verbs: z.array(z.string().max(64)).max(64).default([]),
  nodeInfo: nodeInfoRequestShape.optional(),
  member: z.boolean().optional(),
  leaseFresh: z
    .boolean()
    .optional()
    .openapi({ description: "The node checks its Lease every `checkSeconds`, and calls when that is not fresh." }),
  waitsToJoin: z.boolean().optional().openapi({ description: "Asks for `joinOutlook`." }),
});

export const heartbeatReplyShape = z
  .object({
    heartbeatSeconds: z.int(),
    checkSeconds: z.int().optional().openapi({ description: "Given to a node that can be told the long interval." }),
    soonSeconds: z
      .int()
      .optional()
      .openapi({ description: "The next heartbeat is wanted this soon, though not required." }),
    doorbell: z.boolean().openapi({ description: "Whether this deployment has doorbells." }),
    joinOutlook: z
      .string()
      .optional()
      .openapi({ description: "It changes when a node that waits to join should ask again." }),
    apiserversVersion: z.int(),
    bootstrap: z.enum(bootstrapModes),
    primaryFamily,
    nodeAddressCIDRs: z.array(z.string()),
    role,
    joined: z.boolean(),
    epoch: z.int().openapi({ description: "A control-plane node of an older one asks `GET /v1/epoch`." }),
    servedEpoch: z.int().openapi({ description: "The latest epoch in which an apiserver has served." }),
    tasks: tasksShape,
    reservedAddresses: z.array(z.string()).optional(),
    renewCertificates: z
      .boolean()
      .optional()
      .openapi({ description: "Whether a control-plane node may do so unasked." }),
    credential: z.string().optional().openapi({ description: "Replaces the node's own, while a secret is rotated." }),
  })
  .openapi("HeartbeatReply");

export type WireHeartbeatReply = z.infer<typeof heartbeatReplyShape>;

export const leaveQuery = z.object({
  reset: flag.openapi({ description: "Kubernetes was reset by hand, and the machine will register again." }),
});

export const leaveReplyShape = z.object({ id: z.string() });
