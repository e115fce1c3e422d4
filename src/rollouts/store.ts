import { and, asc, desc, eq, getTableColumns, isNull, type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import type { Db, PageRequest, Statement } from "../db/db.ts";
import { rowSets, rowsOf } from "../db/db.ts";
import { insertMany } from "../db/insert-many.ts";
import { rolloutSteps, rollouts } from "../db/rollout-schema.ts";
import { nodes } from "../db/schema.ts";
import { componentKinds, componentNames } from "../kubeadm/rules/components.ts";
import { limits } from "../lib/limits.ts";
import { countLiveNodes, hasJoined, wholeRollOf } from "../nodes/store/nodes.ts";
import { kindNamed } from "./rules/kinds.ts";
import type { PlannedNode, Progress, Rollout, Run, StepRun } from "./rules/rollout.ts";
import { DRAIN, isOpen, stages } from "./rules/rollout.ts";
import { STAYS_CORDONED } from "./rules/steps.ts";

/** A step's stage and its order in it are stored as one number, which sorts as they do. */
const STAGE_SIZE = 1_000_000;
const positionOf = ({ stage, order }: Pick<StepRun, "stage" | "order">): number =>
  stages.indexOf(stage) * STAGE_SIZE + order;
const FIRST_WORKER = positionOf({ stage: "workers", order: 0 });

const stepShape = z.object({
  action: z.string(),
  node: z.string().exactOptional(),
  component: z.enum(componentNames).exactOptional(),
  kind: z.enum(componentKinds).exactOptional(),
  name: z.string().exactOptional(),
  from: z.string().nullable(),
  to: z.string().exactOptional(),
  restarts: z.array(z.string()).exactOptional(),
  isTouched: z.boolean().optional(),
});

export function toStepRun(row: typeof rolloutSteps.$inferSelect): StepRun {
  const { position, nodeId, status, phase, since, message } = row;
  // Format 1 did not record it, and took every node that was past its drain for touched.
  const { isTouched = phase !== null && phase !== DRAIN.name, ...step } = stepShape.parse(row.step);
  const stage = stages[Math.floor(position / STAGE_SIZE)] ?? "workers";
  return { ...step, stage, order: position % STAGE_SIZE, nodeId, status, phase, since, message, isTouched };
}

export function toRollout<Row extends typeof rollouts.$inferSelect>({ cluster: _, warnings, ...row }: Row) {
  return { ...row, warnings: z.array(z.string()).parse(warnings) };
}

export interface RolloutFilter {
  cluster: string;
  kind: string | undefined;
}

const matching = ({ cluster, kind }: RolloutFilter): SQL | undefined =>
  and(eq(rollouts.cluster, cluster), kind === undefined ? undefined : eq(rollouts.kind, kind));
const newestFirst = [desc(rollouts.startedAt), desc(rollouts.id)];

/** With no id: the one under way, or else the last that ended. */
export async function findRollout(db: Db, filter: RolloutFilter, id: string | undefined): Promise<Rollout | undefined> {
  const row = await db
    .select()
    .from(rollouts)
    .where(and(matching(filter), id === undefined ? undefined : eq(rollouts.id, id)))
    .orderBy(desc(isNull(rollouts.endedAt)), ...newestFirst)
    .limit(1)
    .get();
  return row && toRollout(row);
}

const countSteps = (where: string): SQL<number> =>
  sql<number>`(select count(*) from ${rolloutSteps} where upgrade_id = upgrades.id and ${sql.raw(where)})`;

export function rolloutCursor({ startedAt, id }: Rollout): string {
  return `${startedAt} ${id}`;
}

export async function listRollouts(db: Db, filter: RolloutFilter, page: PageRequest): Promise<(Rollout & Progress)[]> {
  const [startedAt, id = ""] = page.after?.split(" ") ?? [];
  const rest = startedAt === undefined ? undefined : sql`(started_at, id) < (${Number(startedAt) || 0}, ${id})`;
  const rows = await db
    .select({
      ...getTableColumns(rollouts),
      done: countSteps("status in ('done', 'skipped')"),
      skipped: countSteps("status = 'skipped'"),
      total: countSteps("true"),
    })
    .from(rollouts)
    .where(and(matching(filter), rest))
    .orderBy(...newestFirst)
    .limit(page.limit);
  return rows.map(toRollout);
}

function selectSteps(db: Db, rolloutId: string, where?: SQL) {
  const ofRollout = eq(rolloutSteps.rolloutId, rolloutId);
  return db.select().from(rolloutSteps).where(and(ofRollout, where)).orderBy(asc(rolloutSteps.position));
}

export async function readSteps(db: Db, rolloutId: string): Promise<StepRun[]> {
  return (await selectSteps(db, rolloutId)).map(toStepRun);
}

function selectPlanned(db: Db, where: SQL | undefined): Promise<(PlannedNode & { joined: boolean })[]> {
  const { id, name, role, kubeletVersion, verbs, nodeInfo, lastSeen, intervalSeconds } = nodes;
  return db
    .select({
      id,
      name,
      role,
      kubeletVersion,
      verbs,
      nodeInfo,
      lastSeen,
      intervalSeconds,
      joined: hasJoined.mapWith(Boolean),
    })
    .from(nodes)
    .where(where)
    .orderBy(name);
}

/** Every node that has a machine. */
export function readPlannedNodes(db: Db, cluster: string): Promise<(PlannedNode & { joined: boolean })[]> {
  return selectPlanned(db, and(wholeRollOf(cluster), sql`${nodes.lastSeen} is not null`));
}

/** How many workers' steps are read beyond those that may be under way. It bounds how many one decision skips. */
const LOOK_AHEAD = 20;

/** Once the last step has ended it looks at every node. In a large cluster, a request leaves that to the cron. */
export async function readRun(db: Db, id: string, isCron: boolean): Promise<Run | null> {
  const openWorkers = sql`select position from ${rolloutSteps}
    where upgrade_id = ${id} and status not in ('done', 'skipped') and position >= ${FIRST_WORKER}
    order by position limit ${LOOK_AHEAD} + coalesce((select max_unavailable from ${rollouts} where id = ${id}), 0)`;
  const [[row], ofControlPlane, ofWorkers, [last]] = await db.batch([
    db.select().from(rollouts).where(eq(rollouts.id, id)),
    selectSteps(db, id, sql`position < ${FIRST_WORKER}`),
    selectSteps(db, id, sql`position in (${openWorkers})`),
    db.select({ position: sql<number | null>`max(position)` }).from(rolloutSteps).where(eq(rolloutSteps.rolloutId, id)),
  ]);
  if (!row) return null;
  const kind = kindNamed(row.kind);
  const steps = [...ofControlPlane, ...ofWorkers].map(toStepRun);
  const planned = sql`select node_id from ${rolloutSteps} where upgrade_id = ${id} and step ->> 'action' = ${kind.nodeAction}`;
  const isAtEnd = !steps.some(isOpen);
  const awaitsCron =
    isAtEnd && !isCron && (await countLiveNodes(db, row.cluster, limits.sampledNodes + 1)) > limits.sampledNodes;
  const unplanned =
    isAtEnd && !awaitsCron
      ? await selectPlanned(db, and(wholeRollOf(row.cluster), hasJoined, sql`${nodes.id} not in (${planned})`))
      : null;
  const nextWorkerOrder = Math.max(0, (last?.position ?? 0) + 1 - FIRST_WORKER);
  return { kind, rollout: toRollout(row), steps, unplanned, awaitsCron, nextWorkerOrder };
}

export function saveRollout(db: Db, cluster: string, rollout: Rollout): Statement {
  const { status, message, endedAt } = rollout;
  return db
    .insert(rollouts)
    .values({ ...rollout, cluster })
    .onConflictDoUpdate({ target: rollouts.id, set: { status, message, endedAt } });
}

export function saveSteps(db: Db, cluster: string, rolloutId: string, steps: StepRun[]): Statement[] {
  const rows = steps.map(({ stage, order, nodeId, status, phase, since, message, ...step }) => {
    return { rolloutId, cluster, step, position: positionOf({ stage, order }), nodeId, status, phase, since, message };
  });
  return [
    ...rowSets(rows.map(({ position }) => position)).map((positions) =>
      db.delete(rolloutSteps).where(sql`upgrade_id = ${rolloutId} and position in (select value from ${positions})`),
    ),
    ...insertMany(db, rolloutSteps, rows),
  ];
}

/** Of these nodes, those whose last drain by a rollout ended with word to an admin that they stay cordoned. */
export async function findLeftCordoned(db: Db, cluster: string, nodeIds: string[]): Promise<string[]> {
  const steps = await db
    .select({ nodeId: rolloutSteps.nodeId, message: rolloutSteps.message })
    .from(rolloutSteps)
    .where(
      sql`upgrade_id in (select id from ${rollouts} where cluster = ${cluster} and kind in ('upgrade', 'reboot'))
        and status != 'pending' and node_id in (select value from ${rowsOf(nodeIds)})`,
    )
    .orderBy(asc(rolloutSteps.since));
  const lastWords = new Map(steps.map(({ nodeId, message }) => [nodeId, message]));
  return nodeIds.filter((id) => lastWords.get(id)?.includes(STAYS_CORDONED));
}
