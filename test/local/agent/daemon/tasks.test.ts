import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { callAgent } from "../../support/agent.ts";
import { scratchFolder } from "../../support/process.ts";

const STEWARD = `report remove-member create-token upload-certs delete-nodes apply-addon apply-manifest
  prune-objects sync-nodes drain
  sign-certificate drain-for-upgrade return-to-service set-image approve-certificates cordon-nodes clear-alarm`;

describe("the verbs that an agent offers", () => {
  it.each([
    ["worker", "joined", "apt", ""],
    ["worker", "", "service apt", "reset update-agent"],
    ["worker", "joined", "service", "reset reboot update-agent"],
    ["worker", "joined", "service apt kubeconfig", "reset upgrade-kubelet reboot update-agent"],
    ["control-plane", "", "kubeconfig", "report"],
    ["control-plane", "", "service apt kubeconfig", "reset report update-agent"],
    ["control-plane", "attempting", "service apt kubeconfig", "reset update-agent"],
    ["control-plane", "reset", "service apt kubeconfig", "reset update-agent"],
    ["control-plane", "joined", "apt kubeconfig", STEWARD],
    ["control-plane", "joined", "service", "reset snapshot-etcd defragment reboot update-agent"],
    [
      "control-plane",
      "joined",
      "service apt kubeconfig",
      `reset snapshot-etcd defragment upgrade-control-plane upgrade-kubelet ${STEWARD} rewrite-resources reboot update-agent`,
    ],
  ])("on a %s node in the state '%s', with %s", async (role, state, features, verbs) => {
    const folder = scratchFolder();
    const write = (name, text) => writeFileSync(join(folder, name), text);
    write("registration", `role=${role}\n`);
    if (state) write("membership", `state=${state}\n`);
    for (const feature of features.split(" ")) write(feature, "");
    const script = `STATE_DIR=$1 SETTINGS_FILE=$1/service ROLLCALL_KUBECONFIG=$1/kubeconfig
      kubectl() { :; }
      is_from_apt() { [ -e "$STATE_DIR/apt" ]; }
      json_list "$(known_verbs)"`;
    expect(JSON.parse(await callAgent(script, folder)).sort()).toEqual(verbs.split(/\s+/).filter(Boolean).sort());
  });
});

describe("a verb that one line declares", () => {
  /** What the agent sends after a heartbeat whose reply holds the task. */
  async function answerTo(verb, declaration, folder = scratchFolder()) {
    const script = `STATE_DIR=$1 REPLY_TEXT=$2
      ${declaration}
      greet() { NOTE=greeted; add_to_result greeting "$(json_string "hello $(argument name)")"; }
      is_control_plane() { :; }
      beat_now() { :; }
      as_node() { echo "[\\"$1\\",$2]"; REPLY_TEXT=tasks=; }
      after_heartbeat_tasks 2>/dev/null; wait`;
    return JSON.parse(await callAgent(script, folder, `tasks=t1\ntask.t1=${verb}\ntask.t1.name=Ada`));
  }

  it.each([
    ["node", { note: "greeted" }, ["errand", "kubeadm.lock", "upgrade.log"]],
    ["steward", { error: "" }, []],
  ])("runs in the %s lane, and is answered with its own fields", async (lane, more, files) => {
    const folder = scratchFolder();
    expect(await answerTo("greet", `declare_task greet ${lane} greet true`, folder)).toEqual([
      "/v1/tasks/t1",
      { ok: true, greeting: "hello Ada", ...more },
    ]);
    expect(readdirSync(folder).toSorted()).toEqual(files);
  });

  it.each([
    ["greet", "declare_task greet node greet true false"],
    ["greet", "declare_task greet steward greet false"],
    ["greet", ""],
    ["gree", "declare_task greet steward greet"],
  ])("is all that runs: '%s' is refused after '%s'", async (verb, declaration) => {
    expect(await answerTo(verb, declaration)).toEqual([
      "/v1/tasks/t1",
      { ok: false, error: "refusing malformed verb" },
    ]);
  });
});
