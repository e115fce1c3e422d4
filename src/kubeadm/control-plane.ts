import type { Cluster } from "../db/clusters.ts";
import { clusterNotFound, requireSettings } from "../db/clusters.ts";
import type { Db, Statement } from "../db/db.ts";
import { commit, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { differs } from "../lib/objects.ts";
import { randomHex } from "../lib/secrets/bytes.ts";
import { canUnseal } from "../lib/secrets/sealing.ts";
import { ring } from "../nodes/doorbell/ring.ts";
import { nodeRemoved, unknownNode } from "../nodes/own-node.ts";
import { isHeartbeating } from "../nodes/rules/health.ts";
import type { Node } from "../nodes/store/nodes.ts";
import { findTask } from "../tasks/rules/task.ts";
import { saveTasks } from "../tasks/store.ts";
import { expireLeases } from "./rules/expiry.ts";
import { takeOverErrand, takeOverStewardSlot } from "./rules/format-1.ts";
import { REPORT_VERB } from "./rules/lock.ts";
import { whoHasNews } from "./rules/news.ts";
import type { ControlPlane } from "./rules/state.ts";
import { joinedControlPlane } from "./rules/state.ts";
import { writeState } from "./rules/stored.ts";
import type { Snapshot, SnapshotScope, StoredNode } from "./store.ts";
import { readSnapshot, replaceState, saveMemberships, saveNodeEdits } from "./store.ts";

export interface StoredControlPlane extends ControlPlane {
  readonly cluster: Cluster;
  readonly nodes: StoredNode[];
}

/** A feature's own part of a decision. It commits with the rest, under the control plane's revision. */
export interface Slice<Facts> {
  facts: Facts;
  /** Nodes that it needs beside the usual ones. */
  nodes?: StoredNode[];
  writes?(after: StoredControlPlane & Facts): Statement[];
}

export interface Scope<Facts> extends SnapshotScope {
  load?(db: Db, snapshot: Snapshot): Promise<Slice<Facts>>;
  /** See `watchedSince`. Rollcall is known to be up though no control-plane node is heard. */
  isWatching?: boolean;
}

/** The words are part of every seal that has been stored. */
export const secretPlace = (cluster: string): string => JSON.stringify(["kubeadm secret", cluster]);

function watchedSince({ cluster }: Snapshot, nodes: StoredNode[], isWatching: boolean, now: number): number {
  const heard = joinedControlPlane({ nodes }).filter((node) => isHeartbeating(node, cluster.policy, now));
  if (heard.length > 0) return Math.min(...heard.map(({ heardSince }) => heardSince ?? now));
  return isWatching ? 0 : now;
}

interface Reading<Facts> {
  before: Snapshot;
  facts: StoredControlPlane & Facts;
  slice: Slice<Facts> | undefined;
}

async function read<Facts>({ db, keyring }: Services, scope: Scope<Facts>): Promise<Reading<Facts>> {
  const now = Date.now();
  const snapshot = await readSnapshot(db, scope);
  if (!snapshot) throw clusterNotFound(scope.cluster);
  const slice = await scope.load?.(db, snapshot);
  const others = slice?.nodes?.filter(({ id }) => !snapshot.nodes.some((known) => known.id === id)) ?? [];
  const before = { ...snapshot, nodes: [...snapshot.nodes, ...others] };

  const { cluster, state, nodes, tasks, reportTask, stewardSlot } = structuredClone(before);
  const controlPlane: StoredControlPlane = {
    ...{ cluster, state, nodes, now, policy: cluster.policy, events: [], newId: () => randomHex(8) },
    tasks: reportTask ? [...tasks, reportTask] : tasks,
    paused: cluster.paused || cluster.bootstrap === "none",
    watchedSince: watchedSince(snapshot, nodes, scope.isWatching ?? false, now),
  };
  if (stewardSlot) takeOverStewardSlot(controlPlane, stewardSlot);
  for (const node of nodes.filter(({ errand }) => errand !== null)) {
    takeOverErrand(controlPlane, node, node.errand);
    node.errand = null;
  }
  expireLeases(controlPlane, (sealed) => canUnseal(keyring, sealed));
  return { before, facts: Object.assign(controlPlane, slice?.facts), slice };
}

function writesFor<Facts>(
  db: Db,
  { before, facts, slice }: Reading<Facts>,
): { writes: Statement[]; concernsSteward: boolean } {
  const { cluster, state, nodes, tasks, events, now } = facts;
  const oldNodes = new Map(before.nodes.map((node) => [node.id, node]));
  const oldTasks = new Map(before.tasks.map((task) => [task.key, task]));
  const changedNodes = <Part>(partOf: (node: StoredNode) => Part): StoredNode[] =>
    nodes.filter((node) => differs(partOf(node), partOf(oldNodes.get(node.id) ?? node)));

  const reportTask = findTask(facts, REPORT_VERB) ?? null;
  const changedTasks = tasks.filter((task) => task !== reportTask && differs(task, oldTasks.get(task.key)));
  const guarded = [...saveTasks(db, cluster.name, changedTasks), ...(slice?.writes?.(facts) ?? [])];
  const after = { state, reportTask, stewardSlot: null };
  const isShared =
    guarded.length > 0 ||
    differs(writeState(after), writeState(before)) ||
    changedNodes(({ retireOrder, cordon, isFenced }) => [retireOrder, cordon, isFenced]).length > 0;
  const writes = [
    // Workers change only their own rows, so thousands can join at once without waiting on the cluster's.
    ...(isShared ? [requireSettings(db, cluster), ...replaceState(db, before, after), ...guarded] : []),
    ...saveMemberships(
      db,
      changedNodes(({ membership }) => membership),
      now,
    ),
    ...saveNodeEdits(db, nodes, oldNodes),
    ...insertEvents(db, cluster.name, events, now),
  ];
  return {
    writes,
    concernsSteward: isShared || changedNodes(({ membership }) => membership?.request?.step ?? null).length > 0,
  };
}

/** The facts as a decision would find them. Nothing is stored. */
export async function readControlPlane<Facts = unknown>(
  services: Services,
  scope: Scope<Facts>,
): Promise<StoredControlPlane & Facts> {
  return (await read(services, scope)).facts;
}

/** Gathers a control plane's facts, lets `decide` edit them, and stores the difference; again, if it lost a race. */
export async function updateControlPlane<Result, Facts = unknown>(
  services: Services,
  scope: Scope<Facts>,
  decide: (facts: StoredControlPlane & Facts) => Result | Promise<Result>,
): Promise<{ facts: StoredControlPlane & Facts; result: Result }> {
  return untilCommitted(async () => {
    const reading = await read(services, scope);
    const { facts, before } = reading;
    const result = await decide(facts);
    const { writes, concernsSteward } = writesFor(services.db, reading);
    if (!(await commit(services.db, writes))) return undefined;
    await ring(
      services,
      scope.cluster,
      whoHasNews(facts, { earlierTasks: before.tasks, callerId: scope.nodeId, concernsSteward }),
    );
    return { facts, result };
  });
}

/** The caller as this attempt's facts have it, which may be removed by now. */
export function callerIn({ nodes }: StoredControlPlane, id: string): StoredNode {
  const node = nodes.find((candidate) => candidate.id === id);
  if (!node) throw unknownNode();
  if (node.removedAt !== null) throw nodeRemoved(node);
  return node;
}

export function scopeOfNode({ cluster, id }: Pick<Node, "cluster" | "id">): { cluster: string; nodeId: string } {
  return { cluster, nodeId: id };
}
