import { purgeCluster } from "../db/cluster-deletion.ts";
import type { Cluster } from "../db/clusters.ts";
import { commit } from "../db/db.ts";
import { stopsWrites } from "../db/faults.ts";
import type { RunOutcome } from "../db/reconciler-runs.ts";
import { type LastRuns, type NewRun, readLastRuns, recordRun } from "../db/reconciler-runs.ts";
import type { Services } from "../db/services.ts";
import { rootMessage } from "../lib/errors.ts";
import { logFailure } from "../lib/log.ts";
import { apiserverPublication } from "./apiserver-publication.ts";
import { cloudCheck } from "./cloud-check.ts";
import { controlPlane } from "./control-plane.ts";
import { endpointSync } from "./endpoint-sync.ts";
import { healthSweep } from "./health-sweep.ts";
import { housekeeping } from "./housekeeping.ts";
import { machinePools } from "./machine-pools.ts";
import type { Pass, Reconciler } from "./reconciler.ts";
import { webhookDelivery } from "./webhook-delivery.ts";

/** The triggers of wrangler.toml, in an order in which each sees what the one before it found. */
export const schedule: Record<string, Reconciler[]> = {
  "*/1 * * * *": [cloudCheck, machinePools],
  "* * * * *": [healthSweep, controlPlane, housekeeping, webhookDelivery],
  "0-59 * * * *": [apiserverPublication, endpointSync],
};

const everyReconciler = Object.values(schedule).flat();

interface Job {
  reconciler: Reconciler;
  cluster: Cluster;
}

function note({ db }: Services, { reconciler, cluster }: Job, run: Omit<NewRun, "cluster" | "reconciler">) {
  return commit(db, [recordRun(db, { cluster: cluster.name, reconciler: reconciler.name, ...run })]);
}

/** Throws only when D1 is overloaded or takes no more queries, so that the pass ends there. */
async function attempt(services: Services, job: Job, pass: Pass, attemptedAt: number): Promise<RunOutcome> {
  const { reconciler, cluster } = job;
  try {
    await reconciler.run(services, cluster, pass);
    await note(services, job, { attemptedAt, error: null, succeededAt: Date.now() });
    return { reconciler: reconciler.name, error: null };
  } catch (failure) {
    logFailure("reconciler failed", failure, { cluster: cluster.name, reconciler: reconciler.name });
    const error = rootMessage(failure);
    await note(services, job, { attemptedAt, error });
    if (stopsWrites(failure)) throw failure;
    return { reconciler: reconciler.name, error };
  }
}

async function runAll(services: Services, cluster: Cluster): Promise<RunOutcome[]> {
  const startedAt = Date.now();
  const outcomes: RunOutcome[] = [];
  for (const reconciler of everyReconciler) {
    outcomes.push(await attempt(services, { reconciler, cluster }, { onDemand: true }, startedAt));
  }
  return outcomes;
}

export const reconcilers = { names: everyReconciler.map(({ name }) => name), runAll };

/**
 * Longest waiting first, so that a pass which a platform limit cut short is taken up where it stopped. Every job of a
 * pass is stamped with the same time, so after a whole pass the order is the schedule's again.
 */
function longestWaitingFirst(scheduled: Reconciler[], lastRuns: LastRuns[]): (Job & { since: number })[] {
  return scheduled
    .flatMap((reconciler) =>
      lastRuns.map(({ cluster, attempts }) => ({ reconciler, cluster, since: attempts[reconciler.name] ?? 0 })),
    )
    .sort((a, b) => a.since - b.since);
}

/**
 * One trigger's pass over one cluster, or over all in turn. A trigger that is not in the schedule runs everything, so a
 * deployment may make do with a single one.
 */
export async function runCron(services: Services, cron: string, only?: string): Promise<void> {
  const startedAt = Date.now();
  const scheduled = schedule[cron] ?? everyReconciler;
  const lastRuns = await readLastRuns(services.db, only);
  const jobs = longestWaitingFirst(
    scheduled,
    lastRuns.filter(({ cluster }) => !cluster.isDeleted),
  );
  // A job that is cut short leaves no stamp, and so goes first next time. If it cannot finish even then, it must not
  // starve the others: the first job is stamped before it runs.
  const [first, second] = jobs;
  if (first && second) await note(services, first, { attemptedAt: startedAt });
  for (const job of jobs) await attempt(services, job, { onDemand: false, previousAt: job.since }, startedAt);
  if (!scheduled.includes(housekeeping)) return;
  for (const { cluster } of lastRuns) if (cluster.isDeleted) await purgeCluster(services.db, cluster.name);
}
