import { wipe } from "./kubeadm.ts";
import type { Process } from "./process.ts";

// After agent/backups/fence.sh and epoch.sh.

interface Epoch {
  epoch: number;
  fenced: boolean;
}

/** Returns whether Rollcall answered. */
export async function followEpoch(process: Process): Promise<boolean> {
  const { host, world } = process;
  const reply = await process.call<Epoch>("/v1/epoch");
  if (!reply.ok) return false;
  const { epoch, fenced } = reply.body;
  const isOld = host.epoch === undefined ? fenced : host.epoch < epoch;
  if (isOld && (host.kubernetes || host.state === "restoring")) {
    // The lock that kubeadm holds.
    while (host.kubeadmRun === host.boots) await process.sleep(1, 2);
    world.log(`${host.title} is fenced`);
    world.count("control-plane nodes fenced");
    wipe(host);
    host.state = "fenced";
  }
  host.epoch = Math.max(epoch, host.epoch ?? 0);
  return true;
}

/** Its static pods wait for the answer, but not for long. */
export async function checkEpochAtBoot(process: Process): Promise<void> {
  const { host, world } = process;
  if (!world.setup.recovery || host.role !== "control-plane" || !host.kubernetes) return;
  const giveUpAt = world.now + 15_000;
  host.etcdStartsAt = Infinity;
  while (!(await followEpoch(process)) && world.now < giveUpAt) await process.sleep(1, 1);
  host.etcdStartsAt = world.now;
}
