import { describe, expect, it } from "vitest";
import { advance, ok, query } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { meteredDatabase } from "../support/meter.ts";

const nodeInfo = {
  osImage: "Debian GNU/Linux 12 (bookworm)",
  kernelVersion: "6.1.0-37-amd64",
  architecture: "amd64",
  containerRuntimeVersion: "containerd://1.6.20~ds1",
  cgroupVersion: 2,
  configuration: "0123456789ab",
  etcdVersion: "3.5.21",
  etcdClusterId: "14841639068965178418",
  bootID: "7d4f",
  rebootRequired: true,
  agentDigest: "0ddba11",
};

describe("what a machine runs", () => {
  it("is stored with its heartbeat's one row, and kept through heartbeats that leave it out", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("w1");
    expect((await cluster.node("w1")).nodeInfo).toBeNull();

    const { usage, bindings } = meteredDatabase();
    const reportedAt = new Date().toISOString();
    await ok(node.post("/v1/heartbeat", { ready: true, nodeInfo }, { bindings }));
    expect(usage).toMatchObject({ queries: 1, rowsWritten: 1 });
    advance(30);
    await ok(node.beat());

    expect((await cluster.node("w1")).nodeInfo).toEqual({ ...nodeInfo, reportedAt, warnings: [] });
    expect(await query("select * from node_status")).toMatchObject([
      {
        os_image: nodeInfo.osImage,
        kernel_version: nodeInfo.kernelVersion,
        architecture: "amd64",
        container_runtime_version: nodeInfo.containerRuntimeVersion,
        cgroup_version: 2,
        etcd_version: "3.5.21",
        node_info_at: reportedAt.replace(/\.\d+/, ""),
      },
    ]);
  });

  it("is replaced whole, and costs no heartbeat however odd it is", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("w1");
    await ok(node.beat({ nodeInfo }));
    await ok(
      node.beat({
        nodeInfo: { osImage: `'"${"é".repeat(5000)}`, etcdVersion: "", gpu: "later", certificates: [{ name: "?" }] },
      }),
    );
    expect((await cluster.node("w1")).nodeInfo).toMatchObject({
      osImage: `'"${"é".repeat(126)}`,
      kernelVersion: null,
      cgroupVersion: null,
      etcdVersion: null,
    });
  });

  it("lapses under an agent that no longer says it, but not while the node is silent", async () => {
    const cluster = await createCluster();
    const node = await cluster.boot("w1");
    await ok(node.beat({ nodeInfo }));
    advance(3601);
    expect((await cluster.node("w1")).nodeInfo).toMatchObject(nodeInfo);
    await ok(node.beat());
    expect((await cluster.node("w1")).nodeInfo).toBeNull();
  });
});
