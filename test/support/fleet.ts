// A fleet too large to register node by node, written straight into the database. Its clusters are on AWS and Hetzner
// by turns. AWS reports a machine terminated, so one pass removes them all: the most queries. Hetzner lists 50 a page
// and forgets a machine, so each needs lookups of its own: the most subrequests.

export const FLEET_CLUSTERS = 10;
export const FLEET_SETTINGS = { podCIDRs: ["10.0.0.0/10"] };

const HOUR_MS = 3_600_000;
const POOL_START = 10 * 2 ** 24;

export const vendorOf = (index) => (index % 2 === 0 ? "aws" : "hetzner");

/** Puts machines in the cloud, and returns the statements that put them on the roll, Ready and with a pod block. */
export function populate(cluster, cloud, count) {
  const now = Date.now();
  const machines = JSON.stringify(Array.from({ length: count }, (_, n) => cloud.add(n + 1)));
  const id = "printf('%s%024x', lower(substr(hex('    ' || ?1), -8)), key)";
  const block = "printf('10.%d.%d.0/24', key / 256, key % 256)";
  const addresses = "json_array(printf('172.16.%d.%d', key / 256, key % 256))";
  // An interval of an hour keeps them alive with no heartbeats.
  const nodes = `insert into nodes (id, cluster, name, role, provider_id, pod_cidrs, addresses, indexed_addresses,
      created_at, registered_at, heard_since, last_seen, interval_seconds, ready, ever_ready, announced_status, nonce_hash)
    select ${id}, ?1, printf('node-%05d.eu-central-1.compute.internal', key), 'worker', value, json_array(${block}),
      ${addresses}, ${addresses}, ?3, ?3, ?3, ${now}, 3600, 1, 1, 'Ready', hex(randomblob(32))
    from json_each(?2)`;
  const bound = (offset) => `printf('ipv4:%08x', ${POOL_START} + key * 256 + ${offset})`;
  const blocks = `insert into pod_blocks (cluster, first, last, cidr, node_id)
    select ?1, ${bound(0)}, ${bound(255)}, ${block}, ${id} from json_each(?2)`;
  const index = `insert into node_addresses (cluster, node_id, bound)
    select ?1, ${id}, printf('ipv4:ac10%04x', key) from json_each(?2)`;
  return [
    [nodes, cluster, machines, now - 24 * HOUR_MS],
    [blocks, cluster, machines],
    [index, cluster, machines],
  ];
}

/** Ends every other machine, and returns the statement that makes their nodes long silent. */
export function killHalf(cluster, cloud) {
  const dead = [...cloud.machines.keys()].filter((_, index) => index % 2 === 1);
  for (const id of dead) {
    if (cloud.states.terminated) cloud.machines.set(id, cloud.states.terminated[0]);
    else cloud.machines.delete(id);
  }
  const silence = `update nodes set last_seen = ?3 where cluster = ?1 and removed_at is null
    and provider_id in (select value from json_each(?2))`;
  return [silence, cluster, JSON.stringify(dead.map(cloud.providerIDOf)), Date.now() - 4 * HOUR_MS];
}
