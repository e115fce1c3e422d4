import type { Services } from "../db/services.ts";
import { callerIn, scopeOfNode, updateControlPlane } from "../kubeadm/control-plane.ts";
import { appointSteward } from "../kubeadm/rules/steward.ts";
import type { Role } from "../lib/names.ts";
import { Problem } from "../lib/problem.ts";
import { publishApiservers } from "../nodes/publish.ts";
import { getNode } from "../nodes/records.ts";
import { isAgentless } from "../nodes/rules/adopted.ts";
import { editNode, type Node } from "../nodes/store/nodes.ts";
import { obstacleToRoleChange } from "./rules/role-change.ts";

/** Corrects what a node's record says of its role. Nothing changes on its machine or its Node object. */
export async function setRole(services: Services, cluster: string, name: string, role: Role): Promise<Node> {
  const { db } = services;
  const found = await getNode(db, cluster, name);
  const load = async () => {
    const facts: { edited?: Node } = {};
    const writes = ({ edited: node }: typeof facts) =>
      node ? editNode(db, node, { role, isRolePinned: true, apiserverReady: node.apiserverReady }) : [];
    return { facts, writes };
  };
  await updateControlPlane(services, { ...scopeOfNode(found), load }, (controlPlane) => {
    const node = callerIn(controlPlane, found.id);
    const before = node.role;
    if (before === role) {
      if (!node.isRolePinned) controlPlane.edited = node;
      return;
    }
    const obstacle = obstacleToRoleChange(controlPlane, node, role);
    if (obstacle) throw new Problem("cannot_change_role", `${name} stays a ${before} node: ${obstacle}.`);

    node.role = role;
    // An agent checks its apiserver, and says so in a heartbeat. Without one, the Node's readiness stands in.
    node.apiserverReady = role === "control-plane" && isAgentless(node) && node.ready && node.addresses.length > 0;
    if (node.membership) node.membership.memberId = null;
    if (controlPlane.state.steward === node.id) appointSteward(controlPlane);
    controlPlane.edited = node;
    const message = `An admin changed the role of ${name} from ${before} to ${role}.`;
    controlPlane.events.push({ reason: "NodeRoleChanged", node, message, evidence: { from: before, to: role } });
  });
  await publishApiservers(services, cluster);
  return getNode(db, cluster, name);
}
