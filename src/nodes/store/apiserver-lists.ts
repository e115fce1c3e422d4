import { and, eq, or, sql } from "drizzle-orm";
import { clusterNamed } from "../../db/clusters.ts";
import { type Db, requireThat, type Statement } from "../../db/db.ts";
import { prepared } from "../../db/prepared.ts";
import { apiserverLists, clusters, nodes } from "../../db/schema.ts";
import type { Policy } from "../rules/policy.ts";
import type { ApiserverHost, ApiserverList } from "../rules/publication.ts";
import { hasJoined, liveIn } from "./nodes.ts";

export type PublishedList = typeof apiserverLists.$inferSelect;

export function findPublishedList(db: Db, cluster: string): Promise<PublishedList | undefined> {
  return db.select().from(apiserverLists).where(eq(apiserverLists.cluster, cluster)).get();
}

export interface ControlPlaneSnapshot {
  policy: Policy;
  published: PublishedList;
  hosts: ApiserverHost[];
}

const selectList = prepared(["name"], (db, { name }) =>
  db
    .select({ policy: clusters.policy, published: apiserverLists })
    .from(clusters)
    .innerJoin(apiserverLists, eq(apiserverLists.cluster, clusters.name))
    .where(clusterNamed(name)),
);

const selectHosts = prepared(["name"], (db, { name }) => {
  // Where Rollcall runs kubeadm, an apiserver counts only once its node is known to be in this cluster.
  const isLeftAlone = sql`(select bootstrap from ${clusters} where name = ${name}) = 'none'`;
  const { id, addresses, apiserverPort, apiserverReady, lastSeen, intervalSeconds, ready, everReady, cloud } = nodes;
  // A literal, so that the planner can use the partial index and leave the workers unread.
  return db
    .select({
      id,
      name: nodes.name,
      addresses,
      apiserverPort,
      apiserverReady,
      lastSeen,
      intervalSeconds,
      ready,
      everReady,
      cloud,
    })
    .from(nodes)
    .where(and(liveIn(name), sql`role = 'control-plane'`, or(isLeftAlone, hasJoined)));
});

export async function readControlPlane(db: Db, name: string): Promise<ControlPlaneSnapshot | undefined> {
  const [[list], hosts] = await db.batch([selectList(db, { name }), selectHosts(db, { name })]);
  return list && { ...list, hosts };
}

/** Fails if another publisher has written since `before` was read. */
export function replaceList(db: Db, before: PublishedList, list: ApiserverList, now: number): Statement[] {
  const row = eq(apiserverLists.cluster, before.cluster);
  const { version, stale, entries, everListed } = list;
  return [
    requireThat(db, sql`select revision = ${before.revision} from ${apiserverLists} where ${row}`),
    db
      .update(apiserverLists)
      .set({ version, stale, entries, everListed, revision: before.revision + 1, updatedAt: now })
      .where(row),
  ];
}
