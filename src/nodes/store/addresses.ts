import { and, sql } from "drizzle-orm";
import type { Db } from "../../db/db.ts";
import { nodes } from "../../db/schema.ts";
import { hasJoined, liveIn, wholeRollOf } from "./nodes.ts";

const holdsInitLock = sql`nodes.id is (select state ->> '$.grant.nodeId' from control_planes where cluster = nodes.cluster)`;

/** `isBound`: kubeadm has been given the node's address, and has put it in certificates and in etcd. */
export function listControlPlaneAddresses(
  db: Db,
  cluster: string,
): Promise<{ name: string; addresses: string[]; isBound: boolean }[]> {
  return db
    .select({
      name: nodes.name,
      addresses: nodes.addresses,
      isBound: sql`${hasJoined} or ${holdsInitLock}`.mapWith(Boolean),
    })
    .from(nodes)
    .where(and(liveIn(cluster), sql`role = 'control-plane'`));
}

/** Reads the whole roll. */
export async function listAllAddresses(db: Db, cluster: string): Promise<string[]> {
  const rows = await db.select({ addresses: nodes.addresses }).from(nodes).where(wholeRollOf(cluster));
  return rows.flatMap(({ addresses }) => addresses);
}
