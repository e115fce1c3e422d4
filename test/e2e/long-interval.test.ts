import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Lab } from "./lab/index.ts";
import { kubeadmCluster } from "./support/kubeadm-cluster.ts";
import { startRollcall } from "./support/rollcall.ts";

/** With an hour between heartbeats, nothing here could end in time but by a doorbell, a local check or a report. */
const policy = { heartbeatSeconds: 5, missedBeats: 18, longHeartbeatSeconds: 3600 };
const SLOWLY = { timeout: 240_000 };

describe("workers whose Leases are fresh", () => {
  let lab, rollcall, cluster, w1, w2;

  const stateOf = (name) => async () => {
    const { status, lease } = await cluster.node(name);
    return `${status}, ${lease}`;
  };

  beforeAll(async () => {
    lab = await Lab.open("long-interval");
    rollcall = await startRollcall(lab);
    cluster = await kubeadmCluster(lab, rollcall, { policy });
  });
  afterAll(() => lab.close());

  it("are told the long interval, and then call no more", async () => {
    ({ w1, w2 } = await cluster.build({ cp1: 11, w1: 21, w2: 22 }));
    for (const name of ["w1", "w2"]) await expect.poll(stateOf(name), SLOWLY).toBe("Ready, watched");
    const secondsUnheard = async () => (Date.now() - Date.parse((await cluster.node("w1")).lastSeen)) / 1000;
    await expect.poll(secondsUnheard, SLOWLY).toBeGreaterThan(4 * policy.heartbeatSeconds);
    expect(await cluster.node("w1")).toMatchObject({ status: "Ready", heartbeatSeconds: 3600 });
  });

  it("call when their kubelet stops, and rest again once it is back", async () => {
    await w1.run("systemctl stop kubelet");
    await expect.poll(stateOf("w1"), SLOWLY).toBe("NotReady, null");
    await w1.run("systemctl start kubelet");
    await expect.poll(stateOf("w1"), SLOWLY).toBe("Ready, watched");
  });

  it("call when they lose their way to the apiservers, and are not called silent", async () => {
    await w1.run(`ip route add unreachable ${cluster.viewpoint.ip}`);
    await expect.poll(stateOf("w1"), SLOWLY).toBe("Ready, null");
    await w1.run(`ip route del unreachable ${cluster.viewpoint.ip}`);
    await expect.poll(stateOf("w1"), SLOWLY).toBe("Ready, watched");
    expect(await cluster.events("NodeSilent")).toEqual([]);
  });

  it("are reached by an order, also after a deploy", async () => {
    await rollcall.stop();
    await rollcall.start();
    const heardAfterDeploy = new Date().toISOString();
    await expect.poll(async () => (await cluster.node("cp1")).lastSeen > heardAfterDeploy).toBe(true);
    await expect.poll(stateOf("w2"), SLOWLY).toBe("Ready, watched");
    await cluster.call("POST", "/nodes/w2/retire");
    await expect.poll(async () => (await cluster.nodes()).map(({ name }) => name), SLOWLY).toEqual(["cp1", "w1"]);
    await w2.terminate();
  });

  it("fall silent by their Lease when they die", async () => {
    await expect.poll(stateOf("w1"), SLOWLY).toBe("Ready, watched");
    await w1.terminate();
    await expect.poll(stateOf("w1"), SLOWLY).toBe("Unknown, lapsed");
  });
});
