import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { limits } from "../../src/lib/limits.ts";
import { launch } from "../local/support/launch.ts";
import { serverCommand, urlOf } from "../local/support/server.ts";
import { adminOf } from "../support/admin.ts";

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
