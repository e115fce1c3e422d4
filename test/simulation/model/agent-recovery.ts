import { hash } from "node:crypto";
import type { Result, Task } from "./agent-tasks.ts";
import { phase } from "./node-work.ts";
import type { Process } from "./process.ts";
import { restoreSnapshot, type Snapshot, takeSnapshot } from "./snapshots.ts";

// After agent/tasks/back-up.sh, prepare-restore.sh, start-restored.sh and settle-restored.sh.

type Handler = (process: Process, args: Task["args"]) => Promise<Result>;

const FAILED = { ok: false };
const REVISION_BUMP = 1e9;

const checksumOf = (content: object): string => hash("sha256", JSON.stringify(content));

const backUp: Handler = async (process, { backup, recipient }) => {
  const { host, world } = process;
  if (!host.kubernetes?.etcd.serves(host)) return FAILED;
  const snapshot = takeSnapshot(world, host.kubernetes);
  const content = { snapshot: world.snapshots.push(snapshot) - 1 };
  const proof = { bytes: JSON.stringify(content).length, sha256: checksumOf(content), revision: snapshot.revision };
  const path = `/v1/backups/${backup}`;
  const ok =
    (await phase(process)) &&
    (await process.call(`${path}/upload`, {})).ok &&
    (await process.call(`${path}/parts/1`, content, { method: "PUT" })).ok &&
    (await process.call(`${path}/complete`, { ...proof, etags: ["etag"], recipient, etcdVersion: "3.6.5" })).ok;
  return { ok };
};

function snapshotOfSurvivor({ host, world }: Process): Snapshot | undefined {
  const { kubernetes } = host;
  const member = kubernetes?.etcd.memberOn(host);
  if (!kubernetes || !member || member.isLearner || kubernetes.etcd.serves(host)) return undefined;
  return takeSnapshot(world, kubernetes);
}

async function fetchSnapshot(process: Process, { restore, sha256 }: Task["args"]): Promise<Snapshot | Result> {
  const reply = await process.call<{ snapshot: number }>(`/v1/restores/${restore}/backup`);
  const isDamaged = reply.ok ? checksumOf(reply.body) !== sha256 : reply.code === "backup_lost";
  const snapshot = reply.ok && !isDamaged && process.world.snapshots[reply.body.snapshot];
  return snapshot || { ok: false, isBackupDamaged: isDamaged };
}

const prepareRestore: Handler = async (process, args) => {
  const { host } = process;
  if (["attempting", "failed", "foreign", "reset"].includes(host.state ?? "") || args.identity === "") return FAILED;
  const snapshot = (args.backup ? await fetchSnapshot(process, args) : snapshotOfSurvivor(process)) ?? FAILED;
  if ("ok" in snapshot) return snapshot;
  if (!(await phase(process))) return FAILED;
  const revision = Math.max(snapshot.revision, Number(args.highestRevision)) + REVISION_BUMP;
  host.staged = { restore: args.restore ?? "", snapshot, revision };
  return { ok: true, restoredRevision: revision };
};

const startRestored: Handler = async (process, { restore, epoch }) => {
  const { host, world } = process;
  const { staged } = host;
  if (!staged || staged.restore !== restore || host.epoch !== Number(epoch)) return FAILED;
  if (host.state !== "joined") host.state = "restoring";
  if (!(await phase(process)) || host.epoch !== Number(epoch)) return FAILED;
  host.kubernetes ??= restoreSnapshot(world, host, staged.snapshot, staged.revision);
  const { kubernetes } = host;
  if (!(await phase(process))) return FAILED;
  const nodes = [...kubernetes.objects.values()].map(({ name, uid }) => ({ name, uid }));
  const reply = await process.call<{ stale: string[] }>(`/v1/restores/${restore}/nodes`, { nodes });
  if (!reply.ok || host.kubernetes !== kubernetes) return FAILED;
  for (const name of reply.body.stale) {
    const object = kubernetes.objects.get(name);
    if (object && object.host.role === "worker" && !object.host.destroyed && !object.host.disowned) {
      world.violate("a restore keeps a live worker's Node object", `That of ${object.host.title} was deleted.`);
    }
    kubernetes.objects.delete(name);
  }
  kubernetes.registerNode(host);
  host.state = "joined";
  return { ok: true, restoredMemberId: kubernetes.etcd.memberOn(host)?.id };
};

export const recoveryHandlers: Record<string, Handler> = {
  "back-up": backUp,
  "prepare-restore": prepareRestore,
  "start-restored": startRestored,
  "settle-restored": async (process) => ({ ok: await phase(process) }),
};
