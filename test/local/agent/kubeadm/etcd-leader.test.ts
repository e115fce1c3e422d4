import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { callAgent } from "../../support/agent.ts";
import { scratchFolder } from "../../support/process.ts";

// What a real etcd seldom does on demand. The end-to-end tests move a real one's leadership.

// Ids that differ only beyond what a floating-point number holds.
const id = (index) => `277763918655463465${index}`;

/** etcd's gateway, with each member under a path of its own. `changes` lists what was done to it, in order. */
async function pretendEtcd(healths, { leader = 0, onTransfer = () => true } = {}) {
  const changes = [];
  const routes = {
    health: (at) => ({ health: String(healths[at] !== "unhealthy") }),
    status: (at) => ({ header: { member_id: id(at) }, leader: id(leader) }),
    list: () => ({ members }),
    "transfer-leadership"(at, { targetID }) {
      if (at !== leader) return { message: "etcdserver: not leader" };
      if (!onTransfer(healths)) return { message: "etcdserver: request timed out" };
      leader = Number(targetID.at(-1));
      changes.push(`${targetID} leads`);
      return {};
    },
    remove(_at, { ID }) {
      members = members.filter((member) => member.ID !== ID);
      changes.push(`${ID} is removed`);
      return {};
    },
    restart() {
      changes.push("restart");
      return {};
    },
  };
  const server = createServer(async (request, response) => {
    const [, at, ...path] = request.url.split("?")[0].split("/");
    const body = request.method === "POST" ? await json(request) : {};
    response.end(JSON.stringify(routes[path.at(-1)](Number(at), body)));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const url = (index) => `http://127.0.0.1:${server.address().port}/${index}`;
  let members = healths.map((health, index) => ({
    ID: id(index),
    name: `cp${index}`,
    clientURLs: [url(index)],
    isLearner: health === "learner",
  }));
  return { changes, url };
}

/** Runs a task on the node of member `at`. Gives the agent's log, and then its answer. */
function runTask(etcd, at, verb, args) {
  const folder = scratchFolder();
  for (const part of ["etcd", "apiserver", "controller-manager", "scheduler"]) writeFileSync(join(folder, part), "");
  const script = `STATE_DIR=$1 ETCD_MANIFEST=$1/etcd ETCD_URL=$2 REPLY_TEXT=$3
    local_etcd() { echo "$ETCD_URL"; }
    etcd_curl() { curl -q --silent --noproxy '*' "$@"; }
    manifest_of() { echo "$STATE_DIR/$1"; }
    known_verbs() { echo "$VERB,"; }
    machine_kubelet_version() { echo v1.33.4; }
    as_node() { echo "$2"; REPLY_TEXT=; }
    is_control_plane() { :; }; beat_now() { :; }; preferred_address() { :; }; as_kubelet() { :; }
    await_other_members() { :; }; is_apiserver_ready() { :; }
    restart() { etcd_curl "$ETCD_URL/restart"; return 1; }
    install_binaries() { [ "$2" = kubeadm ] || restart; }
    kubeadm_upgrade() { [ "$*" != node ] || restart; }
    after_heartbeat_tasks 2>&1; wait`;
  const lines = Object.entries(args).map(([name, value]) => `task.1.${name}=${value}`);
  return callAgent(script, folder, etcd.url(at), ["tasks=1", `task.1=${verb}`, ...lines].join("\n"));
}

describe("removing a member", () => {
  const removeFirst = (etcd) => runTask(etcd, 1, "remove-member", { id: id(0), grounds: "Retiring" });

  it("that leads first passes the leadership to a healthy voter", async () => {
    const etcd = await pretendEtcd(["healthy", "learner", "unhealthy", "healthy", "healthy"]);
    expect(await removeFirst(etcd)).toContain(`moved etcd's leadership from member ${id(0)} to member ${id(3)}\n`);
    expect(etcd.changes).toEqual([`${id(3)} leads`, `${id(0)} is removed`]);
  });

  it("that does not lead leaves the leader alone", async () => {
    const etcd = await pretendEtcd(["healthy", "healthy", "healthy"], { leader: 2 });
    expect(await removeFirst(etcd)).not.toContain("leader");
    expect(etcd.changes).toEqual([`${id(0)} is removed`]);
  });

  it("goes on when the transfer fails, and logs why", async () => {
    const etcd = await pretendEtcd(["healthy", "healthy", "healthy"], { onTransfer: () => false });
    expect(await removeFirst(etcd)).toMatch(/cannot move etcd's leadership .*timed out[\s\S]*"ok":true/);
    expect(etcd.changes).toEqual([`${id(0)} is removed`]);
  });

  it("moves nothing where the member must stay", async () => {
    const etcd = await pretendEtcd(["healthy", "healthy", "unhealthy"]);
    expect(await removeFirst(etcd)).toMatch(/"ok":false.*no quorum/);
    expect(etcd.changes).toEqual([]);
  });

  it("stops where a voter fails during the transfer", async () => {
    const onTransfer = (healths) => healths.fill("unhealthy", 2);
    const etcd = await pretendEtcd(["healthy", "healthy", "healthy"], { onTransfer });
    expect(await removeFirst(etcd)).toMatch(/"ok":false.*no quorum/);
    expect(etcd.changes).toEqual([`${id(1)} leads`]);
  });
});

describe.each(["upgrade-control-plane", "upgrade-kubelet"])("%s restarts the node's etcd", (verb) => {
  it.each([
    ["after passing its leadership on", 3, 0, [`${id(1)} leads`, "restart"], /moved etcd's leadership/],
    ["at once where another member leads", 3, 2, ["restart"], /^(?![\s\S]*leader)/],
    ["though it is the only member", 1, 0, ["restart"], /stays the leader/],
  ])("%s", async (_situation, size, leader, changes, log) => {
    const etcd = await pretendEtcd(Array(size).fill("healthy"), { leader });
    expect(await runTask(etcd, 0, verb, { version: "v1.34.3" })).toMatch(log);
    expect(etcd.changes).toEqual(changes);
  });
});
