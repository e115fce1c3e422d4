import { describe, expect, it } from "vitest";
import { EPHEMERAL } from "../../support/clouds/stand-in.ts";
import { admin, expectProblem, fireCrons, ok, query } from "../support/api.ts";
import { passes } from "../support/clouds.ts";
import { withReservedIp } from "../support/reserved-ip.ts";

/** Past the time that a new holder is given. */
const SETTLED = 120;
const isAddition = ({ url }) => url.pathname.endsWith("addAccessConfig");

/** `arrange` runs before n1 is given the reserved IP. */
async function heldByFirst(name, count, arrange = (_cloud) => {}) {
  const fixture = await withReservedIp(name, count);
  const { cloud, nodes, path } = fixture;
  arrange(cloud);
  await fireCrons();
  const state = () => ok(admin("GET", path));
  return {
    ...fixture,
    state,
    reserved: (await state()).address,
    addresses: () => nodes.map((_, index) => cloud.externalAddress(cloud.id(index + 1))),
    failOver: () => passes(1, SETTLED, nodes.slice(1)),
    release: () => admin("DELETE", `${path}?release=true`),
  };
}

function finishDeletions(cloud) {
  for (const finish of cloud.slowDeletions) finish();
  cloud.slowDeletions = undefined;
}

describe.each(["aws", "gce"])("on %s, a machine that the reserved IP leaves", (name) => {
  it("gets its own static address back, after a move and after a release", async () => {
    const { reserved, addresses, failOver, release } = await heldByFirst(name, 2, (cloud) => {
      cloud.interfaces = 2;
      for (const n of [1, 2]) cloud.reserve({ machine: cloud.id(n) });
    });
    expect(addresses()).toEqual([reserved, "203.0.113.2"]);
    await failOver();
    expect(addresses()).toEqual(["203.0.113.1", reserved]);
    await ok(release());
    expect(addresses()).toEqual(["203.0.113.1", "203.0.113.2"]);
  });
});

describe("on GCE", () => {
  it("a holder whose slow deletion ends after the pass gets an address from a later one", async () => {
    const { cloud, nodes, reserved, addresses, failOver } = await heldByFirst("gce", 2);
    cloud.slowDeletions = [];
    await failOver();
    finishDeletions(cloud);
    expect(addresses()).toEqual([undefined, EPHEMERAL]);
    await passes(1, 30, [nodes[1]]);
    expect(addresses()).toEqual([EPHEMERAL, reserved]);
  });

  it("so does a target, even if it still looked in order when the address went on to another node", async () => {
    const { cloud, nodes, reserved, addresses, failOver } = await heldByFirst("gce", 3);
    const slow = [];
    cloud.intercept = ({ url }) => {
      cloud.slowDeletions = url.pathname.includes("vm-2/delete") ? slow : undefined;
    };
    await failOver();
    await passes(1, 30, nodes.slice(1));
    expect(addresses()).toEqual([EPHEMERAL, EPHEMERAL, reserved]);
    slow[0]();
    expect(addresses()[1]).toBeUndefined();
    await passes(1, 30, [nodes[2]]);
    expect(addresses()).toEqual([EPHEMERAL, EPHEMERAL, reserved]);
  });

  it("a holder from before debts were recorded gets one too", async () => {
    const { reserved, addresses, failOver } = await heldByFirst("gce", 2);
    await query("update traffic_bindings set state = json_remove(state, '$.displaced')");
    await failOver();
    expect(addresses()).toEqual([EPHEMERAL, reserved]);
  });

  it("a machine that had no external address is not given one", async () => {
    const { reserved, addresses, failOver } = await heldByFirst("gce", 2, (cloud) => cloud.cutOff.add("vm-1"));
    await failOver();
    expect(addresses()).toEqual([undefined, reserved]);
  });

  it("a failed repair is reported, waits out a pause, and then costs no more calls", async () => {
    const { cluster, cloud, nodes, reserved, addresses, failOver, state } = await heldByFirst("gce", 2);
    cloud.intercept = (call) => isAddition(call) && !call.body.natIP && cloud.failure(503);
    await failOver();
    expect(await state()).toMatchObject({ node: "n2", lastError: expect.stringMatching(/n1 may have no external/) });

    cloud.intercept = () => undefined;
    await ok(cluster.put({ paused: true }));
    await passes(1, 20, [nodes[1]]);
    expect(addresses()).toEqual([undefined, reserved]);
    expect(await cluster.events("TrafficPaused")).toMatchObject([
      { evidence: { wouldDo: "give an external address to n1" } },
    ]);

    await ok(cluster.put({ paused: false }));
    await passes(1, 20, nodes);
    expect(addresses()).toEqual([EPHEMERAL, reserved]);
    cloud.calls = [];
    await passes(1, 20, nodes);
    expect(cloud.calls.filter(({ url }) => url.pathname.includes("/instances/"))).toEqual([]);
  });

  it("a key that may take addresses and not give them cuts off one node, and no more", async () => {
    const { cloud, nodes, addresses, state } = await heldByFirst("gce", 3, (gce) => {
      gce.intercept = (call) => isAddition(call) && gce.failure(403, "forbidden");
    });
    await passes(2, 60, nodes.slice(1));
    expect(addresses()).toEqual([undefined, EPHEMERAL, EPHEMERAL]);
    expect((await state()).lastError).toMatch(/n2 keeps its own.*n1 may have no external address \(HTTP 403/);
    cloud.intercept = () => undefined;
    await passes(1, 120, nodes.slice(1));
    expect(addresses()).toEqual([EPHEMERAL, "203.0.113.1", EPHEMERAL]);
  });

  it("a release that cannot repair its holder says so, and leaves the cron to do it", async () => {
    const { cloud, nodes, addresses, release } = await heldByFirst("gce", 1);
    cloud.intercept = (call) => isAddition(call) && cloud.failure(503);
    await expectProblem(release(), 422, "cloud_unreachable", /was released, but n1 may have no external address/);
    cloud.intercept = () => undefined;
    await passes(1, 20, nodes);
    expect([cloud.ips, addresses()]).toEqual([[], [EPHEMERAL]]);
  });

  it("an internal address is refused, and strips no node even if it was saved", async () => {
    const { cloud, put } = await withReservedIp("gce", 1);
    const ip = cloud.reserve();
    await ok(put(ip.address));
    ip.addressType = "INTERNAL";
    await expectProblem(put(ip.address), 422, "unknown_address", /external/);
    await fireCrons();
    expect(cloud.changes()).toEqual([]);
  });

  it("an outage in another region stops neither allocation, nor saving, nor a failover", async () => {
    const { cloud, put, reserved, addresses, failOver } = await heldByFirst("gce", 2, (gce) => {
      gce.downRegion = "asia-east1";
    });
    await ok(put(reserved));
    await expectProblem(put("203.0.113.99"), 422, "cloud_unreachable", /partial/);
    cloud.intercept = ({ url }) => url.pathname.includes("/aggregated/") && cloud.failure(503);
    await failOver();
    expect(addresses()).toEqual([EPHEMERAL, reserved]);
  });
});

describe("on AWS", () => {
  it("a holder with several interfaces is not stranded by a release, and is reported after a failover", async () => {
    const { cluster, cloud, nodes, failOver, release, state } = await heldByFirst("aws", 2);
    cloud.interfaces = 2;
    await expectProblem(release(), 409, "release_refused", /n1 would lose its external address/);
    await failOver();
    expect((await state()).node).toBe("n2");
    expect(await cluster.events("ReservedIPFailed")).toMatchObject([
      { message: expect.stringMatching(/n1 may have no external address.*several interfaces/) },
    ]);

    cloud.cutOff.clear();
    await passes(1, 20, nodes);
    expect((await state()).lastError).toBeNull();
  });

  it.each(["aws:///us-east-1a/", "aws:///us-east-1f/", "aws:///us-east-1-bos-1a/", "aws:////", "aws:///", ""])(
    "nor is one that has become a worker, with a providerID that starts with '%s'",
    async (start) => {
      const { cloud, release } = await heldByFirst("aws", 2);
      await query("update nodes set role = 'worker', provider_id = ? where name = 'n1'", `${start}${cloud.id(1)}`);
      cloud.interfaces = 2;
      await expectProblem(release(), 409, "release_refused", /n1 would lose its external address/);
    },
  );

  it("the address leaves a zone that is out of order", async () => {
    const { cloud, failOver, state } = await heldByFirst("aws", 2);
    await query("update traffic_bindings set state = json_remove(state, '$.displaced')");
    cloud.zones.set(cloud.id(1), cloud.otherZone);
    cloud.downZone = cloud.otherZone;
    await failOver();
    expect((await state()).node).toBe("n2");
  });
});
