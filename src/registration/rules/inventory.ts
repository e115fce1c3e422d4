import { z } from "zod";
import {
  type Component,
  findComponents,
  isWorkloadKind,
  type Override,
  readWorkload,
  type Workload,
} from "../../kubeadm/rules/components.ts";
import type { Adoption } from "../../kubeadm/rules/state.ts";
import { parseDocuments } from "../../lib/documents/index.ts";
import { readVersion } from "../../lib/kubernetes-version.ts";
import { limits } from "../../lib/limits.ts";
import { type Item, itemsOf, nameOrLocate } from "../../lib/objects.ts";
import { Problem, quote } from "../../lib/problem.ts";
import { type FoundNode, readFoundNode } from "./found-nodes.ts";

/** What one file says of a cluster. A large cluster is sent as several. */
export interface Inventory {
  nodes: FoundNode[];
  components: Component[];
  /** From kubeadm's ClusterConfiguration, if the file has one. */
  kubeadm: { version: string | null } | null;
  warnings: string[];
}

/** The other documents of a kubeadm configuration file, which say nothing that is kept. */
const KUBEADM_COMPANIONS = ["InitConfiguration", "JoinConfiguration", "KubeletConfiguration", "KubeProxyConfiguration"];

const configMapShape = z.object({ data: z.object({ ClusterConfiguration: z.string() }) });
const configurationShape = z.object({ kubernetesVersion: z.string().regex(/^[\w.+-]{1,64}$/) });

function readKubeadm({ kind, value }: Item): Inventory["kubeadm"] {
  const embedded = kind === "ConfigMap" ? configMapShape.safeParse(value).data?.data.ClusterConfiguration : undefined;
  if (kind !== "ClusterConfiguration" && embedded === undefined) return null;
  const version = configurationShape.safeParse(embedded === undefined ? value : parseDocuments(embedded)[0]).data
    ?.kubernetesVersion;
  return { version: version && readVersion(version) ? version : null };
}

export function takeInventory(documents: unknown[], overrides: Override[]): Inventory {
  const nodes = new Map<string, FoundNode>();
  const workloads: Workload[] = [];
  const warnings: string[] = [];
  let kubeadm: Inventory["kubeadm"] = null;
  for (const item of itemsOf(documents)) {
    const configuration = readKubeadm(item);
    if (configuration) {
      kubeadm = configuration;
    } else if (item.kind === "Node") {
      const node = readFoundNode(item, warnings);
      if (node && nodes.has(node.name)) warnings.push(`${nameOrLocate(item)} was skipped: the node is given twice.`);
      else if (node) nodes.set(node.name, node);
    } else if (isWorkloadKind(item.kind)) {
      const workload = readWorkload(item);
      if (workload === "unreadable")
        warnings.push(`${nameOrLocate(item)} was skipped: it has no name or no containers.`);
      else if (workload) workloads.push(workload);
    } else if (!KUBEADM_COMPANIONS.includes(item.kind)) {
      warnings.push(`${nameOrLocate(item)} was skipped: adoption does not read the kind ${quote(item.kind)}.`);
    }
  }
  if (nodes.size > limits.nodesPerManifest) {
    throw new Problem("too_complex", `There are ${nodes.size} nodes. Send at most ${limits.nodesPerManifest} at once.`);
  }
  const components = findComponents(workloads, overrides, warnings);
  if (nodes.size === 0 && components.length === 0 && !kubeadm) {
    const fault = "The body holds no Node, control-plane component or kubeadm configuration.";
    throw new Problem("invalid_manifest", [fault, ...warnings.slice(0, 3)].join(" "));
  }
  return { nodes: [...nodes.values()], components, kubeadm, warnings };
}

/** A file replaces what is known of the components that it shows, and leaves the others. */
export function mergeAdoption(before: Adoption | null, { components, kubeadm }: Inventory, now: number): Adoption {
  const kept = (before?.components ?? []).filter(
    (known) => !components.some(({ component }) => component === known.component),
  );
  return { at: before?.at ?? now, components: [...kept, ...components], kubeadm: kubeadm ?? before?.kubeadm ?? null };
}
