import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { cidrAt, overlaps } from "../../../src/lib/cidr.ts";
import { blockForTicket, countFree, poolsOf } from "../../../src/nodes/rules/cidr-allocator.ts";
import { advance, expectProblem, fireCrons, ok, query } from "../support/api.ts";
import { expectNoOverlap } from "../support/blocks.ts";
import { createCluster, elapse, SILENCE } from "../support/cluster.ts";

describe("pod CIDRs", () => {
  it.each([
    [{ podCIDRs: ["10.244.0.0/16"] }, ["10.244.1.0/24"]],
    [{ podCIDRs: ["fd00:10:244::/48"] }, ["fd00:10:244:1::/64"]],
    [{ podCIDRs: ["fd00::/8", "11.0.0.0/8"], nodeMask: { ipv4: 26, ipv6: 120 } }, ["fd00::100/120", "11.0.0.64/26"]],
    [{ podCIDRs: ["10.8.0.0/22"], serviceCIDRs: ["10.8.1.128/25"] }, ["10.8.2.0/24"]],
    [{}, []],
  ])("with %j the second node gets %j", async (settings, blocks) => {
    const cluster = await createCluster(settings);
    expect((await cluster.bootMany(2))[1].podCIDRs).toEqual(blocks);
  });

  it("fill a fragmented pool exactly when more machines ask than it can hold", async () => {
    const cluster = await createCluster({ podCIDRs: ["10.8.0.0/18"] });
    await cluster.bootMany(16, "old", (index) => ({ podCIDRs: [`10.8.${index * 3}.0/25`] }));
    const replies = await Promise.all(Array.from({ length: 70 }, (_, index) => cluster.register(`n${index}`)));
    expect(replies.filter((reply) => reply.body.code === "cidr_exhausted")).toHaveLength(22);
    expect(await cluster.nodes()).toHaveLength(64);
    expectNoOverlap(await cluster.nodes());
  });

  it("exhaustion is shown at set-up, warned of once, and leaves no half-made record", async () => {
    const cluster = await createCluster({ podCIDRs: ["fd00::/56", "10.244.0.0/24"] });
    expect((await cluster.get()).podCIDRCapacity).toContainEqual({ family: "ipv4", total: 1, free: 1 });
    await cluster.boot("a");
    await fireCrons();
    await fireCrons();

    await expectProblem(cluster.register("b"), 409, "cidr_exhausted", /10.244.0.0\/24.*Add a range/);

    expect(await cluster.events("PodCIDRsLow")).toHaveLength(1);
    expect(await cluster.names()).toEqual(["a"]);
    expect(await query("select count(*) as blocks from pod_blocks")).toEqual([{ blocks: 2 }]);
    expect(await query("select sum(uses) as uses from join_tokens")).toEqual([{ uses: 1 }]);
    await ok(cluster.put({ podCIDRs: ["fd00::/56", "10.244.0.0/24", "10.245.0.0/24"] }));
    expect((await cluster.boot("b")).podCIDRs[1]).toBe("10.245.0.0/24");
  });

  it("a block is held until its node is removed, and then rests", async () => {
    const cluster = await createCluster({ podCIDRs: ["10.244.0.0/24"] });
    const draining = await cluster.boot("a");
    await ok(draining.beat({ ready: false }));
    await elapse(SILENCE * 10);
    await fireCrons();
    await expectProblem(cluster.register("b"), 409, "cidr_exhausted");

    await ok(draining.post("/v1/leave"));
    advance(599);
    await expectProblem(cluster.register("b"), 409, "cidr_exhausted");
    advance(1);
    expect((await cluster.boot("b")).podCIDRs).toEqual(draining.podCIDRs);
  });

  it("blocks of different masks do not overlap", async () => {
    const cluster = await createCluster({ podCIDRs: ["10.8.0.0/22"], nodeMask: { ipv4: 26 } });
    await cluster.bootMany(2, "small");
    await ok(cluster.put({ nodeMask: { ipv4: 23 } }));
    expect((await cluster.boot("large")).podCIDRs).toEqual(["10.8.2.0/23"]);
    await expectProblem(cluster.register("larger"), 409, "cidr_exhausted");
    await ok(cluster.put({ nodeMask: { ipv4: 25 } }));
    await cluster.bootMany(3, "medium");
    expectNoOverlap(await cluster.nodes());
  });

  it("a service range cannot be laid over a live block", async () => {
    const cluster = await createCluster({ podCIDRs: ["10.8.0.0/16"] });
    await cluster.boot("a");
    await expectProblem(cluster.put({ serviceCIDRs: ["10.8.0.128/25"] }), 409, "cidr_conflict", /10.8.0.0\/24/);
  });

  it("a node that a restored database has forgotten keeps its block, where that is still free", async () => {
    const cluster = await createCluster({ podCIDRs: ["10.244.0.0/16"] });
    expect((await cluster.boot("a", { podCIDRs: ["10.244.9.0/24"] })).podCIDRs).toEqual(["10.244.9.0/24"]);
    expect((await cluster.boot("b", { podCIDRs: ["10.244.8.0/23"] })).podCIDRs).toEqual(["10.244.1.0/24"]);
    expect(await cluster.events("PodCIDRWarning")).toMatchObject([{ node: "b" }]);
  });

  it.each([
    ["100.1.2.2/24", /host bits/, "10.244.0.0/24"],
    ["***HIDDEN***/25", /not a CIDR/, "10.244.0.0/24"],
    ["10.0.0.0/8", /wider than the \/24/, "10.244.0.0/24"],
    ["100.1.2.0/24", /outside/, "100.1.2.0/24"],
  ])("a node that comes with %s is flagged, and allocation carries on", async (stated, warning, block) => {
    const cluster = await createCluster({ podCIDRs: ["10.244.0.0/16"] });
    expect((await cluster.boot("odd", { podCIDRs: [stated] })).podCIDRs).toEqual([block]);
    expect((await cluster.boot("next")).podCIDRs).toEqual(["10.244.1.0/24"]);
    expect(await cluster.events("PodCIDRWarning")).toMatchObject([
      { node: "odd", message: expect.stringMatching(warning) },
    ]);
  });

  it("a cluster without ranges records what it is told", async () => {
    const cluster = await createCluster();
    expect((await cluster.boot("a", { podCIDRs: ["192.168.4.0/26"] })).podCIDRs).toEqual(["192.168.4.0/26"]);
  });

  it("tickets reach exactly the blocks that a search of the whole range finds free", () => {
    const obstacle = fc
      .tuple(fc.integer({ min: 0, max: 2047 }), fc.integer({ min: 21, max: 32 }))
      .map(([at, prefix]) => {
        return cidrAt("ipv4", BigInt(at - (at % 2 ** (32 - prefix))), prefix);
      });
    fc.assert(
      fc.property(fc.array(obstacle), fc.integer({ min: 22, max: 28 }), (taken, mask) => {
        const [pool] = poolsOf({ podCidrs: ["0.0.4.0/22"], serviceCidrs: [], nodeMask: { ipv4: mask } });
        const size = 2 ** (32 - mask);
        const all = Array.from({ length: 1024 / size }, (_, index) =>
          cidrAt("ipv4", BigInt(1024 + index * size), mask),
        );
        const free = all.filter((block) => !taken.some((other) => overlaps(other, block)));
        const reached = Array.from({ length: countFree(pool, taken) }, (_, ticket) =>
          blockForTicket(pool, taken, ticket),
        );
        expect(reached).toEqual(free);
      }),
    );
  });
});
