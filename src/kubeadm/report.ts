import type { Cluster } from "../db/clusters.ts";
import { commit, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { effectiveLabels, formatTaint } from "../lib/labels.ts";
import { differs } from "../lib/objects.ts";
import { Problem } from "../lib/problem.ts";
import { ring } from "../nodes/doorbell/ring.ts";
import { adoptBlocks } from "../nodes/pod-cidrs.ts";
import { isAgentless } from "../nodes/rules/adopted.ts";
import { recordStandIns, setIntervals } from "../nodes/store/heartbeats.ts";
import type { Node } from "../nodes/store/nodes.ts";
import { setNodeObjects } from "../nodes/store/nodes.ts";
import { findTask } from "../tasks/rules/task.ts";
import { readControlPlane } from "./control-plane.ts";
import { CONTROL_PLANE_TAINT } from "./rules/config.ts";
import { driftEvents, observeStatus, repairFor } from "./rules/drift.ts";
import { REPORT_VERB } from "./rules/lock.ts";
import { intervalFor, isFresh, showsLife } from "./rules/node-leases.ts";
import type { Intent } from "./rules/node-objects.ts";
import { labelsToKeep, type NodeObject, observationEvents, observeNodeObject } from "./rules/node-objects.ts";
import { REPORT_SECONDS } from "./rules/report.ts";
import { isMember, wasBuiltByRollcall } from "./rules/state.ts";
import type { StoredNode } from "./store.ts";
import { readMembersNamed, saveMemberships } from "./store.ts";

/** Every Node object whose name lies in (after, through], taken from a list that the steward read whole. */
export interface ReportPage {
  task: string;
  after: string;
  /** Null on the last page. */
  through: string | null;
  clusterTime: number;
  /** Of the steward's own Lease, which may be on another page. */
  stewardRenewTime?: string | undefined;
  nodes: NodeObject[];
}

function intentFor({ kubeadm }: Cluster, node: StoredNode): Pick<Intent, "labels" | "atCreation"> {
  // A worker's kubelet registers with its own. kubeadm adds a control-plane node's afterwards, and only as it joins.
  const taints = node.role === "control-plane" ? (kubeadm.nodeRegistration?.taints ?? [CONTROL_PLANE_TAINT]) : [];
  return { labels: labelsToKeep(node), atCreation: { labels: effectiveLabels(node), taints: taints.map(formatTaint) } };
}

/**
 * Compares a page with the roll as it arrives and stores only what differs, so a quiet cluster's report writes no node.
 * Returns the page's members, as they were before.
 */
export async function receivePage(services: Services, steward: Node, page: ReportPage): Promise<StoredNode[]> {
  const { db } = services;
  const objects = new Map(page.nodes.map((object) => [object.name, object]));
  const renewals = [page.stewardRenewTime, ...page.nodes.map(({ renewTime }) => renewTime)];
  const { cluster, members, doubted } = await untilCommitted(async () => {
    const controlPlane = await readControlPlane(services, { cluster: steward.cluster });
    const task = findTask(controlPlane, REPORT_VERB);
    if (task?.id !== page.task || task.status !== "delivered" || task.nodeId !== steward.id) {
      throw new Problem(
        "task_withdrawn",
        "This report is no longer wanted. The next heartbeat brings the current task.",
      );
    }
    const { cluster, state, now } = controlPlane;
    const observed = {
      askedAt: task.deliveredAt ?? now,
      receivedAt: now,
      clusterTime: page.clusterTime,
      takesRenewals: renewals.some((time) => isFresh(time, page.clusterTime)),
      restoredAt: state.restoreId === null ? state.restoreEndedAt : now,
      policy: cluster.policy,
    };
    const members = (await readMembersNamed(db, cluster.name, page.after, page.through)).filter(isMember);
    const seen = members.map((node) => {
      const object = objects.get(node.name);
      const membership = observeNodeObject({ ...node, ...intentFor(cluster, node) }, object, observed);
      return {
        node,
        after: { ...membership, repair: repairFor(node, object, observed) },
        nodeObject: observeStatus(node, object, observed),
        intervalSeconds: intervalFor(node, object, membership.lease, observed),
      };
    });
    const changes = seen.filter(({ node, after }) => differs(after, node.membership));
    const drifted = seen.filter(({ node, nodeObject }) => differs(nodeObject, node.nodeObject));
    const retimed = seen.filter(({ node, intervalSeconds }) => intervalSeconds !== node.intervalSeconds);
    const standIns = members.filter(isAgentless).flatMap(({ id, name }) => {
      const object = objects.get(name);
      return object && showsLife(object, observed)
        ? { id, ready: object.ready, mayServe: !wasBuiltByRollcall(controlPlane.state) }
        : [];
    });
    const events = [
      ...changes.flatMap(({ node, after }) => observationEvents(node, after)),
      ...drifted.flatMap(({ node, nodeObject }) => driftEvents(node, nodeObject)),
    ];
    const done = await commit(db, [
      ...recordStandIns(db, standIns, REPORT_SECONDS, now),
      ...setIntervals(
        db,
        retimed.map(({ node, intervalSeconds }) => ({ ...node, intervalSeconds })),
      ),
      ...saveMemberships(
        db,
        changes.map(({ node, after }) => ({ ...node, membership: after })),
        now,
      ),
      ...setNodeObjects(
        db,
        drifted.map(({ node, nodeObject }) => ({ id: node.id, nodeObject })),
      ),
      ...insertEvents(db, cluster.name, events, now),
    ]);
    const doubted = changes.filter(({ node, after }) => after.isLeaseInDoubt && !node.membership.isLeaseInDoubt);
    return done ? { cluster, members, doubted: doubted.map(({ node }) => node.id) } : undefined;
  });
  await ring(services, cluster.name, doubted);

  const joined = members.filter((node) => node.removedAt === null && node.membership.phase === "joined");
  await adoptBlocks(
    db,
    cluster,
    joined.map((node) => ({ node, onObject: objects.get(node.name)?.podCidrs ?? [] })),
  );
  return joined;
}
