import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { agentScript, faultyLink, machine, quickCluster, server } from "../../support/agent.ts";

/** A worker that would hear of nothing for an hour, were it not for its doorbell. */
async function idleWorker(answer = () => undefined, script = agentScript) {
  const cluster = await quickCluster({ policy: { heartbeatSeconds: 3600 } });
  const post = (path, bearer, body) =>
    fetch(`${server.url}${path}`, {
      method: "POST",
      headers: { authorization: `Bearer ${bearer}` },
      body: JSON.stringify(body),
    }).then((reply) => reply.json());
  const application = { name: "cp1", nonce: "0".repeat(32), addresses: ["192.0.2.1"] };
  const { credential } = await post("/v1/register", await cluster.token("control-plane"), application);
  const publish = (apiserverPort) =>
    post("/v1/heartbeat", credential, { ready: true, apiserverReady: true, apiserverPort });
  await publish(1000);

  const link = Object.assign(await faultyLink(), { answer });
  const worker = machine({
    ROLLCALL_URL: link.url,
    ROLLCALL_NODE_NAME: "w1",
    ROLLCALL_TOKEN: await cluster.token("worker"),
  });
  const agent = worker.start({}, script);
  await expect.poll(() => link.countDoorbells()).toBeGreaterThan(0);
  async function learnsOf(port) {
    await publish(port);
    await expect.poll(() => worker.read("apiservers")).toContain(`:${port}`);
  }
  return { link, agent, learnsOf };
}

describe("an idle agent", () => {
  it("learns of each new apiserver list by its held request", async () => {
    const { link, learnsOf } = await idleWorker();
    for (const port of [1001, 1002]) await learnsOf(port);
    await expect.poll(() => link.countDoorbells()).toBe(3);
  });

  it("does so through a proxy that cuts the request off, and sends no heartbeat for that", async () => {
    const cutOff = (path, forward) =>
      path.includes("/doorbell") && Promise.race([forward(), sleep(1200, [504, "", {}])]);
    const { link, learnsOf } = await idleWorker(
      cutOff,
      agentScript.replace("DOORBELL_LEAST_SECONDS=25", "DOORBELL_LEAST_SECONDS=1"),
    );
    const beats = link.count("/heartbeat");
    await expect.poll(() => link.countDoorbells()).toBeGreaterThan(2);
    // Its second heartbeat comes at a random time in the hour.
    expect(link.count("/heartbeat")).toBeLessThanOrEqual(beats + 1);
    await learnsOf(1001);
  });

  it("asks no more often than it heartbeats where the request is refused", async () => {
    const link = await faultyLink();
    link.answer = (path) => path.includes("/doorbell") && [403, "", {}];
    const cluster = await quickCluster();
    machine({
      ROLLCALL_URL: link.url,
      ROLLCALL_NODE_NAME: "w1",
      ROLLCALL_TOKEN: await cluster.token("worker"),
    }).start();
    await expect.poll(() => link.countDoorbells()).toBeGreaterThan(2);
    expect(link.countDoorbells()).toBeLessThanOrEqual(link.count("/heartbeat"));
  });
});
