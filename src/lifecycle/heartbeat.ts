import { untilCommitted } from "../db/db.ts";
import { addressesToConfigure } from "../endpoints/control-plane-address.ts";
import { joinOutlook } from "../kubeadm/join.ts";
import { logFailure } from "../lib/log.ts";
import type { HeartbeatServices } from "../nodes/group-commit/index.ts";
import { getOwnNode } from "../nodes/own-node.ts";
import { publishApiservers } from "../nodes/publish.ts";
import type { Heartbeat, StoredHeartbeat } from "../nodes/store/heartbeats.ts";
import type { Orders } from "./agents.ts";
import { collectOrders } from "./agents.ts";

export interface HeartbeatReply extends Orders {
  /** Reserved addresses that the machine must answer on. Missing when that is not known, which changes nothing. */
  reservedAddresses?: string[];
  joinOutlook?: string;
}

export async function heartbeat(
  services: HeartbeatServices,
  id: string,
  beat: Heartbeat & { waitsToJoin?: boolean | undefined },
): Promise<StoredHeartbeat & HeartbeatReply> {
  const { db, doorbellOf } = services;
  // With no doorbell, an order would wait out the long interval.
  if (!doorbellOf) beat.leaseFresh = false;
  const node = await untilCommitted(async () => {
    const stored = await services.recordBeat({ id, at: Date.now(), beat });
    if (!stored) await getOwnNode(db, id);
    // A copy: two beats of one node in a batch share their result.
    return stored ? { ...stored } : undefined;
  });
  const { cluster, role, bootstrap, joined, hasTask } = node;
  const isControlPlane = role === "control-plane";
  const reply: HeartbeatReply = { tasks: [] };
  // The heartbeat is stored. What follows is redone by the next one, so its failure is not the node's concern.
  try {
    if (isControlPlane) node.apiserversVersion = await publishApiservers(services, cluster);
    if (hasTask || (isControlPlane && (bootstrap === "kubeadm" || joined))) {
      Object.assign(reply, await collectOrders(services, cluster, id));
    }
    if (isControlPlane) reply.reservedAddresses = await addressesToConfigure(db, cluster, node);
    if (beat.waitsToJoin && !joined) reply.joinOutlook = await joinOutlook(services, { cluster, id, role });
  } catch (error) {
    logFailure("work after a heartbeat failed", error, { cluster });
  }
  return Object.assign(node, reply, doorbellOf ? undefined : { checkSeconds: null });
}
