import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { buildProgram } from "../../../cli/program.ts";
import { serveCloud } from "../../support/cloud-server.ts";
import { ZONE_ID } from "../../support/clouds/cloudflare.ts";
import { faultyLink } from "../support/agent.ts";
import { cliCluster, reply, server } from "../support/cli.ts";
import { scratchFolder } from "../support/process.ts";

async function adminOperations() {
  const { paths, security } = await (await fetch(`${server.url}/openapi.json`)).json();
  const all = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ name: `${method.toUpperCase()} ${path}`, ...operation })),
  );
  return all
    .filter((operation) => (operation.security ?? security).some((one) => "adminToken" in one))
    .map(({ name }) => name);
}

/** These need a control plane, or a silent node. The server's refusal still shows that the route and the request are right. */
const REFUSED_FOR_LACK_OF_CLUSTER =
  /^(upgrade_not_found|version_unknown|cannot_sign|kubeconfig_not_found|cannot_retire|cannot_reclaim|cannot_cordon|cannot_back_up|backup_not_found|backup_policy_not_found|restore_not_found|machine_(pool_)?not_found)$/;

describe("the rollcall command", () => {
  it("reaches every admin route with a request that the route accepts", async () => {
    const hetzner = await serveCloud("hetzner");
    const [link, receiver] = [await faultyLink(), await faultyLink()];
    const { name, cli, boot, json } = await cliCluster();
    const token = await json("create token --role worker");
    const adminToken = await json("create admin-token ada --access read");
    await boot("w1");
    await expect(
      boot("w9", { token: (await json("create token --role worker --require-approval")).token }),
    ).rejects.toThrow();
    // It takes webhooks, and passes for an empty DNS zone.
    receiver.answer = () => reply({ success: true, result: [], result_info: { total_pages: 0 } });
    const refusals = [];
    let isRefusing = false;
    link.answer = async (path, forward) => {
      const answer = await forward();
      // Only a pool that has a pending template is rolled out.
      if (isRefusing && path.endsWith("/machine-pools/workers")) return reply({ pending: true });
      if (answer[0] < 400) return answer;
      const { code } = JSON.parse(answer[1]);
      refusals.push(code);
      // So that the command goes on to its next request.
      if (/\/(upgrades|rollouts)\/latest$/.test(path)) return reply({ id: "0", steps: [] });
      if (/\/(backups|restores)\/latest$/.test(path)) return reply({ id: "0" });
      return code === "cannot_sign" ? reply({ id: "0" }) : answer;
    };

    const kinds = [
      "machine-pool workers",
      "pool web",
      "reserved-ip",
      "dns",
      "manifest cni",
      "webhook chat",
      "provider hz",
      `token ${token.id}`,
    ];
    const tour = [
      [`create provider hz --type hetzner --endpoint ${hetzner.account().endpoint} --credentials -`, "project-token"],
      [`create dns --name a.test --zone-id ${ZONE_ID} --endpoint ${receiver.url} --credentials -`, "dns-secret"],
      ["create manifest cni -f -", "{apiVersion: v1, kind: Namespace, metadata: {name: cni}}"],
      "set node w1 --role worker",
      ["create nodes -f -", "metadata: {name: w2}"],
      ["adopt -f - --dry-run", "metadata: {name: w3}"],
      "create reserved-ip --provider hz --address auto",
      [
        "create machine-pool workers --provider hz --role worker --count 0 --template -",
        JSON.stringify(hetzner.template),
      ],
      ["apply -f -", "{kind: MachinePool, name: workers, count: 0}"],
      ...["resume machine-pool workers", "get machines", `destroy cluster ${name} --dry-run`],
      "create pool web --provider hz --balancer 4711 --role worker",
      `create webhook chat --to ${receiver.url}`,
      "create token --role worker",
      ...["create admin-token bob --access read", "get admin-tokens", `delete admin-token ${adminToken.id} --yes`],
      ...["doctor", "whoami", "get audit", "approve node w9 --yes"],
      ...["test webhook chat", "reconcile", "label node w1 a=b", "retire node w1 --cancel", "describe cluster", "diff"],
      ...[
        "clusters",
        "providers",
        "pools",
        "webhooks",
        "upgrades",
        "rollouts",
        "tasks",
        "backups",
        "restores",
        "certificates",
        "metrics",
        "targets",
      ].map((what) => `get ${what}`),
      ...kinds.flatMap((kind) => [`get ${kind} -o wide`, `describe ${kind}`, `delete ${kind} --yes`]),
      ...["delete node w2 --yes", "resume cluster"],
      ["create nodes -f -", "metadata: {name: w2}"],
    ];
    const refused = [
      "retire node w1 --yes",
      `reclaim node w2 --fingerprint ${"0".repeat(64)}`,
      ...["cordon", "drain", "uncordon"].map((order) => `${order} node w1`),
      "kubeconfig",
      ...["replace w1 --yes", "delete machine w1 --yes", "replace --pool workers --yes"],
      ...["backup", "restore --dry-run", "restore --abort --yes", "download backup", "create backup-policy"],
      "upgrade start v1.34.3",
      "rollout start upgrade v1.34.3",
      ...["upgrade", "rollout"].flatMap((noun) => [`${noun} pause`, `${noun} resume`, `${noun} abort --yes`]),
    ];
    const run = (line, stdin) => cli(line, { stdin, env: { ROLLCALL_URL: link.url } });

    for (const [line, stdin] of tour.map((stop) => [stop].flat())) {
      const { code, stderr } = await run(line, stdin);
      // The doctor has cause for complaint here.
      expect(line === "doctor" ? stderr : code, `${line}: ${stderr}`).toBeFalsy();
    }
    refusals.length = 0;
    isRefusing = true;
    for (const line of refused) await run(line);
    for (const line of ["set cluster NAME --bootstrap kubeadm", "create backup-policy", "delete backup-policy --yes"]) {
      expect((await run(line.replace("NAME", name))).stderr).not.toMatch(/error/);
    }
    expect((await run(["download", "backup-key", "--file", join(scratchFolder(), "key")])).code).toBe(0);
    expect((await run(`delete cluster ${name} --force --yes`)).code).toBe(0);

    expect(refusals.filter((code) => !REFUSED_FOR_LACK_OF_CLUSTER.test(code))).toEqual([]);
    const sent = link.requests.map(({ method, path }) => `${method} ${path.split("?")[0]}`);
    const isReached = (operation) =>
      sent.some((one) => new RegExp(`^${operation.replace(/\{\w+\}/g, "[^/]+")}$`).test(one));
    const operations = await adminOperations();
    expect(operations).toContain("DELETE /v1/clusters/{cluster}");
    expect(operations.filter((operation) => !isReached(operation))).toEqual([]);
  });

  it("has every command and flag that the manual and the server's messages name", () => {
    const { program } = buildProgram({});
    const files = ["docs", "examples", "src"].flatMap((folder) =>
      readdirSync(folder, { recursive: true }).map((file) => join(folder, file)),
    );
    const texts = ["README.md", ...files.filter((file) => /\.(md|tsx?)$/.test(file))].map((file) =>
      readFileSync(file, "utf8"),
    );
    const lines = texts.flatMap((text) =>
      [...text.matchAll(/(?<=^|`|\| |npx |\$\()rollcall ([a-z-][^`#|)\n]*)/gm)].map(([, line]) => line),
    );
    const isWrong = (line) => {
      const words = line.split(" ");
      const path = [program];
      for (const word of words.filter((one) => /^[a-z][a-z-]*$/.test(one))) {
        if (path.at(-1).commands.length === 0) break;
        const command = path.at(-1).commands.find((one) => [one.name(), ...one.aliases()].includes(word));
        if (!command && path.at(-1).name() === "scale") break;
        if (!command) return true;
        path.push(command);
      }
      const isDefault = (one) => one.name() === one.parent._defaultCommandName;
      path.push(...path.at(-1).commands.filter(isDefault));
      const flags = ["--help", ...path.flatMap(({ options }) => options.flatMap(({ short, long }) => [short, long]))];
      return words.some((word) => /^--?[a-z]/.test(word) && !flags.includes(word));
    };

    expect(lines.length).toBeGreaterThan(50);
    expect([...lines, "get nodez", "get nodes --nope"].filter(isWrong)).toEqual(["get nodez", "get nodes --nope"]);
  });
});
