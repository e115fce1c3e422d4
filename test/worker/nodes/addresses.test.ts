import { describe, expect, it } from "vitest";
import { admin, call, dumpDatabase, expectProblem, ok, query } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { adopt, nodeObject } from "../support/objects.ts";

const DUAL = ["192.0.2.11", "2001:db8::11"];
const [PODS_4, PODS_6] = ["10.244.0.0/16", "fd00:10:244::/56"];

describe("a cluster's primary family", () => {
  it.each([
    [{}, null],
    [{ bootstrap: "kubeadm" }, "ipv4"],
    [{ podCIDRs: [PODS_6, PODS_4] }, "ipv6"],
    [{ podCIDRs: [PODS_6, PODS_4], serviceCIDRs: ["10.96.0.0/12", "fd00:10:96::/112"] }, "ipv4"],
    [{ bootstrap: "kubeadm", kubeadm: { clusterConfiguration: { networking: { podSubnet: PODS_6 } } } }, "ipv6"],
    [{ nodeAddressCIDRs: ["2001:db8::/64"] }, "ipv6"],
    [{ podCIDRs: [PODS_4], nodeAddressCIDRs: ["2001:db8::/64"] }, "ipv4"],
  ])("with %j is %s", async (settings, primaryFamily) => {
    expect(await (await createCluster(settings)).get()).toMatchObject({ primaryFamily });
  });

  it("puts its address first, though the agent does not, in the list, for Prometheus and in SQL", async () => {
    const cluster = await createCluster({ podCIDRs: [PODS_6] });
    const node = await cluster.boot("cp1", { role: "control-plane", addresses: DUAL });
    expect(node).toMatchObject({ primaryFamily: "ipv6" });
    expect((await cluster.apiservers()).apiservers).toEqual(["https://[2001:db8::11]:6443"]);

    await ok(node.beat({ addresses: ["192.0.2.12", "2001:db8::12", "192.0.2.13"] }));

    expect((await cluster.node("cp1")).addresses).toEqual(["2001:db8::12", "192.0.2.12", "192.0.2.13"]);
    expect((await cluster.apiservers()).apiservers).toEqual(["https://[2001:db8::12]:6443"]);
    expect((await ok(admin("GET", "/http_sd/prod")))[0].targets).toEqual(["[2001:db8::12]:9100"]);
    expect(await query("select address from node_status")).toEqual([{ address: "2001:db8::12" }]);
  });

  it("when there is none, leaves each node's order alone", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("a", { addresses: DUAL });
    for (const addresses of [DUAL.toReversed(), DUAL]) {
      await ok(node.beat({ addresses }));
      expect((await cluster.node("a")).addresses).toEqual(addresses);
    }
  });

  it("is not moved by saving other settings, in a cluster from before there was one", async () => {
    const cluster = await createCluster({ podCIDRs: [PODS_6] });
    await query("update clusters set primary_family = null");
    expect(await ok(cluster.put({ paused: true, podCIDRs: [PODS_6, PODS_4] }))).toMatchObject({ primaryFamily: null });
  });
});

describe("nodeAddressCIDRs", () => {
  const vagrant = (host) => ({ addresses: ["10.0.2.15"], candidateAddresses: ["10.0.2.15", `192.168.56.${host}`] });

  it("are stored in their usual spelling, shown, sent to agents, and cleared by null", async () => {
    const cluster = await createCluster({ podCIDRs: [PODS_4] });
    const node = await cluster.boot("a");
    const { nodeAddressCIDRs } = await ok(cluster.put({ nodeAddressCIDRs: [" 10.0.0.0/24", "FD00:0::/64"] }));
    expect(nodeAddressCIDRs).toEqual(["10.0.0.0/24", "fd00::/64"]);
    expect(await query("select * from cluster_networks")).toEqual([
      {
        cluster: "prod",
        primary_family: "ipv4",
        node_address_cidrs: "10.0.0.0/24,fd00::/64",
        pod_cidrs: PODS_4,
        service_cidrs: null,
        skipped_pod_blocks: null,
      },
    ]);
    const beat = { bearer: node.credential, body: { ready: true }, headers: { accept: "text/plain" } };
    expect((await call("POST", "/v1/heartbeat", beat)).text).toContain(
      "primaryFamily=ipv4\nnodeAddressCIDRs=10.0.0.0/24,fd00::/64\n",
    );
    await ok(cluster.put({ nodeAddressCIDRs: null }));
    expect(await ok(node.beat())).toMatchObject({ nodeAddressCIDRs: [] });
  });

  it("are refused when malformed, as is a candidate, with nothing written", async () => {
    const cluster = await createCluster();
    const before = await dumpDatabase();
    await expectProblem(cluster.put({ nodeAddressCIDRs: ["192.168.56.1/24"] }), 422, "invalid_cidr", /192.168.56.0/);
    await expectProblem(cluster.register("a", { candidateAddresses: ["eth1"] }), 422, "invalid_address", /eth1/);
    expect(await dumpDatabase()).toEqual(before);
  });

  it.each([
    [["192.168.56.0/24"], vagrant(11), ["192.168.56.11"]],
    [["172.16.0.0/12"], vagrant(11), ["10.0.2.15"]],
    [["192.168.56.0/24"], { ...vagrant(11), member: true }, ["10.0.2.15"]],
    [[], vagrant(11), ["10.0.2.15"]],
    [["192.168.56.0/24"], { addresses: ["10.0.2.15"] }, ["10.0.2.15"]],
    [["fd00::/64"], { addresses: DUAL, candidateAddresses: [...DUAL, "fd00::5", "fd00::9"] }, ["fd00::5", DUAL[0]]],
  ])("%j, for a machine that registers with %j, give %j", async (nodeAddressCIDRs, fields, addresses) => {
    const cluster = await createCluster({ nodeAddressCIDRs });
    expect(await ok(cluster.register("a", fields))).toMatchObject({ nodeAddressCIDRs });
    expect((await cluster.node("a")).addresses).toEqual(addresses);
  });

  it("are named as the cure when control-plane nodes share an address", async () => {
    const cluster = await createCluster();
    await cluster.boot("cp1", { role: "control-plane", ...vagrant(11) });
    await cluster.boot("cp2", { role: "control-plane", ...vagrant(12) });
    await ok(cluster.put({ nodeAddressCIDRs: ["192.168.56.0/24"] }));
    await cluster.boot("cp3", { role: "control-plane", ...vagrant(13) });
    expect((await cluster.events("AddressShared")).map(({ message }) => message)).toEqual([
      expect.stringMatching(/^cp2 has the address 10.0.2.15, as cp1 does.*nodeAddressCIDRs/),
    ]);
  });
});

describe("a pod block that a node's own address lies in", () => {
  const LAN = { podCIDRs: ["192.168.0.0/16"] };
  const at = (address) => ({ addresses: [address] });
  const warnings = async (cluster) => (await cluster.events("PodCIDRWarning")).map(({ message }) => message);
  const blocks = async (cluster) => (await cluster.nodes()).flatMap(({ podCIDRs }) => podCIDRs);

  it("is skipped, with one warning", async () => {
    const cluster = await createCluster(LAN);
    await cluster.boot("a", at("192.168.1.10"));
    await cluster.boot("b", at("192.168.1.11"));
    expect(await blocks(cluster)).toEqual(["192.168.0.0/24", "192.168.2.0/24"]);
    expect(await warnings(cluster)).toEqual([expect.stringMatching(/192.168.1.0\/24. That block is skipped/)]);
    expect((await cluster.get()).podCIDRCapacity).toEqual([{ family: "ipv4", total: 255, free: 253 }]);
  });

  it("is skipped for nodes of other networks too, and when all register at once", async () => {
    const cluster = await createCluster({ podCIDRs: ["192.168.0.0/20"] });
    await cluster.boot("a", at("192.168.3.10"));
    const addresses = Array.from({ length: 14 }, (_, index) => `${index % 2 ? "192.168.3" : "10.0.0"}.${20 + index}`);
    await Promise.all(addresses.map((address, index) => ok(cluster.register(`n${index}`, at(address)))));
    expect(await blocks(cluster)).not.toContain("192.168.3.0/24");
    await expectProblem(cluster.register("last"), 409, "cidr_exhausted", /All 16 .* the nodes' own network/);
  });

  it("is skipped when the range is given after the node came, and freed once the node has gone", async () => {
    const cluster = await createCluster();
    await cluster.boot("a", at("192.168.0.10"));
    await ok(cluster.put(LAN));
    expect((await cluster.boot("b")).podCIDRs).toEqual(["192.168.1.0/24"]);
    expect(await warnings(cluster)).toEqual([expect.stringContaining("192.168.0.0/24")]);
    await ok(cluster.remove("a"));
    expect((await ok(cluster.put(LAN))).podCIDRCapacity[0].total).toBe(256);
  });

  it("is skipped once the ranges are saved again, if the node has moved into it", async () => {
    const cluster = await createCluster(LAN);
    await ok((await cluster.boot("a", at("10.0.0.1"))).beat(at("192.168.9.10")));
    expect((await ok(cluster.put(LAN))).podCIDRCapacity[0].total).toBe(255);
  });

  const skipped = async () => (await query("select skipped_pod_blocks from cluster_networks"))[0].skipped_pod_blocks;

  it("is freed by that save if the node has moved out of it", async () => {
    const cluster = await createCluster(LAN);
    await ok((await cluster.boot("a", at("192.168.9.10"))).beat(at("10.0.0.1")));
    await ok(cluster.put(LAN));
    expect(await skipped()).toBeNull();
  });

  it("is found for each address of each family, whatever the mask, up to the ends of the range", async () => {
    const cluster = await createCluster();
    const inside = ["192.168.0.0", "192.168.0.7", "192.168.0.8", "192.168.0.31", "192.168.1.255", "fd00:0:0:ff::1"];
    await cluster.boot("a", { addresses: inside });
    await cluster.boot("b", { addresses: ["192.167.255.255", "192.168.2.0", "fd00::1", "fd00:0:0:100::"] });
    await (await createCluster({}, "other")).boot("c", at("192.168.0.100"));
    await ok(cluster.put({ podCIDRs: ["192.168.0.0/23", "fd00::/56"], nodeMask: { ipv4: 29, ipv6: 63 } }));
    const [{ blocks }] = await query(
      "select skipped_pod_blocks as blocks from cluster_networks where cluster = 'prod'",
    );
    expect(blocks.split(",")).toEqual([
      ...["192.168.0.0/29", "192.168.0.8/29", "192.168.0.24/29", "192.168.1.248/29"],
      ...["fd00::/63", "fd00:0:0:fe::/63"],
    ]);
  });

  it("is found for an adopted node, which leaves nothing in the index when it is claimed and removed", async () => {
    const cluster = await createCluster();
    await ok(adopt(cluster, [nodeObject("w1", 10)]));
    await ok(cluster.put({ podCIDRs: ["10.1.0.0/16"] }));
    expect(await skipped()).toBe("10.1.0.0/24");
    await cluster.boot("w1", { addresses: (await cluster.node("w1")).addresses, member: true });
    expect(await query("select 1 from node_addresses")).toHaveLength(1);
    await ok(cluster.remove("w1"));
    expect(await query("select 1 from node_addresses")).toEqual([]);
  });

  it("is right for nodes that the release before the index registered or removed during the deploy", async () => {
    const cluster = await createCluster();
    const registered = await cluster.boot("a", at("192.168.1.10"));
    await query("delete from node_addresses");
    await query("update nodes set indexed_addresses = '[]'");
    await cluster.boot("b", at("192.168.2.10"));
    await query("update nodes set removed_at = 1 where name = 'b'");
    await ok(registered.beat());
    await ok(cluster.put(LAN));
    expect(await skipped()).toBe("192.168.1.0/24");
  });

  it("is not given to a machine for which it was kept, but stays with one that uses it", async () => {
    const cluster = await createCluster(LAN);
    await ok(cluster.create("{metadata: {name: a}, spec: {podCIDR: 192.168.1.0/24}}"));
    expect((await cluster.boot("a", at("192.168.1.10"))).podCIDRs).toEqual(["192.168.0.0/24"]);
    const member = await cluster.boot("b", { ...at("192.168.7.10"), podCIDRs: ["192.168.7.0/24"], member: true });
    expect(member.podCIDRs).toEqual(["192.168.7.0/24"]);
  });

  it("is skipped when the node was adopted", async () => {
    const cluster = await createCluster({ podCIDRs: ["10.1.0.0/16"] });
    const adopted = await ok(adopt(cluster, [nodeObject("w1", 10, { spec: { podCIDR: "10.1.9.0/24" } })]));
    expect(adopted.warnings).toContainEqual(expect.stringMatching(/10.1.0.0\/24. That block is skipped/));
    expect((await cluster.boot("a")).podCIDRs).toEqual(["10.1.1.0/24"]);
  });

  it("names its holder if it was handed out before", async () => {
    const cluster = await createCluster(LAN);
    const { id } = await cluster.boot("a", at("10.0.0.1"));
    await cluster.boot("b", at("192.168.0.11"));
    expect(await warnings(cluster)).toEqual([expect.stringContaining(`Node ${id} holds 192.168.0.0/24`)]);
  });

  it.each([
    ["192.168.0.0/22", "192.168.4.0/24"],
    ["192.0.0.0/8", "192.168.0.0/24"],
  ])("with the nodeAddressCIDRs %s, the first block is %s", async (range, block) => {
    const cluster = await createCluster({ ...LAN, nodeAddressCIDRs: [range] });
    expect((await cluster.boot("a")).podCIDRs).toEqual([block]);
  });
});
