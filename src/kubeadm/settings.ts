import { readHistory, revisionOf, savedConfiguration, withDigests } from "../configuration/revisions.ts";
import type { Change } from "../configuration/rules/changes.ts";
import { changesFromAny } from "../configuration/rules/changes.ts";
import type { Revision } from "../configuration/rules/configuration.ts";
import { configurationOf, settingsInForce, unknownConfiguration } from "../configuration/rules/configuration.ts";
import { basesOfCluster } from "../configuration/rules/parts.ts";
import { saveConfiguration } from "../configuration/store.ts";
import type { Cluster } from "../db/clusters.ts";
import type { Db, Statement } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { Problem } from "../lib/problem.ts";
import type { Slice } from "./control-plane.ts";
import { updateControlPlane } from "./control-plane.ts";
import { checkImmutable, differences, immutableSettings } from "./rules/immutable.ts";
import type { ControlPlaneState } from "./rules/state.ts";
import { readSnapshot, replaceState } from "./store.ts";

// What a cluster's saved settings mean once it runs.

export type Running = { cluster: Cluster; state: ControlPlaneState };

export function isRunning({ cluster, state }: Running): boolean {
  return cluster.bootstrap === "kubeadm" && (state.clusterInfo !== null || state.adoption !== null);
}

const concernsKubeadm = (cluster: Cluster): string => JSON.stringify([cluster.kubeadm, immutableSettings(cluster)]);

/** What must be written with new settings, so that the cluster's record of what it runs stays true. It may refuse them. */
export async function guardSettings(db: Db, before: Cluster | undefined, after: Cluster): Promise<Statement[]> {
  if (!before || after.bootstrap !== "kubeadm" || concernsKubeadm(before) === concernsKubeadm(after)) return [];
  const snapshot = await readSnapshot(db, { cluster: before.name });
  if (!snapshot) return [];
  const { state } = snapshot;
  // Init may commit at any moment, with settings that it was given earlier. They are then shown as pending.
  if (!isRunning({ cluster: after, state })) return [];
  checkImmutable(state, { ...before, bootstrap: "kubeadm" }, after);
  if (state.configuration.running || before.bootstrap !== "kubeadm") return [];
  const history = await readHistory(db, before, state.configuration);
  return [
    ...saveConfiguration(db, before.name, history.running, Date.now()),
    ...replaceState(db, snapshot, { ...snapshot, state: { ...state, configuration: history.state } }),
  ];
}

/** Notes what init is about to be given. It becomes what the cluster runs if that init commits. */
export async function recordInit(
  services: Services,
  cluster: Cluster,
  nodeId: string,
  names: string[],
): Promise<Revision> {
  const known = await withDigests(configurationOf(cluster.kubeadm, names));
  const load = async (db: Db): Promise<Slice<object>> => ({
    facts: {},
    writes: ({ now }) => saveConfiguration(db, cluster.name, known, now),
  });
  await updateControlPlane(services, { cluster: cluster.name, load }, (facts) => {
    if (facts.state.initLock?.nodeId !== nodeId || facts.cluster.revision !== cluster.revision) {
      throw new Problem("busy", "The cluster changed while this node was being answered. Ask again.", 1);
    }
    const given = { running: revisionOf(known), isUploaded: true, immutable: immutableSettings(cluster) };
    facts.state.configuration = { ...unknownConfiguration(), ...given };
  });
  return known;
}

/** The cluster, with the settings that a node joins by. */
export async function inForce(db: Db, running: Running): Promise<Cluster> {
  const { cluster, state } = running;
  if (!isRunning(running) || !state.configuration.running) return cluster;
  const history = await readHistory(db, cluster, state.configuration);
  return { ...cluster, kubeadm: settingsInForce(cluster.kubeadm, history.running.settings) };
}

/** Whether `readPendingChanges` would find any, by digests and with no query. `names` are the `certificateNames`. */
export async function hasPendingChanges(running: Running, names: string[]): Promise<boolean> {
  if (!isRunning(running)) return false;
  const { cluster, state } = running;
  const { running: revision, immutable, unrewritten, earlier } = state.configuration;
  if (unrewritten.length + earlier.length + differences(immutable ?? {}, immutableSettings(cluster)).length > 0)
    return true;
  return revision !== null && revision.digest !== (await withDigests(configurationOf(cluster.kubeadm, names))).digest;
}

/** `saved` is the cluster as it is, or as a change would leave it. */
export async function readPendingChanges(db: Db, running: Running, saved = running.cluster): Promise<Change[]> {
  const { cluster, state } = running;
  if (!isRunning({ cluster: saved, state })) return [];
  const [history, target] = await Promise.all([
    readHistory(db, cluster, state.configuration),
    savedConfiguration(db, saved),
  ]);
  const { immutable, unrewritten } = state.configuration;
  return [
    ...differences(immutable ?? {}, immutableSettings(saved)),
    ...changesFromAny(basesOfCluster(history.known, history.state), target.settings),
    ...unrewritten.map((resource) => ({
      setting: `stored ${resource}`,
      from: "as they were written",
      to: "rewritten",
    })),
  ];
}
