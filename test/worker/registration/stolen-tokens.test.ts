import { describe, expect, it } from "vitest";
import { admin, expectProblem, fireCrons, ok } from "../support/api.ts";
import { createCluster, elapse, SILENCE } from "../support/cluster.ts";
import { pretendCluster } from "../support/kubeadm.ts";

const NETWORK = { podCIDRs: ["10.244.0.0/16"], serviceCIDRs: ["10.96.0.0/12"] };

describe("a worker's own word", () => {
  it.each([
    [NETWORK, "10.244.0.0/17", ["10.244.0.0/24"]],
    [NETWORK, "10.96.0.0/24", ["10.244.0.0/24"]],
    [NETWORK, "::/0", ["10.244.0.0/24"]],
    [{}, "10.96.0.0/12", []],
    [{}, "0.0.0.0/0", []],
  ])("in a cluster with %j does not get it %s", async (settings, claim, blocks) => {
    const cluster = await createCluster(settings);
    expect((await cluster.boot("w1", { podCIDRs: [claim] })).podCIDRs).toEqual(blocks);
    expect(await cluster.events("PodCIDRWarning")).toMatchObject([{ message: expect.stringContaining("ignored") }]);
  });

  it("is not needed for a wide block that an admin recorded, which counts for all that it covers", async () => {
    const cluster = await createCluster(NETWORK);
    await ok(cluster.create("{metadata: {name: w1}, spec: {podCIDR: 10.244.0.0/17}}"));
    expect((await cluster.boot("w1", { podCIDRs: ["10.244.0.0/17"] })).podCIDRs).toEqual(["10.244.0.0/17"]);
    expect((await admin("GET", "/metrics")).text).toMatch(/pod_blocks\{.*"held".*\} 128$/m);
  });

  it.each(["hcloud://2", null])(
    "with the providerID %s does not get it another machine's record",
    async (providerID) => {
      const cluster = await createCluster();
      await ok(cluster.create("{metadata: {name: vault}, spec: {providerID: 'hcloud://1'}}"));
      const { text } = await expectProblem(cluster.register("vault", { providerID }), 409, "name_in_use");
      expect(text).not.toContain("hcloud://1");
      await ok(cluster.register("vault", { providerID: "hcloud://1" }));
    },
  );
});

it("a node that was replaced as re-imaged and calls again raises one alert", async () => {
  const cluster = await createCluster();
  const [victim, witness] = await cluster.bootMany(2);
  for (const _ of ["refused at first", "let in"]) {
    await elapse(SILENCE, [witness]);
    await cluster.register("w1", { addresses: [victim.address] });
  }

  for (const _ of [1, 2]) await expectProblem(victim.beat(), 410, "node_removed");

  expect(await cluster.events("ReplacedNodeCalled")).toMatchObject([
    { node: "w1", message: expect.stringMatching(/impostor/) },
  ]);
});

describe("a refusal names the squatter, its token and the cure", () => {
  const cureFor = (token) => new RegExp(`Join token ${token.split("_")[1]} let that node in.*delete it`);

  it("of a name or a providerID", async () => {
    const cluster = await createCluster();
    await cluster.boot("cp1", { providerID: "hcloud://1" });
    const [role, cure] = ["control-plane", cureFor(cluster.tokens.worker)];
    await expectProblem(cluster.register("cp1", { role }), 409, "name_in_use", cure);
    await expectProblem(cluster.register("cp2", { role, providerID: "hcloud://1" }), 409, "provider_id_in_use", cure);
  });

  it("of the right to run init", async () => {
    const cluster = await pretendCluster();
    await ok((await cluster.boot("w1", { member: true })).beat({ member: true }));
    const { reason } = await (await cluster.boot("cp1")).ask();
    expect(reason).toMatch(cureFor(cluster.tokens.worker));
  });
});

it("registrations that never heartbeat do not keep a dead apiserver published", async () => {
  const cluster = await createCluster();
  const [, ...alive] = await cluster.bootMany(3, "cp", () => ({ role: "control-plane" }));
  for (const name of ["a", "b", "c", "d"]) await ok(cluster.register(name));

  await elapse(2 * SILENCE, alive);
  await fireCrons();

  expect(await cluster.events("ClusterDisrupted")).toEqual([]);
  expect((await cluster.apiservers()).apiservers).toEqual(alive.map(({ address }) => `https://${address}:6443`));
});
