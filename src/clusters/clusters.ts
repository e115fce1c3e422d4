import { isBeingPurged, markDeleted, purgeStep } from "../db/cluster-deletion.ts";
import {
  type Cluster,
  countPoolMachines,
  type Derived,
  findCluster,
  insertCluster,
  updateSettings,
} from "../db/clusters.ts";
import { commit, type Db, type Statement, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import { formatCidr, parseCidr } from "../lib/cidr.ts";
import type { EventDraft } from "../lib/events.ts";
import { limits } from "../lib/limits.ts";
import { Problem, withFlag } from "../lib/problem.ts";
import { checkNetwork, poolsOf } from "../nodes/rules/cidr-allocator.ts";
import { blocksAroundHosts, describeOccupied } from "../nodes/rules/pod-cidrs.ts";
import { findHostsIn } from "../nodes/store/address-index.ts";
import { listControlPlaneAddresses } from "../nodes/store/addresses.ts";
import { countLiveNodes } from "../nodes/store/nodes.ts";
import { readBlocksOver, requireNoLiveBlockIn } from "../nodes/store/pod-cidrs.ts";
import { checkKubeadmSettings } from "./rules/kubeadm/conflicts.ts";
import { decideFamily, defaultFamily, mayChangeFamily } from "./rules/primary-family.ts";
import { type ClusterPatch, type ClusterSettings, defaultSettings, patchSettings } from "./rules/settings.ts";

async function derive(
  db: Db,
  before: Cluster | undefined,
  settings: ClusterSettings,
  patch: ClusterPatch,
): Promise<Derived> {
  if (!before) return { primaryFamily: defaultFamily(settings), occupiedBlocks: [] };
  let { primaryFamily, occupiedBlocks } = before;
  if (mayChangeFamily(before, settings)) {
    primaryFamily = decideFamily(before, settings, await listControlPlaneAddresses(db, before.name));
  }
  // Also when the ranges are saved as they were: that follows the machines that have gone or moved.
  if (patch.podCidrs !== undefined || JSON.stringify(settings.nodeMask) !== JSON.stringify(before.nodeMask)) {
    occupiedBlocks = blocksAroundHosts(await findHostsIn(db, before.name, poolsOf(settings)), settings);
  }
  return { primaryFamily, occupiedBlocks };
}

async function warnOfOccupied(
  db: Db,
  before: Cluster,
  { occupiedBlocks }: Derived,
  now: number,
): Promise<EventDraft[]> {
  const added = occupiedBlocks.filter((block) => !before.occupiedBlocks.includes(block));
  const taken = await readBlocksOver(db, before, added.map(parseCidr), now);
  const held = taken.filter(({ resting }) => !resting);
  return added.map((block) => ({ reason: "PodCIDRWarning", message: describeOccupied(block, held) }));
}

async function changeSettings(
  db: Db,
  before: Cluster,
  settings: ClusterSettings & Derived,
  now: number,
): Promise<Statement[]> {
  const added = settings.serviceCidrs.filter((range) => !before.serviceCidrs.includes(range)).map(parseCidr);
  const clash = (await readBlocksOver(db, before, added, now)).find(({ resting }) => !resting);
  if (clash) {
    throw new Problem(
      "cidr_conflict",
      `A service range overlaps ${formatCidr(clash)}, which node ${clash.nodeId} holds.`,
    );
  }
  return [requireNoLiveBlockIn(db, before.name, added), ...updateSettings(db, before, settings)];
}

/** The cluster as the patch would leave it. Nothing is stored. */
export async function patchCluster(
  db: Db,
  name: string,
  before: Cluster | undefined,
  patch: ClusterPatch,
): Promise<{ cluster: Cluster; settings: ClusterSettings & Derived }> {
  const given = patchSettings(before ?? defaultSettings, patch);
  checkKubeadmSettings(before ?? defaultSettings, given);
  const settings = { ...given, ...(await derive(db, before, given, patch)) };
  checkNetwork(settings);
  const blank = {
    name,
    revision: 0,
    blockTickets: 0,
    createdAt: Date.now(),
    backupPolicy: null,
    epoch: 0,
    servedEpoch: 0,
    isDeleted: false,
  };
  return { cluster: { ...blank, ...before, ...settings }, settings };
}

/** Each try for the name brings the end of its last holder nearer. */
async function requireNameFree(db: Db, name: string): Promise<void> {
  await purgeStep(db, name);
  if (!(await isBeingPurged(db, name))) return;
  const detail = `The records of an earlier cluster named ${name} are still being deleted. Try again in a few minutes.`;
  throw new Problem("busy", detail, limits.busyRetrySeconds);
}

/** Other features add to a new cluster with `startsWith`, and write with the settings, or refuse them, with `alongside`. */
export function saveCluster(
  db: Db,
  name: string,
  patch: ClusterPatch,
  startsWith: (cluster: Cluster) => Partial<Cluster>,
  alongside: (before: Cluster | undefined, after: Cluster) => Promise<Statement[]>,
): Promise<Cluster> {
  return untilCommitted(async (isRetry) => {
    const now = Date.now();
    const before = await findCluster(db, name);
    if (isRetry && !before) await requireNameFree(db, name);
    const { cluster: patched, settings } = await patchCluster(db, name, before, patch);
    const cluster = before ? patched : { ...patched, ...startsWith(patched) };
    if (before && JSON.stringify({ ...before, ...settings }) === JSON.stringify(before)) return before;

    const message = `${before ? "Changed the settings of" : "Created"} cluster ${name}.`;
    // kubeadm settings are left out: extra arguments and patches may hold secrets.
    const evidence = { ...patch, kubeadm: patch.kubeadm && "changed" };
    const warnings = before ? await warnOfOccupied(db, before, settings, now) : [];
    const statements = [
      ...(before ? await changeSettings(db, before, settings, now) : insertCluster(db, cluster)),
      ...insertEvents(db, name, [{ reason: "ClusterSaved", message, evidence }, ...warnings], now),
      ...(await alongside(before, cluster)),
    ];
    return (await commit(db, statements)) ? cluster : undefined;
  });
}

/** Forgets the cluster. Its machines are told nothing, and keep running on their last apiserver list. */
export async function forgetCluster(db: Db, name: string, force: boolean): Promise<void> {
  const machines = force ? 0 : await countPoolMachines(db, name);
  if (machines > 0) {
    const sentence = (flag: string): string =>
      `Cluster ${name} has ${machines} machine(s) in pools. To delete them, run: rollcall destroy cluster ${name}. ` +
      `To forget them and leave them running, add ${flag}.`;
    throw new Problem("cluster_not_empty", withFlag("force", sentence));
  }
  const count = force ? 0 : await countLiveNodes(db, name, limits.sampledNodes + 1);
  if (count > 0) {
    const howMany = count > limits.sampledNodes ? `over ${limits.sampledNodes}` : count;
    throw new Problem(
      "cluster_not_empty",
      withFlag(
        "force",
        (flag) =>
          `Cluster ${name} has ${howMany} node(s). Add ${flag} to forget them too; their machines are not touched.`,
      ),
    );
  }
  await untilCommitted(async () => (await commit(db, markDeleted(db, name))) || undefined);
  await purgeStep(db, name);
}
