import { Contents } from "../configuration/contents.ts";
import type { Cluster } from "../db/clusters.ts";
import { commit } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { attachBeforeInit, certificateNames } from "../endpoints/control-plane-address.ts";
import { type Tools, versionForNewNodes } from "../lib/kubernetes-version.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { unseal } from "../lib/secrets/sealing.ts";
import { giveMissingBlocks } from "../nodes/pod-cidrs.ts";
import { publishApiservers } from "../nodes/publish.ts";
import type { NodeInfo } from "../nodes/rules/node-info.ts";
import { urlsOf } from "../nodes/rules/publication.ts";
import { findPublishedList } from "../nodes/store/apiserver-lists.ts";
import { type Node, setWait } from "../nodes/store/nodes.ts";
import { cleanError } from "../tasks/rules/answers.ts";
import type { Scope, StoredControlPlane } from "./control-plane.ts";
import { callerIn, readControlPlane, scopeOfNode, secretPlace, updateControlPlane } from "./control-plane.ts";
import type { FileOrder } from "./node-configuration.ts";
import { fileOrdersFor, recipeFor } from "./node-configuration.ts";
import { type Admission, admit, recordSuccess, recordWithdrawal, type SelfDeclaredMember } from "./rules/admission.ts";
import { endpointFor, initConfig, joinConfig, LOCAL_PROXY, patchesFor } from "./rules/config.ts";
import { noProxyFor } from "./rules/no-proxy.ts";
import { endWait, noteOutcome, noteWait } from "./rules/state.ts";
import { inForce, recordInit } from "./settings.ts";
import { findSelfDeclaredMember, readTokenSettings, type StoredNode } from "./store.ts";

export interface JoinCall extends Tools {
  outcome?: "done" | "failed" | "released" | undefined;
  missing?: string[] | undefined;
  takesFiles?: boolean | undefined;
  epoch?: number | undefined;
  /** Newer than any heartbeat's, since the machine may just have been prepared. */
  nodeInfo?: NodeInfo | undefined;
  /** With `done`. */
  caHash?: string | undefined;
  memberId?: string | undefined;
  alreadyMember?: boolean | undefined;
  endpoint?: string | undefined;
  /** With `failed`. */
  phase?: string | undefined;
  error?: string | undefined;
}

export type Instructions =
  | { action: "wait"; reason: string }
  | {
      action: "init" | "join";
      config: string;
      patches: Record<string, string>;
      files: FileOrder[];
      /** The digest that the node reports from then on. None, where kubeadm's ConfigMaps may say something else. */
      configuration: string | null;
      endpoint: string;
      /** For the local proxy, which has to run before kubeadm does. */
      apiservers: string[];
      podCIDRs: string[];
    };

function configuredVersion({ cluster }: StoredControlPlane): string | null {
  return cluster.kubeadm.clusterConfiguration?.kubernetesVersion ?? null;
}

/** What a machine must have before it asks to join. */
export interface Requirements {
  kubernetesVersion: string | null;
  imageRepository: string | null;
  localProxy: boolean;
  swapAllowed: boolean;
  criSocket: string | null;
  cgroupDriver: "systemd" | "cgroupfs";
  noProxy: string[];
}

export async function requirementsFor(services: Services, node: Node): Promise<Requirements> {
  const controlPlane = await readControlPlane(services, { cluster: node.cluster });
  const { state } = controlPlane;
  const cluster = await inForce(services.db, controlPlane);
  const endpoint = state.clusterInfo?.endpoint ?? endpointFor(cluster.controlPlaneEndpoint);
  const ofToken = await readTokenSettings(services.db, node);
  return {
    kubernetesVersion: versionForNewNodes(state.apiserverVersions) ?? configuredVersion(controlPlane),
    imageRepository: cluster.kubeadm.clusterConfiguration?.imageRepository ?? null,
    localProxy: endpoint === LOCAL_PROXY,
    swapAllowed: cluster.kubeadm.kubeletConfiguration?.failSwapOn === false,
    criSocket: ofToken.nodeRegistration?.criSocket ?? cluster.kubeadm.nodeRegistration?.criSocket ?? null,
    cgroupDriver: cluster.kubeadm.kubeletConfiguration?.cgroupDriver === "cgroupfs" ? "cgroupfs" : "systemd",
    noProxy: noProxyFor(cluster),
  };
}

interface JoinSlice {
  unconfirmedMember: SelfDeclaredMember | undefined;
  /** The cluster, with the settings that a node joins by. */
  inForce: Cluster;
}

type JoinFacts = StoredControlPlane & JoinSlice;

function joinScope(caller: Pick<Node, "cluster" | "id" | "role">): Scope<JoinSlice> {
  return {
    ...scopeOfNode(caller),
    async load(db, snapshot) {
      // The search can stop only an init, which no worker runs.
      const mayInit = !snapshot.state.clusterInfo && caller.role === "control-plane";
      const unconfirmedMember = mayInit ? await findSelfDeclaredMember(db, caller.cluster) : undefined;
      return { facts: { unconfirmedMember, inForce: await inForce(db, snapshot) } };
    },
  };
}

/** A repeat makes no second event. */
function noteTrouble(
  { events }: JoinFacts,
  node: StoredNode,
  reason: "JoinFailed" | "JoinRefused",
  note: string,
): void {
  if (note !== node.progress) events.push({ reason, node, message: `${node.name} has not joined. ${note}` });
}

function recordOutcome(facts: JoinFacts, node: StoredNode, request: JoinCall): Admission {
  const { outcome, caHash, memberId, alreadyMember = false, endpoint, epoch } = request;
  const { unconfirmedMember } = facts;
  if (outcome === "done") {
    recordSuccess(facts, node, {
      unconfirmedMember,
      caHash,
      memberId,
      alreadyMember,
      endpoint,
      epoch,
      taints: node.taints,
    });
    noteOutcome(node, null);
    return { action: "wait", reason: "This node has joined." };
  }
  recordWithdrawal(facts, node);
  endWait(node);
  if (outcome === "failed") {
    const failure = cleanError(`kubeadm failed in the phase ${request.phase || "unknown"}: ${request.error ?? ""}`);
    noteTrouble(facts, node, "JoinFailed", failure);
    noteOutcome(node, failure);
  }
  return { action: "wait", reason: "Ask again when this node is ready to." };
}

function considerRequest(facts: JoinFacts, node: StoredNode, request: JoinCall): Admission {
  const admission = admit(facts, {
    node,
    taints: node.taints,
    tools: {
      kubeadmVersion: request.kubeadmVersion,
      kubeletVersion: request.kubeletVersion ?? node.kubeletVersion ?? undefined,
    },
    nodeInfo: request.nodeInfo ?? null,
    settings: facts.inForce.kubeadm,
    takesFiles: request.takesFiles ?? false,
    epoch: request.epoch,
    missing: (request.missing ?? []).map(cleanError),
    endpoint: endpointFor(facts.cluster.controlPlaneEndpoint),
    version: configuredVersion(facts) ?? (request.kubeadmVersion || null),
    unconfirmedMember: facts.unconfirmedMember,
  });
  if (admission.action !== "wait") {
    endWait(node);
  } else if (node.membership?.phase !== "joined") {
    if (admission.refused) noteTrouble(facts, node, "JoinRefused", admission.reason);
    noteWait(node, admission.reason);
  }
  return admission;
}

async function instructionsFor(
  services: Services,
  { inForce: cluster, state }: JoinFacts,
  node: Node,
  admission: Admission,
): Promise<Instructions> {
  const { db, keyring } = services;
  if (admission.action === "wait") return { action: "wait", reason: admission.reason };
  const reason = admission.action === "init" ? await attachBeforeInit(services, cluster, node) : undefined;
  if (reason) {
    if (reason !== node.progress) await commit(db, [setWait(db, node.id, reason)]);
    return { action: "wait", reason };
  }
  const recipe = await recipeFor(db, cluster, node, admission.endpoint);
  const common = {
    action: admission.action,
    patches: patchesFor(recipe),
    files: await fileOrdersFor(new Contents(services, cluster.name), cluster.kubeadm, node.role),
    endpoint: recipe.endpoint,
    podCIDRs: node.podCidrs,
  };
  if (admission.action === "init") {
    const names = await certificateNames(db, node.cluster);
    const { nodeDigests } = await recordInit(services, cluster, node.id, names);
    const config = initConfig(recipe, { version: admission.version, certificateNames: names });
    return { ...common, config, configuration: nodeDigests[node.role], apiservers: [] };
  }
  const open = (sealed: string): Promise<string> => unseal(keyring, secretPlace(node.cluster), sealed);
  const { caHash, sealedToken, sealedKey } = admission;
  const config = joinConfig(recipe, {
    caHash,
    token: await open(sealedToken),
    certificateKey: sealedKey && (await open(sealedKey)),
  });
  const apiservers = urlsOf((await findPublishedList(db, node.cluster)) ?? { entries: [] });
  const { running, isUploaded } = state.configuration;
  return {
    ...common,
    config,
    configuration: running && isUploaded ? running.nodeDigests[node.role] : null,
    apiservers,
  };
}

export async function join(services: Services, caller: Node, request: JoinCall): Promise<Instructions> {
  const { db } = services;
  if (!request.outcome) await giveMissingBlocks(db, caller);
  const { facts, result } = await updateControlPlane(services, joinScope(caller), (facts): Admission => {
    const node = callerIn(facts, caller.id);
    if (facts.cluster.bootstrap !== "kubeadm") return { action: "wait", reason: "This cluster's bootstrap is none." };
    return request.outcome ? recordOutcome(facts, node, request) : considerRequest(facts, node, request);
  });
  if (request.outcome === "done" && caller.role === "control-plane") await publishApiservers(services, caller.cluster);
  return instructionsFor(services, facts, callerIn(facts, caller.id), result);
}

/**
 * What a node would be told if its machine lacked nothing. Nothing is stored. An agent that has waited for long asks
 * again only when this changes, which its heartbeats tell it at no further request.
 */
export async function joinOutlook(services: Services, caller: Pick<Node, "cluster" | "id" | "role">): Promise<string> {
  const facts = await readControlPlane(services, joinScope(caller));
  const node = callerIn(facts, caller.id);
  const admission = considerRequest(facts, node, { takesFiles: true, epoch: facts.cluster.epoch });
  const outlook = [
    facts.cluster.revision,
    facts.state.apiserverVersions,
    admission.action === "wait" && admission.reason,
  ];
  return (await sha256(JSON.stringify(outlook))).slice(0, 16);
}
