import { describe, expect, it } from "vitest";
import { admin, fireCrons, ok } from "../support/api.ts";
import { backedUpCluster } from "../support/backups.ts";
import { clusterOn, passes } from "../support/clouds.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { poolOn } from "../support/machine-pools.ts";
import { upgradableCluster } from "../support/upgrade.ts";
import { keptCluster } from "../support/upkeep.ts";
import { browse, subscribe } from "./support.ts";

const disasters = [
  {
    what: "no control plane left",
    reason: "ControlPlaneLost",
    cause: /No control-plane node is left|voters are gone/,
    build: async () => ({ cluster: await backedUpCluster(["cp1", "w1"]) }),
    async strike({ cluster }) {
      cluster.lose("terminated", "cp1");
      await cluster.pass(160);
    },
  },
  {
    what: "lost quorum",
    reason: "QuorumLost",
    cause: /1 of .*3 /,
    async build() {
      const cluster = await pretendCluster();
      return { cluster, nodes: await cluster.joinAll("cp1", "cp2", "cp3") };
    },
    async strike({ cluster, nodes }) {
      for (const node of nodes.slice(1)) node.dead = true;
      await cluster.run(120);
    },
  },
  {
    what: "a certificate near its end",
    reason: "CertificatesExpiring",
    cause: /(ends|expires) at 20\d\d-/,
    build: async () => ({ cluster: await keptCluster(["cp1"], { renewCertificates: false }) }),
    async strike({ cluster }) {
      cluster.age("cp1", 350);
      await cluster.run(20);
    },
  },
  {
    what: "a backup overdue",
    reason: "BackupsOverdue",
    cause: /The last good backup is of 20\d\d-/,
    build: async () => ({ cluster: await backedUpCluster(["cp1"]) }),
    async strike({ cluster }) {
      await cluster.backUp();
      cluster.trouble.set("back-up cp1", "failed");
      await cluster.leap(3 * 3600);
    },
  },
  {
    what: "a halted pool",
    reason: "MachinePoolHalted",
    cause: /did not join within 1 s/,
    build: () => poolOn("hetzner", { count: 1, joinTimeoutSeconds: 1 }),
    strike: (pool) => pool.run(30),
  },
  {
    what: "a failed rollout",
    reason: "RolloutFailed",
    event: "UpgradeFailed",
    cause: /upgrade-kubelet w1 is in trouble/,
    build: async () => ({ cluster: await upgradableCluster("cp1", "w1") }),
    async strike({ cluster }) {
      cluster.trouble.set("upgrade-kubelet w1", "failed");
      await ok(cluster.start());
      await cluster.runUntil();
    },
  },
  {
    what: "a refused cloud credential",
    reason: "CloudCredentialRefused",
    cause: /HTTP 401/,
    build: () => clusterOn("hetzner", 1),
    async strike({ cloud, nodes }) {
      cloud.intercept = () => cloud.failure(401);
      await passes(1, 3600, nodes);
    },
  },
];

const escaped = (text) => text.replaceAll("'", "&#39;");

describe("the doctor's route, the dashboard, the metrics and a default webhook", () => {
  it.each(disasters)(
    "all name the cause and the cure of $what",
    async ({ build, strike, reason, event = reason, cause }) => {
      const scene = await build();
      const { cluster } = scene;
      const receiver = await subscribe(cluster);
      const probe = () => ok(admin("POST", `${cluster.path}/probe`));
      expect((await probe()).findings.map((finding) => finding.reason)).not.toContain(reason);

      await strike(scene);
      await fireCrons();
      await fireCrons();

      const health = await probe();
      const finding = health.findings.find((one) => one.reason === reason);
      expect(health.healthy).toBe(false);
      expect(finding).toMatchObject({ level: "broken", cause: expect.stringMatching(cause) });
      expect(finding.command).toMatch(/^rollcall .*prod/);

      const { words } = await (await browse())("/dashboard/clusters/prod");
      for (const part of ["title", "cause", "cure", "command"]) expect(words, part).toContain(escaped(finding[part]));
      expect(words.indexOf(escaped(finding.title))).toBeLessThan(words.indexOf("Recent events"));
      expect(words).not.toContain("Nothing is broken");

      const { text: metrics } = await admin("GET", "/metrics");
      expect(metrics).toContain(`rollcall_findings{cluster="prod",reason="${reason}",level="broken"} 1`);
      expect(metrics).toContain('rollcall_cluster_healthy{cluster="prod"} 0');

      const message = receiver.messages().find(({ groups }) => groups.some((group) => group.reason === event));
      expect(message.groups.find((group) => group.reason === event).cure).toBe(finding.cure);
      expect(message.text).toMatch(cause);
      expect(message.text).toContain(finding.cure);
    },
  );
});
