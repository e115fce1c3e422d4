import { stringify } from "yaml";
import type { Argument } from "../../clusters/rules/kubeadm/fields.ts";
import { isMap } from "../../clusters/rules/kubeadm/fields.ts";
import type { Configuration } from "../../configuration/rules/configuration.ts";
import { mergeKubeletFlags, mergeSettings } from "../../configuration/rules/merge.ts";
import { localEtcdOf, withMounts } from "../../configuration/rules/mounts.ts";
import type { Part } from "../../configuration/rules/parts.ts";
import { changedParts } from "../../configuration/rules/parts.ts";
import { formatIp, readIp } from "../../lib/addresses.ts";
import { parseDocuments } from "../../lib/documents/index.ts";
import { Problem } from "../../lib/problem.ts";
import type { Recipe } from "./config.ts";
import { allocatorArguments, KUBEADM_API, patchesFor, patchesSection, renderDocuments } from "./config.ts";

// What a node needs to go from what it has to a configuration. It sends what it has as it finds it.

type Document = Record<string, unknown>;

export interface Found {
  /** The digest of what it runs, which its heartbeats may not have brought yet. */
  runs: string | null;
  /** The texts of kubeadm's three ConfigMaps. Only the step that changes kube-proxy sends its own. */
  clusterConfiguration: string;
  kubeletConfiguration: string;
  kubeProxyConfiguration?: string | undefined;
  /** The text of kubeadm-flags.env. */
  kubeletFlags: string;
  criSocket: string;
  /** From the apiserver's manifest and its certificate, on a control-plane node. */
  advertiseAddress?: string | undefined;
  certificateNames: string[];
}

export interface Reconfiguration {
  parts: Part[];
  /** For the phases of `kubeadm init` that write manifests and ConfigMaps. */
  config: string;
  /** The same with certificates in a folder apart, where kubeadm makes new ones and expects no CA's key. */
  stagingConfig: string;
  kubeletFlags: string;
  kubeProxyConfiguration: string | undefined;
  patches: Record<string, string>;
  /** Otherwise the agent refuses a manifest with another image, as a kubeadm of another version may choose. */
  changesImages: boolean;
}

/** The agent knows it too. */
const STAGED_CERTIFICATES = "/etc/rollcall/staged-pki";

function readLive(name: string, text: string): Document {
  try {
    // kubeadm reads YAML 1.1.
    const [value] = parseDocuments(text, { schema: "yaml-1.1" });
    if (isMap(value) && typeof value.kind === "string") return value;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
  throw new Problem("invalid_request", `The ConfigMap ${name} in kube-system does not hold a configuration.`);
}

function mergeLive(name: string, text: string, bases: (Document | undefined)[], target: Document = {}): Document {
  return mergeSettings(readLive(name, text), bases.filter(isMap), target);
}

/** Rollcall wrote these at init, so they stay when the owner's own copy of one goes. */
function withoutAllocator({ cluster }: Recipe, settings: Document & Configuration["clusterConfiguration"]): Document {
  const own = allocatorArguments(cluster).map(({ name }) => name);
  const extraArgs = settings.controllerManager?.extraArgs?.filter(({ name }) => !own.includes(name));
  return { ...settings, controllerManager: { ...settings.controllerManager, extraArgs } };
}

function mergeCluster(recipe: Recipe, { clusterConfiguration }: Found, bases: Configuration[]): Document {
  const earlier = bases.map((base) => withoutAllocator(recipe, withMounts(base)));
  const merged = mergeLive("kubeadm-config", clusterConfiguration, earlier, withMounts(recipe.cluster.kubeadm));
  if (merged.apiVersion === KUBEADM_API) return merged;
  throw new Problem(
    "invalid_request",
    `The ConfigMap kubeadm-config is not in ${KUBEADM_API}. An upgrade, even to the next patch, converts it.`,
  );
}

const namesOf = ({ clusterConfiguration }: Configuration): string[] => clusterConfiguration?.apiServer?.certSANs ?? [];

function canonical(name: string): string {
  const ip = readIp(name);
  return ip ? formatIp(ip) : name;
}

/** A name that the certificate has stays, whoever put it there, unless the settings have dropped it. */
function certificateNamesFor(found: Found, bases: Configuration[], target: Configuration): string[] | undefined {
  const held = found.certificateNames.map(canonical);
  const dropped = bases.flatMap(namesOf).map(canonical);
  const wanted = new Set([...held.filter((name) => !dropped.includes(name)), ...namesOf(target).map(canonical)]);
  return wanted.size === new Set(held).size && held.every((name) => wanted.has(name)) ? undefined : [...wanted];
}

function kubeletFlagsFor({ cluster, ofToken }: Recipe, found: Found, bases: Configuration[]): string {
  const ofItsToken = ofToken.nodeRegistration?.kubeletExtraArgs ?? [];
  const flagsOf = ({ nodeRegistration }: Configuration): Argument[] =>
    nodeRegistration?.kubeletExtraArgs?.filter(({ name }) => !ofItsToken.some((flag) => flag.name === name)) ?? [];
  const merged = mergeKubeletFlags(found.kubeletFlags, bases.flatMap(flagsOf), flagsOf(cluster.kubeadm));
  if (merged !== undefined) return merged;
  throw new Problem("invalid_request", "The node has no kubeadm-flags.env as kubeadm writes it.");
}

function imagesOf(configuration: Configuration): string {
  const { imageRepository, imageTag } = localEtcdOf(configuration);
  return JSON.stringify([
    configuration.clusterConfiguration?.imageRepository,
    imageRepository,
    imageTag,
    configuration.patches,
  ]);
}

export interface Bases {
  ofCluster: Configuration[];
  ofNode: Configuration[];
}

/** The recipe's `kubeadm` is the configuration to go to. */
export function reconfigure(recipe: Recipe, found: Found, { ofCluster, ofNode }: Bases): Reconfiguration {
  const { node, cluster } = recipe;
  const target = cluster.kubeadm;
  const patches = patchesFor(recipe);
  const init = {
    apiVersion: KUBEADM_API,
    kind: "InitConfiguration",
    localAPIEndpoint: { advertiseAddress: found.advertiseAddress || node.addresses[0], bindPort: node.apiserverPort },
    nodeRegistration: { name: node.name, criSocket: `unix://${found.criSocket}` },
    patches: patchesSection(recipe),
  };
  const merged = mergeCluster(recipe, found, ofCluster);
  const kubelet = mergeLive(
    "kubelet-config",
    found.kubeletConfiguration,
    ofCluster.map((base) => base.kubeletConfiguration),
    target.kubeletConfiguration,
  );
  const proxy =
    found.kubeProxyConfiguration &&
    mergeLive(
      "kube-proxy",
      found.kubeProxyConfiguration,
      ofCluster.map((base) => base.kubeProxyConfiguration),
      target.kubeProxyConfiguration,
    );
  const certSANs = node.role === "control-plane" ? certificateNamesFor(found, ofNode, target) : undefined;
  const staged = mergeSettings(merged, [], { certificatesDir: STAGED_CERTIFICATES, apiServer: { certSANs } });
  const parts = changedParts(ofNode, target, node.role).filter((part) => part !== "apiserver-certificate");
  return {
    parts: certSANs ? ["apiserver-certificate", ...parts] : parts,
    config: renderDocuments([init, merged, kubelet]),
    stagingConfig: renderDocuments([init, staged, kubelet]),
    kubeletFlags: kubeletFlagsFor(recipe, found, ofNode),
    kubeProxyConfiguration: proxy ? stringify(proxy, { version: "1.1" }) : undefined,
    patches,
    changesImages: ofNode.some((base) => imagesOf(base) !== imagesOf(target)),
  };
}
