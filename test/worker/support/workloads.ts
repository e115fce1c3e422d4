import { SAMPLE_MS, sampleStart } from "../../../src/nodes/rules/readiness.ts";
import { FLEET_CLUSTERS, FLEET_SETTINGS, killHalf, populate, vendorOf } from "../../support/fleet.ts";
import { admin, advance, fireCrons, ok, query } from "./api.ts";
import { standInCloud } from "./clouds.ts";
import { pretendCluster } from "./kubeadm.ts";

// What both the tests of cost and the benchmark's counts run.

/** The invocations of three passes over a fleet: the one that first sees it, a quiet one, and one after half has died. */
export async function fleetPasses({ during }, nodes, clusters = FLEET_CLUSTERS) {
  // A pass that opens a new sample of readiness writes a row more, so all three fall within one.
  advance((sampleStart(Date.now()) + SAMPLE_MS - Date.now()) / 1000);
  const clouds = new Map();
  for (let index = 0; index < clusters; index++) {
    const name = `${vendorOf(index)}-${index}`;
    const cloud = standInCloud(vendorOf(index), `https://${name}.test`);
    await ok(admin("PUT", `/v1/clusters/${name}`, FLEET_SETTINGS));
    await ok(admin("PUT", `/v1/clusters/${name}/providers/cloud`, cloud.account()));
    for (const statement of populate(name, cloud, nodes / clusters)) await query(...statement);
    clouds.set(name, cloud);
  }
  const pass = () => {
    advance(60);
    return during(fireCrons);
  };
  const [first, quiet] = [await pass(), await pass()];
  for (const [name, cloud] of clouds) await query(...killHalf(name, cloud));
  return { first, quiet, halfDead: await pass() };
}

/** A kubeadm cluster of 3 control-plane nodes and 17 workers on Hetzner, with the default policy. */
export async function smallCluster() {
  const cluster = await pretendCluster();
  const cloud = standInCloud("hetzner");
  await ok(admin("PUT", `${cluster.path}/providers/cloud`, cloud.account()));
  const machines = [];
  for (let n = 1; n <= 20; n++) {
    const machine = await cluster.join(n <= 3 ? `cp${n}` : `w${n}`, { providerID: cloud.add(n) });
    machines.push(Object.assign(machine, { cutOff: n > 3, end: () => cloud.machines.delete(n) }));
  }
  const workers = machines.slice(3);

  /** Each node beats at its own interval, and the crons fire. */
  async function runMinutes(minutes) {
    for (let seconds = 0; seconds < minutes * 60; seconds += 10) {
      for (const worker of workers) worker.cutOff = seconds % 30 !== 0;
      await cluster.run(10);
      if (seconds % 60 === 50) await fireCrons();
    }
  }
  await runMinutes(2);
  return { cluster, machines, runMinutes };
}
