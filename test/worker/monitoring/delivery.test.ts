import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import { webhookDelivery } from "../../../src/cron/webhook-delivery.ts";
import { findCluster } from "../../../src/db/clusters.ts";
import { commit, openDb } from "../../../src/db/db.ts";
import { insertEvents } from "../../../src/db/events.ts";
import { openServices } from "../../../src/db/services.ts";
import { admin, advance, fireCrons, ok } from "../support/api.ts";
import { clusterOn, passes } from "../support/clouds.ts";
import { createCluster, elapse, SILENCE } from "../support/cluster.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { meteredDatabase } from "../support/meter.ts";
import { insertWorkers, subscribe } from "./support.ts";

async function deliveryPass(bindings) {
  const cluster = await findCluster(openDb(env.DB), "prod");
  await webhookDelivery.run(await openServices({ ...env, ...bindings }), cluster, { onDemand: false });
}

function record(reason, message = "It happened.", cluster = "prod") {
  const db = openDb(env.DB);
  return commit(db, insertEvents(db, cluster, [{ reason, message }], Date.now()));
}

const told = (receiver) =>
  receiver.messages().flatMap(({ groups }) => groups.map(({ reason, count, command }) => [reason, count, command]));

describe("what a webhook is told", () => {
  it("is a removal, once, with its evidence and the next command", async () => {
    const { cluster, cloud, nodes } = await clusterOn("hetzner", 2);
    await fireCrons();
    const receiver = await subscribe(cluster);
    cloud.machines.delete([...cloud.machines.keys()][0]);
    await passes(4, 125, [nodes[1]]);

    const [{ id: _, count: __, lastAt: ___, ...removal }] = await cluster.events("NodeRemoved");
    const command = "rollcall describe node n1 -c prod";
    expect(receiver.messages()).toMatchObject([
      { type: "events", cluster: "prod", groups: [{ reason: "NodeRemoved", count: 1, command, events: [removal] }] },
    ]);
    expect(receiver.messages()[0].text).toBe(
      ["*prod: Node removed*", "```", removal.message, "```", `Next: \`${command}\``].join("\n"),
    );
  });

  it("is a hold and a disruption, when everything vanishes", async () => {
    const { cluster, cloud } = await clusterOn("hetzner", 3);
    await fireCrons();
    const receiver = await subscribe(cluster);
    cloud.machines.clear();
    await passes(1, SILENCE);
    expect(told(receiver)).toEqual([
      ["ClusterDisrupted", 1, "rollcall get nodes -c prod"],
      ["RemovalHeld", 3, "rollcall get nodes -c prod"],
    ]);
  });

  it("is a silent control-plane node, and a silent worker only if it asks", async () => {
    const cluster = await createCluster();
    await cluster.boot("cp1", { role: "control-plane" });
    const [, alive] = await cluster.bootMany(2);
    const usual = await subscribe(cluster);
    const asking = await subscribe(cluster, "all", { reasons: ["NodeSilent"] });
    await passes(1, SILENCE, [alive]);
    expect(told(usual).filter(([reason]) => /Silent/.test(reason))).toEqual([
      ["ControlPlaneSilent", 1, "rollcall describe node cp1 -c prod"],
    ]);
    expect(told(asking)).toEqual([["NodeSilent", 2, "rollcall get nodes -c prod"]]);
  });

  it("is lost quorum, and a failed join whose text is no Slack markup", async () => {
    const cluster = await pretendCluster();
    const [, second] = await cluster.joinAll("cp1", "cp2");
    const worker = await cluster.boot("w1");
    await cluster.untilTold(worker);
    const receiver = await subscribe(cluster, "ops", { reasons: ["QuorumLost", "JoinFailed"] });
    await worker.ask({ outcome: "failed", phase: "preflight", error: "``` <!channel> <https://x.test|click> &amp;" });
    second.dead = true;
    await cluster.run(70);
    await deliveryPass();

    expect(told(receiver)).toEqual([
      ["QuorumLost", 1, "rollcall describe cluster prod"],
      ["JoinFailed", 1, "rollcall describe node w1 -c prod"],
    ]);
    expect(receiver.messages()[0].text).toContain("''' &lt;!channel&gt; &lt;https://x.test|click&gt; &amp;amp;\n```");
  });

  it("is a failed upgrade, but nothing from before it was saved or from another cluster", async () => {
    const cluster = await createCluster();
    await record("QuorumLost");
    const receiver = await subscribe(cluster);
    const stranger = await subscribe(await createCluster({}, "other"), "stranger");
    await record("UpgradeFailed");
    await fireCrons();
    expect(told(receiver)).toEqual([["UpgradeFailed", 1, "rollcall upgrade status -c prod"]]);
    expect(receiver.messages()[0].text).toContain("then `rollcall upgrade resume -c prod`");
    expect(stranger.requests).toEqual([]);
  });

  it("is one short message for thousands of events", async () => {
    vi.spyOn(console, "info").mockImplementation(() => {});
    const cluster = await createCluster();
    await insertWorkers(cluster, 2000);
    const receiver = await subscribe(cluster, "ops", { reasons: ["NodeSilent"] });
    await elapse(SILENCE);
    await fireCrons();
    await deliveryPass();
    const [message, ...others] = receiver.messages();
    expect([message.groups[0].count, message.groups[0].events.length, others]).toEqual([2000, 20, []]);
    expect(message.text).toMatch(/^\*prod: Node silent\* \(2000\)\n```\n(n\d+ has gone silent.\n){3}and 1997 more\n/);
  });
});

describe("delivery", () => {
  it("backs off, honours Retry-After, and loses nothing", async () => {
    const cluster = await createCluster();
    const receiver = await subscribe(cluster);
    const attemptsAfter = async (seconds) => {
      advance(seconds);
      await deliveryPass();
      return receiver.requests.length;
    };
    receiver.answer = () => new Response("hush", { status: 500 });
    await record("QuorumLost");
    expect([await attemptsAfter(0), await attemptsAfter(29), await attemptsAfter(1)]).toEqual([1, 1, 2]);
    expect(receiver.requests[1].headers["webhook-id"]).toBe(receiver.requests[0].headers["webhook-id"]);
    receiver.answer = () => new Response("", { status: 429, headers: { "retry-after": "600" } });
    expect([await attemptsAfter(59), await attemptsAfter(1), await attemptsAfter(599)]).toEqual([2, 3, 3]);
    expect(await receiver.state()).toMatchObject({ failures: 3, lastError: "HTTP 429", lastDeliveredAt: null });

    receiver.answer = () => new Response(null, { status: 204 });
    await record("QuorumRestored");
    expect([await attemptsAfter(1), await attemptsAfter(60)]).toEqual([4, 4]);
    expect(receiver.messages()[3].groups.map(({ reason }) => reason)).toEqual(["QuorumLost", "QuorumRestored"]);
    expect(await receiver.state()).toMatchObject({ failures: 0, lastError: null });
    const own = (await cluster.events()).map(({ reason }) => reason).filter((reason) => /^Webhook/.test(reason));
    expect(own).toEqual(["WebhookSaved", "WebhookFailed", "WebhookRecovered"]);
  });

  it("reaches one receiver while another hangs, and gives that one up", async () => {
    const cluster = await createCluster();
    const [dead, alive] = [await subscribe(cluster, "a-dead"), await subscribe(cluster, "b-alive")];
    const [hanging, reached] = [Promise.withResolvers(), Promise.withResolvers()];
    dead.answer = ({ signal }) =>
      new Promise((_, reject) => {
        signal.addEventListener("abort", reject);
        hanging.resolve();
      });
    alive.answer = () => {
      reached.resolve();
      return new Response("ok");
    };
    await record("QuorumLost");
    const timers = vi.spyOn(globalThis, "setTimeout");
    const pass = deliveryPass();
    await Promise.all([hanging.promise, reached.promise]);
    expect((await dead.state()).failures).toBe(0);
    for (const [expire, delay] of timers.mock.calls) if (delay === 5000) expire();
    await pass;
    expect(await dead.state()).toMatchObject({ failures: 1, lastError: "no answer within 5 s" });
    expect(await alive.state()).toMatchObject({ failures: 0, lastDeliveredAt: expect.any(String) });
  });

  it("reaches a cluster's receiver while those of six other clusters hang", async () => {
    const receivers = [];
    let isHanging = true;
    for (const name of ["a", "b", "c", "d", "e", "f", "healthy"]) {
      const receiver = await subscribe(await createCluster({}, name), name);
      receiver.answer = async () => {
        while (isHanging && name !== "healthy") await scheduler.wait(10);
        return new Response("ok");
      };
      receivers.push(receiver);
      await record("QuorumLost", "It happened.", name);
    }
    const pass = fireCrons();
    try {
      const calls = () => receivers.map(({ requests }) => requests.length);
      await expect.poll(calls, { timeout: 60_000 }).toEqual([1, 1, 1, 1, 1, 1, 1]);
      await expect
        .poll(receivers.at(-1).state, { timeout: 60_000 })
        .toMatchObject({ lastDeliveredAt: expect.any(String) });
    } finally {
      isHanging = false;
      await pass;
    }
  });

  it("sends once when passes overlap, and again if a pass died before it could note that", async () => {
    const receiver = await subscribe(await createCluster());
    await record("QuorumLost");
    await Promise.all([deliveryPass(), deliveryPass(), deliveryPass()]);
    expect(receiver.requests).toHaveLength(1);

    await record("QuorumRestored");
    const dying = meteredDatabase(() => {
      if (receiver.requests.length === 2) throw new Error("Network connection lost");
    });
    await expect(deliveryPass(dying.bindings)).rejects.toThrow();
    advance(60);
    await deliveryPass();
    expect(told(receiver).map(([reason]) => reason)).toEqual(["QuorumLost", "QuorumRestored", "QuorumRestored"]);
  });

  it("sends what waits to a corrected URL, with the next pass", async () => {
    const cluster = await createCluster();
    const receiver = await subscribe(cluster);
    await ok(admin("PUT", receiver.path, { url: "https://misspelt.test/" }));
    await record("QuorumLost");
    await deliveryPass();
    await ok(admin("PUT", receiver.path, { url: receiver.url }));
    await deliveryPass();
    expect(told(receiver)).toEqual([["QuorumLost", 1, "rollcall describe cluster prod"]]);
  });

  it("costs one query and no write, with no webhook or with nothing new", async () => {
    const cluster = await createCluster();
    const cost = async () => {
      const { usage, bindings } = meteredDatabase();
      await deliveryPass(bindings);
      return usage;
    };
    expect(await cost()).toMatchObject({ queries: 1, rowsWritten: 0 });
    await subscribe(cluster);
    await cluster.bootMany(10);
    await deliveryPass();
    const quiet = await cost();
    expect(quiet).toMatchObject({ queries: 1, rowsWritten: 0 });
    expect(quiet.rowsRead).toBeLessThan(5);
  });
});
