import type { Argument } from "../../clusters/rules/kubeadm/fields.ts";
import type { KubeadmSettings, NodeSettings } from "../../clusters/rules/kubeadm-settings.ts";
import { withMounts } from "../../configuration/rules/mounts.ts";
import { familyOf, firstOfEachFamily } from "../../lib/cidr.ts";
import { kubeletMaySet, type Labels, type Taint } from "../../lib/labels.ts";
import type { Role } from "../../lib/names.ts";
import { localScopeOf } from "../../nodes/rules/addresses.ts";
import { type Network, poolsOf, serviceRangesOf } from "../../nodes/rules/cidr-allocator.ts";

/** The HAProxy that the agent runs on each node of a cluster with no endpoint of its own. */
export const LOCAL_PROXY = "127.0.0.1:7445";

export const KUBEADM_API = "kubeadm.k8s.io/v1beta4";
/** Where the agent writes the patches. */
const PATCHES_DIRECTORY = "/etc/rollcall/patches";
export const CONTROL_PLANE_TAINT = { key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" };

export interface Recipe {
  cluster: Network & { name: string; kubeadm: KubeadmSettings };
  ofToken: NodeSettings;
  node: {
    name: string;
    role: Role;
    addresses: string[];
    apiserverPort: number;
    providerId: string | null;
    labels: Labels;
    taints: Taint[];
  };
  endpoint: string;
}

/** The later list wins, name by name. A name may repeat within one list, as kubeadm allows. */
function overlay(base: Argument[] = [], over: Argument[] = []): Argument[] {
  return [...base.filter(({ name }) => !over.some((other) => other.name === name)), ...over];
}

function argumentsOf(values: Record<string, string | null | undefined>): Argument[] {
  return Object.entries(values).flatMap(([name, value]) => (value ? { name, value } : []));
}

/** A second address only in a dual-stack cluster, where the kubelet would otherwise report one family. */
export function nodeIps({ cluster, node }: { cluster: Network; node: { addresses: string[] } }): string[] {
  const families = [...cluster.podCidrs, ...serviceRangesOf(cluster)].map(familyOf);
  const usable = node.addresses.filter(
    (address, index) => index === 0 || (families.includes(familyOf(address)) && !localScopeOf(address)),
  );
  return firstOfEachFamily(usable);
}

export function patchesFor({ cluster, ofToken }: Recipe): Record<string, string> {
  return { ...cluster.kubeadm.patches, ...ofToken.patches };
}

export function patchesSection(recipe: Recipe): object | undefined {
  return Object.keys(patchesFor(recipe)).length > 0 ? { directory: PATCHES_DIRECTORY } : undefined;
}

/** What InitConfiguration and JoinConfiguration have in common. */
function nodeSection(recipe: Recipe): object {
  const { cluster, ofToken, node } = recipe;
  const given = { ...cluster.kubeadm.nodeRegistration, ...ofToken.nodeRegistration };
  const givenArguments = overlay(
    cluster.kubeadm.nodeRegistration?.kubeletExtraArgs,
    ofToken.nodeRegistration?.kubeletExtraArgs,
  );
  // The kubelet refuses to start with any other label. The steward sets those.
  const labels = Object.entries(node.labels).filter(([key]) => kubeletMaySet(key));
  const givenLabels = givenArguments.filter(({ name }) => name === "node-labels").map(({ value }) => value);
  const facts = argumentsOf({
    "hostname-override": node.name,
    "node-ip": nodeIps(recipe).join(),
    "provider-id": node.providerId,
    "node-labels": [...givenLabels, ...labels.map(([key, value]) => `${key}=${value}`)].join(),
  });
  const baseTaints = given.taints ?? (node.role === "control-plane" ? [CONTROL_PLANE_TAINT] : []);
  const isOverridden = (base: { key: string; effect: string }): boolean =>
    node.taints.some(({ key, effect }) => key === base.key && effect === base.effect);
  return {
    nodeRegistration: {
      ...given,
      name: node.name,
      taints: [...baseTaints.filter((taint) => !isOverridden(taint)), ...node.taints],
      kubeletExtraArgs: overlay(givenArguments, facts),
    },
    timeouts: { ...cluster.kubeadm.timeouts, ...ofToken.timeouts },
    patches: patchesSection(recipe),
  };
}

function localApiEndpoint({ node }: Recipe): object {
  return { advertiseAddress: node.addresses[0], bindPort: node.apiserverPort };
}

/** Rollcall is the one allocator. The masks are given only because kubeadm checks them against the subnet. */
export function allocatorArguments(network: Network): Argument[] {
  const pools = poolsOf(network);
  const masks = pools.map(({ family, mask, ranges }) => ({
    name: pools.length > 1 ? `node-cidr-mask-size-${family}` : "node-cidr-mask-size",
    value: String(Math.min(mask, (ranges[0]?.prefix ?? mask) + 16)),
  }));
  return pools.length === 0 ? [] : [{ name: "allocate-node-cidrs", value: "false" }, ...masks];
}

function clusterSection({ cluster, node, endpoint }: Recipe, { version, certificateNames }: InitFacts): object {
  const given = withMounts(cluster.kubeadm);
  const isKubeadmsDefault = cluster.serviceCidrs.length === 0 && cluster.primaryFamily !== "ipv6";
  const certSANs = [...(given.apiServer?.certSANs ?? []), ...certificateNames, ...node.addresses];
  return {
    clusterName: cluster.name,
    ...given,
    apiVersion: KUBEADM_API,
    kind: "ClusterConfiguration",
    kubernetesVersion: version ?? undefined,
    controlPlaneEndpoint: endpoint,
    networking: {
      ...given.networking,
      ...(cluster.podCidrs.length > 0 && { podSubnet: firstOfEachFamily(cluster.podCidrs).join() }),
      ...(!isKubeadmsDefault && { serviceSubnet: firstOfEachFamily(serviceRangesOf(cluster)).join() }),
    },
    apiServer: { ...given.apiServer, certSANs: [...new Set(certSANs)] },
    controllerManager: {
      ...given.controllerManager,
      extraArgs: overlay(given.controllerManager?.extraArgs, allocatorArguments(cluster)),
    },
  };
}

/** JSON is YAML, and has no way for a value to end up as syntax. */
export function renderDocuments(documents: (object | undefined)[]): string {
  return documents.flatMap((document) => (document ? `---\n${JSON.stringify(document, null, 2)}\n` : [])).join("");
}

export interface InitFacts {
  version: string | null;
  certificateNames: string[];
}

/** For a restore, whose ClusterConfiguration is the backup's. */
export function initConfigOfNode(recipe: Recipe): string {
  const ofNode = { localAPIEndpoint: localApiEndpoint(recipe), ...nodeSection(recipe) };
  return renderDocuments([{ apiVersion: KUBEADM_API, kind: "InitConfiguration", ...ofNode }]);
}

export function initConfig(recipe: Recipe, facts: InitFacts): string {
  const { kubeletConfiguration: kubelet, kubeProxyConfiguration: proxy, skipPhases } = recipe.cluster.kubeadm;
  return renderDocuments([
    {
      apiVersion: KUBEADM_API,
      kind: "InitConfiguration",
      // Nobody uses kubeadm's own token, which would otherwise last a day.
      bootstrapTokens: [{ ttl: "1m" }],
      localAPIEndpoint: localApiEndpoint(recipe),
      skipPhases,
      ...nodeSection(recipe),
    },
    clusterSection(recipe, facts),
    kubelet && { ...kubelet, apiVersion: "kubelet.config.k8s.io/v1beta1", kind: "KubeletConfiguration" },
    proxy && { ...proxy, apiVersion: "kubeproxy.config.k8s.io/v1alpha1", kind: "KubeProxyConfiguration" },
  ]);
}

export interface JoinFacts {
  token: string;
  caHash: string;
  /** For control-plane nodes only: it unlocks the cluster's CA keys. */
  certificateKey: string | null;
}

export function joinConfig(recipe: Recipe, { token, caHash, certificateKey }: JoinFacts): string {
  return renderDocuments([
    {
      apiVersion: KUBEADM_API,
      kind: "JoinConfiguration",
      discovery: { bootstrapToken: { apiServerEndpoint: recipe.endpoint, token, caCertHashes: [caHash] } },
      controlPlane: certificateKey ? { certificateKey, localAPIEndpoint: localApiEndpoint(recipe) } : undefined,
      ...nodeSection(recipe),
    },
  ]);
}

/** kubeadm's join takes no endpoint without a port. */
export function endpointFor(controlPlaneEndpoint: string | null): string {
  if (controlPlaneEndpoint === null) return LOCAL_PROXY;
  return /:\d+$/.test(controlPlaneEndpoint) ? controlPlaneEndpoint : `${controlPlaneEndpoint}:6443`;
}
