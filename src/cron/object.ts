import { DurableObject } from "cloudflare:workers";
import { type Env, openServices } from "../db/services.ts";
import { logFailure } from "../lib/log.ts";
import { runCron } from "./index.ts";

/** A pass that has hung for this long no longer keeps the next from starting. */
const PASS_MS = 5 * 60_000;

/** Runs one cluster's passes. Each call has the platform's limits to itself. It stores nothing. */
export class ClusterReconciler extends DurableObject<Env> {
  /** When the pass of each trigger that is still running began. */
  readonly #running = new Map<string, number>();

  async run(cluster: string, trigger: string): Promise<void> {
    const startedAt = Date.now();
    // A second pass would ask a slow cloud the same again.
    if (startedAt - (this.#running.get(trigger) ?? -Infinity) < PASS_MS) return;
    this.#running.set(trigger, startedAt);
    try {
      await runCron(await openServices(this.env), trigger, cluster);
    } catch (error) {
      logFailure("a pass ended early", error, { cluster, trigger });
    } finally {
      if (this.#running.get(trigger) === startedAt) this.#running.delete(trigger);
    }
  }
}
