import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { damaged, hostileWord } from "../../../support/hostile.ts";
import { forEach } from "../../support/many-calls.ts";

// The agent's small readers and editors. `forEach` fails if any of the text was run, and the time limit if one hangs.

const from = (...programs) => programs.map((program) => `${program}() { cat file; };`).join(" ");
const verdict = (code) => `if ${code}; then echo yes; else echo no; fi`;
const CERTIFICATES =
  "ca;ca;1000;9999999999;false\napiserver;leaf;1000;2000;false\nkubelet-client;kubelet;1000;2000;false";
const ofCertificates = (code, reading) => [`${from("known_certificates")} ${code}`, CERTIFICATES, reading];

/** Each reads `file`, as it is or in place of a program's output: its code, a sound text, and what that gives. */
const parsers = {
  has_room: [`${from("df")} ${verdict("has_room . 1024")}`, "Filesystem\n/dev/a 9 4 5 44% /", "yes"],
  stored_etcd_image: [
    `${from("in_containerd")} ETCD_IMAGE=etcd:1; stored_etcd_image`,
    "a.test/x:1\na.test/etcd:1",
    "a.test/etcd:1",
  ],
  files_named_by_flags: [
    "own_static_pods() { echo p; }; KUBE_DIR=.; mkdir -p manifests; cp file manifests/p.yaml; files_named_by_flags",
    "    - --ca=/a,/b\n    - --audit-log-path=/c",
    "/a\n/b",
  ],
  field_of_yaml: ["field_of_yaml file name", "kind: a\nname: b", "b"],
  image_of: ["image_of file", "    image: a.test/b:1", "a.test/b:1"],
  keep_initial_cluster: [
    "ETCD_MANIFEST=file; mkdir -p staged; echo '  - --initial-cluster=x' >staged/etcd.yaml; keep_initial_cluster",
    "    - --initial-cluster=a=https://a:1",
    "- --initial-cluster=a=https://a:1",
  ],
  own_leaves: ofCertificates("own_leaves", "apiserver;leaf;1000;2000;false"),
  certificates_json: ofCertificates("certificates_json | cut -d, -f1", '[{"name":"ca"'),
  has_kubelet_certificate_expired: ofCertificates(verdict("has_kubelet_certificate_expired"), "yes"),
  is_any_leaf_below: ofCertificates(verdict("is_any_leaf_below 10"), "yes"),
  is_within_life_of_ca: ofCertificates(verdict("is_within_life_of_ca"), "yes"),
  has_rested: ofCertificates(verdict("has_rested"), "yes"),
  leaf_files: [`${from("certificate_files")} leaf_files`, "ca ca /ca.crt\na leaf /a.crt", "/a.crt\n/a.key"],
  apiserver_names: [
    `${from("openssl")} apiserver_names`,
    "X509v3 Subject Alternative Name:\nDNS:a, IP Address:10.0.0.1",
    "a, 10.0.0.1",
  ],
  certified_name: [
    `client_certificate() { :; }; ${from("openssl")} certified_name x`,
    "subject=CN=system:node:w1,O=b",
    "w1",
  ],
  started_at: [`pidof() { echo 1; }; cat() { command cat file; }; started_at x | wc -l`, `${"0 ".repeat(21)}500`, "1"],
  pod_folders: [
    `pod_logs_folder() { :; }; ${from("find")} pod_folders etcd`,
    "/logs/kube-system_etcd-a/etcd/0.log",
    "kube-system_etcd-a",
  ],
  has_restarted: [`${from("logs_since")} ${verdict("has_restarted a b 1")}`, "/l/p/c/0.log\n/l/p/c/1.log", "yes"],
  listener_pid: [`${from("ss")} listener_pid etcd 1`, 'LISTEN users:(("etcd",pid=42,fd=7))', "42"],
  quota_of: [`${from("etcd_curl")} quota_of x`, "etcd_server_quota_backend_bytes 2.147483648e+09", "2147483648"],
  flagged_node_ips: ["KUBELET_FLAGS_FILE=file; flagged_node_ips", 'ARGS="--node-ip=10.0.0.1 --v=2"', "10.0.0.1"],
  place_among_apiservers: [`${from("stored")} local_apiserver() { echo b; }; place_among_apiservers`, "c,b,a", "1"],
  skips_a_minor: [`${from("machine_kubelet_version")} ${verdict("skips_a_minor v1.34.0")}`, "v1.32.1", "yes"],
  resources_named: ["cp file resources; resources_named secrets", "pods\nsecrets\na.b.c", "secrets"],
  pending_serving_requests: [
    `${from("as_admin")} pending_serving_requests | wc -l`,
    '{"name":"a","resourceVersion":"1","username":"system:node:w1","request":"x"}\n{"name":"--all"}',
    "1",
  ],
  replacement_for: [`${from("reply")} replacement_for /b`, "/a;1;2;x,/b;1;2;y", "y"],
  failing_proxy_pod: [`${from("as_admin")} failing_proxy_pod m`, "a;m;0;true\nb;m;2;false", "b"],
  proxy_pods_are_steady: [`${from("as_admin")} ${verdict("proxy_pods_are_steady m")}`, "m;2001-01-01T00:00:00Z", "yes"],
  runtime_socket: [
    "cat() { command cat file; }; runtime_socket",
    "containerRuntimeEndpoint: unix:///run/a.sock",
    "/run/a.sock",
  ],
  runtime_version: [
    `${from("crio")} time_limit() { :; }; running_program() { echo crio; }; runtime_version /run/crio/crio.sock`,
    "crio version 1.34.1",
    "cri-o://1.34.1",
  ],
  installed_program: ["UNIT_DIR=. AGENT_UNIT=file; installed_program", "[Service]\nExecStart=/opt/a run", "/opt/a"],
  replace_url: ["replace_url /v1 /v2 <file", "# deb /v1\ndeb /v1 /", "# deb /v1\ndeb /v2 /"],
  replace_signer: ["replace_signer /v1 /k <file", "deb [signed-by=/old] /v1 /", "deb [signed-by=/k] /v1 /"],
  step_errors: ["cp file step.log; step_errors", "fine\nE: https://me:secret@a.test fails", "E: https://a.test fails"],
  advertised_interfaces: [
    `${from("ip")} grep() { :; }; advertised_interfaces`,
    "default via 10.0.0.1 dev eth0",
    "eth0",
  ],
  without_sysctls: ["without_sysctls a.b <file", "a.b = 0\nc = 0", "# Kubernetes needs this on: a.b = 0\nc = 0"],
  without_swap: ["without_swap <file", "/a none swap sw", "# Turned off for the kubelet: /a none swap sw"],
  is_containerd_version: [
    `${from("containerd")} ${verdict("is_containerd_version 2")}`,
    "containerd a.test v2.1.5",
    "yes",
  ],
  value_of: ['value_of "$1" b', "a.b=c", "c"],
  without_disabled_cri: ["without_disabled_cri <file", 'disabled_plugins = ["cri", "b"]', 'disabled_plugins = ["b"]'],
  gce_provider_id: [
    `instance_data() { echo z; }; ${from("cloud_fqdn")} gce_provider_id`,
    "n.z.c.p.internal",
    "gce://p/z/n",
  ],
  check_labels: [`ROLLCALL_LABELS=$1; ${verdict("(check_labels)")}`, "a=b, c=d e", "no"],
};

describe("however its input is damaged, nothing is run by", () => {
  it.each(Object.entries(parsers))("%s", async (_, [code, sound, reading]) => {
    const inFile = `printf '%s\\n' "$1" >file; { ${code}; } 2>/dev/null`;
    const alone = (text) => [text];
    await forEach(fc.constant(sound), 1, inFile, alone, (output) => expect(output.trim()).toBe(reading));
    await forEach(damaged(fc.constant(sound), hostileWord), 20, `{ ${inFile}; } | tr -d '\\000'`, alone, () => {});
  });
});
