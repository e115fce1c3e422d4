import { z } from "zod";
import { canonicalCidr, parseCidr } from "../../lib/cidr.ts";
import { isStateTaint, type Labels, parseLabels, parseTaints, type Taint } from "../../lib/labels.ts";
import { limits } from "../../lib/limits.ts";
import { parseNodeName, parseProviderId, type Role } from "../../lib/names.ts";
import { itemsOf, labelsShape, locate, scalar } from "../../lib/objects.ts";
import { Problem, quote } from "../../lib/problem.ts";
import { describeIssues } from "../../lib/shape.ts";
import { roleFromLabels } from "./distributions.ts";

export interface NodeManifest {
  name: string;
  role: Role;
  labels: Labels;
  taints: Taint[];
  providerId: string | null;
  podCidrs: string[];
}

const nodeShape = z.object({
  metadata: z.object({ name: scalar, labels: labelsShape.nullish() }),
  spec: z
    .object({
      providerID: z.string().nullish(),
      podCIDR: z.string().nullish(),
      podCIDRs: z.array(z.string()).nullish(),
      taints: z.array(z.object({ key: z.string(), value: scalar.nullish(), effect: z.string() })).nullish(),
    })
    .nullish(),
});

function parseBlocks(texts: string[]): string[] {
  if (new Set(texts.map((text) => parseCidr(text).family)).size === texts.length) return texts.map(canonicalCidr);
  throw new Problem("invalid_cidr", "A node has at most one pod CIDR per address family.");
}

const PLACES = {
  name: "metadata.name",
  labels: "metadata.labels",
  taints: "spec.taints",
  providerid: "spec.providerID",
  podcidr: "spec.podCIDR",
  podcidrs: "spec.podCIDRs",
};

/** Fields that Rollcall reads, but indented or spelt so that it would miss them. */
function misplacedFields(node: unknown): string[] {
  const { metadata, spec } = Object(node);
  return Object.entries({ "": node, "metadata.": metadata, "spec.": spec }).flatMap(([prefix, section]) =>
    Object.keys(Object(section)).flatMap((key) => {
      const place = Object.entries(PLACES).find(([name]) => name === key.toLowerCase())?.[1];
      return place === undefined || place === prefix + key
        ? []
        : `${prefix}${key} was ignored. It belongs at ${place}.`;
    }),
  );
}

function readNode(value: unknown, warnings: string[]): NodeManifest {
  const parsed = nodeShape.safeParse(value);
  if (!parsed.success) throw new Problem("invalid_manifest", describeIssues(parsed.error));
  const { metadata, spec } = parsed.data;
  const name = parseNodeName(metadata.name);
  warnings.push(...misplacedFields(value).map((warning) => `${name}: ${warning}`));
  const labels = parseLabels(metadata.labels ?? {});
  const taints = parseTaints(spec?.taints ?? []);
  for (const { key } of taints.filter(isStateTaint)) {
    warnings.push(`${name}: left out the taint ${key}, which Kubernetes manages.`);
  }
  return {
    name,
    role: roleFromLabels(labels),
    labels,
    taints: taints.filter((taint) => !isStateTaint(taint)),
    providerId: parseProviderId(spec?.providerID ?? "") ?? null,
    podCidrs: parseBlocks(spec?.podCIDRs?.length ? spec.podCIDRs : spec?.podCIDR ? [spec.podCIDR] : []),
  };
}

export function readNodeManifests(
  documents: unknown[],
  most: number = limits.nodesPerManifest,
): { nodes: NodeManifest[]; warnings: string[] } {
  const items = itemsOf(documents);
  if (items.length > most) {
    throw new Problem("too_complex", `There are ${items.length} objects. Send at most ${most} at once.`);
  }
  const nodes = new Map<string, NodeManifest>();
  const warnings: string[] = [];
  for (const item of items) {
    if (item.kind !== "Node") {
      warnings.push(`${locate(item)} was skipped: its kind is ${quote(item.kind)}, not Node.`);
      continue;
    }
    try {
      const node = readNode(item.value, warnings);
      if (nodes.has(node.name)) throw new Problem("invalid_manifest", `The node ${node.name} is given twice.`);
      nodes.set(node.name, node);
    } catch (error) {
      throw error instanceof Problem ? new Problem(error.code, `${locate(item)}: ${error.message}`) : error;
    }
  }
  if (nodes.size === 0)
    throw new Problem("invalid_manifest", ["The body holds no Node.", ...warnings.slice(0, 3)].join(" "));
  return { nodes: [...nodes.values()], warnings };
}
