import type { Cluster } from "../db/clusters.ts";
import { randomHex, sha256 } from "../lib/secrets/bytes.ts";
import { type Key, type Keyring, sign } from "../lib/secrets/keyring.ts";

// A machine's name is signed, and its token follows from the name. So Rollcall knows its own machines, and lets them
// back in, even after its database has been restored to before it made them.

const CHECK_DIGITS = 4;
const STEM_CHARACTERS = 50;

/** A cluster that is made again under the same name must not take the old one's machines. */
export function clusterIdOf({ name, createdAt }: Pick<Cluster, "name" | "createdAt">): string {
  return `${name.slice(0, STEM_CHARACTERS)}-${createdAt.toString(36)}`;
}

async function checkOf(key: Key, clusterId: string, pool: string, unsigned: string): Promise<string> {
  return (await sign(key, `machine name ${clusterId} ${pool} ${unsigned}`)).slice(0, CHECK_DIGITS);
}

/** At most 63 characters, since it becomes a host name. */
export async function newMachineName({ current }: Keyring, cluster: Cluster, pool: string): Promise<string> {
  const unsigned = `${`${cluster.name}-${pool}`.slice(0, STEM_CHARACTERS)}-${randomHex(4)}`;
  return unsigned + (await checkOf(current, clusterIdOf(cluster), pool, unsigned));
}

/** Nothing, if Rollcall did not make this name for this pool, or made it under a secret that it no longer has. */
export async function tokenFor(
  keyring: Keyring,
  cluster: Cluster,
  pool: string,
  machine: string,
): Promise<{ id: string; secret: string } | undefined> {
  const clusterId = clusterIdOf(cluster);
  for (const key of keyring.all) {
    if ((await checkOf(key, clusterId, pool, machine.slice(0, -CHECK_DIGITS))) !== machine.slice(-CHECK_DIGITS))
      continue;
    const id = (await sha256(`${clusterId} ${machine}`)).slice(0, 12);
    return { id, secret: `rct_${id}_${(await sign(key, `machine token ${clusterId} ${machine}`)).slice(0, 48)}` };
  }
  return undefined;
}
