import { chunks } from "../src/lib/chunks.ts";
import { limits } from "../src/lib/limits.ts";
import { readNodeManifests } from "../src/registration/rules/node-manifests.ts";
import { parseListing } from "./input.ts";

/** With the most labels that a node may have, a page still fits a request. */
const NODES_PER_PAGE = 80;

/**
 * A file of Node manifests as the bodies of requests. A small one goes as it is, and is saved whole or not at all.
 * A large one is checked here, so that a mistake on its last page is found before the first is saved.
 */
export function nodePages(text: string, file: string): { bodies: (string | object)[]; warnings: string[] } {
  if (text.length <= limits.settingsBytes) return { bodies: [text], warnings: [] };
  const { nodes, warnings } = readNodeManifests(parseListing(text, file), Infinity);
  const objects = nodes.map(({ name, labels, taints, providerId, podCidrs }) => ({
    metadata: { name, labels },
    spec: { taints, providerID: providerId, podCIDRs: podCidrs },
  }));
  return { bodies: chunks(objects, NODES_PER_PAGE).map((items) => ({ kind: "NodeList", items })), warnings };
}
