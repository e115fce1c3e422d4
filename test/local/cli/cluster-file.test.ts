import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { ownSettings, sharedSettings } from "../../../src/machine-pools/rules/agent-settings.ts";
import { adminOf } from "../../support/admin.ts";
import { serveCloud } from "../../support/cloud-server.ts";
import { connected, fileWith, rollcall, server } from "../support/cli.ts";

const fileText = (name, endpoint) => `kind: Cluster
name: ${name}
policy: {heartbeatSeconds: 3600, missedBeats: 360, goneAfterSeconds: 1}
---
kind: Provider
name: hetzner
type: hetzner
endpoint: ${endpoint}
credentials:
  token: \${HCLOUD_TOKEN}
---
kind: MachinePool
name: web
provider: hetzner
role: worker
count: 2
url: https://rollcall.example.com
template:
  server_type: cx23
  image: debian-12
  user_data: |
    runcmd:
      - echo \${HCLOUD_TOKEN}
---
kind: ReservedIP
provider: hetzner
address: auto
---
kind: Pool
name: ingress
provider: hetzner
balancer: 4711
role: worker
---
kind: Manifest
name: tools
contentFrom: tools.yaml
`;

async function bootAgent(id, { name, userData }) {
  const post = async (path, bearer, body) => {
    const init = { method: "POST", headers: { authorization: `Bearer ${bearer}` }, body: JSON.stringify(body) };
    return (await fetch(`${server.url}${path}`, init)).json();
  };
  const [, token] = /ROLLCALL_TOKEN=(\w+)/.exec(userData);
  const application = { name, nonce: randomUUID(), addresses: [`10.0.0.${id - 1000}`], providerID: `hcloud://${id}` };
  let registration = await post("/v1/register", token, application);
  // This machine is up before the cloud has answered the call that created it.
  while (registration.code === "machine_unverified")
    registration = await sleep(200).then(() => post("/v1/register", token, application));
  await post("/v1/heartbeat", registration.credential, { ready: true });
}

async function scene(edit = (text) => text) {
  const [cloud, name] = [await serveCloud("hetzner"), `c-${randomUUID()}`];
  const text = fileText(name, cloud.account().endpoint);
  const path = fileWith(edit(text), "cluster.yaml");
  writeFileSync(join(dirname(path), "tools.yaml"), "{apiVersion: v1, kind: Namespace, metadata: {name: tools}}");
  const env = { ...connected, HCLOUD_TOKEN: "project-token", ROLLCALL_CLUSTER: name };
  const cli = (line, options) =>
    rollcall(
      line.split(" ").map((word) => ({ FILE: path, MINE: join(dirname(path), "tools.yaml") })[word] ?? word),
      { ...options, env: { ...env, ...options?.env } },
    );
  const ok = async (line, options) => {
    const { code, stdout, stderr } = await cli(line, options);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  return { cloud, name, text, path, cli, ok, admin: adminOf(server, name) };
}

describe("apply -f", () => {
  it("saves every document, pools last, and a second time changes nothing", async () => {
    const { ok, name, admin } = await scene();
    const titles = [
      `cluster/${name}`,
      "provider/hetzner",
      "manifest/tools",
      "reserved-ip",
      "pool/ingress",
      "machine-pool/web",
    ];

    expect(await ok("diff -f FILE")).toMatch(/machine-pool\/web would be created\n {2}\+ count: 2\n/);
    expect(await ok("apply -f FILE --dry-run")).toContain("provider/hetzner created (dry run)");
    expect((await admin.request("GET", "")).status).toBe(404);
    expect(await ok("apply -f FILE")).toBe(titles.map((title) => `${title} created\n`).join(""));
    const saves = async () => (await admin.events()).filter(({ reason }) => reason.endsWith("Saved"));
    const before = await saves();

    expect(await ok("apply -f FILE")).toBe(titles.map((title) => `${title} unchanged\n`).join(""));
    expect(await saves()).toEqual(before);
    // biome-ignore lint/suspicious/noTemplateCurlyInString: only credentials are filled in.
    expect((await admin.call("GET", "/machine-pools/web")).template.user_data).toContain("${HCLOUD_TOKEN}");
  });

  it("shows what would change and no credential, and takes back what `get all` gives", async () => {
    const { ok, text, path } = await scene();
    await ok("apply -f FILE");
    const stdin = await ok("get all -o yaml");
    writeFileSync(path, text.replace("count: 2", "count: 3"));

    expect(await ok("diff -f FILE", { env: { HCLOUD_TOKEN: "second-project-token" } })).toBe(
      "provider/hetzner would be configured\n  ~ credentials: stored -> new\nmachine-pool/web would be configured\n  ~ count: 2 -> 3\n",
    );
    expect(stdin).not.toContain("project-token");
    expect(await ok("diff -f -", { stdin })).toBe("Nothing would change.\n");
  });

  it.each([
    ["CRLF and a byte order mark", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["empty documents", (text) => `---\n# Ours.\n---\n${text}---\n`],
    ["its documents in another order", (text) => text.split("---\n").reverse().join("---\n")],
    ["kinds as the command spells them", (text) => text.replace("MachinePool", "machine-pool")],
  ])("reads a file with %s as it does a clean one", async (_, edit) => {
    const { ok, text, path } = await scene(edit);
    await ok("apply -f FILE");
    writeFileSync(path, text);

    expect(await ok("diff -f FILE")).toBe("Nothing would change.\n");
  });

  it.each([
    [["count: 2", "count: 2000"], /machinePools.web.count: a pool may have 250/],
    [["count: 2", "cuont: 2"], /machinePools.web: .*cuont/],
    [["  image: debian-12\n", ""], /machine-pool\/web: .*image/],
    [
      ["provider: hetzner\nrole", "provider: hetzer\nrole"],
      /machine-pool\/web: Neither the file nor the cluster has .* hetzer/,
    ],
    [["balancer: 4711", "balancer: 4712"], /pool\/ingress: Account hetzner cannot use that balancer/],
    [["{HCLOUD_TOKEN}", "{OTHER}"], /Document 2, a Provider, takes a credential from OTHER, which is not set/],
    [[/\$\{HCLOUD_TOKEN\}/, "wrong"], /provider\/hetzner: The cloud refused/],
    [["kind: Pool", "kind: Poll"], /Document 5 is a 'Poll'. The kinds are/],
    [["name: web\n", ""], /Document 3, a MachinePool, has no name/],
    [["kind: Pool\nname: ingress", "kind: Provider\nname: hetzner"], /provider\/hetzner 2 times/],
    [["kind: Manifest", "apiVersion: v1\nkind: Namespace"], /Kubernetes objects go in a file that a Manifest names/],
    [["tools.yaml", "gone.yaml"], /Cannot read .*gone.yaml/],
    [["---\nkind: ReservedIP", "kind: ReservedIP"], /line \d+, column 1: duplicate key/],
  ])("saves nothing of a file in which %j", async ([from, to], cause) => {
    const { cli, admin, cloud } = await scene((text) => text.replace(from, to));

    expect(await cli("apply -f FILE")).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(cause) });
    expect((await admin.request("GET", "")).status).toBe(404);
    expect(cloud.changes()).toEqual([]);
  });

  it("takes kubeadm's own documents beside the Cluster", async () => {
    const kubeadms =
      "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n---\n";
    const { ok, admin } = await scene((text) => kubeadms + text);

    await ok("apply -f FILE");

    expect(await admin.call("GET", "")).toMatchObject({
      bootstrap: "kubeadm",
      kubeadm: { clusterConfiguration: { kubernetesVersion: "v1.34.3" } },
    });
  });

  it("with --wait, ends with the cloud's words when a pool halts", async () => {
    const { ok, cli, cloud } = await scene();
    cloud.intercept = ({ url, isChange }) =>
      isChange &&
      url.pathname === "/v1/servers" &&
      cloud.failure(403, "resource_limit_exceeded", {}, "server limit reached");
    await ok("apply -f FILE");
    for (let pass = 0; pass < 3; pass++) await ok("reconcile");

    expect(await cli("apply -f FILE --wait")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/web is halted.*server limit reached/),
    });
    expect(await ok("describe machine-pool web")).toContain("rollcall resume machine-pool web");
  });

  it("with --wait, refuses at once to write over a file that is not the cluster's kubeconfig", async () => {
    const { cli, admin } = await scene();

    expect(await cli("apply -f FILE --wait --kubeconfig MINE")).toMatchObject({ code: 2 });
    expect((await admin.request("GET", "")).status).toBe(404);
  });
});

it("a cluster is built, scaled and destroyed, with progress, and only its own name confirms that", async () => {
  const { ok, cli, cloud, name, admin } = await scene();
  cloud.onCreate = bootAgent;

  expect((await cli("apply -f FILE --wait")).stderr).toMatch(/machine\/\S+ Running\n.*no kubeconfig/s);
  expect(await ok("get machine-pools")).toMatch(/web +worker +2\/2 +Ready/);
  expect(await cli("scale web --count 1")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/Drain and delete 1 machine/),
  });
  expect(await ok("scale web --count 3")).toBe("machine-pool/web scaled from 2 to 3\n");
  await ok("reconcile");

  expect(await cli(`destroy cluster ${name}`, { typed: "y\n" })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/machine\/.*reserved-ip\//s),
  });
  expect(cloud.billed()).toHaveLength(3);
  expect(await ok(`destroy cluster ${name}`, { typed: `${name}\n` })).toMatch(/destroyed\n\n.*Left:.*pool\/ingress/s);
  expect([cloud.billed(), (await admin.request("GET", "")).status]).toEqual([[], 404]);
});

it.each(["hetzner", "digitalocean", "aws"])("the example for %s passes the server's check", async (type) => {
  const cloud = await serveCloud(type);
  const { endpoint, credentials } = cloud.account();
  const env = {
    ...connected,
    ...{ HCLOUD_TOKEN: credentials.token, DIGITALOCEAN_TOKEN: credentials.token },
    ...{ AWS_ACCESS_KEY_ID: credentials.accessKeyId, AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey },
  };
  // The pod network's manifest would be fetched from its makers.
  const stdin = readFileSync(`examples/clusters/${type}.yaml`, "utf8")
    .replace(`type: ${type}\n`, `$&endpoint: ${endpoint}\n`)
    .replace("name: prod\n", `name: c-${randomUUID()}\n`)
    .replace(/^cni: .*\n/m, "");

  const { code, stdout, stderr } = await rollcall("apply -f - --dry-run", { env, stdin });

  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/machine-pool\/control-plane created.*machine-pool\/workers created/s);
});

it("a pool knows every setting of the agent, as one that it may set or not", () => {
  const known = readFileSync("agent/lib/settings.sh", "utf8").match(/(?<=^|SETTINGS_HELP=')ROLLCALL_\w+(?= )/gm);
  expect([...sharedSettings, ...ownSettings].sort()).toEqual(known.sort());
});
