import { env } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import { getCluster } from "../../../src/db/clusters.ts";
import { openDb } from "../../../src/db/db.ts";
import { adoptBlocks } from "../../../src/nodes/pod-cidrs.ts";
import { findNodeById } from "../../../src/nodes/store/nodes.ts";
import { admin, fireCrons, ok, query } from "../support/api.ts";
import { clusterOn } from "../support/clouds.ts";
import { createCluster, elapse, SILENCE } from "../support/cluster.ts";

const note = (subject, state = "bad") => query("insert into conditions values ('prod', ?, ?)", subject, state);
const subjects = async () => (await query("select subject from conditions order by 1")).map(({ subject }) => subject);

async function subjectsAfterCrons() {
  await fireCrons();
  return subjects();
}

describe("a condition is deleted", () => {
  it.each([
    ["is heard again", (_, node) => node.beat()],
    ["is removed", (cluster) => cluster.remove("w1")],
  ])("when the node whose name was asked for %s", async (_, end) => {
    const cluster = await createCluster();
    const node = await cluster.boot("w1");
    await elapse(SILENCE);
    expect((await cluster.register("w1", { addresses: [node.address] })).status).toBe(409);
    expect(await subjectsAfterCrons()).toEqual(["asked-for/w1", "replacement/w1"]);
    await ok(end(cluster, node));
    expect((await subjectsAfterCrons()).filter((subject) => subject.includes("w1"))).toEqual([]);
  });

  it("when its subject went long ago, and only in that cluster", async () => {
    await createCluster();
    await createCluster({ podCIDRs: ["10.244.0.0/24"] }, "other").then((other) => other.boot("w1"));
    const gone = ["asked-for/w9", "replacement/w9", "cleanup/9", "pod-cidr/9", "pod-cidrs/ipv4", "cloud/old"];
    for (const subject of [...gone, "traffic-init", "traffic/Pool/web", "traffic-paused/DNS/"]) await note(subject);
    await fireCrons();
    expect(await query("select cluster, subject from conditions")).toEqual([
      { cluster: "other", subject: "pod-cidrs/ipv4" },
    ]);
  });

  it("when its account, pool, membership or node goes, and not before", async () => {
    const { cluster, cloud, nodes } = await clusterOn("aws", 1);
    const [{ id }] = nodes;
    await ok(admin("PUT", `${cluster.path}/providers/spare`, cloud.account()));
    await ok(
      admin("PUT", `${cluster.path}/pools/web`, { provider: "cloud", balancer: cloud.balancer, role: "worker" }),
    );
    await query("insert into memberships values (?, 'prod', '{\"phase\": \"joining\"}', 0, 1, 0)", id);
    await fireCrons();
    await query("update traffic_bindings set backoff_until = ?", Date.now() + 60_000);
    const current = [`cleanup/${id}`, "cloud/spare", `pod-cidr/${id}`, "traffic-init", "traffic/Pool/web"];
    for (const subject of current) await note(subject, id);
    expect(await subjectsAfterCrons()).toEqual(current);

    await ok(admin("DELETE", `${cluster.path}/providers/spare`));
    await ok(cluster.remove("n1"));
    await query("delete from memberships");
    await query("delete from traffic_bindings");
    expect(await subjectsAfterCrons()).toEqual([]);
  });

  it("when a Node object no longer has another node's pod CIDR", async () => {
    const cluster = await createCluster({ podCIDRs: ["10.244.0.0/16"] });
    const [first, second] = await cluster.bootMany(2);
    const db = openDb(env.DB);
    const node = await findNodeById(db, first.id);
    await adoptBlocks(db, await getCluster(db, "prod"), [{ node, onObject: second.podCIDRs }]);
    expect(await subjects()).toEqual([`pod-cidr/${first.id}`]);
    await adoptBlocks(db, await getCluster(db, "prod"), [{ node, onObject: first.podCIDRs }]);
    expect(await subjects()).toEqual([]);
  });
});
