import { describe, expect, it } from "vitest";
import { admit } from "../../../src/kubeadm/rules/admission.ts";
import { initialState } from "../../../src/kubeadm/rules/state.ts";
import { changed, healthyFacts, lockOf, NOW, nodeNamed, paused, unreachable, withState } from "../support/facts.ts";

function answerTo(name, changes, request = {}) {
  const facts = healthyFacts();
  const node = nodeNamed(name, { id: "new", membership: null });
  facts.nodes.push(node);
  const admission = admit(changed(facts, changes), {
    ...{ node, taints: [], tools: { kubeadmVersion: "v1.34.3", kubeletVersion: "v1.34.3" }, missing: [] },
    ...{ endpoint: "127.0.0.1:7445", version: "v1.34.3", unconfirmedMember: undefined, settings: {} },
    ...request,
  });
  return `${admission.refused ? "refused" : admission.action} ${admission.reason ?? ""}`.trim();
}

const beforeInit = withState(initialState());
const ownLock = (fields) => withState({ lock: lockOf("join", "new", fields) });

describe("a node that asks to join", () => {
  it.each([
    ["cp4", "it is the first", [beforeInit], /^init$/],
    ["w2", "it is the first", [beforeInit], /^wait No control-plane node has run init/],
    ["cp4", "another runs init", [beforeInit, withState({ initLock: { nodeId: "cp1" } })], /^wait cp1 is running init/],
    ["cp4", "the cluster was adopted", [beforeInit, withState({ adoption: { components: [] } })], /^wait .* adopted/],
    ["cp4", "the cluster is paused before init", [beforeInit, paused], /^wait The cluster is paused/],
    ["w2", "all is well", [], /^join$/],
    ["w2", "the cluster is paused", [paused], /^wait The cluster is paused/],
    ["w2", "a rollout has the lock", [withState({ lock: lockOf("rollout", "cp2") })], /^join$/],
    ["w2", "there is no steward", [withState({ steward: null })], /^join$/],
    ["w2", "the token has 15 minutes left", [withState({ token: { expiresAt: NOW + 900_000 } })], /^join$/],
    [
      "w2",
      "the token has less",
      [withState({ token: { expiresAt: NOW + 899_999 } })],
      /^wait .* fresh bootstrap token/,
    ],
    ["w1", "its predecessor's Node is there", [], /^wait The Node object of the previous w1/],
    ["cp4", "all is well", [], /^wait .* certificates to be uploaded/],
    ["cp4", "it has the lock and a key", [ownLock({ sealedKey: "key" })], /^join$/],
    ["cp4", "a member has died since", [ownLock({ sealedKey: "key" }), unreachable("cp3")], /^wait .* healthy voter/],
    ["cp4", "its reply was lost", [ownLock({ sealedKey: "key", toldAt: NOW - 59_000 })], /^join$/],
    ["cp4", "it was told a minute ago", [ownLock({ sealedKey: "key", toldAt: NOW - 60_000 })], /^wait .* a report/],
    ["cp4", "a rollout has the lock", [withState({ lock: lockOf("rollout", "cp2") })], /^wait cp2 is still at/],
  ])("as %s, when %s", (name, _, changes, expected) => {
    expect(answerTo(name, changes)).toMatch(expected);
  });

  it.each([
    ["lacks a program", [], { missing: ["kubelet"] }, /^refused The machine lacks: kubelet/],
    ["has too new a kubelet", [], { tools: { kubeadmVersion: "v1.34.3", kubeletVersion: "v1.35.0" } }, /^refused/],
    [
      "would init beside a forgotten cluster",
      [beforeInit],
      { unconfirmedMember: { name: "w9", tokenId: null } },
      /^wait w9 is in a cluster/,
    ],
  ])("and %s", (_, changes, request, expected) => {
    expect(answerTo("cp4", changes, request)).toMatch(expected);
  });
});

it.each([
  ["cp".padEnd(63, "a"), [beforeInit], /^init$/],
  ["cp".padEnd(64, "a"), [beforeInit], /^refused The name has 64 characters.*ROLLCALL_NODE_NAME/],
  [`w.${"a".repeat(40)}.${"b".repeat(29)}`, [], /^refused The name has 72 characters/],
])("the name %s must fit in the label kubernetes.io/hostname", (name, changes, expected) => {
  expect(answerTo(name, changes)).toMatch(expected);
});
