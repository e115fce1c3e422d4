import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { faultyLink } from "../support/agent.ts";
import { cliCluster, reply } from "../support/cli.ts";
import { kubectlWith } from "../support/kubectl.ts";
import { scratchFolder } from "../support/process.ts";

const node = (n, spec = {}) => ({
  kind: "Node",
  metadata: { name: `n${n}`, labels: { pool: "a" }, annotations: { note: "SECRET".repeat(3000) } },
  spec: { providerID: `hcloud://${n}`, ...spec },
  status: {
    addresses: [{ type: "InternalIP", address: `10.0.${n >> 8}.${n & 255}` }],
    conditions: [{ type: "Ready", status: "True" }],
    nodeInfo: { kubeletVersion: "v1.33.1" },
  },
});
const pod = (name, container, owner = "Node") => ({
  kind: "Pod",
  metadata: { name, ownerReferences: [{ kind: owner }] },
  spec: { containers: [{ env: [{ name: "KEY", value: "SECRET" }], ...container }] },
});
const workloads = [
  pod("api", {
    image: "r.test/x:v1.33.1",
    command: ["sh", "-c", "KEY=SECRET exec kube-apiserver --token SECRET --a=SECRET"],
  }),
  pod("backup", { image: "r.test/tool:v1.0.0", args: ["--from", "/bin/etcd"] }),
  pod("cm", { image: "r.test/hyperkube:v1.33.1", args: ["controller-manager"] }),
  pod("proxy-1", { image: "r.test/kube-proxy:v1.33.1" }, "DaemonSet"),
  {
    kind: "Deployment",
    metadata: { name: "odd" },
    spec: { template: { spec: { containers: [{ image: "r.test/odd:v1.33.0" }] } } },
  },
];
const configMap = { kind: "ConfigMap", data: { ClusterConfiguration: "kubernetesVersion: v1.33.1\nextra: SECRET\n" } };

describe("adopt", () => {
  it("reads a cluster too large for one request with kubectl, and sends none of its secrets", async () => {
    const { cli, json } = await cliCluster();
    const link = await faultyLink();
    const items = [...Array.from({ length: 600 }, (_, n) => node(n)), node(600, { providerID: "hcloud://0" })];
    const { PATH, calls } = kubectlWith({
      nodes: { items },
      "pods,daemonsets,deployments": { items: workloads },
      configmap: configMap,
    });

    const line = "adopt --context old --component kube-scheduler=Deployment/odd --yes";
    const result = await cli(line, { env: { PATH, ROLLCALL_URL: link.url } });

    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("Adopted 601 node(s)") });
    expect(result.stdout).toMatch(/kube-scheduler +Deployment\/odd +v1.33.0/);
    expect(result.stderr).toContain("rollcall resume cluster");
    expect(calls().match(/^get .* --context=old$/gm)).toHaveLength(3);
    expect(JSON.stringify(link.requests)).not.toContain("SECRET");
    const adopted = (await json("get nodes")).items;
    expect(adopted).toHaveLength(601);
    expect(adopted.filter(({ providerID }) => providerID === null).map(({ name }) => name)).toEqual(["n0", "n600"]);
  });

  it("misses the control plane only if no page has it, and lets an admin name it", async () => {
    const { cli, ok, json } = await cliCluster();
    const items = Array.from({ length: 502 }, (_, n) => node(n));
    const adopt = (flag) => cli(`adopt -f - ${flag}`, { stdin: JSON.stringify({ kind: "List", items }) });
    expect((await adopt("--dry-run")).stderr).toContain("rollcall set node NAME --role control-plane");

    items[501].metadata.labels = { "node-role.kubernetes.io/controlplane": "true" };
    expect(await adopt("--yes")).toMatchObject({ code: 0, stderr: expect.not.stringContaining("No node is marked") });
    expect(JSON.stringify(await json("get events"))).not.toContain("No node is marked");

    expect(await ok("set node n7 --role control-plane")).toContain("is a control-plane node");
    expect((await json("get nodes --role control-plane")).items.map(({ name }) => name)).toEqual(["n501", "n7"]);
  });

  it("finds in a trimmed file what the server finds in the whole one", async () => {
    const { ok, call, nodes } = await cliCluster();
    const objects = [
      node(1, { podCIDR: "10.9.0.0/24", taints: [{ key: "k", effect: "NoSchedule" }] }),
      ...workloads,
      configMap,
    ];
    const stdin = objects.map((object) => stringify(object)).join("---\n");

    const plan = JSON.parse(await ok("adopt -f - --dry-run -o json", { stdin }));

    expect(plan).toEqual(await call("POST", "/adopt?dryRun=true", stdin));
    expect(plan.components.map(({ name }) => name)).toEqual(["api", "cm", "kube-scheduler"]);
    expect(await nodes()).toEqual([]);
  });

  it("keeps nothing if kubectl fails, a later page is refused, or nobody agrees", async () => {
    const { cli, nodes } = await cliCluster();
    const { PATH } = kubectlWith({ nodes: { items: [node(1)] } });
    expect((await cli("adopt --yes", { env: { PATH } })).stderr).toMatch(/kubectl get pods.* failed: cat: /);
    expect((await cli("adopt --yes", { env: { PATH: scratchFolder() } })).stderr).toContain(
      "kubectl is not on the PATH",
    );
    expect((await cli("adopt -f -", { stdin: JSON.stringify(node(1)) })).code).toBe(2);

    const link = await faultyLink();
    link.answer = () => link.requests.at(-1).body.includes('"n500"') && reply({ code: "busy", detail: "Busy." }, 503);
    const stdin = JSON.stringify(Array.from({ length: 501 }, (_, n) => ({ metadata: { name: `n${n}` } })));
    expect((await cli("adopt -f - --yes", { stdin, env: { ROLLCALL_URL: link.url } })).stderr).toBe("error: Busy.\n");
    expect(await nodes()).toEqual([]);
  });
});
