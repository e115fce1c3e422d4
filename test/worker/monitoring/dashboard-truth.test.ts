import { describe, expect, it } from "vitest";
import { admin, advance, call, fireCrons, ok, query } from "../support/api.ts";
import { clusterOn, passes } from "../support/clouds.ts";
import { createCluster, elapse, SILENCE } from "../support/cluster.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { runningPool } from "../support/machine-pools.ts";
import { browse } from "./support.ts";

const PROD = "/dashboard/clusters/prod";
const wordsOn = async (path) => (await (await browse())(path)).words;
const timestamp = () => `${new Date().toISOString().slice(0, 19).replace("T", " ")} UTC`;

describe("what the dashboard last heard", () => {
  it.each([
    ["fails", ({ cloud }) => Object.assign(cloud, { intercept: () => cloud.failure(500) })],
    ["is deleted", ({ cluster }) => ok(admin("DELETE", `${cluster.path}/providers/cloud`))],
  ])("of a cloud has its time, and no answer is claimed once the account %s", async (_, strike) => {
    const scene = await clusterOn("hetzner", 2);
    await fireCrons();
    await passes(1, 700, [scene.nodes[1]]);
    const answeredAt = timestamp();
    expect(await wordsOn(`${PROD}/nodes/n1`)).toContain(`Its cloud Said running at ${answeredAt}`);

    await strike(scene);
    await passes(1, 60, [scene.nodes[1]]);

    expect(await wordsOn(`${PROD}/nodes/n1`)).toContain(
      `Last said running at ${answeredAt}, and there is no answer now`,
    );
  });

  it("of etcd and the apiservers is not green once the only control-plane node is silent", async () => {
    const cluster = await pretendCluster();
    await cluster.joinAll("cp1");
    await cluster.run(10);
    expect(await wordsOn(PROD)).toContain("etcd Has quorum cp1 healthy");
    advance(31);
    const { words, text } = await (await browse())(PROD);
    expect(words).toMatch(/Apiservers Stale.*etcd Unknown cp1 was healthy That is as of its last report, \d+.s ago/);
    expect(/id="apiservers".*?id="backups"/s.exec(text)[0]).not.toContain("good");
  });

  it("of a pool is not green while one of its nodes is silent", async () => {
    await runningPool("hetzner");
    expect(await wordsOn(PROD)).toContain("web worker 2 of 2 joined");
    advance(SILENCE);
    expect(await wordsOn(PROD)).toContain("web worker 2 of 2 silent");
  });

  it("does not blame a pause that has ended", async () => {
    const { cluster, cloud, nodes } = await clusterOn("aws", 2);
    await fireCrons();
    await ok(cluster.put({ paused: true }));
    cloud.machines.delete([...cloud.machines.keys()][0]);
    await passes(3, 125, [nodes[1]]);
    const explanation = async () => /Why is it still here.*?Last heartbeat/.exec(await wordsOn(`${PROD}/nodes/n1`))[0];
    expect(await explanation()).toContain("The cluster is paused");

    await ok(cluster.put({ paused: false }));

    expect(await explanation()).not.toMatch(/paused/i);
    expect((await ok(admin("GET", `${cluster.path}/nodes/n1`))).kept).toBeNull();
  });

  it("promises no cloud check for a node that has no providerID, and says how often it looks", async () => {
    await (await createCluster()).boot("w1");
    await elapse(SILENCE);
    const words = await wordsOn(`${PROD}/nodes/w1`);
    expect(words).toContain("It has no providerID");
    expect(words).not.toContain("next cloud check");
    expect(words).toContain("records changes of status once a minute");
  });
});

describe("Ready nodes over a day", () => {
  it("keeps the worst of each ten minutes, and forgets it after a day", async () => {
    advance(600 - ((Date.now() / 1000) % 600));
    const nodes = await (await createCluster()).bootMany(4);
    await fireCrons();
    await passes(1, SILENCE, nodes.slice(1));
    await passes(1, 30, nodes);
    await passes(1, 600, nodes);
    const samples = () => query("select ready, nodes from ready_nodes order by at");
    expect(await samples()).toEqual([
      { ready: 3, nodes: 4 },
      { ready: 4, nodes: 4 },
    ]);
    expect(await wordsOn(PROD)).toMatch(/At worst, 3 of 4 nodes were Ready.*no record of the blank stretches/);

    advance(86_400);
    await passes(1, 30, nodes);
    expect(await wordsOn(PROD)).toContain("Every node was Ready");
  });
});

it.each(["/", "/dashboard/"])("%s leads to the dashboard", async (path) => {
  expect((await call("GET", path)).headers.get("location")).toBe("/dashboard");
});
