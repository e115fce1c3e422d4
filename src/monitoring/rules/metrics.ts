import { quorumOf } from "../../kubeadm/rules/etcd.ts";
import { roles } from "../../lib/names.ts";
import { capacityOf } from "../../nodes/rules/cidr-allocator.ts";
import { statuses } from "../../nodes/rules/health.ts";
import { urlsOf } from "../../nodes/rules/publication.ts";
import { keepReasons, removalCauses } from "../../nodes/rules/removal.ts";
import type { Rollout } from "../../rollouts/rules/rollout.ts";
import { rolloutStatuses, stepStatuses } from "../../rollouts/rules/rollout.ts";
import { findingKinds } from "./findings/catalog.ts";
import { type Health, isBroken } from "./findings/finding.ts";
import { countWhere, type Examined } from "./overview.ts";

type Labels = Record<string, string>;
type Sample = [value: number | boolean, labels?: Labels];

type Subject = Examined & Health;

interface Metric {
  help: string;
  /** Of one cluster. A label takes its values from a closed list or from an admin, and never from a node. */
  samples: (subject: Subject) => Sample[];
}

function ofEtcd(read: (quorum: ReturnType<typeof quorumOf>, ageSeconds: number) => Sample[0]): Metric["samples"] {
  return ({ report, now }) =>
    report?.members?.length ? [[read(quorumOf(report.members), (now - report.at) / 1000)]] : [];
}

function ofMembers(pick: (...values: number[]) => number, field: "dbSize" | "quota"): Metric["samples"] {
  return ({ report }) => {
    const values = report?.members?.flatMap(({ status }) => status?.[field] ?? []) ?? [];
    return values.length > 0 ? [[pick(...values)]] : [];
  };
}

function ofPools(read: (family: string, total: number, subject: Subject) => Sample[]): Metric["samples"] {
  return (subject) => capacityOf(subject.cluster, []).flatMap(({ family, total }) => read(family, total, subject));
}

function ofStatus(rollout: Rollout, labels: Labels): Sample[] {
  return rolloutStatuses.map((status) => [rollout.status === status, { ...labels, status }]);
}

function ofSteps({ rollout, rolloutSteps }: Subject, labels: Labels): Sample[] {
  if (rollout?.endedAt !== null) return [];
  return stepStatuses.map((status) => [
    countWhere(rolloutSteps, (step) => step.status === status),
    { ...labels, status },
  ]);
}

const metrics: Record<string, Metric> = {
  findings: {
    help: "What `rollcall doctor` finds, by reason. A reason that it does not find has no series.",
    samples: ({ findings }) =>
      [...Map.groupBy(findings, ({ reason }) => reason)].map(([reason, { length }]) => [
        length,
        { reason, level: findingKinds[reason].level },
      ]),
  },
  cluster_healthy: {
    help: "Whether `rollcall doctor` finds nothing broken.",
    samples: ({ findings }) => [[!isBroken(findings)]],
  },
  cluster_paused: {
    help: "Whether the cluster is paused.",
    samples: ({ cluster }) => [[cluster.paused]],
  },
  cluster_disrupted: {
    help: "Whether the last health sweep found the cluster disrupted.",
    samples: ({ conditions }) => [[conditions.has("disruption")]],
  },
  nodes: {
    help: "Nodes on the roll.",
    samples: ({ nodes }) =>
      roles.flatMap((role) =>
        statuses.map(
          (status): Sample => [countWhere(nodes, (n) => n.role === role && n.status === status), { role, status }],
        ),
      ),
  },
  headcount_age_seconds: {
    help: "Time since the workers, their machines and a rollout's steps were counted. It is 0 for a small cluster.",
    samples: ({ workersCountedAt, now }) => [[(now - workersCountedAt) / 1000]],
  },
  nodes_kept: {
    help: "Nodes that the last cloud check had a reason to keep.",
    samples: ({ nodes }) =>
      Object.keys(keepReasons).map((reason) => [countWhere(nodes, (n) => n.keptBecause === reason), { reason }]),
  },
  node_removals_total: {
    help: "Nodes removed since the cluster was made.",
    samples: ({ removals }) =>
      Object.keys(removalCauses).map((cause) => [
        removals.reduce((sum, n) => sum + (n.cause === cause ? n.removed : 0), 0),
        { cause },
      ]),
  },
  apiservers: {
    help: "Apiservers in the published list.",
    samples: ({ apiservers }) => [[apiservers ? urlsOf(apiservers).length : 0]],
  },
  apiservers_stale: {
    help: "Whether no apiserver is healthy, so that the last list stays published.",
    samples: ({ apiservers }) => [[apiservers?.stale ?? false]],
  },
  etcd_voters: { help: "Voting etcd members in the last report.", samples: ofEtcd(({ voters }) => voters) },
  etcd_healthy_voters: { help: "Healthy voters in the last report.", samples: ofEtcd(({ healthy }) => healthy) },
  etcd_report_age_seconds: { help: "Time since the last report of etcd.", samples: ofEtcd((_, age) => age) },
  etcd_quorum_lost: {
    help: "Whether the last report that could read etcd found no quorum, or too many voters are gone for one.",
    samples: ({ conditions }) => [[conditions.has("quorum") || conditions.has("control-plane-lost")]],
  },
  control_plane_lost: {
    help: "Whether only a restore can bring the control plane back.",
    samples: ({ conditions }) => [[conditions.has("control-plane-lost")]],
  },
  etcd_split: {
    help: "Whether control-plane nodes report different etcd cluster ids.",
    samples: ({ conditions }) => [[conditions.has("etcd-split")]],
  },
  etcd_full: {
    help: "Whether etcd has its NOSPACE alarm up.",
    samples: ({ conditions }) => [[conditions.has("etcd-full")]],
  },
  etcd_db_size_bytes: {
    help: "The largest member's database in the last report.",
    samples: ofMembers(Math.max, "dbSize"),
  },
  etcd_quota_bytes: { help: "The smallest member's quota in the last report.", samples: ofMembers(Math.min, "quota") },
  backup_interval_seconds: {
    help: "The time between backups. It is 0 for a kubeadm cluster that has no backup policy.",
    samples: ({ cluster }) => (cluster.bootstrap === "kubeadm" ? [[cluster.backupPolicy?.everySeconds ?? 0]] : []),
  },
  backup_age_seconds: {
    help: "Time since the last good backup or, before the first, since the policy was made.",
    samples({ cluster, lastBackupAt, now }) {
      const since = lastBackupAt ?? cluster.backupPolicy?.createdAt;
      return since === undefined ? [] : [[(now - since) / 1000]];
    },
  },
  restoring: { help: "Whether a restore is under way.", samples: ({ isRestoring }) => [[isRestoring]] },
  machine_pool_count: {
    help: "Machines that a pool should have.",
    samples: ({ machinePools }) => machinePools.map(({ name, count }) => [count, { pool: name }]),
  },
  machine_pool_running: {
    help: "Machines of a pool that have joined, and are not leaving.",
    samples: ({ machinePools }) => machinePools.map(({ name, running }) => [running, { pool: name }]),
  },
  machine_pool_unaccounted: {
    help: "Strays and abandoned machines, which cost money and are not counted.",
    samples: ({ machinePools }) => machinePools.map(({ name, unaccounted }) => [unaccounted, { pool: name }]),
  },
  machine_pool_halted: {
    help: "Whether a pool has stopped creating machines.",
    samples: ({ machinePools }) => machinePools.map(({ name, halted }) => [halted !== null, { pool: name }]),
  },
  certificate_expiry_seconds: {
    help: "Time until the first of the reported certificates of a kind expires.",
    samples: ({ certificates, now }) =>
      certificates.map(({ kind, firstExpiresAt }) => [(firstExpiresAt - now) / 1000, { kind }]),
  },
  census_age_seconds: {
    help: "Time since the certificates and pod blocks were counted. It is 0 for a small cluster.",
    samples: ({ countedAt, now }) => [[(now - countedAt) / 1000]],
  },
  pod_blocks: {
    help: "Pod blocks that nodes hold, or that rest after a node's removal. A wider one counts for as many as it covers.",
    samples: ofPools((family, _, { podBlocks }) => {
      const blocks = podBlocks.find((tally) => tally.family === family);
      return (["held", "resting"] as const).map((state) => [blocks?.[state] ?? 0, { family, state }]);
    }),
  },
  pod_blocks_capacity: {
    help: "Pod blocks that the cluster's ranges have room for.",
    samples: ofPools((family, total) => [[total, { family }]]),
  },
  rollout_status: {
    help: "1 for the status of the latest rollout of each kind, and 0 for the others.",
    samples: ({ rollouts }) => rollouts.flatMap((rollout) => ofStatus(rollout, { kind: rollout.kind })),
  },
  rollout_steps: {
    help: "Steps of the rollout that is under way.",
    samples: (overview) => ofSteps(overview, { kind: overview.rollout?.kind ?? "" }),
  },
  upgrade_status: {
    help: "1 for the status of the latest upgrade, and 0 for the others.",
    samples: ({ rollouts }) => rollouts.flatMap((rollout) => (rollout.kind === "upgrade" ? ofStatus(rollout, {}) : [])),
  },
  upgrade_steps: {
    help: "Steps of the upgrade that is under way.",
    samples: (overview) => (overview.rollout?.kind === "upgrade" ? ofSteps(overview, {}) : []),
  },
  integration_failures: {
    help: "Failures in a row of a cloud account, reserved IP, pool, DNS name or webhook.",
    samples: ({ integrations }) => integrations.map(({ kind, name, failures }) => [failures, { kind, name }]),
  },
  reconciler_last_success_age_seconds: {
    help: "Time since the reconciler last succeeded or, before that, since the cluster was made.",
    samples: ({ reconcilers }) => reconcilers.map(({ name, ageSeconds }) => [ageSeconds, { reconciler: name }]),
  },
  reconciler_failing: {
    help: "Whether the reconciler's last pass failed.",
    samples: ({ reconcilers }) => reconcilers.map(({ name, error }) => [error !== null, { reconciler: name }]),
  },
};

function family(name: string, help: string, samples: Sample[]): string {
  const lines = samples.map(([value, labels = {}]) => {
    // JSON escapes all that the format does.
    const pairs = Object.entries(labels).map(([key, text]) => `${key}=${JSON.stringify(text)}`);
    return `${name}{${pairs.join(",")}} ${Number(value)}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}\n${lines.join("")}`;
}

/** Prometheus' text format. */
export function renderMetrics(subjects: Subject[], version: string): string {
  const families = Object.entries(metrics).map(([name, { help, samples }]) => {
    const all = subjects.flatMap((subject) =>
      samples(subject).map(([value, labels]): Sample => [value, { cluster: subject.cluster.name, ...labels }]),
    );
    return family(`rollcall_${name}`, help, all);
  });
  return [family("rollcall_build_info", "Rollcall's version.", [[1, { version }]]), ...families].join("");
}
