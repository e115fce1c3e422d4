import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { parseTokenName } from "../../../src/access/rules/scope.ts";
import { parseSourceUrl } from "../../../src/addons/rules/source.ts";
import { parseSelector } from "../../../src/endpoints/rules/selector.ts";
import { parseOverride } from "../../../src/kubeadm/rules/components.ts";
import { readMemberId } from "../../../src/kubeadm/rules/etcd.ts";
import {
  parseAddress,
  parseAddresses,
  parseCloudEndpoint,
  parseControlPlaneEndpoint,
} from "../../../src/lib/addresses.ts";
import { canonicalCidr, cidrAt, cidrSize, formatCidr, parseCidr } from "../../../src/lib/cidr.ts";
import { decodeText, parseDocuments } from "../../../src/lib/documents/index.ts";
import { parseJson } from "../../../src/lib/documents/json.ts";
import { formatTaint, parseLabels, parseTaints } from "../../../src/lib/labels.ts";
import { parseNodeName, parseNonce, parseProviderId, parseResourceName } from "../../../src/lib/names.ts";
import { takeInventory } from "../../../src/registration/rules/inventory.ts";
import { readNodeManifests } from "../../../src/registration/rules/node-manifests.ts";
import { keyValueLines } from "../../../src/routes/node-reply.ts";
import { cleanError } from "../../../src/tasks/rules/answers.ts";
import { damaged, hostileText } from "../../support/hostile.ts";
import { kubeadmConfig, nodeObject, workload } from "../support/objects.ts";
import { CONTROL, forAll, near, outcomeOf } from "../support/properties.ts";

describe("a parser of one field refuses, or gives text of its own alphabet that it reads back unchanged", () => {
  it.each([
    ["node names", parseNodeName, ["CP-1.example.org"], /^[a-z0-9][a-z0-9.-]*$/],
    ["resource names", parseResourceName, ["prod-1"], /^[a-z0-9][a-z0-9-]*$/],
    ["nonces", parseNonce, ["0123456789abcdef0123456789abcdef"], /^[\w+/=-]+$/],
    ["providerIDs", parseProviderId, ["aws:///us-east-1a/i-1"], /^[!-~]+$/],
    ["addresses", (text) => parseAddresses([text])[0], ["10.0.0.1", "FD00::1", "::ffff:10.0.0.1"], /^[\da-f.:]+$/],
    ["CIDRs", canonicalCidr, ["10.244.0.0/16", "fd00:0:0::/56", "::/0"], /^[\da-f.:]+\/\d+$/],
    ["endpoints", parseControlPlaneEndpoint, ["api.example.com:6443", "[fd00::1]:1", "[::1]"], /^[a-z0-9.:[\]-]+$/],
    ["cloud endpoints", parseCloudEndpoint, ["https://api.test/v1/", "http://127.0.0.1:1"], /^https?:\/\/[!-~]+$/],
    ["one address", parseAddress, ["10.0.0.1", "FD00::1"], /^[\da-f.:]+$/],
    ["token names", parseTokenName, ["ada@example.com"], /^[a-z0-9][a-z0-9._@+-]*$/],
    ["manifests' URLs", parseSourceUrl, ["https://a.test/a.yaml?b=c", "http://[::1]/a"], /^https?:\/\/[!-~]+$/],
    ["member ids", readMemberId, ["2777639186554634659", "0x268c281fa4cb41a3"], /^\d{1,20}$/],
  ])("%s", async (_, read, samples, alphabet) => {
    for (const sample of samples) expect(read(sample)).toMatch(alphabet);
    await forAll(near(...samples), (text) => {
      const value = outcomeOf(() => read(text));
      if (value === undefined) return;
      expect(value).toMatch(alphabet);
      expect(read(value)).toBe(value);
    });
  });
});

it("labels and taints hold nothing that separates a task's arguments, or that kubectl takes for a flag", async () => {
  await forAll(fc.tuple(near("example.com/zone", "a"), near("eu-1", "")), ([key, value]) => {
    const labels = Object.entries(outcomeOf(() => parseLabels({ [key]: value })) ?? {}).map((pair) => pair.join("="));
    const taints = (outcomeOf(() => parseTaints([{ key, value, effect: "NoSchedule" }])) ?? []).map(formatTaint);
    for (const word of [...labels, ...taints]) expect(word).toMatch(/^[A-Za-z0-9][\w./=:-]*$/);
  });
});

it("selectors and component overrides are read or refused", async () => {
  await forAll(near("a=b,c in (d, e),!f"), (text) => outcomeOf(() => parseSelector(text)({ a: "b" })));
  await forAll(near("kube-scheduler=Deployment/mine"), (text) => outcomeOf(() => parseOverride(text)));
});

it("every block and every member id survives being written and read", async () => {
  await forAll(fc.tuple(fc.bigInt(0n, 2n ** 32n - 1n), fc.nat(32)), ([address, prefix]) => {
    const v4 = cidrAt("ipv4", address - (address % cidrSize("ipv4", prefix)), prefix);
    for (const block of [v4, cidrAt("ipv6", v4.first << 96n, prefix)])
      expect(parseCidr(formatCidr(block))).toEqual(block);
  });
  await forAll(fc.bigInt(0n, 2n ** 64n - 1n), (id) => {
    expect([readMemberId(String(id)), readMemberId(`0x${id.toString(16)}`)]).toEqual([String(id), String(id)]);
  });
});

it("no text can add a line to a key=value reply, or put a control character in an event", async () => {
  await forAll(hostileText, (text) => {
    const lines = keyValueLines({ reason: text, list: [text, text] }).split("\n");
    expect(lines.map((line) => line.split("=")[0])).toEqual(["reason", "list", ""]);
    expect(lines.join("") + cleanError(text)).not.toMatch(CONTROL);
  });
});

describe("documents", () => {
  const objects = [nodeObject("cp1", 1), workload("Pod", "etcd", "etcd:3.5.1", ["etcd"]), kubeadmConfig("v1.33.4")];
  const MERGED = "base: &base {zone: a, rack: '1'}\nmetadata:\n  name: a\n  labels: {<<: [*base, {x: y}], rack: '2'}\n";
  const files = near(JSON.stringify({ items: objects }), objects.map((each) => stringify(each)).join("---\n"), MERGED);

  it("are read or refused, as JSON, Node manifests or an inventory", async () => {
    const texts = fc.oneof(files, damaged(files), fc.uint8Array().map(decodeText));
    await forAll(texts, (text) => {
      outcomeOf(() => parseJson(text));
      const documents = outcomeOf(() => parseDocuments(text)) ?? [];
      outcomeOf(() => readNodeManifests(documents));
      outcomeOf(() => takeInventory(documents, []));
    });
  });

  it("come back as they were written, also through anchors and aliases", async () => {
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(
        { maxDepth: 3 },
        fc.string(),
        fc.array(tie("tree")),
        fc.dictionary(fc.stringMatching(/^\w+$/), tie("tree")),
      ),
    }));
    await forAll(
      tree,
      (shared) => {
        const document = { first: shared, again: [shared, { shared }] };
        for (const write of [stringify, JSON.stringify]) expect(parseDocuments(write(document))).toEqual([document]);
      },
      60,
    );
  });

  it("merge keys as the library does", () => {
    expect(parseDocuments(MERGED)).toEqual([parse(MERGED, { merge: true, schema: "failsafe" })]);
    expect(() => parseDocuments("<<: text")).toThrow(/line 1.*Only maps/);
  });
});

// Each of these once took minutes or for ever, and so would run into the time limit.
describe("no input makes a parser hang", () => {
  const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");

  it("aliases that double an empty list", () => {
    const text = `a0: &a0 []\n${lines(50, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)}`;
    expect(() => parseDocuments(text)).toThrow(/aliases.*over \d+ values/);
  });

  it("a map with very many keys, anchors and aliases", () => {
    const [map] = parseDocuments(lines(8000, (n) => `a${n}: &a${n} ${n === 0 ? "x" : "[*a0]"}\nb${n}: *a${n}`));
    expect(Object.keys(map)).toHaveLength(16_000);
  });

  it("a long run of one character in an endpoint", () => {
    expect(() => parseControlPlaneEndpoint(`[${":".repeat(1_000_000)}`)).toThrow(/not a valid/);
    expect(parseCloudEndpoint(`https://a.test${"/".repeat(1_000_000)}v1/`)).toMatch(/\/v1$/);
  });
});
