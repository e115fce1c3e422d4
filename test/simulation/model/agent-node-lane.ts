import { configurationHandlers } from "./agent-configuration.ts";
import { recoveryHandlers } from "./agent-recovery.ts";
import type { Task } from "./agent-tasks.ts";
import { upgradeHandlers } from "./agent-upgrade.ts";
import { repairKubelet, upkeepHandlers } from "./agent-upkeep.ts";
import { disrupt } from "./disruption.ts";
import type { Handler } from "./node-work.ts";
import { awaitOtherMembers, checkRestartOrder } from "./node-work.ts";
import type { Process } from "./process.ts";
import type { Host, World } from "./world.ts";

// Runs node tasks, after agent/daemon/node-lane.sh.

const ofRollouts = { ...upgradeHandlers, ...configurationHandlers, ...upkeepHandlers };

const defragment: Handler = async (process, { etcd }) => {
  const member = etcd.memberOn(process.host);
  if (!member || !(await awaitOtherMembers(process))) return false;
  await process.sleep(5, 60);
  member.isFull = false;
  return true;
};

const handlers: Record<string, Handler> = { ...ofRollouts, "repair-kubelet": repairKubelet, defragment };

/** They take nothing down, and need no lock. */
const HARMLESS = ["snapshot-etcd", "rewrite-resources", "update-agent", "repair-kubelet"];

export const ROLLOUT_VERBS = Object.keys(ofRollouts);
export const NODE_VERBS = [...Object.keys(handlers), ...Object.keys(recoveryHandlers)];
const RESTORE_VERBS = ["prepare-restore", "start-restored", "settle-restored"];

export function nodeVerbsOf({ setup }: World, { role, state }: Host): string[] {
  if (state !== "joined") return setup.recovery && role === "control-plane" ? RESTORE_VERBS : [];
  const verbs =
    role === "control-plane"
      ? NODE_VERBS
      : ["upgrade-kubelet", "configure-node", "reboot", "update-agent", "repair-kubelet"];
  const isOfRecovery = (verb: string): boolean => verb in recoveryHandlers || verb === "defragment";
  return verbs.filter((verb) => (isOfRecovery(verb) ? setup.recovery : setup.upkeep || verb !== "repair-kubelet"));
}

async function carryOut(process: Process, { id, verb, args }: Task, previouslyHeardAt: number): Promise<boolean> {
  const { host } = process;
  const { kubernetes } = host;
  const handler = handlers[verb];
  const isRepeat = host.lastTask?.id === id;
  host.lastTask = { id, ok: undefined };
  if (!kubernetes || !handler) return false;
  const work = async (): Promise<boolean> => {
    // For whatever a killed kubeadm had set in motion.
    if (isRepeat) await process.sleep(15, 15);
    return handler(process, kubernetes, args);
  };
  if (host.role === "worker" || HARMLESS.includes(verb)) return work();
  if (!isRepeat) checkRestartOrder(process, kubernetes, previouslyHeardAt);
  return disrupt(process, { what: "upgrade", order: id }, work);
}

/** Each id is carried out once, and a repeat is answered from the disk. */
export async function runNodeTask(process: Process, task: Task, previouslyHeardAt: number): Promise<void> {
  const { world, host } = process;
  if (host.lastTask?.id !== task.id || host.lastTask.ok === undefined) {
    host.nodeTaskRun = host.boots;
    if (!HARMLESS.includes(task.verb)) world.reach("a node task begins", host);
    const ofRecovery = recoveryHandlers[task.verb];
    if (ofRecovery) host.lastTask = { id: task.id, ok: undefined };
    const { ok, ...fields } = (await ofRecovery?.(process, task.args)) ?? {
      ok: await carryOut(process, task, previouslyHeardAt),
    };
    host.nodeTaskRun = undefined;
    host.lastTask = { id: task.id, ok, fields };
    world.count(`${task.verb} ${ok ? "succeeded" : "failed"}`);
    world.reach("a node task ends", host);
  }
  await answerNodeTask(process);
}

/** The current agent also does so unasked, for a task that Rollcall has stopped repeating. */
export async function answerNodeTask(process: Process): Promise<void> {
  const { host } = process;
  const task = host.lastTask;
  if (!task) return;
  if (task.ok === undefined) await process.sleep(15, 15);
  task.ok ??= false;
  const reply = await process.call(`/v1/tasks/${task.id}`, {
    ...task.fields,
    ok: task.ok,
    error: task.ok ? "" : "simulated",
  });
  if (!reply.ok) return;
  task.isAnswered = true;
  host.beatNow();
}
