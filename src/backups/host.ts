import { Contents } from "../configuration/contents.ts";
import type { Services } from "../db/services.ts";
import { readControlPlane } from "../kubeadm/control-plane.ts";
import type { Instructions } from "../kubeadm/join.ts";
import { fileOrdersFor, recipeFor } from "../kubeadm/node-configuration.ts";
import { initConfigOfNode, patchesFor } from "../kubeadm/rules/config.ts";
import { inForce } from "../kubeadm/settings.ts";
import { readSnapshot } from "../kubeadm/store.ts";
import { Problem } from "../lib/problem.ts";
import { unknownNode } from "../nodes/own-node.ts";
import { giveMissingBlocks } from "../nodes/pod-cidrs.ts";
import type { Node } from "../nodes/store/nodes.ts";
import { findNodeById } from "../nodes/store/nodes.ts";
import { getBackup, openBackup } from "./downloads.ts";
import type { Restore, RestoreStep } from "./rules/restore.ts";
import type { RestoredNode } from "./rules/stale-nodes.ts";
import { isStale } from "./rules/stale-nodes.ts";
import { findBackup } from "./store/backups.ts";
import { findRestore, readNameHolders } from "./store/restores.ts";

// What a control-plane node asks of Rollcall around a restore.

async function restoreOn({ db }: Services, node: Node, id: string, step: RestoreStep): Promise<Restore> {
  const restore = await findRestore(db, node.cluster, id);
  if (restore?.status === "running" && restore.nodeId === node.id && restore.step === step) return restore;
  throw new Problem("task_withdrawn", "This node has no part in that step of that restore.");
}

export async function fetchBackup(services: Services, node: Node, id: string): Promise<ReadableStream> {
  const { backupId } = await restoreOn(services, node, id, "fetch");
  return openBackup(services, node.cluster, await getBackup(services, node.cluster, backupId ?? ""));
}

/** As for init, but with no ClusterConfiguration. The cluster's own is in the backup. */
export async function instructionsForRestore(services: Services, node: Node, id: string): Promise<Instructions> {
  const { db } = services;
  await restoreOn(services, node, id, "start");
  await giveMissingBlocks(db, node);
  const controlPlane = await readControlPlane(services, { cluster: node.cluster });
  const { clusterInfo, configuration } = controlPlane.state;
  const cluster = await inForce(db, controlPlane);
  const recipe = await recipeFor(db, cluster, node, clusterInfo?.endpoint ?? "");
  return {
    action: "init",
    config: initConfigOfNode(recipe),
    patches: patchesFor(recipe),
    files: await fileOrdersFor(new Contents(services, cluster.name), cluster.kubeadm, node.role),
    configuration: (configuration.isUploaded && configuration.running?.nodeDigests[node.role]) || null,
    endpoint: recipe.endpoint,
    apiservers: [],
    podCIDRs: controlPlane.nodes.find((known) => known.id === node.id)?.podCidrs ?? node.podCidrs,
  };
}

/** The names of the Node objects that the host must delete. */
export async function findStaleNodes(
  services: Services,
  node: Node,
  id: string,
  objects: RestoredNode[],
): Promise<string[]> {
  const { db } = services;
  const { backupId, startedAt } = await restoreOn(services, node, id, "start");
  const asOf = (await findBackup(db, node.cluster, backupId ?? ""))?.takenAt ?? startedAt;
  const holders = await readNameHolders(
    db,
    node.cluster,
    objects.map(({ name }) => name),
  );
  return objects.filter((object) => isStale(object, holders.get(object.name), node.id, asOf)).map(({ name }) => name);
}

export interface Epoch {
  epoch: number;
  /** It is known to have been in the control plane before that epoch. */
  fenced: boolean;
  caHash: string | null;
}

/** A node that has been removed is answered too, since its machine may come back with the old data. */
export async function epochFor({ db }: Services, nodeId: string): Promise<Epoch> {
  const cluster = (await findNodeById(db, nodeId))?.cluster;
  const snapshot = cluster === undefined ? undefined : await readSnapshot(db, { cluster, nodeId });
  const node = snapshot?.nodes.find(({ id }) => id === nodeId);
  if (!snapshot || !node) throw unknownNode();
  return { epoch: snapshot.cluster.epoch, fenced: node.isFenced, caHash: snapshot.state.clusterInfo?.caHash ?? null };
}
