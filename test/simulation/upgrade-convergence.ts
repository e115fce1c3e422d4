import type { Scene } from "./blows.ts";
import { NODE_VERBS } from "./model/agent-node-lane.ts";
import { asksForReboot } from "./model/agent-upkeep.ts";
import type { Wish } from "./model/configuration.ts";
import { PLAIN, settingsFor } from "./model/configuration.ts";
import type { Kubernetes } from "./model/kubernetes.ts";
import { NEW_VERSION, OLD_AGENT } from "./model/upgrade.ts";
import { type Host, isRunning, type World } from "./model/world.ts";

/** The longest limits in docs/upgrading.md, with time for a cron to notice. */
const LONGEST_WAIT_MS = 48 * 60_000;
const TASK_TIMEOUT_MS = 63 * 60_000;
/** With no faults, seven machines need far less. This is for an upgrade that keeps moving, and gets nowhere. */
const LONGEST_RUN_MS = 3 * 3600_000;
/** A step may fail once more for what a fault left behind, and a new upgrade may have to take up what one skipped. */
const MOST_ORDERS = 4;
/** A drain that was ordered before a restore may begin just after it. */
const ORDER_IN_FLIGHT_MS = 30_000;

interface ListedTask {
  id: string;
  verb: string;
  status: string;
  node: string | null;
}

/** Whether a node is missing that the docs leave to an admin with etcdctl or kubectl, as after a restore. */
function isBlocked({ etcd, objects }: Kubernetes, roll: Host[], isUpgrade: boolean): boolean {
  const isThere = (host: Host): boolean => roll.includes(host) && etcd.serves(host);
  const hasOldApiserver = ({ host }: { host: Host }): boolean =>
    host.role === "control-plane" && host.apiserverVersion !== NEW_VERSION && !isThere(host);
  return !etcd.members.every(({ host }) => isThere(host)) || (isUpgrade && [...objects.values()].some(hasOldApiserver));
}

const IS_BEHIND = {
  upgrade: ({ role, kubeletVersion, apiserverVersion }: Host) =>
    kubeletVersion !== NEW_VERSION || (role === "control-plane" && apiserverVersion !== NEW_VERSION),
  certificates: ({ leaves, state }: Host, { now, leafLifeMs }: World) =>
    state === "joined" && leaves !== undefined && leaves.expiresAt - now < leafLifeMs / 3,
  reboot: (host: Host) => host.state === "joined" && asksForReboot(host),
  agent: ({ state, agentDigest }: Host) => state === "joined" && agentDigest === OLD_AGENT,
};

/** The end of a history with an upgrade, once the faults are over. */
export class UpgradeEnding {
  #scene: Scene;
  #calmSince: number;
  #orders = 0;
  /** The running hosts whose tasks Rollcall has yet to hear the end of. No admin is needed for that. */
  #awaited: Host[] = [];
  /** When Rollcall was last seen to be rightly busy with the upgrade. */
  busyAt = -Infinity;

  constructor(scene: Scene) {
    this.#scene = scene;
    this.#calmSince = scene.world.now;
  }

  async isBusy(roll: Host[]): Promise<boolean> {
    const isBusy = this.#isRunning() || (await this.#waitsOutTask(roll));
    if (isBusy) this.busyAt = this.#scene.world.now;
    return isBusy;
  }

  /** A node never answers a task whose reply it lost. Nor does an agent of release 1, once the repeats have stopped. */
  async #waitsOutTask(roll: Host[]): Promise<boolean> {
    const { world, rollcall } = this.#scene;
    const { items } = await rollcall.insist<{ items: ListedTask[] }>("GET", "/tasks");
    const out = items.filter(({ verb, status }) => NODE_VERBS.includes(verb) && status === "delivered");
    const canAnswer = ({ id }: ListedTask, host: Host): boolean =>
      world.setup.agents === "current" && host.lastTask?.id === id && !world.restore;
    const running = roll.filter(isRunning);
    this.#awaited = running.filter((host) => out.some((task) => canAnswer(task, host)));
    const holdsLock = (task: ListedTask): boolean =>
      running.some((host) => host.name === task.node && host.role === "control-plane" && !canAnswer(task, host));
    if (!out.some(holdsLock)) return false;
    if (this.#stillFor > TASK_TIMEOUT_MS) world.violate("a task fails at its deadline", "It still holds the lock.");
    return true;
  }

  get #stillFor(): number {
    const { world } = this.#scene;
    return world.now - Math.max(this.#calmSince, world.upgradeMovedAt);
  }

  /** It must end or fail in time, whatever has become of the cluster. */
  #isRunning(): boolean {
    const { world } = this.#scene;
    if (world.upgrade?.status !== "running") return false;
    if (this.#stillFor > LONGEST_WAIT_MS) {
      world.violate("an upgrade fails at its deadline", "It is still running, and no event says that it failed.");
    }
    if (world.now - this.#calmSince > LONGEST_RUN_MS) world.violate("no upgrade runs for ever", "It is still running.");
    return true;
  }

  /** For a cluster that is otherwise as it should be. The admin resumes the upgrade, or starts another. */
  async finish(kubernetes: Kubernetes, roll: Host[], isRetiring: (host: Host) => boolean): Promise<string[]> {
    const { world, rollcall } = this.#scene;
    // A retirement that stopped after its etcd phase waits for the admin who ordered it.
    const isHalfRetired = (host: Host): boolean =>
      host.retiring && host.role === "control-plane" && !kubernetes.etcd.memberOn(host);
    if (
      isBlocked(kubernetes, roll, !world.wish && !world.setup.upkeep) ||
      (world.setup.upkeep && roll.some(isHalfRetired))
    ) {
      world.count("upgrades left unfinished, for want of a control-plane node");
      return [];
    }
    if (this.#awaited.length > 0)
      return this.#awaited.map(({ title }) => `Rollcall still waits for the task of ${title}.`);
    if (world.wish) return this.#finishConfiguration(kubernetes, roll, world.wish);
    const kind = world.setup.upkeep ?? "upgrade";
    const behind = roll.filter((host) => isRunning(host) && IS_BEHIND[kind](host, world));
    const isPaused = world.upgrade?.status === "paused";
    // Before another upgrade can uncordon what an aborted one left.
    const cordoned = isPaused ? [] : this.#cordoned(kubernetes, roll);
    if (cordoned.length > 0 || (!isPaused && behind.length === 0)) return cordoned;
    // An upgrade would only skip them.
    if (!isPaused && behind.every(isRetiring)) return behind.map(({ title }) => `${title} is still being retired.`);
    const open = [`The upgrade was ${world.upgrade?.status}.`, ...behind.map(({ title }) => `${title} is behind.`)];
    // A renewal needs no admin, unless one has had a hand in it.
    const hadAdmin =
      world.wasPauseAskedFor ||
      this.#scene.struck.has("an admin starts over during a node's task") ||
      this.#scene.struck.has("an admin aborts the upgrade");
    if (kind === "certificates" && !(isPaused && hadAdmin)) return open;
    const whyPaused = isPaused ? await this.#whyPaused() : "";
    // As when a node was skipped for a retirement that was then called off. No resumption brings that step back.
    if (whyPaused.endsWith("abort and start again.")) {
      await rollcall.admin("POST", "/rollouts/latest/abort");
      return open;
    }
    const failedAtStoppedWorker = (host: Host): boolean =>
      host.role === "worker" && !isRunning(host) && whyPaused.includes(`the kubelet of ${host.name},`);
    // The admin first tries again, and then passes over a worker that stays off.
    const skip = this.#orders > 0 && roll.some(failedAtStoppedWorker);
    const reply = isPaused
      ? await rollcall.admin("POST", `/rollouts/latest/resume?skip=${skip}`)
      : await rollcall.admin("POST", "/rollouts", { kind, ...(kind === "upgrade" && { version: NEW_VERSION }) });
    if (reply.ok && ++this.#orders > MOST_ORDERS) world.violate("an upgrade completes", open.join(" "));
    return open;
  }

  async #whyPaused(): Promise<string> {
    const { message } = await this.#scene.rollcall.insist<{ message: string | null }>("GET", "/rollouts/latest");
    return message ?? "";
  }

  /** The admin corrects what was mistyped, and starts over until Rollcall says that nothing is pending. */
  async #finishConfiguration({ storage }: Kubernetes, roll: Host[], wish: Wish): Promise<string[]> {
    const { world, rollcall } = this.#scene;
    if (world.restore) {
      world.count("configuration rollouts left unfinished after a restore");
      return [];
    }
    const kubeadm = settingsFor({ ...wish, isMistyped: false });
    const { pendingChanges } = await rollcall.insist<{ pendingChanges: unknown[] }>("PUT", "", { kubeadm });
    const { steps } = await rollcall.insist<{ steps: { node?: string }[] }>("GET", "/configuration/plan");
    const running = roll.filter((host) => isRunning(host) && host.state === "joined");
    const hasWork = steps.some(({ node }) => node === undefined || running.some(({ name }) => name === node));
    if (hasWork || pendingChanges.length > 0 || world.upgrade?.status === "paused") {
      if (world.upgrade?.status === "paused") await rollcall.admin("POST", "/rollouts/latest/abort");
      const reply = await rollcall.admin("POST", "/rollouts", { kind: "configuration" });
      const open = `The configuration is still pending, with ${steps.length} step(s) to go.`;
      if (reply.ok && ++this.#orders > MOST_ORDERS) world.violate("a configuration rollout completes", open);
      return [open];
    }
    const keys = wish.keys.length > 0 ? wish.keys : [PLAIN];
    const other = running.find(
      ({ role, configured }) => role === "control-plane" && `${configured.keys}` !== `${keys}`,
    );
    const stale = [...storage.keys].find((key) => key !== keys[0]);
    if (other) world.violate("what is not pending is applied", `${other.title} has the keys ${other.configured.keys}.`);
    if (stale) world.violate("what is not pending is applied", `Something is still stored under ${stale}.`);
    return [];
  }

  #cordoned({ objects }: Kubernetes, roll: Host[]): string[] {
    const { restore, setup } = this.#scene.world;
    return [...objects.values()].flatMap(({ host, cordon }) => {
      // Rollcall lifts such a cordon once an agent has told it of it, and the node is Ready.
      const isUnseen = setup.agents === "release 1" || !isRunning(host);
      const isForgotten = isUnseen && restore && cordon && cordon.at < restore.at + ORDER_IN_FLIGHT_MS;
      return cordon && roll.includes(host) && !cordon.isLeftToAdmin && !isForgotten ? `${host.title} is cordoned.` : [];
    });
  }
}
