import type { Db } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import type { Slice } from "../kubeadm/control-plane.ts";
import { readControlPlane, updateControlPlane } from "../kubeadm/control-plane.ts";
import type { Snapshot } from "../kubeadm/store.ts";
import { readNodes } from "../kubeadm/store.ts";
import { Problem, quote } from "../lib/problem.ts";
import type { Prepared, RolloutRequest } from "./requests.ts";
import { prepare } from "./requests.ts";
import { start } from "./rules/control.ts";
import type { Plan, Rollout, Run, StepRun } from "./rules/rollout.ts";
import { isOpen } from "./rules/rollout.ts";
import { findRollout, readPlannedNodes, readRun, saveRollout, saveSteps } from "./store.ts";

/** The rollout that has not ended, if there is one, as a part of a decision. */
export async function loadRun(db: Db, { state }: Snapshot, isCron = false): Promise<Slice<{ run: Run | null }>> {
  const run = state.rollout && (await readRun(db, state.rollout.id, isCron));
  const before = new Set([run?.rollout, ...(run?.steps ?? [])].map((row) => JSON.stringify(row)));
  const isChanged = (row: Rollout | StepRun): boolean => !before.has(JSON.stringify(row));
  const nodeIds = run?.steps.filter(isOpen).flatMap(({ nodeId }) => nodeId ?? []) ?? [];
  return {
    facts: { run },
    nodes: await readNodes(db, nodeIds),
    writes: ({ cluster, run: after }) =>
      after
        ? [
            ...(isChanged(after.rollout) ? [saveRollout(db, cluster.name, after.rollout)] : []),
            ...saveSteps(db, cluster.name, after.rollout.id, after.steps.filter(isChanged)),
          ]
        : [],
  };
}

export async function planRollout(services: Services, cluster: string, request: RolloutRequest): Promise<Plan> {
  const [controlPlane, nodes] = await Promise.all([
    readControlPlane(services, { cluster }),
    readPlannedNodes(services.db, cluster),
  ]);
  return (await prepare(services, controlPlane, request)).plan(controlPlane, nodes);
}

type StartFacts = { run: Run | null; planned: Awaited<ReturnType<typeof readPlannedNodes>>; prepared: Prepared };

export async function startRollout(services: Services, cluster: string, request: RolloutRequest): Promise<Rollout> {
  const load = async (db: Db, snapshot: Snapshot): Promise<Slice<StartFacts>> => {
    const [slice, planned, prepared] = await Promise.all([
      loadRun(db, snapshot),
      readPlannedNodes(db, cluster),
      prepare(services, snapshot, request),
    ]);
    return {
      ...slice,
      facts: { ...slice.facts, planned, prepared },
      writes: (after) => [...(slice.writes?.(after) ?? []), ...prepared.writes],
    };
  };
  const { result } = await updateControlPlane(services, { cluster, load }, (facts) => {
    const { run, planned, prepared } = facts;
    if (run) {
      throw new Problem(
        "upgrade_in_progress",
        `The ${run.kind.noun} ${run.rollout.id} has not ended. Resume it, or abort it.`,
      );
    }
    prepared.onStart(facts);
    const plan = prepared.plan(facts, planned);
    return start(facts, prepared.kind, plan, { ...request, nodes: planned });
  });
  return result;
}

/** `kind` narrows what `id` may name, and what `latest` means. */
export async function getRollout(db: Db, cluster: string, id: string, kind?: string): Promise<Rollout> {
  const rollout = await findRollout(db, { cluster, kind }, id === "latest" ? undefined : id);
  if (rollout) return rollout;
  const which = `${kind ?? "rollout"}${id === "latest" ? "" : ` ${quote(id)}`}`;
  throw new Problem("upgrade_not_found", `The cluster ${cluster} has no ${which}.`);
}
