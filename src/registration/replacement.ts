import { machineIdIn } from "../clouds/accounts.ts";
import { checkClouds } from "../clouds/check-machines.ts";
import { listCloudAccounts } from "../clouds/store/accounts.ts";
import type { Cluster } from "../db/clusters.ts";
import { firstNoted, setConditions } from "../db/conditions.ts";
import type { Statement } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { scopeOfNode, updateControlPlane } from "../kubeadm/control-plane.ts";
import { isConfirmedDead, noteContest } from "../kubeadm/rules/reimage.ts";
import { isMember } from "../kubeadm/rules/state.ts";
import { rfc3339 } from "../lib/events.ts";
import { readDisruption } from "../nodes/disruption.ts";
import { isHeartbeating, isSilent } from "../nodes/rules/health.ts";
import { findNodeById, type Node } from "../nodes/store/nodes.ts";
import { removeNodes } from "../nodes/store/removals.ts";
import { requireUnchanged } from "../nodes/store/roll.ts";
import {
  hadTimeToReturn,
  isCountStale,
  nameInUse,
  obstacleToReimage,
  replacementObstacles,
} from "./rules/replacement.ts";

type Newcomer = Pick<Node, "providerId" | "addresses"> & { member: boolean | undefined };

/** Silence towards Rollcall is not death: a node that has joined must look dead from inside the cluster too. */
async function obstacleInKubernetes(
  services: Services,
  cluster: Cluster,
  existing: Node,
  newcomer: Newcomer,
): Promise<"StillInKubernetes" | undefined> {
  if (cluster.bootstrap !== "kubeadm") return undefined;
  const { result } = await updateControlPlane(services, scopeOfNode(existing), (controlPlane) => {
    const member = controlPlane.nodes.filter(isMember).find(({ id }) => id === existing.id);
    if (!member) return true;
    noteContest(controlPlane, member);
    if (isConfirmedDead(controlPlane, member, newcomer.member === true)) return true;
    member.membership.resyncAt = controlPlane.now;
    return false;
  });
  return result ? undefined : "StillInKubernetes";
}

async function obstacleInSilence(
  { db }: Services,
  { name, policy }: Cluster,
  existing: Node,
  now: number,
): Promise<"NobodyHeard" | undefined> {
  const asked = { subject: `asked-for/${existing.name}`, state: `${existing.id} ${existing.lastSeen}` };
  const firstAskedAt = await firstNoted(db, name, asked, (since) => isCountStale(existing, since, policy, now), now);
  return hadTimeToReturn(existing, firstAskedAt, policy, now) ? undefined : "NobodyHeard";
}

/**
 * Makes room for a machine that asks for a held name, or refuses it.
 * Returns the statements that remove the existing node along with the registration; nothing if it has gone meanwhile.
 */
export async function replaceNode(
  services: Services,
  cluster: Cluster,
  existing: Node,
  newcomer: Newcomer,
  now: number,
): Promise<Statement[] | undefined> {
  const { db } = services;
  const { policy, paused } = cluster;
  if (!isSilent(existing, policy, now)) throw nameInUse(existing, "HolderAlive", policy, now);

  const [{ roll, excused, isDisrupted: disrupted }, accounts] = await Promise.all([
    readDisruption(db, cluster, now, existing.id),
    listCloudAccounts(db, cluster.name),
  ]);
  const covered = accounts.some((account) => machineIdIn(account, existing.providerId) !== undefined);
  const isSilenceWitnessed = !excused.has(existing.id) && roll.some((node) => isHeartbeating(node, policy, now));
  const obstacle =
    obstacleToReimage({ existing, newcomer, covered, disrupted, paused, policy }, now) ??
    (await obstacleInKubernetes(services, cluster, existing, newcomer)) ??
    (isSilenceWitnessed ? undefined : await obstacleInSilence(services, cluster, existing, now));
  const evidence = {
    lastSeen: rfc3339(existing.lastSeen),
    holder: { providerID: existing.providerId, addresses: existing.addresses },
    newcomer: { providerID: newcomer.providerId, addresses: newcomer.addresses },
  };
  if (obstacle === undefined) {
    return [
      requireUnchanged(db, "lastSeen", [existing]),
      ...removeNodes(db, cluster.name, [{ node: existing, cause: "Reimaged", evidence }], now),
    ];
  }

  // The cron would ask within a minute; asking now spares a replacement that wait.
  if (covered) await checkClouds(services, cluster, existing);
  if ((await findNodeById(db, existing.id))?.removedAt !== null) return undefined;

  const message = `Another machine asks for the name ${existing.name}. Kept the node: ${replacementObstacles[obstacle]}.`;
  const event = { reason: "ReplacementRefused", node: existing, message, evidence: { obstacle, ...evidence } } as const;
  const state = `${existing.id} ${existing.lastSeen} ${obstacle}`;
  await setConditions(db, cluster.name, [{ subject: `replacement/${existing.name}`, state, event }], now);
  throw nameInUse(existing, obstacle, policy, now);
}
