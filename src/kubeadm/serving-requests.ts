import { setConditions } from "../db/conditions.ts";
import type { Services } from "../db/services.ts";
import { certificateNames } from "../endpoints/control-plane-address.ts";
import type { Condition } from "../lib/events.ts";
import { Problem } from "../lib/problem.ts";
import type { Node } from "../nodes/store/nodes.ts";
import { findLiveNodes } from "../nodes/store/nodes.ts";
import { findTask } from "../tasks/rules/task.ts";
import { readControlPlane } from "./control-plane.ts";
import type { Requester } from "./rules/serving-requests.ts";
import { APPROVAL_VERB, NODE_USER, obstacleToApproval } from "./rules/serving-requests.ts";
import { readRequested } from "./signing-requests.ts";
import { readNodes } from "./store.ts";

export interface ServingRequest extends Requester {
  name: string;
  resourceVersion: string;
  /** PEM, in base64. */
  request: string;
}

/** A node's latest request is the one that its kubelet waits for, so that one makes the event. */
function conditionOf(node: Node, request: string, obstacle: string | undefined): Condition {
  const subject = `serving-certificate/${node.id}`;
  const about = { node, evidence: { request } };
  if (obstacle === undefined) {
    const message = `Approved the request of ${node.name} for a serving certificate.`;
    return { subject, state: request, event: { reason: "ServingCertificateApproved", message, ...about } };
  }
  const message = `Left the request of ${node.name} for a serving certificate pending: ${obstacle}.`;
  return { subject, state: obstacle, event: { reason: "ServingCertificateRefused", message, ...about } };
}

/** Takes them oldest first, and returns those to approve. One from a node that is not on the roll is left alone. */
export async function reviewServingRequests(
  services: Services,
  steward: Node,
  taskId: string,
  requests: ServingRequest[],
): Promise<ServingRequest[]> {
  const { db } = services;
  const controlPlane = await readControlPlane(services, { cluster: steward.cluster });
  const { cluster, state, now } = controlPlane;
  const task = findTask(controlPlane, APPROVAL_VERB);
  if (task?.id !== taskId || task.status !== "delivered" || task.nodeId !== steward.id || controlPlane.paused) {
    throw new Problem("task_withdrawn", "This node has no such task any more.");
  }
  const names = requests.map(({ username }) => username.slice(NODE_USER.length));
  const ids = (await findLiveNodes(db, cluster.name, "name", names)).map(({ id }) => id);
  const byUser = new Map((await readNodes(db, ids)).map((node) => [NODE_USER + node.name, node]));
  const published = [
    ...(await certificateNames(db, cluster.name)),
    ...(cluster.kubeadm.clusterConfiguration?.apiServer?.certSANs ?? []),
    (state.clusterInfo?.endpoint ?? "").replace(/:\d+$|[[\]]/g, ""),
  ];

  const approved: ServingRequest[] = [];
  const conditions: Condition[] = [];
  for (const request of requests.toReversed()) {
    const node = byUser.get(request.username);
    if (!node) continue;
    const obstacle = obstacleToApproval(controlPlane, node, request, await readRequested(request.request), published);
    if (obstacle === undefined) approved.push(request);
    if (!conditions.some(({ event }) => event?.node === node))
      conditions.push(conditionOf(node, request.name, obstacle));
  }
  await setConditions(db, cluster.name, conditions, now);
  return approved;
}
