import { describe, expect, it } from "vitest";
import { callAgent } from "../../support/agent.ts";

// No test can make a real kubelet's cache stale at will, so these pin the wait that outlasts it.

describe("kube-proxy's pods", () => {
  // The ConfigMap is a file that holds its last patch, and the clock shows what each try is given.
  const TRIES = `WORK=$(mktemp -d) && cd "$WORK" || exit
    trap 'rm -r "$WORK"' EXIT
    : >configmap
    date() { echo "$clock"; }
    sleep() { :; }
    argument() { echo r1; }
    config_map() { echo 'mode: iptables'; }
    fetch_configuration() { :; }
    reply() { echo 'mode: ipvs' | base64; }
    as_admin() {
      case $* in
      'get daemonset'*) echo DaemonSet ;;
      'get configmap'*) key=$(echo "$*" | sed 's/.*annotations.//; s/}//'); grep -o "\\"$key\\":\\"[^\\"]*" configmap | cut -d '"' -f 4 ;;
      'patch configmap'*) cp "$WORK/patch" configmap; echo "written at $clock" >&3 ;;
      'patch daemonset'*) echo "restarted at $clock" >&3 ;;
      esac
    }
    for clock; do if configure_kube_proxy 3>&1 >/dev/null; then echo "done at $clock"; fi; done`;

  it("restart only when kubelets have had two minutes to see the new ConfigMap", async () => {
    expect(await callAgent(TRIES, "1000", "1002", "1119", "1120")).toBe(
      "written at 1000\nrestarted at 1120\ndone at 1120\n",
    );
  });

  it("do not wait for a clock that was set back to catch up", async () => {
    expect(await callAgent(TRIES, "9000", "8990", "1000")).toBe("written at 9000\nrestarted at 1000\ndone at 1000\n");
  });

  it.each([
    ["r1;1970-01-01T00:16:20Z", "steady"],
    ["r1;1970-01-01T00:16:21Z", "waiting"],
    ["r1;", "waiting"],
    ["r0;", "steady"],
  ])("count as back only when those of this rollout have run for 20 s: %s is %s", async (pod, verdict) => {
    const script = `POD=$1
      date() { if [ "$1" = +%s ]; then echo 1000; else command date "$@"; fi; }
      as_admin() { printf '%s\\n' 'r1;1970-01-01T00:00:01Z' "$POD"; }
      if proxy_pods_are_steady r1 >/dev/null; then echo steady; else echo waiting; fi`;
    expect(await callAgent(script, pod)).toBe(`${verdict}\n`);
  });
});
