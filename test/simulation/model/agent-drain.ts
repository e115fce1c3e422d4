import type { Result, Task } from "./agent-tasks.ts";
import { type Kubernetes, LEASE_MS } from "./kubernetes.ts";
import { within } from "./node-work.ts";
import type { Process } from "./process.ts";

// What the steward does in an upgrade, after the agent's drain-for-upgrade and return-to-service.

const TRY_SECONDS = 15;

type Status = "done" | "waiting" | "failed";
type Try = (process: Process, kubernetes: Kubernetes, name: string, args: Task["args"]) => Promise<Status>;

const tries: Record<string, Try> = {
  async "drain-for-upgrade"(process, kubernetes, name) {
    const { world } = process;
    const object = kubernetes.objects.get(name);
    if (!object) return "failed";
    kubernetes.cordon(object);
    await process.sleep(1, 4);
    // A pod goes only once its kubelet confirms it.
    const isEmpty = (): boolean => !world.has("tightBudget") && world.now - object.renewedAt < LEASE_MS;
    if (!(await within(process, TRY_SECONDS, isEmpty))) return "waiting";
    world.reach("a drain ends", object.host);
    return "done";
  },

  async "return-to-service"(process, kubernetes, name, { version }) {
    const isReady = (): boolean => {
      const object = kubernetes.objects.get(name);
      return (
        object !== undefined && object.kubeletVersion === version && process.world.now - object.renewedAt < LEASE_MS
      );
    };
    if (version && !(await within(process, TRY_SECONDS, isReady))) return "waiting";
    const object = kubernetes.objects.get(name);
    if (object) object.cordon = undefined;
    return "done";
  },

  // No admin of the model gives such an order. It is a pool's drain, or Rollcall lifting a cordon that it has no record of.
  async "cordon-nodes"(process, kubernetes, name, { order }) {
    const { world } = process;
    const object = kubernetes.objects.get(name);
    if (!object) return "failed";
    if (order === "drain") {
      kubernetes.cordon(object);
      await process.sleep(1, 4);
      return world.has("tightBudget") ? "waiting" : "done";
    }
    if (object.cordon && !world.restore && !world.counts["fault: somebody deletes a Node object"]) {
      world.violate("only a forgotten cordon is lifted unasked", `That of ${object.host.title} was.`);
    }
    object.cordon = undefined;
    return "done";
  },
};

export const DRAIN_VERBS = Object.keys(tries);

/** One short try for each node, all at once. */
export async function tryEach(process: Process, kubernetes: Kubernetes, { verb, args }: Task): Promise<Result> {
  const attempt = kubernetes.etcd.serves(process.host) ? tries[verb] : undefined;
  const outcomes = (args.nodes ?? "").split(" ").map(async (subject) => {
    const status = (await attempt?.(process, kubernetes, subject, args)) ?? "waiting";
    return { subject, status, detail: status === "done" ? "" : "simulated" };
  });
  return { ok: true, outcomes: await Promise.all(outcomes) };
}
