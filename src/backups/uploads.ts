import { commit } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { readControlPlane } from "../kubeadm/control-plane.ts";
import type { BackupOrder, ControlPlane } from "../kubeadm/rules/state.ts";
import { Problem } from "../lib/problem.ts";
import type { Node } from "../nodes/store/nodes.ts";
import type { Task } from "../tasks/rules/task.ts";
import { taskOf } from "./rules/schedule.ts";
import type { ObjectStore } from "./storage/object-store.ts";
import { storageFailed } from "./storage/object-store.ts";
import { openStore } from "./storage/open.ts";
import { findBackup, setUpload } from "./store/backups.ts";

// A node's way into the bucket: one object, through the Worker, for as long as it has the task.

const withdrawn = (): Problem => new Problem("task_withdrawn", "This node has no task to take that backup.");

export function runningBackup(controlPlane: ControlPlane, node: Node, id: string): { order: BackupOrder; task: Task } {
  const order = controlPlane.state.backups.queue.find((queued) => queued.id === id);
  const task = order && taskOf(controlPlane, order);
  if (!order || task?.status !== "delivered" || task.nodeId !== node.id) throw withdrawn();
  return { order, task };
}

async function openUpload(
  services: Services,
  node: Node,
  id: string,
): Promise<{ store: ObjectStore; key: string; uploadId: string | null }> {
  const { cluster } = node;
  runningBackup(await readControlPlane(services, { cluster }), node, id);
  const backup = await findBackup(services.db, cluster, id);
  if (!backup?.objectKey) throw withdrawn();
  return {
    store: await openStore(services, cluster, backup.storage),
    key: backup.objectKey,
    uploadId: backup.uploadId,
  };
}

/** An agent that has restarted begins anew, with other content. */
export async function beginUpload(services: Services, node: Node, id: string): Promise<void> {
  const { store, key, uploadId } = await openUpload(services, node, id);
  if (uploadId !== null) await store.abortUpload(key, uploadId);
  await commit(services.db, [setUpload(services.db, id, await store.beginUpload(key))]);
}

export async function uploadPart(
  services: Services,
  node: Node,
  id: string,
  part: number,
  content: ReadableStream,
): Promise<string> {
  const { store, key, uploadId } = await openUpload(services, node, id);
  if (uploadId === null) throw new Problem("invalid_request", "The upload has not been begun.");
  return store.uploadPart(key, uploadId, part, content);
}

/** Returns once the store confirms the size. A request whose reply was lost finds the upload completed already. */
export async function completeUpload(
  services: Services,
  node: Node,
  id: string,
  etags: string[],
  bytes: number,
): Promise<void> {
  const { store, key, uploadId } = await openUpload(services, node, id);
  const failure = await store.completeUpload(key, uploadId ?? "", etags).catch((error: unknown) => error);
  const size = await store.sizeOf(key);
  if (size !== bytes) throw failure ?? storageFailed(`it has ${size ?? 0} of the backup's ${bytes} bytes`);
}
