import "reflect-metadata";
import { Pkcs10CertificateRequestGenerator } from "@peculiar/x509";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { renderCni } from "../../../src/addons/rules/cni-manifests.ts";
import { readContents } from "../../../src/addons/rules/objects.ts";
import { doubtAbout } from "../../../src/clouds/rules/verification.ts";
import { parseLabelFlag } from "../../../src/clusters/rules/kubeadm/node-settings.ts";
import { parseEncryption } from "../../../src/configuration/rules/encryption.ts";
import { mergeKubeletFlags } from "../../../src/configuration/rules/merge.ts";
import { readRequested } from "../../../src/kubeadm/signing-requests.ts";
import { parseDocuments } from "../../../src/lib/documents/index.ts";
import { readBuild } from "../../../src/lib/kubernetes-version.ts";
import { userDataFor } from "../../../src/machine-pools/rules/user-data.ts";
import { CALICO, FLANNEL } from "../../support/cni-manifests.ts";
import { encryptionConfiguration, secretOf } from "../../support/encryption.ts";
import { damaged, hostileText, hostileWord, runs } from "../../support/hostile.ts";
import { objectText } from "../support/manifests.ts";
import { forAll, near, outcomeOf } from "../support/properties.ts";

const RANGES = { podCidrs: ["10.9.0.0/16"], nodeMask: { ipv4: 24, ipv6: 64 } };

describe("is read or refused, however it is damaged", () => {
  it.each([
    ["an add-on", readContents, [objectText("Namespace", "a") + objectText("Secret", "b")]],
    ["Flannel's manifest", (text) => renderCni("flannel", text, RANGES), [FLANNEL]],
    ["Calico's manifest", (text) => renderCni("calico", text, RANGES), [CALICO]],
    ["a settings file", (text) => parseDocuments(text, { schema: "core" }), ["a: [1, true]\nb: &b {c: ~}\nd: *b"]],
    ["kubeadm's ConfigMap", (text) => parseDocuments(text, { schema: "yaml-1.1" }), ["kind: A\nb: [yes, 0644, 1:30]"]],
    ["--node-labels", parseLabelFlag, ["a=b, example.com/c="]],
    ["a distribution's version", readBuild, ["v1.34.3+k3s1"]],
  ])("%s", async (_, read, samples) => {
    for (const sample of samples) expect(read(sample)).toBeDefined();
    await forAll(near(...samples), (text) => outcomeOf(() => read(text)), 100);
  });

  it("an EncryptionConfiguration, and no refusal shows its key", async () => {
    const sound = encryptionConfiguration(["a"]);
    expect(parseEncryption("/e", sound)).toHaveLength(1);
    await forAll(near(sound), (text) => {
      try {
        parseEncryption("/e", text);
      } catch (error) {
        expect([error.code, error.message.includes(secretOf("a"))]).toEqual(["invalid_request", false]);
      }
    });
  });

  it("a certificate request", async () => {
    const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
    const keys = await crypto.subtle.generateKey(signingAlgorithm, false, ["sign", "verify"]);
    const pem = (await Pkcs10CertificateRequestGenerator.create({ name: "CN=a", keys, signingAlgorithm })).toString(
      "pem",
    );
    expect(await readRequested(btoa(pem))).toMatchObject({ commonNames: ["a"] });
    const texts = fc.oneof(
      hostileText,
      damaged(fc.constant(pem), fc.base64String({ maxLength: 4 })).map((text) => btoa(text)),
    );
    for (const text of await fc.sample(texts, runs(200)))
      expect((await readRequested(text))?.commonNames ?? []).toBeInstanceOf(Array);
  });
});

it("a list that is read in parts is the list that the library reads whole", async () => {
  const item = fc.oneof(
    fc.string(),
    fc.dictionary(fc.stringMatching(/^k\w*$/), fc.array(fc.string(), { maxLength: 2 }), { maxKeys: 2 }),
  );
  await forAll(
    fc.tuple(fc.array(item, { minLength: 60, maxLength: 200 }), fc.boolean()),
    ([items, indentSeq]) => {
      const document = { before: "a", items, after: items.slice(0, 70) };
      expect(parseDocuments(stringify(document, { indentSeq, aliasDuplicateObjects: false }))).toEqual([document]);
    },
    20,
  );
});

it("no cloud-config of an owner's keeps the agent from being installed, or changes its settings", async () => {
  const own = "#cloud-config\npackages: [jq]\nruncmd:\n  - echo hi\nwrite_files:\n  - {path: /a, content: b}\n";
  await forAll(near(own), (text) => {
    const userData = outcomeOf(() => userDataFor(text, "https://a.test", { ROLLCALL_TOKEN: "t" }));
    if (userData === undefined) return;
    const { write_files, runcmd } = parse(userData, { logLevel: "silent" });
    expect(write_files.at(-1).content).toBe("ROLLCALL_TOKEN=t\nROLLCALL_URL=https://a.test\n");
    expect(runcmd.at(-1)).toEqual(["sh", "/run/rollcall-agent.sh"]);
  });
});

it("no value of a kubelet's flag leaves its quotes", async () => {
  await forAll(hostileWord, (value) => {
    const file = mergeKubeletFlags('KUBELET_KUBEADM_ARGS="--a=b"\n', [], [{ name: "v", value }]);
    expect(JSON.parse(file.slice("KUBELET_KUBEADM_ARGS=".length))).toBe(`--a=b --v=${value}`);
  });
});

it("nothing that a cloud gives as an address vouches for another", async () => {
  await forAll(hostileText, (text) => {
    const sighting = { account: "a", listedAt: 1, machine: { state: "running", addresses: [text] } };
    expect(doubtAbout(sighting, ["10.0.0.1"])).toMatch(/does not show/);
  });
});
