import { describe, expect, it } from "vitest";
import { admin, dumpDatabase, expectProblem, ok } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { standInHetzner } from "../support/hetzner.ts";

describe("cluster settings", () => {
  it("start from the defaults", async () => {
    expect(await ok(admin("PUT", "/v1/clusters/prod"))).toMatchObject({
      name: "prod",
      bootstrap: "none",
      paused: false,
      podCIDRs: [],
      nodeMask: { ipv4: 24, ipv6: 64 },
      policy: { heartbeatSeconds: 30, missedBeats: 3, goneAfterSeconds: 120, cidrCooldownSeconds: 600 },
    });
  });

  it("keep what is omitted, and clear what is null", async () => {
    const cluster = await createCluster({
      podCIDRs: ["10.244.0.0/16"],
      controlPlaneEndpoint: "API.example.com:443",
      policy: { heartbeatSeconds: 5, missedBeats: 9 },
    });
    expect(await ok(cluster.put({ paused: true, policy: { missedBeats: null } }))).toMatchObject({
      paused: true,
      podCIDRs: ["10.244.0.0/16"],
      controlPlaneEndpoint: "api.example.com:443",
      policy: { heartbeatSeconds: 5, missedBeats: 3 },
    });
    await ok(cluster.put({ podCIDRs: null, controlPlaneEndpoint: null, policy: null }));
    expect(await cluster.get()).toMatchObject({
      paused: true,
      podCIDRs: [],
      controlPlaneEndpoint: null,
      policy: { heartbeatSeconds: 30 },
    });
  });

  it("lose neither of two changes made at once", async () => {
    const cluster = await createCluster();
    await Promise.all([ok(cluster.put({ paused: true })), ok(cluster.put({ policy: { missedBeats: 7 } }))]);
    expect(await cluster.get()).toMatchObject({ paused: true, policy: { missedBeats: 7 } });
  });

  it.each([
    [{ pasued: true }, "invalid_request", /pasued/],
    [{ policy: { heartbeatSeconds: 0 } }, "invalid_request", /policy.heartbeatSeconds/],
    [{ bootstrap: "kops" }, "invalid_request", /bootstrap/],
    [{ podCIDRs: ["10.244.0.0"] }, "invalid_cidr", /not a CIDR/],
    [{ podCIDRs: ["10.244.0.0/33"] }, "invalid_cidr", /not a CIDR/],
    [{ podCIDRs: ["10.244.1.0/16"] }, "invalid_cidr", /host bits set; its network is 10.244.0.0\/16/],
    [{ podCIDRs: ["10.244.0.0/25"] }, "invalid_cidr", /smaller than one node's \/24/],
    [{ podCIDRs: ["10.0.0.0/8", "10.244.0.0/16"] }, "invalid_cidr", /overlaps pod range/],
    [{ podCIDRs: ["10.96.0.0/16"], serviceCIDRs: ["10.96.0.0/12"] }, "invalid_cidr", /service/],
    [{ podCIDRs: ["10.100.0.0/16"], bootstrap: "kubeadm" }, "invalid_cidr", /10.96.0.0\/12/],
    [{ controlPlaneEndpoint: "https://api.example.com" }, "invalid_endpoint", /no scheme/],
  ])("refuse %j", async (body, code, detail) => {
    await expectProblem(admin("PUT", "/v1/clusters/prod", body), 422, code, detail);
    await expectProblem(admin("GET", "/v1/clusters/prod"), 404, "cluster_not_found");
  });

  it("refuse a name that is not a DNS label", async () => {
    await expectProblem(admin("PUT", "/v1/clusters/My_Cluster", {}), 422, "invalid_name");
  });
});

describe("deleting a cluster", () => {
  it("needs force while it has nodes, and then forgets them without telling them to stop", async () => {
    const other = await createCluster({}, "other");
    await other.boot("w1");
    const withoutIt = await dumpDatabase();
    const cloud = standInHetzner();
    const cluster = await createCluster({ podCIDRs: ["10.244.0.0/24"] });
    await cloud.connect(cluster);
    const node = await cluster.boot("cp1", { role: "control-plane", providerID: cloud.providerID(1) });
    await cluster.reconcile();

    await expectProblem(admin("DELETE", cluster.path), 409, "cluster_not_empty");
    await ok(admin("DELETE", `${cluster.path}?force=true`));

    await expectProblem(node.beat(), 401, "unknown_node");
    expect(await dumpDatabase()).toEqual({
      ...withoutIt,
      sqlite_sequence: expect.anything(),
      audit_entries: expect.anything(),
    });
  });
});

describe("lists", () => {
  async function everyPage(path) {
    const pages = [];
    for (let cursor = ""; cursor !== null; ) {
      const page = await ok(admin("GET", `${path}limit=2&cursor=${cursor}`));
      pages.push(page.items);
      cursor = page.next;
    }
    return pages;
  }

  it("are paged without gaps or repeats", async () => {
    const cluster = await createCluster();
    for (const name of ["a", "a.b", "a-b", "b"]) await cluster.boot(name);
    for (let tenure = 0; tenure < 3; tenure++) {
      await ok(cluster.remove("b"));
      await cluster.boot("b");
    }
    const live = await everyPage(`${cluster.path}/nodes?`);
    expect(live.map((page) => page.map((node) => node.name))).toEqual([
      ["a", "a-b"],
      ["a.b", "b"],
    ]);
    const removed = (await everyPage(`${cluster.path}/nodes?removed=true&`)).flat();
    expect(new Set(removed.map((node) => node.id)).size).toBe(3);
    expect((await everyPage(`${cluster.path}/events?`)).flat().reverse()).toEqual(await cluster.events());
  });

  it("refuse a limit or cursor that makes no sense", async () => {
    await expectProblem(admin("GET", "/v1/clusters?limit=1001"), 422, "invalid_request", /limit/);
    await expectProblem(admin("GET", "/v1/clusters?cursor=zz"), 422, "invalid_cursor");
  });
});
