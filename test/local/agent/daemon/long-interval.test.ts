import { describe, expect, it } from "vitest";
import { callAgent } from "../../support/agent.ts";
import { scratchFolder } from "../../support/process.ts";

describe("a worker's own Lease", () => {
  const leaseOf = (ageSeconds) =>
    JSON.stringify({ spec: { renewTime: new Date(Date.UTC(2030, 0, 1) - ageSeconds * 1000).toISOString() } });

  it.each([
    ["renewed a moment ago", leaseOf(0), "true"],
    ["renewed 20 s ago, in another year", leaseOf(20), "true"],
    ["renewed 21 s ago", leaseOf(21), "false"],
    ["out of reach", "", "false"],
    ["never renewed", '{"spec":{}}', "false"],
  ])("that is %s", async (_, lease, isFresh) => {
    const script = `STATE_DIR=$1 LEASE=$2; export TZ=Asia/Tokyo
      date() { if [ "$1" = +%s ]; then echo ${Date.UTC(2030, 0, 1) / 1000}; else command date "$@"; fi; }
      as_kubelet() { printf %s "$LEASE"; }
      boolean is_lease_fresh`;
    expect(await callAgent(script, scratchFolder(), lease)).toBe(`${isFresh}\n`);
  });
});

describe("a worker that has been told the long interval", () => {
  /** How many checks it makes before it calls, when this happens during its third nap. */
  async function napsBeforeItCalls(happening) {
    const script = `STATE_DIR=$1 INTERVAL=30 CHECK_SECONDS=30 LONG_SECONDS=600 GOOD_BEATS=2 HAS_NEWS=false naps=0
      IS_APISERVER_READY=false APISERVER_PORT=6443 KUBELET_VERSION=v1 NODE_INFO_AGE=30 NODE_INFO_SENT_AGE=30 NODE_INFO_DUE= NODE_INFO=same
      for well in is_joined is_member is_node_ready is_lease_fresh is_job_running known_verbs start_upkeep after_heartbeat_follow; do eval "$well() { :; }"; done
      node_addresses() { echo 192.0.2.1; }; node_info_json() { echo same; }
      nap() { naps=$((naps + 1)); [ "$naps" != 3 ] || { ${happening}; }; }
      FACTS_SENT=$(heartbeat_facts 192.0.2.1)
      rest_long 1; echo "$naps"`;
    return Number(await callAgent(script, scratchFolder()));
  }

  it.each([
    ["nothing changes", ":", 20],
    ["its Lease is not fresh", "is_lease_fresh() { false; }", 3],
    ["its kubelet stops answering", "is_node_ready() { false; }", 3],
    ["its address changes", "node_addresses() { echo 192.0.2.2; }", 3],
    ["its doorbell is closed", "is_job_running() { false; }", 3],
    ["its doorbell rings", "HAS_NEWS=true", 3],
    ["what it runs changes, which it looks at each minute", "node_info_json() { echo other; }", 4],
  ])("calls when %s", async (_, happening, naps) => {
    expect(await napsBeforeItCalls(happening)).toBe(naps);
  });
});

it("a node that has long waited to join asks again when its outlook changes, and else after ten minutes", async () => {
  const script = `STATE_DIR=$1; is_member() { false; }
    nap() { seconds=$((seconds + $1 / 1000)); [ "$seconds" != "$at" ] || REPLY_TEXT=joinOutlook=$told after_heartbeat_join; }
    wait_for() { seconds=0 at=$1 told=$2; wait_long; echo "$seconds"; }
    wait_for 10 ''; wait_for 10 paused; wait_for 100 paused; wait_for 100 go`;
  expect(await callAgent(script, scratchFolder())).toBe("30\n10\n600\n100\n");
});

it("the steward labels nodes that want the same labels in one call, and the others all the same when it fails", async () => {
  const script = `WORK=$1 TASK=1 TASKS_TEXT='task.1.nodes=a;x=1,y-;; b;z=2;; c;x=1,y-;; d;;;'
    as_admin() { echo "$(cut -d'"' -f14 "$4" | xargs): $(shift 5; echo "$*")"; false; }
    task_sync_nodes || echo failed`;
  expect((await callAgent(script, scratchFolder())).trim().split("\n").sort()).toEqual([
    "a c: x=1 y-",
    "b: z=2",
    "failed",
  ]);
});
