import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { callAgent } from "../../support/agent.ts";
import { scratchFolder } from "../../support/process.ts";

describe("a backup's files", () => {
  it("are the CAs, the owner's files and whatever a flag names, and nothing of one machine", async () => {
    const root = scratchFolder();
    const kept = [
      "elsewhere/audit policy.yaml",
      "kube/admission/webhook.conf",
      "kube/pki/ca.key",
      "kube/pki/etcd/ca.crt",
      "kube/pki/sa.key",
      "patches/etcd.yaml",
    ];
    const others = [
      "kube/admin.conf",
      "kube/pki/apiserver.key",
      "kube/pki/etcd/peer.crt",
      "kube/audit.log",
      "elsewhere/log",
      "elsewhere/unnamed",
    ];
    const flags = [
      `audit-policy-file=${root}/${kept[0]}`,
      `audit-log-path=${root}/elsewhere/log`,
      `tls-private-key-file=${root}/kube/pki/apiserver.key`,
      "etcd-prefix=/registry",
    ];
    const files = {
      ...Object.fromEntries([...kept, ...others].map((path) => [path, "x"])),
      "kube/manifests/kube-apiserver.yaml": flags.map((flag) => `    - --${flag}\n`).join(""),
    };
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }

    const listed = await callAgent(
      "export LC_ALL=C; STATE_DIR=$1 KUBE_DIR=$1/kube PATCHES_DIR=$1/patches; files_to_back_up",
      root,
    );

    expect(listed.trim().split("\n")).toEqual(kept.map((path) => join(root, path)));
  });
});

describe("a snapshot that is cut short", () => {
  it("is not kept", async () => {
    const script = `etcd_curl() { printf '{"result":{"blob":"%s"}}\\n' "$(head -c 544 /dev/zero | base64 -w0)"; }
      take_snapshot https://unused "$1/snapshot.db" 2>&1; echo "$?"; ls "$1"`;

    expect(await callAgent(script, scratchFolder())).toBe("error: the snapshot does not match its checksum\n1\n");
  });
});
