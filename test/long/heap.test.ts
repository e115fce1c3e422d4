import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { limits } from "../../src/lib/limits.ts";
import { launch } from "../local/support/launch.ts";
import { serverCommand, urlOf } from "../local/support/server.ts";
import { adminOf } from "../support/admin.ts";
import { serveCloud } from "../support/cloud-server.ts";

// workerd ends when its heap is full, which would fail every test from then on.

const adminToken = "test-admin-token";
const stateDir = mkdtempSync(join(tmpdir(), "rollcall-heap-"));
let server, url;

beforeAll(async () => {
  const env = { ...process.env, ADMIN_TOKEN: adminToken, MINIFLARE_WORKERD_V8_FLAGS: "--max-old-space-size=128" };
  server = launch(serverCommand(stateDir), { env });
  url = await urlOf(server);
});
afterAll(async () => {
  await server.stop();
  rmSync(stateDir, { recursive: true, force: true });
});

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

async function newCluster(settings) {
  const cluster = adminOf({ url, adminToken }, `c-${randomUUID()}`);
  await cluster.put(settings ?? {});
  return cluster;
}

/** As many of a piece as fit in so many bytes, with room for what stands around them. */
function filling(bytes, piece) {
  const pieces = [];
  for (let size = 100; size + piece(pieces.length).length <= bytes; size += pieces.at(-1).length)
    pieces.push(piece(pieces.length));
  return pieces.join("");
}

describe("under a heap of 128 MB, the largest that a limit allows works", () => {
  const labels = Object.fromEntries(times(40, (n) => [`example.com/label-${n}`, "value-01234"]));
  const node = (n) => ({ kind: "Node", metadata: { name: `n${n}`, labels } });
  const labelLines = Object.entries(labels)
    .map(([key, value]) => `      ${key}: ${value}\n`)
    .join("");

  it.each([
    ["JSON", (count) => JSON.stringify({ kind: "List", items: times(count, node) })],
    [
      "YAML",
      (count) =>
        `kind: List\nitems:\n${times(count, (n) => `- metadata:\n    name: n${n}\n    labels:\n${labelLines}`).join("")}`,
    ],
  ])("5,000 nodes with 40 labels in %s, and one more is refused", async (_, write) => {
    const cluster = await newCluster();
    const refusal = await cluster.request("POST", "/nodes", write(limits.nodesPerManifest + 1));
    expect(await refusal.json()).toMatchObject({ code: "too_complex" });
    expect((await cluster.call("POST", "/nodes", write(limits.nodesPerManifest))).items).toHaveLength(5000);
  });

  it.each([
    [
      "many objects",
      (n) => `---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: m${n}}\ndata: {a: ${"b".repeat(400)}}\n`,
    ],
    [
      "large objects",
      (n) =>
        `---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: m${n}}\ndata:\n${times(50_000, (k) => `  k${k}: v\n`).join("")}`,
    ],
  ])("a manifest of 8 MiB in %s", async (_, piece) => {
    const cluster = await newCluster({ bootstrap: "kubeadm" });
    await cluster.call("PUT", "/manifests/large", filling(limits.manifestBytes, piece));
  });

  it.each([
    ["hetzner", (padding) => `{"servers":[],"more":[${padding}0]}`, (text) => `"${text}",`],
    [
      "aws",
      (padding) => `<DescribeInstancesResponse><reservationSet/>${padding}</DescribeInstancesResponse>`,
      (text) => `<a b="${text}"/>`,
    ],
  ])(
    "a reply from %s with as many bytes and values as it may have, and one past either is refused",
    async (name, wrap, value) => {
      const [cluster, cloud] = [await newCluster(), await serveCloud(name)];
      const save = async (values, bytes) => {
        const piece = value("x".repeat(Math.floor(bytes / values) - value("").length));
        cloud.intercept = () => new Response(wrap(piece.repeat(values)));
        return (await cluster.request("PUT", "/providers/cloud", cloud.account())).json();
      };
      const [values, bytes] = [limits.cloudReplyValues - 10, limits.cloudReplyBytes - 200];
      expect(await save(values, bytes)).toMatchObject({ name: "cloud" });
      expect(await save(values + 11, bytes)).toMatchObject({ code: "cloud_unreachable" });
      expect(await save(values, bytes + 2 * values)).toMatchObject({ code: "cloud_unreachable" });
    },
  );

  it("a page of a report, and one more node is refused", async () => {
    const cluster = await newCluster({ bootstrap: "kubeadm" });
    const post = (bearer, path, body) =>
      fetch(`${url}/v1/${path}`, {
        method: "POST",
        headers: { authorization: `Bearer ${bearer}` },
        body: JSON.stringify(body),
      }).then((reply) => reply.json());
    const machine = { name: "cp1", nonce: randomUUID(), addresses: ["192.0.2.1"] };
    const { credential } = await post(await cluster.token("control-plane"), "register", machine);
    await post(credential, "join", { kubeadmVersion: "v1.34.3", kubeletVersion: "v1.34.3" });
    await post(credential, "join", { outcome: "done", caHash: `sha256:${"c".repeat(64)}` });
    const { tasks } = await post(credential, "heartbeat", { ready: true, apiserverReady: true, verbs: ["report"] });
    const longLabels = Object.fromEntries(times(80, (n) => [`example.com/${"k".repeat(18)}-${n}`, "v".repeat(63)]));
    const object = (n) => ({
      name: `n${n}`,
      uid: `u${n}`,
      ready: true,
      labels: longLabels,
      podCidrs: [],
      renewTime: "",
      leaseSeconds: 40,
    });
    const send = (count) =>
      post(credential, `tasks/${tasks[0].id}/nodes`, {
        after: "",
        through: null,
        clusterTime: Date.now(),
        nodes: times(count, object),
      });

    expect(await send(limits.pageSize + 1)).toMatchObject({ code: "invalid_request" });
    expect(await send(limits.pageSize)).toEqual({ nodes: limits.pageSize });
  });
});

describe("under a heap of 128 MB, what is within its bytes and would fill the heap is refused", () => {
  const shapes = {
    "short lines": (bytes) => filling(bytes, () => "- a\n"),
    keys: (bytes) => filling(bytes, (n) => `k${n}: a\n`),
    documents: (bytes) => filling(bytes, () => "--- a\n"),
    "a flow list": (bytes) => `a: [${filling(bytes, () => "b,")}]`,
    "empty objects": (bytes) => `{"items":[${filling(bytes, () => "{},")}{}]}`,
    "unknown fields": (bytes) => `{${filling(bytes, (n) => `"${n}":0,`)}"a":0}`,
    nesting: (bytes) => filling(bytes, () => "["),
  };
  const routes = [
    ["POST", "/nodes", limits.manifestBytes],
    ["POST", "/adopt", limits.manifestBytes],
    ["PUT", "/manifests/large", limits.manifestBytes],
    ["POST", "/check", limits.clusterFileBytes],
    ["PUT", "", limits.settingsBytes],
  ];

  it.each(Object.entries(shapes))("%s", async (_, write) => {
    const cluster = await newCluster({ bootstrap: "kubeadm" });
    for (const [method, path, bytes] of routes) {
      const reply = await cluster.request(method, path, write(bytes));
      expect([400, 413, 422], `${path}: ${await reply.text()}`).toContain(reply.status);
    }
  });
});
