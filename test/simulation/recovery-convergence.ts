import type { Scene } from "./blows.ts";
import { boot } from "./model/machines.ts";

/** Time for the removal rule, and for the cron that announces its outcome. */
const PATIENCE_MS = 8 * 60_000;

/** The admin of a cluster that is backed up, who does what docs/recovery.md says and no more. */
export class RecoveryEnding {
  #scene: Scene;
  #lostAt = Infinity;
  #tries = 0;

  constructor(scene: Scene) {
    this.#scene = scene;
  }

  #isAutomaticDue(): boolean {
    const { world, rollcall } = this.#scene;
    const subjects = rollcall.database.rows<[string]>("select subject from conditions").flat();
    const [[isGone] = []] = rollcall.database.rows<[number]>(
      "select message like '%voters are gone%' from recent_events where reason in ('ControlPlaneLost', 'RestoreCompleted') limit 1",
    );
    return world.setup.recovery === "automatic" && isGone === 1 && !subjects.includes("recovery");
  }

  /** What is yet to happen. Nothing once the cluster has quorum, or no restore could give it one. */
  async pending(): Promise<string[]> {
    const { world, rollcall } = this.#scene;
    const [[message] = []] = rollcall.database.rows<[string]>(
      "select step || ': ' || coalesce(message, '') from restore_status where status = 'running'",
    );
    const kubernetes = world.clusters.findLast(({ committedAt }) => committedAt !== undefined);
    if (!kubernetes || (kubernetes.etcd.hasQuorum && message === undefined)) {
      this.#lostAt = Infinity;
      const isWhole = kubernetes?.etcd.members.every(({ host }) => kubernetes.etcd.serves(host) && !host.disowned);
      return isWhole && kubernetes?.etcd.hasAlarm ? ["etcd is still full."] : [];
    }
    const hasMachine = world.running.some(
      ({ role, removed, state }) => role === "control-plane" && !removed && state !== "foreign" && state !== "reset",
    );
    if (!hasMachine) boot(this.#scene, { role: "control-plane" });
    if (message !== undefined) return [`A restore is at ${message}`];
    this.#lostAt = Math.min(this.#lostAt, world.now);
    if (world.now - this.#lostAt < PATIENCE_MS || this.#isAutomaticDue()) return ["Quorum is lost."];
    for (const request of this.#tries++ === 0 ? [{}, { backup: "latest" }] : [{ backup: "latest" }]) {
      if ((await rollcall.admin("POST", "/restores", request)).ok) return ["An admin has ordered a restore."];
    }
    return [];
  }
}
