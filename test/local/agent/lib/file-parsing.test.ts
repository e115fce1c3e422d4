import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { damaged, hostileWord } from "../../../support/hostile.ts";
import { forEach } from "../../support/many-calls.ts";

// `forEach` fails if any of the text was run, and the test's time limit if a parser hangs.

const ONE_LINE = /^([^\n]*\n)?$/;

/** Each reads `file`: its code, a sound file, what that gives, and the form that it gives of any other. */
const parsers = {
  "os-release": ["os_image file", 'NAME=Debian\nPRETTY_NAME="Debian 12"', "Debian 12\n", ONE_LINE],
  "a kubeconfig": ["kubeconfig_value file server", '  server: "https://a:1"\n  server: b', "https://a:1\n", ONE_LINE],
  "a static pod's flags": ["flag_of file name", "    - --name=cp1\n    - --other=1", "cp1\n", ONE_LINE],
  "the kubelet's --node-ip": [
    "KUBELET_FLAG_FILES=file; kubelet_node_ips",
    'KUBELET_EXTRA_ARGS="--node-ip=10.0.0.1,fd00::1 --v=2"',
    "10.0.0.1,fd00::1\n",
    /^([\da-fA-F.:,]*\n)?$/,
  ],
  "the kubelet's name": [
    "KUBELET_FLAGS_FILE=file; pidof() { :; }; overridden_name",
    'KUBELET_KUBEADM_ARGS="--hostname-override=w1 --v=2"',
    "w1\n",
    /^([A-Za-z0-9.-]+\n)?$/,
  ],
  "the kubelet's log folder": [
    "KUBELET_CONFIG=file; pod_logs_folder | head -n 1",
    "podLogsDir: /logs",
    "/logs\n",
    ONE_LINE,
  ],
  "containerd's settings": ["toml_values <file", '[a."b"]\n  c = "d"', "a.b.c=d\n", /^([^ "'\n]*=[^ "'\n]*\n)*$/],
  "containerd's file": ["toml_set a b 2 <file", "[a]\nb = 1", "[a]\nb = 2\n", /b = 2\n/],
  "apt's sources": [
    "APT_DIR=.; cp file sources.list; apt_entries /deb",
    "deb [signed-by=/k] https://a.test/v1.34/deb/ /\n# deb https://b.test/deb /",
    "./sources.list https://a.test/v1.34/deb/\n",
    /^(\.\/sources\.list [^ \t\n]+\n)*$/,
  ],
  "dnf's repositories": [
    "DNF_REPOSITORIES=.; cp file a.repo; dnf_entries /rpm",
    "[k8s]\nbaseurl = https://a.test/rpm/\nenabled=1",
    "./a.repo k8s https://a.test/rpm/\n",
    /^(\.\/a\.repo [^ \t\n]* [^ \t\n]+\n)*$/,
  ],
  "a component's log": [
    "complaints <file",
    "I0101 10:00:00.0 1 a.go:1] fine\nE0101 10:00:01.0 1 a.go:2] broken",
    "broken\n",
    /^([^\n]{0,400}\n){0,3}$/,
  ],
  "a file with secrets": [
    "store configuration files=file; without_secrets <file | wc -l",
    "password: hunter2",
    "1\n",
    /^\d+\n$/,
  ],
  "the marks of a machine": [
    'store identity machineID=1; compare_marks "$1"',
    "instanceID=i-1\nmachineID=2",
    "machineID:differs ",
    /^(machineID:(same|differs) )*$/,
  ],
  "the tasks of a reply": [
    'REPLY_TEXT=$1; take_task steward && echo "$TASK"',
    "tasks=a1,b2\ntask.a1=report\ntask.b2=report",
    "a1\n",
    /^([0-9a-z]+\n)?$/,
  ],
  "a backup's record": [
    'bytes=$(field snapshotBytes <file); is_number "$bytes" && echo "$((bytes > 0))"',
    "format=1\nsnapshotBytes=20",
    "1\n",
    /^([01]\n)?$/,
  ],
  "the hosts that need no proxy": [
    "ROLLCALL_NO_PROXY=$1; no_proxy_list",
    "a.test, b.test",
    "a.test,b.test,localhost,127.0.0.1,::1",
    /^(\*\n|[^ \n]*)$/,
  ],
  "what `ip` shows": [
    'ip() { case $* in "-o link show") echo "2: eth0: <LOWER_UP>" ;; "-o address show") cat file ;; esac; }; KUBELET_FLAG_FILES=/dev/null; ranked_addresses ""',
    "2: eth0    inet 10.0.0.5/24 brd 10.0.0.255 scope global eth0",
    "10.0.0.5\n",
    /^([^ \t\n]*\n)*$/,
  ],
};

describe("however it is damaged, the agent runs nothing of", () => {
  it.each(Object.entries(parsers))("%s", async (_, [code, sound, reading, form]) => {
    const inFile = `printf '%s\\n' "$1" >file; { ${code}; } 2>/dev/null`;
    const alone = (text) => [text];
    await forEach(fc.constant(sound), 1, inFile, alone, (output) => expect(output).toBe(reading));
    await forEach(damaged(fc.constant(sound), hostileWord), 40, inFile, alone, (output, _, about) =>
      expect(output, about).toMatch(form),
    );
  });
});

it("a proxy's address is one quoted value in containerd's environment", () =>
  forEach(
    hostileWord.map((text) => text.replace(/\p{Cc}/gu, "")),
    40,
    'ROLLCALL_HTTP_PROXY=$1; proxy_environment >file; . ./file; printf %s "$HTTP_PROXY"',
    (text) => [text],
    (output, text, about) => expect(output, about).toBe(text),
  ));
