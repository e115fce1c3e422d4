import { isWorkloadKind, readWorkload } from "../src/kubeadm/rules/components.ts";
import { parseDocuments } from "../src/lib/documents/index.ts";
import { type Item, itemsOf } from "../src/lib/objects.ts";
import { roleFromLabels } from "../src/registration/rules/distributions.ts";
import { messageOf } from "./errors.ts";
import { type Fields, isFields, parseListing } from "./input.ts";

const NODES_PER_PAGE = 500;

export interface Source {
  name: string;
  text: string;
}

/** The named fields of an object. Anything else is passed on as it is, for the server to warn of. */
function pick(value: unknown, ...keys: string[]): unknown {
  return isFields(value) ? Object.fromEntries(keys.map((key) => [key, value[key]])) : value;
}

function trimNode({ metadata, spec, status }: Fields): Fields {
  const { addresses, hostIP, conditions, nodeInfo } = Object(status);
  return {
    metadata: pick(metadata, "name", "uid", "labels"),
    spec: pick(spec, "providerID", "podCIDR", "podCIDRs", "taints"),
    status: {
      addresses,
      hostIP,
      conditions: Array.isArray(conditions) ? conditions.map((one) => pick(one, "type", "status")) : undefined,
      nodeInfo: pick(nodeInfo, "kubeletVersion"),
    },
  };
}

/** Flags' values may be secrets. Only their places are kept, since those tell a program from an argument. */
function redact(line: string[]): string[] {
  const words = line.flatMap((part) => part.split(/\s+/));
  return words.map((word, index) => {
    if (word.startsWith("-")) return word.startsWith("--") ? "--" : "-";
    return words[index - 1]?.startsWith("--") || word.includes("=") ? "-" : word;
  });
}

/** Nothing for a pod that a controller owns, of which a large cluster has thousands. */
function trimWorkload(item: Item): Fields | undefined {
  const workload = readWorkload(item);
  if (workload === undefined) return undefined;
  if (workload === "unreadable") return { metadata: pick(Object(item.value).metadata, "name") };
  const containers = workload.containers.map(({ image, command, args }) => {
    const words = redact([...(command ?? []), ...(args ?? [])]);
    return command ? { image, command: words } : { image, args: words };
  });
  return { metadata: { name: workload.name }, spec: { containers } };
}

function trim(item: Item): Fields | undefined {
  const { kind } = item;
  const object: Fields = Object(item.value);
  if (kind === "Node") return { kind, ...trimNode(object) };
  if (isWorkloadKind(kind)) {
    const workload = trimWorkload(item);
    return workload && { kind, ...workload };
  }
  const embedded = kind === "ConfigMap" ? Object(object.data).ClusterConfiguration : undefined;
  if (kind !== "ClusterConfiguration" && typeof embedded !== "string")
    return { kind, metadata: pick(object.metadata, "name") };
  const { kubernetesVersion } = Object(typeof embedded === "string" ? parseDocuments(embedded)[0] : object);
  return { kind: "ClusterConfiguration", kubernetesVersion };
}

function read({ name, text }: Source): Item[] {
  const documents = parseListing(text, name);
  try {
    return itemsOf(documents);
  } catch (error) {
    throw new Error(`${name}: ${messageOf(error)}`);
  }
}

/** `kubectl get` output, cut down to what adoption reads, in lists that each fit a request. Components are in the first. */
export function adoptionPages(sources: Source[]): Fields[][] {
  const objects = sources.flatMap(read).flatMap((item): Fields[] => {
    const trimmed = trim(item);
    return trimmed ? [trimmed] : [];
  });
  let page = objects.filter(({ kind }) => kind !== "Node");
  const pages = [page];
  let count = 0;
  // The control plane goes first, or the first page's event would say that there is none.
  const rank = ({ metadata }: Fields): number => Number(roleFromLabels(Object(Object(metadata).labels)) === "worker");
  const nodes = objects.filter(({ kind }) => kind === "Node").sort((a, b) => rank(a) - rank(b));
  // The server distrusts a providerID that two nodes share, so it must see them together.
  for (const sharers of Map.groupBy(nodes, (node) => Object(node.spec).providerID || node).values()) {
    if (count >= NODES_PER_PAGE) {
      page = [];
      pages.push(page);
      count = 0;
    }
    page.push(...sharers);
    count += sharers.length;
  }
  return pages;
}
