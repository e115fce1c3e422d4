import { cniRangesOf } from "../clusters/rules/cni.ts";
import type { Cluster } from "../db/clusters.ts";
import type { Statement } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { readSnapshot, requireState } from "../kubeadm/store.ts";
import { limits } from "../lib/limits.ts";
import { Problem } from "../lib/problem.ts";
import { download } from "./download.ts";
import { planSaving } from "./manifests.ts";
import { CNI_MANIFEST } from "./rules/addons.ts";
import { renderCni } from "./rules/cni-manifests.ts";
import { deleteManifest, findManifest, requireText } from "./store.ts";

const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

const networkOf = (cluster: Cluster | undefined): unknown =>
  cluster?.cni ? [cluster.cni, cniRangesOf(cluster)] : null;

/** Pods keep the addresses and interfaces that they were given, so a second network would split the cluster. */
async function requireNoInit({ db }: Services, before: Cluster, after: Cluster): Promise<Statement[]> {
  const snapshot = await readSnapshot(db, { cluster: before.name });
  if (!snapshot) return [];
  if (!snapshot.state.clusterInfo && !snapshot.state.adoption) return [requireState(db, snapshot)];
  const why =
    before.cni === after.cni
      ? `${before.cni} runs in ${Object.values(cniRangesOf(before)).join(" and ")}, which cannot change after init.`
      : `The cni is ${before.cni ?? "not set"}, and cannot change after init.`;
  throw new Problem("immutable_setting", before.cni ? why : `${why} Save the network's own manifest as an add-on.`);
}

/** What must be written with a cluster's settings, so that its manifest `cni` agrees with them. */
export async function planCni(services: Services, before: Cluster | undefined, after: Cluster): Promise<Statement[]> {
  const { db } = services;
  const { name: cluster, cni, cniSource } = after;
  const key = { cluster, name: CNI_MANIFEST };
  const isSameNetwork = isSame(networkOf(before), networkOf(after));
  if (isSameNetwork && isSame(before?.cniSource ?? null, cniSource)) return [];
  const guards = before && !isSameNetwork ? await requireNoInit(services, before, after) : [];
  if (!cni || !cniSource) return [...guards, ...deleteManifest(db, key)];

  if (after.bootstrap !== "kubeadm") throw new Problem("invalid_request", "A cni needs the bootstrap kubeadm.");
  if (!before?.cni) {
    if (await findManifest(db, cluster, CNI_MANIFEST)) {
      throw new Problem("manifest_conflict", `The cluster has a manifest named ${CNI_MANIFEST}. Delete that first.`);
    }
    guards.push(requireText(db, key, undefined));
  }
  const text = renderCni(cni, await download(services, cniSource, limits.inlineManifestBytes), cniRangesOf(after));
  const draft = { ...key, text, source: cniSource, prune: false, forgetsEarlier: !isSameNetwork };
  return [...guards, ...(await planSaving(services, draft)).statements];
}
