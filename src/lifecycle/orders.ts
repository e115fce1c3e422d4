import type { Services } from "../db/services.ts";
import { callerIn } from "../kubeadm/control-plane.ts";
import { retire } from "../kubeadm/rules/retirement.ts";
import { Problem } from "../lib/problem.ts";
import { orderCordon } from "../maintenance/rules/cordons.ts";
import type { Cordon } from "../nodes/rules/node-object.ts";
import type { Node } from "../nodes/store/nodes.ts";
import { end, pause, resume } from "../rollouts/rules/control.ts";
import { kindNamed } from "../rollouts/rules/kinds.ts";
import type { Rollout } from "../rollouts/rules/rollout.ts";
import { isRollingOut } from "../rollouts/rules/rollout.ts";
import { reconcileControlPlane } from "./reconcile.ts";

// An admin's orders. Each runs the driver, so that the tasks it makes or cancels commit with it.

export const rolloutOrders = ["pause", "resume", "abort"] as const;

/** Repeating an order is harmless. */
export async function orderRollout(
  services: Services,
  cluster: string,
  { id, kind, status }: Rollout,
  order: (typeof rolloutOrders)[number],
  skip: boolean,
): Promise<void> {
  if (order === "abort" && status === "aborted") return;
  await reconcileControlPlane(services, {
    cluster,
    first(facts) {
      if (!isRollingOut(facts) || facts.run.rollout.id !== id) {
        throw new Problem(
          "upgrade_ended",
          `The ${kindNamed(kind).noun} ${id} has ended. Start another to take up what it left.`,
        );
      }
      if (order === "pause" && facts.state.rollout) facts.state.rollout.isAutomatic = false;
      if (order === "pause") pause(facts, "An admin paused it.");
      else if (order === "resume") resume(facts, skip);
      else end(facts, "aborted");
    },
  });
}

/** Has the node's agent run the same reset that an admin would run on the machine. */
export async function orderRetirement(
  services: Services,
  { cluster, id }: Pick<Node, "cluster" | "id">,
  destroyCluster: boolean,
  by?: string,
): Promise<void> {
  await reconcileControlPlane(services, {
    cluster,
    caller: { nodeId: id, lanes: [] },
    first: (facts) => retire(facts, callerIn(facts, id), destroyCluster ? "destroy-cluster" : "retire", by),
  });
}

export async function orderNodeCordon(
  services: Services,
  { cluster, id }: Pick<Node, "cluster" | "id">,
  order: Cordon["order"],
): Promise<void> {
  await reconcileControlPlane(services, {
    cluster,
    caller: { nodeId: id, lanes: [] },
    first: (facts) => orderCordon(facts, callerIn(facts, id), order),
  });
}
