import { createHash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { callAgent } from "../../support/agent.ts";
import { callOnMachine } from "../../support/pretend-machine.ts";
import { scratchFolder } from "../../support/process.ts";

describe("a file of the settings", () => {
  it.each([
    ["/etc/kubernetes/audit.yaml;ab;0600;cd", "taken"],
    ["/etc/containerd/certs.d/a:5000/hosts.toml;ab;0644;cd", "taken"],
    ...[
      "/etc/cron.d/a",
      "/etc/kubernetes/../cron.d/a",
      "/etc/kubernetes/manifests/a.yaml",
      "/etc/kubernetes//manifests/a",
      "/etc/kubernetes/admin.conf",
    ].map((path) => [`${path};ab;0600;cd`, "refused"]),
    ["/etc/kubernetes/a;ab;0755;cd", "refused"],
    ["/etc/kubernetes/a;../join;0600;cd", "refused"],
  ])("%s is %s, whatever the server says", async (entry, verdict) => {
    expect(await callAgent('REPLY_TEXT="files=$1"; for_each_file true && echo taken || echo refused', entry)).toBe(
      `${verdict}\n`,
    );
  });
});

describe("a change that is undone", () => {
  const CHANGE = `cd "$ROOT"; PATCHES_DIR=$ROOT/patches; chmod 640 old
    remember "$ROOT/old" "$ROOT/deep/new" && place_file other "$ROOT/old" 600 && place_file other "$ROOT/deep/new" 600
    remember "$ROOT/old"`;
  const SHOW = "cat old; stat -c %a old; ls -A deep state";

  it("has the first content and mode back, and loses the files that were new", async () => {
    const shown = await callOnMachine({ old: "old", other: "other" }, `${CHANGE}; undo_changes; ${SHOW}`);
    expect(shown).toBe("old\n640\ndeep:\n\nstate:");
  });

  it("stays once it has been kept", async () => {
    const shown = await callOnMachine({ old: "old", other: "other" }, `${CHANGE}; keep_changes; undo_changes; ${SHOW}`);
    expect(shown).toBe("other\n600\ndeep:\nnew\n\nstate:");
  });
});

describe("the keys on a node", () => {
  const held = createHash("sha256").update("keys\n").digest("hex");
  const FLAG = "    - --encryption-provider-config=keys";

  it.each([
    ["go when Rollcall knows them", `replacesKeys=${held}\nfiles=keys;a;0600;other`, "", "ok"],
    ["stay when it knows others", "replacesKeys=older\nfiles=keys;a;0600;other", FLAG, "refused"],
    ["stay when it knows none", "files=keys;a;0600;other", FLAG, "refused"],
    ["keep their flag when it knows none", "", "", "refused"],
    ["hold up no other change", "", FLAG, "ok"],
    ["may be written again as they are", `files=keys;a;0600;${held}`, FLAG, "ok"],
  ])("%s", async (_, reply, staged, verdict) => {
    const files = {
      keys: "keys",
      "kubernetes/manifests/kube-apiserver.yaml": FLAG,
      "work/kube-apiserver.yaml": staged,
      reply: `parts=kube-apiserver\n${reply}`,
    };
    expect(
      await callOnMachine(
        files,
        'cd "$ROOT"; WORK=$ROOT/work REPLY_TEXT=$(cat "$ROOT/reply"); check_keys && echo ok || echo refused',
      ),
    ).toBe(verdict);
  });
});

it("etcd's new manifest keeps the members that the old one named", async () => {
  const files = {
    "etcd.yaml": "  - --initial-cluster=a=x,b=y\n  - --initial-cluster-state=existing",
    "work/staged/etcd.yaml": "    - --initial-cluster=b=y\n    - --name=b",
  };
  expect(
    await callOnMachine(files, "WORK=$ROOT/work ETCD_MANIFEST=$ROOT/etcd.yaml; keep_initial_cluster | tr -d ' '"),
  ).toBe("---initial-cluster=a=x,b=y\n---initial-cluster-state=existing\n---name=b");
});

describe("a component's last lines", () => {
  const lastLines = (lines, more) =>
    callOnMachine(
      {
        "config.yaml": "podLogsDir: $ROOT/pods",
        "pods/kube-system_etcd-cp1_a/etcd/3.log": lines
          .map((line) => `2030-01-01T00:00:00Z stderr F ${line}`)
          .join("\n"),
        ...more,
      },
      'KUBELET_CONFIG=$ROOT/config.yaml; touch -d 2000-01-01 "$ROOT/began"; last_lines_of etcd "$ROOT/began"',
    );

  it("are its complaints, once each, and not the usage that follows", async () => {
    const complaint = "E0101 00:00:01.000000       1 run.go:72] no such file";
    const lines = [
      "I0101 00:00:00.000000       1 a.go:1] starting",
      complaint,
      complaint,
      "flag provided but not defined: -x",
      "Usage:",
      "a",
      "b",
    ];
    expect(await lastLines(lines)).toBe("etcd said: no such file\nflag provided but not defined: -x");
  });

  it("are simply the last, if none is a complaint", async () => {
    expect(await lastLines(["a", "b", "c", "d"])).toBe("etcd said: b\nc\nd");
  });

  it("hold no secret of the cluster's files", async () => {
    const files = {
      "state/configuration": "files=$ROOT/keys.yaml,$ROOT/tokens.csv,",
      "keys.yaml": 'level: RequestResponse\npassword: "hunter2"\n  secret: c2VjcmV0IGlzIHNlY3VyZQ==',
      "tokens.csv": "31ada4fd-adec-460c-809a-9e56ceb75269,ada,1",
    };
    const line = "Error: hunter2 c2VjcmV0IGlzIHNlY3VyZQ== 31ada4fd-adec-460c-809a-9e56ceb75269 hunter2 RequestResponse";
    expect(await lastLines([line], files)).toBe(`etcd said: Error: ${"[redacted] ".repeat(4)}RequestResponse`);
  });
});

it.each([
  ["true", ""],
  ["false", "try-restart kubelet.service\n"],
])(
  "once a change that was cut short is undone, the kubelet is restarted unless the node serves: %s",
  async (serves, calls) => {
    const code = `STATE_DIR=$1 SECONDS_BEFORE_KUBELET_RESTART=0; remember "$1/manifest"
    is_serving() { ${serves}; }; systemctl() { echo "$*"; }; undo_unfinished_change`;
    expect(await callAgent(code, scratchFolder())).toBe(calls);
  },
);
