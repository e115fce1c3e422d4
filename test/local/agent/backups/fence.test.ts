import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { callAgent } from "../../support/agent.ts";
import { scratchFolder } from "../../support/process.ts";

const RUNNING = ["etcd.yaml", "kube-apiserver.yaml", "kube-vip.yaml"];

/** A control-plane node in a folder, which Rollcall answers with `reply`. Nothing listens on its ports. */
function controlPlaneNode(epoch) {
  const root = scratchFolder();
  const files = {
    "state/registration": "role=control-plane\nbootstrap=kubeadm\n",
    "state/membership": "state=joined\naction=join\n",
    ...(epoch !== undefined && { "state/epoch": `epoch=${epoch}\n` }),
    ...Object.fromEntries(RUNNING.map((name) => [`kube/manifests/${name}`, ""])),
    "kube/pki/ca.crt": "",
    "etcd/member/db": "old data",
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const prelude = `STATE_DIR=$1/state KUBE_DIR=$1/kube ETCD_DATA=$1/etcd ETCD_MANIFEST=$1/kube/manifests/etcd.yaml ANSWER=$2 FENCE_WAIT_SECONDS=0
    ca_hash() { echo ours; }
    control_plane_pids() { :; }
    nap() { :; }
    as_node() { REPLY_TEXT=$ANSWER PROBLEM_CODE='' PROBLEM=refused; [ -n "$ANSWER" ]; }`;
  return {
    run: (code, reply) =>
      callAgent(
        `${prelude}\n${code}`,
        root,
        reply
          ? Object.entries({ fenced: false, caHash: "ours", ...reply })
              .map((pair) => pair.join("="))
              .join("\n")
          : "",
      ),
    manifests: () => readdirSync(join(root, "kube/manifests")),
  };
}

const OUTCOME = 'follow_epoch; echo "$(own_epoch) $(stored membership state)"';

describe("the epoch", () => {
  it.each([
    ["an older epoch", 0, { epoch: 7 }],
    ["no epoch, where Rollcall knows it for an old member", undefined, { epoch: 7, fenced: true }],
  ])("fences a node with %s, and deletes nothing", async (_, own, reply) => {
    const node = controlPlaneNode(own);

    const said = await node.run(
      `${OUTCOME}; cd "$(stored fence folder)"; cat member/db; echo; ls manifests; ls "$ETCD_DATA"`,
      reply,
    );

    expect(said).toBe("7 fenced\nold data\netcd.yaml\nkube-apiserver.yaml\n");
    expect(node.manifests()).toEqual(["kube-vip.yaml"]);
  });

  it.each([
    ["the same epoch", 7, { epoch: 7, fenced: true }, 7],
    ["a later one, as after a restore of the database", 9, { epoch: 7 }, 9],
    ["none, having just been updated", undefined, { epoch: 7 }, 7],
    ["another cluster's CA", 0, { epoch: 7, caHash: "theirs" }, 7],
  ])("leaves alone a node with %s", async (_, own, reply, after) => {
    const node = controlPlaneNode(own);

    expect(await node.run(OUTCOME, reply)).toBe(`${after} joined\n`);
    expect(node.manifests()).toEqual(RUNNING);
  });

  it("keeps the static pods from starting at boot, and an unfinished change from putting them back", async () => {
    const node = controlPlaneNode(0);

    await node.run('remember "$ETCD_MANIFEST"; command_fence; undo_changes', { epoch: 7 });

    expect(node.manifests()).toEqual(["kube-vip.yaml"]);
    expect(await node.run(`${OUTCOME}; ls "$(stored fence folder)/manifests"`, { epoch: 8 })).toBe(
      "8 fenced\netcd.yaml\nkube-apiserver.yaml\n",
    );
  });

  it("lets them start while Rollcall is down", async () => {
    const node = controlPlaneNode(0);

    expect(await node.run("command_fence 2>&1")).toMatch(/starts unchecked/);
    expect(node.manifests()).toEqual(RUNNING);
  });

  it("fences a removed node before its agent stops", async () => {
    const node = controlPlaneNode(0);

    expect(await node.run("PROBLEM_CODE=node_removed PROBLEM=gone; heartbeat_failed 1 2>&1", { epoch: 7 })).toMatch(
      /is stopped[\s\S]*was removed.*gone/,
    );
    expect(node.manifests()).toEqual(["kube-vip.yaml"]);
  });

  it("wipes a fenced node only once the restored cluster serves", async () => {
    const node = controlPlaneNode(0);
    const step = (served) =>
      `update_registration servedEpoch ${served}; take_next_step; echo "[$(stored membership state)]"`;

    const said = await node.run(
      `follow_epoch; wipe_kubernetes() { rm -r "$KUBE_DIR"; }; return_endpoint_name() { :; }; ${step(0)}; ${step(7)}; ls "$KUBE_DIR"`,
      { epoch: 7 },
    );

    expect(said).toBe("[fenced]\n[]\nmanifests\n");
    expect(node.manifests()).toEqual(["kube-vip.yaml"]);
  });
});

describe("a control plane that an admin restored by hand", () => {
  it("gets its local HAProxy", async () => {
    const script = `KUBELET_CONF=$1/kube/kubelet.conf CONFIG_DIR=$1/config APISERVER_PORT=6443
      echo '    server: https://127.0.0.1:7445' >"$KUBE_DIR/admin.conf"
      preferred_address() { echo 10.0.0.9; }; can_read_cluster() { false; }; start_proxy() { echo "$1"; }
      take_as_found`;

    expect(await controlPlaneNode(0).run(script)).toBe("https://10.0.0.9:6443\n");
  });
});
