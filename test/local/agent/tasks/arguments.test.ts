import { existsSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { damaged, hostileWord } from "../../../support/hostile.ts";
import { callAgent } from "../../support/agent.ts";
import { outputsFor, sample } from "../../support/many-calls.ts";
import { scratchFolder } from "../../support/process.ts";

describe("a task's arguments", () => {
  const NAME = "[a-z0-9][a-z0-9.-]*";
  // What each verb is given, and all that its commands may then see on their command lines and standard input.
  const tasks = [
    [
      "drain",
      { name: "w1" },
      `(get node ${NAME} (--ignore-not-found --output go-template|--output jsonpath)=.*|drain ${NAME} --ignore-daemonsets [a-z0-9 -]+)`,
    ],
    [
      "remove-member",
      { id: "2777639186554634659", grounds: "Retiring" },
      "remove https://127.0.0.1:2379 \\d+ [A-Za-z]+",
    ],
    [
      "delete-nodes",
      { nodes: "w1;0a-1b;" },
      `(get lease ${NAME} --namespace .*|delete --raw /api/v1/nodes/${NAME} --filename -|\\{.*"preconditions":\\{"uid":"[0-9a-f-]+"\\}\\})`,
    ],
    [
      "sync-nodes",
      { nodes: "w1;a=b,c-;d=e:NoSchedule;10.0.0.0/24" },
      `((label --overwrite --filename \\S+/nodes.json --|taint --overwrite -- node ${NAME})[\\w./=: -]*|patch node ${NAME} --type merge --patch \\{"spec":\\{"podCIDR":"[0-9a-f.:/]*","podCIDRs":\\[[0-9a-f.:/",]*\\]\\}\\})`,
    ],
    [
      "create-token",
      { token: "abcdef.0123456789abcdef", ttlSeconds: "60" },
      `(apply .*|[\\w -]+:( [\\w ./:-]+| "[\\w:-]*")?|metadata: \\{namespace: kube-system, name: "bootstrap-token-[a-z0-9]{6}"\\})`,
    ],
    [
      "upload-certs",
      { certificateKey: "0123abcd" },
      `(get configmap .*|get clusterrolebinding kubeadm:apiserver-kubelet-client --ignore-not-found --output name|---|certificateKey: "[0-9a-f]+"|(apiVersion|kind|localAPIEndpoint): .*)`,
    ],
    [
      "sign-certificate",
      { request: "LS0t+/==", ttlSeconds: "600" },
      `(apply .*|certificate approve rollcall-1|get certificatesigningrequest .*|config view .*|[\\w ]+:( [\\w./-]+| "[\\w+/=]+")?|metadata: \\{name: rollcall-1\\}|  usages: .*)`,
    ],
    [
      "drain-for-upgrade",
      { nodes: "w1", spare: "dns" },
      `(get pods --namespace .*|(get node|patch node|drain) ${NAME} --.*)`,
    ],
    ["cordon-nodes", { nodes: "w1", order: "drain" }, `(get node|patch node|drain) ${NAME} --.*`],
    ["return-to-service", { nodes: "w1", version: "v1.35.0" }, `(get|patch) node ${NAME} --.*`],
    [
      "set-image",
      { name: "proxy", kind: "DaemonSet", from: "v1", to: "v2", component: "kube-proxy" },
      `((get|rollout status) DaemonSet/${NAME} --namespace .*|set image DaemonSet/${NAME} --namespace kube-system main=image:[\\w.-]+)`,
    ],
    ["upgrade-kubelet", { version: "v1.35.0" }, "upgrade v[v\\d.]+"],
  ];
  const CODE = `exec 3>&1; TASK=1 VERB=$1 TASKS_TEXT=$2
    known_verbs() { echo "$VERB,"; }
    APISERVER_PORT=6443
    preferred_address() { echo 10.0.0.1; }
    as_admin() { printf '%s\\n' "$*" >&3; case $* in *'--filename -') cat >&3; echo >&3 ;; 'get DaemonSet'*) echo main image:v1 ;; 'get configmap'*) ;; get*) echo found ;; esac; }
    kubeadm() { cat "$WORK/kubeadm.yaml" >&3; }
    remove_member() { printf '%s\\n' "remove $*" >&3; }
    upgrade_kubelet() { printf '%s\\n' "upgrade $*" >&3; }
    within() { shift; "$@"; }
    carry_out >/dev/null 2>&1`;

  it.each(tasks)("reach the commands of %s only in their own form", async (verb, args, allowed) => {
    const lines = Object.entries(args).map(([name, value]) => `task.1.${name}=${value}`);
    const sound = lines.join("\n");
    const repeated = fc
      .tuple(fc.constantFrom(...Object.keys(args)), hostileWord)
      .map(([name, text]) => `task.1.${name}=${text}`);
    const replies = fc.oneof(
      damaged(fc.constant(sound), hostileWord),
      repeated.map((line) => `${line}\n${sound}`),
      repeated.map((line) => `${sound}\n${line}`),
    );
    const cases = [sound, ...(await sample(replies, 24))];
    const outputs = await outputsFor(
      CODE,
      cases.map((reply) => [verb, reply]),
    );
    expect(outputs[0]).not.toBe("");
    for (const [index, output] of outputs.entries()) {
      for (const line of output.split("\n").filter(Boolean))
        expect(line, cases[index]).toMatch(new RegExp(`^${allowed}$`));
    }
  });
});

describe("a task's malformed arguments", () => {
  it.each([
    ["sync-nodes", "nodes=--all;a=b;;"],
    ["sync-nodes", "nodes=w1;a=$(>ran);;"],
    ["sync-nodes", 'nodes=w1;;;"}}'],
    ["delete-nodes", 'nodes=w1;"};'],
    ["delete-nodes", "nodes=../namespaces/default;1;"],
    ["apply-addon", "digest=../clusters"],
    ["prune-objects", "objects=Secret/n/--all/"],
    ["prune-objects", "objects=Secret,Pod/n/a/"],
    ["prune-objects", "objects=Secret/n//"],
    ["drain", "name=--selector=a"],
    ["remove-member", 'id=1","x":"'],
    ["create-token", 'token=abcdef.0123456789abcde"'],
    ["upload-certs", "certificateKey=`touch ran`"],
    ["drain-for-upgrade", "nodes=w1 --all"],
    ["return-to-service", 'nodes=w1"'],
    ["cordon-nodes", "order=delete"],
    ["reboot", "bootID=$(>ran)"],
    ["update-agent", "digest=../x"],
    ["set-image", "name=--all"],
    ["sign-certificate", 'request=AAAA"'],
    ["touch ran", "a=b"],
    ["report,drain", "name=w1"],
  ])("are refused: %s %s", async (verb, argument) => {
    const folder = scratchFolder();
    const script = `cd "$1" && WORK=. TASK=1 VERB=$2 TASKS_TEXT="task.1.$3"
      known_verbs() { echo "$VERB,"; }
      as_admin() { touch ran; }
      carry_out 2>&1 || echo failed`;
    expect(await callAgent(script, folder, verb, argument)).toMatch(/^refusing malformed .*\nfailed\n$/);
    expect(existsSync(join(folder, "ran"))).toBe(false);
  });
});
