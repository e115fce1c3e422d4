import { describe, expect, it } from "vitest";
import { standIns } from "../../support/clouds/index.ts";
import { admin, advance, call, expectProblem, ok } from "../support/api.ts";
import { standInCloud } from "../support/clouds.ts";
import { createCluster, elapse, SILENCE } from "../support/cluster.ts";
import { poolOn } from "../support/machine-pools.ts";

async function boundTo(cloudName) {
  const [cluster, cloud] = [await createCluster(), standInCloud(cloudName)];
  const save = (who) => ok(admin("PUT", `${cluster.path}/providers/cloud`, cloud.account(who)));
  await save();
  const { token } = await cluster.token("worker", { provider: "cloud" });
  const factsOf = (n) => ({ token, providerID: cloud.providerIDOf(cloud.id(n)), addresses: [`10.9.0.${n}`] });
  return {
    ...{ cluster, cloud, save, factsOf },
    add(n, state) {
      cloud.add(n, state);
      cloud.addresses.set(cloud.id(n), `10.9.0.${n}`);
    },
    register: (n, change) => cluster.register(`n${n}`, { ...factsOf(n), ...change }),
  };
}

async function expectUnverified(pending, detail) {
  const { headers, text } = await expectProblem(pending, 403, "machine_unverified", detail);
  expect(Number(headers.get("retry-after"))).toBeGreaterThan(0);
  return text;
}

describe("a token that is bound to a cloud account", () => {
  it.each(Object.keys(standIns))("lets in only a machine that runs on %s, at its own addresses", async (name) => {
    const { cluster, cloud, add, register } = await boundTo(name);
    for (const n of [1, 2]) add(n);
    add(3, cloud.states.stopped[0]);

    await expectUnverified(register(4), /no machine with that providerID/);
    await expectUnverified(register(3), /as stopped/);
    const refusal = await expectUnverified(register(1, { addresses: ["10.9.0.2"] }), /does not show the address/);
    expect(refusal).not.toContain("10.9.0.1");
    await expectUnverified(register(1, { providerID: null }), /ROLLCALL_PROVIDER_ID/);
    await expectUnverified(register(1, { providerID: "other://1" }), /cannot be a machine of that account/);
    expect([await cluster.names(), await cluster.events("NodeRegistered")]).toEqual([[], []]);

    for (const n of [1, 2]) await ok(register(n));
  });

  it("takes any address of a range that the cloud routes to the machine", async () => {
    const { add, register } = await boundTo("hetzner");
    add(1);
    await expectUnverified(register(1, { addresses: ["10.9.0.1", "2001:db8:2::1"] }), /2001:db8:2::1/);
    await ok(register(1, { addresses: ["10.9.0.1", "2001:db8:1::1"] }));
  });

  it("lets a new machine in once the cloud shows it, and its retry without asking", async () => {
    const { cluster, cloud, add, factsOf, register } = await boundTo("hetzner");
    const { headers } = await register(1);
    add(1);
    advance(Number(headers.get("retry-after")));
    const node = await cluster.boot("n1", factsOf(1));

    cloud.intercept = () => cloud.failure(500);
    advance(3600);
    expect((await node.registerAgain()).status).toBe(200);
  });

  it("lets nobody take the place of a node that is silent", async () => {
    const { cluster, add, factsOf, register } = await boundTo("hetzner");
    add(1);
    const [node, witness] = [await cluster.boot("n1", factsOf(1)), await cluster.boot("witness")];
    await elapse(2 * SILENCE, [witness]);
    await expectProblem(register(1), 409, "provider_id_in_use", /only a machine that has no node/);
    await expectProblem(cluster.register("other", factsOf(1)), 409, "provider_id_in_use");
    await ok(node.beat());
  });

  it("costs one list in ten seconds, however many machines ask", async () => {
    const { cloud, add, register } = await boundTo("hetzner");
    for (let n = 1; n <= 10; n++) add(n);
    cloud.calls.length = 0;

    await Promise.all(Array.from({ length: 30 }, (_, index) => register(100 + index)));
    advance(9);
    for (let n = 1; n <= 10; n++) await ok(register(n));
    await expectUnverified(register(100));
    expect(cloud.calls).toHaveLength(1);

    advance(1);
    await expectUnverified(register(100));
    expect(cloud.calls).toHaveLength(2);
  });

  it("believes no list that is over a minute old, and waits as long as the cloud asks", async () => {
    const { cloud, add, register } = await boundTo("hetzner");
    for (const n of [1, 2]) add(n);
    await ok(register(1));
    advance(60);
    cloud.intercept = () => cloud.failure(429, "rate_limit_exceeded", { "retry-after": "120" });
    cloud.calls.length = 0;

    await expectUnverified(register(2), /no usable answer/);
    advance(119);
    await expectUnverified(register(2), /no usable answer/);
    expect(cloud.calls).toHaveLength(1);
  });

  it("forgets what other credentials showed, and lets nobody in without its account", async () => {
    const { cluster, add, register, save } = await boundTo("aws");
    for (const n of [1, 2]) add(n);
    await ok(register(1));
    await save("stranger");
    await expectUnverified(register(2), /no machine/);
    await ok(admin("DELETE", `${cluster.path}/providers/cloud`));
    await expectUnverified(register(2), /has been deleted/);
    const request = { role: "worker", provider: "cloud" };
    await expectProblem(admin("POST", `${cluster.path}/tokens`, request), 404, "provider_not_found");
  });
});

it("a pool machine's token lets in that machine alone", async () => {
  const pool = await poolOn("hetzner");
  await pool.run();
  const [own, other] = pool.cloud.billed();
  const register = (providerID) =>
    call("POST", "/v1/register", { bearer: pool.tokenOf(own), body: pool.cluster.application("n1", { providerID }) });

  for (const providerID of [null, pool.cloud.providerIDOf(other)])
    await expectUnverified(register(providerID), new RegExp(`only the machine ${pool.nameOf(own)}`));
  await ok(register(pool.cloud.providerIDOf(own)));
});
