import { z } from "@hono/zod-openapi";
import { nodeSettingsShape } from "../clusters/rules/kubeadm-settings.ts";
import { limits } from "../lib/limits.ts";
import { Problem } from "../lib/problem.ts";
import { agentSettingsShape } from "../machine-pools/rules/agent-settings.ts";
import { resourceKinds } from "../machine-pools/rules/inventory.ts";
import { phases } from "../machine-pools/rules/machine.ts";
import { statuses } from "../nodes/rules/health.ts";
import { clusterParams, flag, labelMap, labels, nodeName, resourceName, role, time, warnings } from "./fields.ts";

const DAY_SECONDS = 86_400;

function parseOwnUrl(text: string): string {
  const url = URL.parse(text.trim());
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new Problem(
    "invalid_endpoint",
    "The url must be where Rollcall is, with no path, such as https://rollcall.example.com.",
  );
}

export const machinePoolParams = clusterParams.extend({ name: resourceName });
export const machineParams = clusterParams.extend({ name: nodeName });

export const machinePoolPatchShape = z.strictObject({
  provider: resourceName.optional().openapi({ description: "The name of a cloud account." }),
  role: role.optional(),
  count: z
    .int()
    .min(0)
    .max(limits.machinesPerPool, `a pool may have ${limits.machinesPerPool} machines. For more, add a pool`)
    .optional(),
  template: z
    .record(z.string(), z.unknown())
    .optional()
    .openapi({ description: "The fields of the cloud's create call, as its API spells them." }),
  zones: z
    .array(z.string().regex(/^[\w-]{1,64}$/, "expected a location, a region, an availability zone or a subnet"))
    .max(16)
    .transform((zones) => [...new Set(zones)])
    .nullish()
    .openapi({ description: "New machines go to the one that has fewest." }),
  labels: labels.nullish(),
  agentSettings: agentSettingsShape.nullish(),
  kubeadm: nodeSettingsShape.nullish(),
  url: z
    .string()
    .max(256)
    .transform(parseOwnUrl)
    .nullish()
    .openapi({ description: "Where machines find Rollcall. By default, where this request did." }),
  joinTimeoutSeconds: z.int().min(1).max(DAY_SECONDS).nullish(),
  replaceUnhealthyAfterSeconds: z
    .int()
    .min(1)
    .max(365 * DAY_SECONDS)
    .nullish(),
});

const text = z.string().nullable();

const machineShape = z
  .object({
    name: z.string(),
    providerID: text,
    state: z.enum(phases),
    message: text.openapi({ description: "Why it is in that state, or what it waits for." }),
    node: text,
    nodeStatus: z.enum([...statuses, "Removed"]).nullable(),
    zone: text,
    upToDate: z.boolean().openapi({ description: "It was made from the template that is saved." }),
    replacing: z.boolean(),
    createdAt: time,
  })
  .openapi("Machine");

export type WireMachine = z.infer<typeof machineShape>;

export const machinePoolShape = z
  .object({
    name: z.string(),
    provider: z.string(),
    role,
    count: z.int(),
    template: z.record(z.string(), z.unknown()),
    zones: z.array(z.string()),
    labels: labelMap,
    agentSettings: labelMap,
    kubeadm: z.record(z.string(), z.unknown()),
    url: text,
    joinTimeoutSeconds: z.int(),
    replaceUnhealthyAfterSeconds: z.int().nullable(),
    reachedAt: z.string().openapi({ description: "What machines are given while `url` is null." }),
    machines: z.array(machineShape),
    halted: text.openapi({ description: "Why it creates no more machines. Null while it does." }),
    pending: z.boolean().openapi({ description: "The saved template has yet to be rolled out." }),
    rollingOut: z.boolean(),
    deleting: z.boolean(),
    waiting: text,
    lastError: text,
    strays: z.array(z.object({ name: z.string(), providerID: z.string() })),
    listedAt: time.nullable().openapi({ description: "When the cloud last listed the machines." }),
  })
  .openapi("MachinePool");

export type WireMachinePool = z.infer<typeof machinePoolShape>;

export const savedMachinePoolShape = machinePoolShape.extend({ warnings }).openapi("SavedMachinePool");

export const deleteMachinePoolQuery = z
  .strictObject({
    drain: flag.openapi({ description: "Drain and delete its machines, and then the pool." }),
    force: flag.openapi({ description: "Forget its machines, and leave them running." }),
  })
  .refine(({ drain, force }) => !(drain && force), "drain and force exclude each other");

export const deleteMachineQuery = z.strictObject({
  force: flag.openapi({ description: "Only forget its record." }),
});

export const destroyQuery = z.strictObject({ dryRun: flag });

export const destroyRequestShape = z.strictObject({
  confirm: z.string().optional().openapi({ description: "The cluster's name. A dry run needs none." }),
});

const resources = z.array(z.object({ kind: z.enum(resourceKinds), name: z.string(), detail: z.string() }));

export const inventoryShape = z.object({ deleted: resources, left: resources }).openapi("Inventory");

export type WireInventory = z.infer<typeof inventoryShape>;
