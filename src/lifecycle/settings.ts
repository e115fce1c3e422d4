import { planCni } from "../addons/cni.ts";
import { policyAtCreation } from "../backups/policy.ts";
import { patchCluster, saveCluster } from "../clusters/clusters.ts";
import type { GivenSettings } from "../clusters/rules/kubeadm-settings.ts";
import type { ClusterPatch } from "../clusters/rules/settings.ts";
import { Contents, checkFiles, takeFiles } from "../configuration/contents.ts";
import type { Change } from "../configuration/rules/changes.ts";
import { deleteUnused, requireFiles } from "../configuration/store.ts";
import type { Cluster } from "../db/clusters.ts";
import type { Db, Statement } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { readControlPlane } from "../kubeadm/control-plane.ts";
import { guardSettings, inForce, isRunning, readPendingChanges } from "../kubeadm/settings.ts";
import { readSnapshot } from "../kubeadm/store.ts";
import { prepareConfiguration } from "../rollouts/requests.ts";
import type { Plan } from "../rollouts/rules/rollout.ts";
import { readPlannedNodes } from "../rollouts/store.ts";
import { reconcileControlPlane } from "./reconcile.ts";

// Saving a cluster's settings, and trying them out.

export type GivenPatch = Omit<ClusterPatch, "kubeadm"> & { kubeadm?: GivenSettings | null | undefined };

async function sealFiles(db: Db, contents: Contents, name: string, given: GivenPatch): Promise<ClusterPatch> {
  const { kubeadm } = given;
  if (!kubeadm) return { ...given, kubeadm };
  const snapshot = kubeadm.files?.length ? await readSnapshot(db, { cluster: name }) : undefined;
  const known = {
    saved: snapshot?.cluster.kubeadm.files,
    running: snapshot && (await inForce(db, snapshot)).kubeadm.files,
  };
  const settings = { ...kubeadm, files: kubeadm.files && (await takeFiles(contents, kubeadm.files, known)) };
  await checkFiles(contents, settings);
  return { ...given, kubeadm: settings };
}

async function writesBeside(services: Services, before: Cluster | undefined, after: Cluster): Promise<Statement[]> {
  return [...(await planCni(services, before, after)), ...(await guardSettings(services.db, before, after))];
}

/** A pause cancels what was never delivered, even if it is lifted before any node calls. */
export async function applySettings(services: Services, name: string, given: GivenPatch): Promise<Cluster> {
  const { db } = services;
  const contents = new Contents(services, name);
  const patch = await sealFiles(db, contents, name, given);
  const startsWith = (cluster: Cluster): Partial<Cluster> => ({ backupPolicy: policyAtCreation(services, cluster) });
  const cluster = await saveCluster(db, name, patch, startsWith, async (before, after) => [
    ...contents.writes(),
    ...requireFiles(db, name, patch.kubeadm?.files),
    ...(await writesBeside(services, before, after)),
    ...(before && patch.kubeadm !== undefined ? deleteUnused(db, name, Date.now()) : []),
  ]);
  if (patch.paused) await reconcileControlPlane(services, { cluster: name });
  return cluster;
}

/** The cluster as the patch would leave it or make it. It is refused as a save would refuse it, and nothing is stored. */
export async function checkSettings(
  services: Services,
  name: string,
  before: Cluster | undefined,
  given: GivenPatch,
  contents = new Contents(services, name),
): Promise<Cluster> {
  const { db } = services;
  const { cluster } = await patchCluster(db, name, before, await sealFiles(db, contents, name, given));
  await writesBeside(services, before, cluster);
  return before ? cluster : { ...cluster, backupPolicy: policyAtCreation(services, cluster) };
}

export interface Outlook {
  /** As it would be saved. */
  cluster: Cluster;
  pendingChanges: Change[];
  /** Of the rollout that would follow. Null where no kubeadm cluster runs. */
  plan: Plan | null;
}

/** What would be pending after this patch, which is refused as a save would refuse it. Nothing is stored. */
export async function trySettings(services: Services, name: string, given: GivenPatch): Promise<Outlook> {
  const { db } = services;
  const contents = new Contents(services, name);
  const controlPlane = await readControlPlane(services, { cluster: name });
  const cluster = await checkSettings(services, name, controlPlane.cluster, given, contents);
  if (!isRunning({ ...controlPlane, cluster })) return { cluster, pendingChanges: [], plan: null };
  const [pendingChanges, prepared, nodes] = await Promise.all([
    readPendingChanges(db, controlPlane, cluster),
    prepareConfiguration(services, controlPlane, cluster, contents),
    readPlannedNodes(db, name),
  ]);
  return { cluster, pendingChanges, plan: prepared.plan({ ...controlPlane, cluster }, nodes) };
}
