import { parse } from "yaml";
import { admin, fireCrons, ok } from "./api.ts";
import { standInCloud } from "./clouds.ts";
import { createCluster, elapse } from "./cluster.ts";
import { rollingCluster } from "./upgrade.ts";

export const FLEET_CLOUDS = ["hetzner", "digitalocean", "aws"];

export function settingsIn(userData) {
  const { content } = parse(userData).write_files.at(-1);
  return Object.fromEntries([...content.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]));
}

/** The pool `web` of a cluster. `start` makes a node of a machine that the cloud has created. */
async function withPool(cluster, cloudName, fields, { start, wait }) {
  const cloud = standInCloud(cloudName);
  await ok(admin("PUT", `${cluster.path}/providers/cloud`, cloud.account()));
  const path = `${cluster.path}/machine-pools/web`;
  const nodes = new Map();
  const pool = {
    ...{ cluster, cloud, path, nodes },
    put: (body, options) => admin("PUT", path, body, options),
    get: () => ok(admin("GET", path)),
    order: (order) => admin("POST", `${path}/${order}`),
    machines: async () => (await pool.get()).machines,
    states: async () => (await pool.machines()).map(({ state }) => state).sort(),
    nameOf: (id) => cloud.created.get(id).name,
    tokenOf: (id) => settingsIn(cloud.created.get(id).userData).ROLLCALL_TOKEN,
    async bootAll() {
      for (const id of cloud.billed().filter((one) => !nodes.has(one))) {
        nodes.set(id, await start(pool.nameOf(id), { token: pool.tokenOf(id), providerID: cloud.providerIDOf(id) }));
      }
    },
    /** Whole minutes, each with its crons. A node heartbeats while it has a machine and is not `dead`. */
    async run(minutes = 1) {
      for (let left = minutes; left > 0; left--) {
        for (const [id, node] of nodes) node.dead ||= !cloud.billed().includes(id);
        await wait([...nodes.values()].filter(({ dead }) => !dead));
        await fireCrons();
      }
    },
    /** The same, and every new machine joins. */
    async settle(minutes = 1) {
      for (let left = minutes; left > 0; left--) {
        await pool.bootAll();
        await pool.run();
      }
    },
  };
  if (fields) await ok(pool.put({ provider: "cloud", role: "worker", count: 2, template: cloud.template, ...fields }));
  return pool;
}

/** Under `bootstrap: none`. With `fields` null, the pool is not saved. */
export async function poolOn(cloudName, fields = {}) {
  const cluster = await createCluster();
  const wait = async (alive) => {
    for (const span of [20, 20, 20]) {
      await elapse(span);
      for (const node of alive) await node.beat();
    }
  };
  return withPool(cluster, cloudName, fields, { start: cluster.boot, wait });
}

export async function runningPool(cloudName, fields) {
  const pool = await poolOn(cloudName, fields);
  await pool.settle(2);
  return pool;
}

/** In a pretend kubeadm cluster. A pool of workers gets the control-plane node cp1 beside it. */
export async function kubeadmPool({ role = "worker", ...fields } = {}) {
  const cluster = await rollingCluster({}, role === "worker" ? ["cp1"] : []);
  const start = (name, machine) => cluster.join(role === "worker" ? name : `cp-${name}`, undefined, machine);
  return withPool(cluster, "hetzner", { role, ...fields }, { start, wait: () => cluster.run(60) });
}
