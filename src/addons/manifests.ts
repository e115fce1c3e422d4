import { type Cluster, getCluster, requireSettings } from "../db/clusters.ts";
import { commit, type Db, type Statement, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import type { Slice } from "../kubeadm/control-plane.ts";
import type { Snapshot } from "../kubeadm/store.ts";
import type { EventDraft } from "../lib/events.ts";
import { Problem } from "../lib/problem.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { taskKey } from "../tasks/rules/task.ts";
import { type Addons, APPLY_VERB, CNI_MANIFEST, type DueManifest } from "./rules/addons.ts";
import { readContents } from "./rules/objects.ts";
import { findDropped, showObjects } from "./rules/pruning.ts";
import { type Source, withoutQuery } from "./rules/source.ts";
import {
  deleteManifest,
  findManifest,
  findManifestOfTask,
  listDue,
  listInventories,
  type Manifest,
  markAllUnapplied,
  replaceParts,
  requireText,
  saveManifest,
  updateManifest,
} from "./store.ts";
import { openChecksum, openText, sealText } from "./texts.ts";

export interface ManifestDraft {
  cluster: string;
  name: string;
  text: string;
  source: Source | undefined;
  /** Delete the objects that its earlier texts held and this one does not. */
  prune: boolean;
  /** No earlier text was applied, so nothing counts as dropped. */
  forgetsEarlier?: boolean;
}

export interface SavedManifest {
  manifest: Manifest;
  warnings: string[];
}

/** Release 1 kept no list of them. */
async function objectsOf(services: Services, manifest: Manifest | undefined): Promise<string[]> {
  if (manifest?.bytes !== null) return manifest?.objects ?? [];
  const text = await openText(services, manifest);
  return text === undefined ? [] : readContents(text).objects;
}

/** Each text is applied once. Saving the same one again can only ask for pruning, or take that request back. */
export async function planSaving(
  services: Services,
  { cluster, name, text, ...draft }: ManifestDraft,
): Promise<SavedManifest & { statements: Statement[] }> {
  const { db, keyring } = services;
  const { objects, groups, warnings } = readContents(text);
  const [before, checksum] = await Promise.all([findManifest(db, cluster, name), sha256(text)]);
  const guard = requireText(db, { cluster, name }, before?.digest);
  const isSame = before !== undefined && (await openChecksum(keyring, before)) === checksum;
  const earlier = draft.forgetsEarlier ? [] : [...(await objectsOf(services, before)), ...(before?.dropped ?? [])];
  const { dropped, spared } = findDropped(earlier, objects);
  const prune = draft.prune && dropped.length > 0;
  const source = draft.source ? withoutQuery(draft.source) : null;
  if (dropped.length > 0 && !prune) {
    warnings.push(`No longer in the manifest, and kept until it is saved with pruning: ${showObjects(dropped)}.`);
  }
  if (spared.length > 0) {
    warnings.push(`Never pruned, because all that they hold would be deleted too: ${showObjects(spared)}.`);
  }
  if (isSame) {
    // Once it is applied, any error is that of a pruning.
    const changes = { prune, source, ...(before.appliedAt !== null && !prune && { error: null }) };
    const message = `${prune ? "Asked for" : "Called off"} the pruning of the manifest ${name}.`;
    const events: EventDraft[] = prune === before.prune ? [] : [{ reason: "ManifestSaved", message }];
    const statements = [guard, updateManifest(db, before, changes), ...insertEvents(db, cluster, events, Date.now())];
    return { manifest: { ...before, ...changes }, warnings, statements };
  }

  const { parts, ...stored } = await sealText(keyring, { cluster, name }, { text, checksum });
  const progress = { savedAt: Date.now(), appliedAt: null, error: null };
  const manifest = { cluster, name, source, objects, groups, dropped, prune, ...stored, ...progress };
  const event: EventDraft = {
    reason: "ManifestSaved",
    message: `Saved the manifest ${name}${source ? `, from ${source.url}` : ""}.`,
    evidence: source ? { ...source } : undefined,
  };
  const statements = [
    guard,
    ...saveManifest(db, manifest),
    ...replaceParts(db, manifest, parts),
    ...insertEvents(db, cluster, [event], manifest.savedAt),
  ];
  return { manifest, warnings, statements };
}

export function checkIsAdmins({ cni }: Cluster, name: string): void {
  if (cni === null || name !== CNI_MANIFEST) return;
  throw new Problem("manifest_conflict", `This manifest comes from the cluster's cni, ${cni}. Change its cniSource.`);
}

export function putManifest(services: Services, draft: ManifestDraft): Promise<SavedManifest> {
  const { db } = services;
  return untilCommitted(async () => {
    const cluster = await getCluster(db, draft.cluster);
    checkIsAdmins(cluster, draft.name);
    const { statements, ...saved } = await planSaving(services, draft);
    return (await commit(db, [requireSettings(db, cluster), ...statements])) ? saved : undefined;
  });
}

export function removeManifest(db: Db, clusterName: string, name: string): Promise<Manifest> {
  return untilCommitted(async () => {
    const [cluster, manifest] = await Promise.all([getCluster(db, clusterName), findManifest(db, clusterName, name)]);
    if (!manifest) throw new Problem("manifest_not_found", `Cluster ${clusterName} has no manifest named ${name}.`);
    checkIsAdmins(cluster, name);
    const event = { reason: "ManifestDeleted", message: `Deleted the manifest ${name}. Its objects stay.` } as const;
    const changes = [...deleteManifest(db, manifest), ...insertEvents(db, clusterName, [event], Date.now())];
    return (await commit(db, [requireSettings(db, cluster), ...changes])) ? manifest : undefined;
  });
}

/** A manifest may hold Secrets, so a node reads only the one that it has been told to apply. */
export async function fetchManifest(
  services: Services,
  node: { cluster: string; id: string },
  digest: string,
): Promise<string> {
  const manifest = await findManifestOfTask(services.db, node, taskKey(APPLY_VERB, digest), digest);
  const text = manifest && (await openText(services, manifest));
  if (text) return text;
  throw new Problem("task_withdrawn", "This node has no task to apply that manifest.");
}

/** The objects of all of a cluster's manifests. */
export async function listHeldObjects(services: Services, cluster: string): Promise<string[]> {
  const lists: string[][] = [];
  for (const { name, bytes, objects } of await listInventories(services.db, cluster)) {
    lists.push(bytes === null ? await objectsOf(services, await findManifest(services.db, cluster, name)) : objects);
  }
  return lists.flat();
}

function changesOf(before: DueManifest, { appliedAt, error, toPrune }: DueManifest): Partial<Manifest> {
  return {
    ...((appliedAt !== before.appliedAt || error !== before.error) && { appliedAt, error }),
    ...(toPrune.length < before.toPrune.length && { dropped: toPrune, ...(toPrune.length === 0 && { prune: false }) }),
  };
}

/** The manifests that have yet to be applied or pruned, as a part of a decision. */
export async function loadAddons(db: Db, { cluster: { name: cluster } }: Snapshot): Promise<Slice<Addons>> {
  const before = await listDue(db, cluster);
  return {
    facts: { dueManifests: structuredClone(before), areAddonsLost: false },
    writes: ({ dueManifests, areAddonsLost }) => [
      ...(areAddonsLost ? [markAllUnapplied(db, cluster)] : []),
      ...dueManifests.flatMap((after, index) => {
        const changes = changesOf(before[index] ?? after, after);
        return Object.keys(changes).length === 0 ? [] : updateManifest(db, { cluster, ...after }, changes);
      }),
    ],
  };
}
