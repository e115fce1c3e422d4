import { and, sql } from "drizzle-orm";
import type { Db } from "../../db/db.ts";
import { nodes } from "../../db/schema.ts";
import { hasJoined, liveIn } from "./nodes.ts";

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
