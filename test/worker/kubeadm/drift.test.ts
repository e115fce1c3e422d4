import { describe, expect, it } from "vitest";
import { admin, call, expectProblem, fireCrons, ok, query } from "../support/api.ts";
import { keptCluster } from "../support/upkeep.ts";

const repairsOf = (cluster) => cluster.tasks.filter(({ verb }) => verb === "repair-kubelet");
const reasonsOf = async (cluster, name) => (await cluster.node(name)).problems.map(({ reason }) => reason);

describe("a Node object that somebody deletes", () => {
  it("is made again, with the node's labels, taints and block", async () => {
    const cluster = await keptCluster(["cp1", "cp2"]);
    await ok(
      admin("PATCH", `${cluster.path}/nodes/cp2`, { labels: { a: "b" }, taints: [{ key: "k", effect: "NoExecute" }] }),
    );
    await cluster.run(20);

    cluster.world.objects.delete("cp2");
    await cluster.run(100);

    expect(cluster.did("sync-nodes").at(-1).nodes).toBe(
      `cp2;a=b,node-role.kubernetes.io/control-plane=;node-role.kubernetes.io/control-plane:NoSchedule,k:NoExecute;${cluster.machines.cp2.podCIDRs}`,
    );
    expect(await cluster.events("NodeObjectMissing")).toHaveLength(1);
    expect(await cluster.events("KubeletRepaired")).toHaveLength(1);
    expect(await reasonsOf(cluster, "cp2")).toEqual([]);
  });

  it("gets its taint back too if no report had shown it yet", async () => {
    const cluster = await keptCluster(["cp1"]);
    const { objects } = cluster.world;
    const set = objects.set.bind(objects);
    // The object of its join is deleted at once. The next is that of its repair.
    objects.set = () => Object.assign(objects, { set });
    const machine = await cluster.add("cp2");
    machine.says.nodeInfo = { bootID: crypto.randomUUID() };
    await cluster.untilTold(machine);
    await cluster.finish(machine);

    await cluster.run(140);

    expect(cluster.did("sync-nodes").at(-1).nodes).toMatch(/^cp2;.*;node-role.kubernetes.io\/control-plane:NoSchedule/);
  });

  it("makes no event for a node that is silent", async () => {
    const cluster = await keptCluster(["cp1", "w1"]);
    cluster.machines.w1.dead = true;
    await cluster.run(100);
    cluster.world.objects.delete("w1");
    await cluster.run(70);
    expect(await cluster.events("NodeObjectMissing")).toEqual([]);
  });

  it.each([
    ["its cluster is paused", (cluster) => cluster.put({ paused: true })],
    ["its agent is too old", (cluster) => Object.assign(cluster.machines.w1, { nodeVerbs: [] })],
  ])("is only shown beside Ready, with its cure, where %s", async (_, prepare) => {
    const cluster = await keptCluster(["cp1", "w1"]);
    cluster.world.lacking = [];
    await prepare(cluster);
    cluster.world.objects.delete("w1");
    await cluster.run(140);

    expect(repairsOf(cluster)).toEqual([]);
    expect(await cluster.node("w1")).toMatchObject({
      status: "Ready",
      problems: [{ reason: "NodeObjectMissing", message: expect.stringContaining("Restarting its kubelet") }],
    });
  });
});

describe("a kubelet whose certificate has expired", () => {
  it("gets a bootstrap token, which no task's record holds, and only while its node is on the roll", async () => {
    const cluster = await keptCluster(["cp1", "w1", "w2"]);
    for (const name of ["w1", "w2"])
      cluster.infoOf(name).problem = { reason: "KubeletCertificateExpired", message: "It has." };
    await cluster.run(10);
    await ok(cluster.remove("w2"));
    await cluster.run(80);

    const { token } = cluster.did("create-token").at(-1);
    expect(repairsOf(cluster)).toMatchObject([{ node: "w1", args: { token } }]);
    expect(JSON.stringify(await query("select * from tasks"))).not.toContain(token);
  });
});

describe("a machine's new address", () => {
  it("is followed by a worker, and only shown on a control-plane node", async () => {
    const cluster = await keptCluster(["cp1", "w1"]);
    for (const name of ["cp1", "w1"]) cluster.infoOf(name).problem = { reason: "AddressChanged", message: "It has." };
    cluster.machines.w1.says.addresses = ["10.0.9.9"];
    await cluster.runCrons(80);

    expect(repairsOf(cluster)).toEqual([
      expect.objectContaining({ node: "w1", args: { cause: "AddressChanged", nodeIPs: "10.0.9.9" } }),
    ]);
    expect(await reasonsOf(cluster, "cp1")).toEqual(["AddressChanged"]);
    expect(await cluster.events("ControlPlaneDegraded")).toMatchObject([{ node: "cp1" }]);
  });
});

describe("a node that says Ready, and cannot do its job", () => {
  it("has the reason beside it, with no secret in it", async () => {
    const cluster = await keptCluster(["cp1", "cp2", "cp3", "w1"]);
    cluster.infoOf("cp2").problem = { reason: "ComponentDown", message: "etcd is down. It said: token=hush" };
    cluster.machines.cp3.says.apiserverReady = false;
    Object.assign(cluster.world.objects.get("w1"), { ready: false, message: "network+plugin+%3Cnone%3E" });
    await cluster.run(70);

    expect(
      (await cluster.nodes()).map(({ status, problems }) => [status, ...problems.map(({ message }) => message)]),
    ).toEqual([
      ["Ready"],
      ["Ready", "etcd is down. It said: token=[redacted]"],
      ["Ready", "It has no apiserver that is ready."],
      ["Ready", expect.stringMatching(/^Kubernetes has called it NotReady since .* network plugin <none>$/)],
    ]);
    expect(
      await query("select name, problem, node_object_state from node_status where name in ('cp2', 'w1') order by name"),
    ).toEqual([
      { name: "cp2", problem: "ComponentDown", node_object_state: null },
      { name: "w1", problem: null, node_object_state: "NotReady" },
    ]);
  });
});

describe("the install line on a machine that is on the roll", () => {
  it("can learn what its token is for, at no cost to the token", async () => {
    const cluster = await keptCluster(["cp1"]);
    const { token: bearer, id } = await cluster.token("worker", { maxUses: 1 });
    expect(await ok(call("GET", "/v1/register", { bearer }))).toEqual({
      cluster: "prod",
      role: "worker",
      bootstrap: "kubeadm",
    });
    await ok(cluster.register("w1", { token: bearer }));
    await ok(admin("DELETE", `${cluster.path}/tokens/${id}`));
    await expectProblem(call("GET", "/v1/register", { bearer }), 401, "token_revoked");
  });

  it("keeps the labels and the block of one that was reset by hand", async () => {
    const cluster = await keptCluster(["cp1", "w1"]);
    const { w1 } = cluster.machines;
    await ok(admin("PATCH", `${cluster.path}/nodes/w1`, { labels: { a: "b" } }));
    await ok(w1.post("/v1/leave?reset=true"));
    w1.dead = true;

    expect(await cluster.join("w1")).toMatchObject({ labels: { a: "b" }, podCIDRs: w1.podCIDRs });
    expect(await cluster.events("NodeRemoved")).toMatchObject([{ evidence: { cause: "Reset" } }]);
  });
});

describe("a predecessor that a restore brought back", () => {
  it.each([
    [true, 201],
    [false, 409],
  ])(
    "makes way for a machine at its address whose Node object is there, if that has joined (%s)",
    async (member, status) => {
      const cluster = await keptCluster(["cp1", "w1"]);
      const { w1 } = cluster.machines;
      w1.cutOff = true;
      await cluster.run(100);
      cluster.world.objects.get("w1").uid = "5ecc-e550";
      await fireCrons();

      const ask = () => cluster.register("w1", { addresses: [w1.address], member });
      await expectProblem(ask(), 409, "name_in_use", /no report has yet shown/);
      await cluster.run(30);

      expect((await ask()).status).toBe(status);
      await cluster.run(70);
      expect(cluster.did("delete-nodes")).toEqual([]);
    },
  );
});
