import { DRAIN_VERBS, tryEach } from "./agent-drain.ts";
import { disrupt } from "./disruption.ts";
import { mayRemove, type Surveyed } from "./etcd.ts";
import { type Kubernetes, LEASE_MS } from "./kubernetes.ts";
import type { Process } from "./process.ts";
import type { World } from "./world.ts";

// The steward's work, after agent/daemon/steward-lane.sh and agent/tasks/.

export interface Task {
  id: string;
  verb: string;
  args: Record<string, string>;
}

export interface Result {
  ok: boolean;
  [field: string]: unknown;
}

/** How old the report behind a removal may be when that is ordered. */
const OLDEST_EVIDENCE_MS = 30_000;

type Handler = (process: Process, kubernetes: Kubernetes, args: Task["args"], taskId: string) => unknown;

const entriesOf = (nodes = ""): string[][] => nodes.split(" ").map((word) => word.split(";"));
const timeOf = (kubernetes: Kubernetes, ms: number): string => new Date(kubernetes.clock(ms)).toISOString();

/** Each returns false if it failed. */
const changes: Record<string, Handler> = {
  "create-token": ({ world }, { tokens }, { token = "", ttlSeconds }) =>
    tokens.set(token, world.now + Number(ttlSeconds) * 1000),

  "upload-certs"(_process, kubernetes, { certificateKey }) {
    kubernetes.certificateKey = certificateKey;
  },

  "remove-member"({ world, host }, { etcd }, { id = "", grounds = "" }, taskId) {
    // The agent's last check is for what has changed since the report. It must not hide an order that was never right.
    const recent = etcd.reported.filter(({ at }) => (world.orderedAt.get(taskId) ?? 0) - at <= OLDEST_EVIDENCE_MS);
    if (!recent.some(({ survey }) => survey.some((member) => member.id === id) && mayRemove(survey, id, grounds))) {
      world.violate("no unsafe etcd removal is ordered", `No report supports removing ${id} as ${grounds}.`);
    }
    if (mayRemove(etcd.survey(host) ?? [], id, grounds)) return etcd.remove(id, host);
    world.count("etcd removals stopped by the steward's last check");
    return false;
  },

  "delete-nodes"(_process, kubernetes, { nodes }) {
    for (const [name = "", uid, renewTime] of entriesOf(nodes)) {
      const object = kubernetes.objects.get(name);
      if (object && object.uid === uid && timeOf(kubernetes, object.renewedAt) === renewTime)
        kubernetes.deleteNode(object);
    }
  },

  "sync-nodes"(_process, kubernetes, { nodes }) {
    for (const [name = "", labels = "", , podCidrs] of entriesOf(nodes)) {
      const object = kubernetes.objects.get(name);
      if (!object) continue;
      for (const [key = "", value] of labels.split(",").map((label) => label.split("="))) {
        if (value === undefined) delete object.labels[key.slice(0, -1)];
        else object.labels[key] = value;
      }
      if (podCidrs) kubernetes.setPodCidrs(name, podCidrs.split(","));
    }
  },

  "clear-alarm"(_process, { etcd }) {
    etcd.hasAlarm = etcd.members.some(({ isFull }) => isFull);
  },

  drain(_process, kubernetes, { name = "" }) {
    const object = kubernetes.objects.get(name);
    if (object) kubernetes.checkLeaders(object);
  },
};

const STEWARD_VERBS = ["report", ...Object.keys(changes), ...DRAIN_VERBS];

export const stewardVerbsOf = ({ setup }: World): string[] =>
  STEWARD_VERBS.filter((verb) =>
    verb === "clear-alarm" ? setup.recovery : setup.agents === "current" || verb !== "cordon-nodes",
  );

export const isForSteward = ({ verb }: Task): boolean => STEWARD_VERBS.includes(verb);

function leadersOf(kubernetes: Kubernetes): object[] {
  kubernetes.renewLeaderLeases();
  return kubernetes.leaderLeases
    .filter(({ holder }) => holder)
    .map(({ name, holder, renewedAt }) => ({ name, holder, renewTime: timeOf(kubernetes, renewedAt) }));
}

/** By the mirror pods, which last as long as their Node objects. */
function apiserverVersionsOf({ objects }: Kubernetes): string[] {
  const hosts = [...objects.values()].map(({ host }) => host).filter(({ role }) => role === "control-plane");
  return [...new Set(hosts.map(({ apiserverVersion }) => apiserverVersion))].sort();
}

function statusOf({ etcd, revision }: Kubernetes, { id, health }: Surveyed): object | null {
  const dbSize = etcd.members.find((member) => member.id === id)?.isFull ? 1000 : 100;
  const sizes = { dbSize, dbSizeInUse: 100, quota: 1000, alarms: etcd.hasAlarm ? ["NOSPACE"] : [] };
  return health === "unreachable" ? null : { ...sizes, isLeader: false, revision, raftTerm: 1, raftIndex: revision };
}

async function report(process: Process, kubernetes: Kubernetes, id: string): Promise<Result> {
  const { host, world } = process;
  const members =
    kubernetes.etcd
      .survey(host)
      ?.map((member) => ({ ...member, ...(world.setup.recovery && { status: statusOf(kubernetes, member) }) })) ?? null;
  if (members) {
    kubernetes.etcd.reported.push({ at: world.now, survey: members });
    world.surveyedAt = world.now;
  }
  if (!kubernetes.etcd.serves(host)) return { ok: false, error: "the apiserver does not answer", members };
  const nodes = [...kubernetes.objects.values()].map(({ name, uid, labels, podCidrs, renewedAt, cordon }) => ({
    ...{ name, uid, labels: { ...labels }, podCidrs },
    ...(world.setup.agents === "current" && { cordonedBy: cordon ? (world.setup.pools ? "admin" : "rollout") : null }),
    ...{
      ready: world.now - renewedAt < LEASE_MS,
      renewTime: timeOf(kubernetes, renewedAt),
      leaseSeconds: LEASE_MS / 1000,
    },
  }));
  const joined = kubernetes.hosts.filter(({ state }) => state === "joined");
  const apiserverVersions = apiserverVersionsOf(kubernetes);
  const leaders = world.setup.agents === "current" ? leadersOf(kubernetes) : undefined;
  const clusterTime = kubernetes.clock(world.now);
  const page = await process.call(`/v1/tasks/${id}/nodes`, { after: "", through: null, clusterTime, nodes });
  for (const each of page.ok ? joined : []) each.identifiedAt = Math.min(each.identifiedAt, world.now);
  return { ok: page.ok, members, apiserverVersions, leaders };
}

async function change(process: Process, { id, verb, args }: Task): Promise<boolean> {
  const { host } = process;
  await process.sleep(0, 1);
  return host.kubernetes?.etcd.serves(host) === true && changes[verb]?.(process, host.kubernetes, args, id) !== false;
}

async function carryOut(process: Process, task: Task): Promise<Result> {
  const { host, world } = process;
  const { id, verb } = task;
  // As when admin.conf has expired on all of them.
  if (world.has("failingStewards")) return process.sleep(0, 1).then(() => ({ ok: false }));
  if (verb === "remove-member") {
    return { ok: await disrupt(process, { what: "remove a member", order: id }, () => change(process, task)) };
  }
  if (verb in changes) return { ok: await change(process, task) };
  await process.sleep(0, 1);
  if (!host.kubernetes) return { ok: false };
  return verb === "report" ? report(process, host.kubernetes, id) : tryEach(process, host.kubernetes, task);
}

/** The reply to each result brings the next task. */
export async function runTasks(process: Process, tasks: Task[]): Promise<void> {
  const task = tasks.find(isForSteward);
  if (!task) return;
  const result = await carryOut(process, task);
  if (result.ok) process.world.failingVerbs.delete(task.verb);
  const reply = await process.call<{ tasks: Task[] }>(`/v1/tasks/${task.id}`, result);
  if (reply.ok) await runTasks(process, reply.body.tasks);
}
