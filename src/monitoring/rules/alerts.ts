import { rfc3339 } from "../../lib/events.ts";
import { statusByShare } from "../../nodes/rules/certificates.ts";
import { kindNamed } from "../../rollouts/rules/kinds.ts";
import { commands } from "./commands.ts";
import { countWhere, type Overview, type ReconcilerHealth } from "./overview.ts";

/** Something about a cluster that an operator should know before anything else. */
export interface Alert {
  level: "bad" | "warn";
  title: string;
  detail: string;
  command?: string;
}

/** Several missed passes, since the platform may skip one. */
const BEHIND_SECONDS = 300;

export function isBehind({ ageSeconds }: ReconcilerHealth): boolean {
  return ageSeconds > BEHIND_SECONDS;
}

function ofControlPlane({ cluster, conditions, apiservers, nodes }: Overview): (Alert | false)[] {
  const silent = countWhere(nodes, (n) => n.role === "control-plane" && ["Unknown", "Stopped"].includes(n.status));
  return [
    conditions.includes("quorum") && {
      level: "bad",
      title: "etcd has lost quorum",
      detail: "Start the members that are down. If they are gone for good, restore the cluster.",
      command: commands.restore(cluster.name),
    },
    apiservers?.stale === true && {
      level: "bad",
      title: "No apiserver is healthy",
      detail: "The last list stays published.",
    },
    conditions.includes("reports") && {
      level: "bad",
      title: "The cluster cannot be read",
      detail: "Every control-plane agent's report fails, as it does once admin.conf has expired.",
      command: commands.getTasks(cluster.name),
    },
    silent > 0 && {
      level: "bad",
      title: silent === 1 ? "A control-plane node is silent" : `${silent} control-plane nodes are silent`,
      detail: "A silent node keeps its etcd seat until its cloud says that the machine is gone.",
    },
  ];
}

function ofLoss({ cluster, conditions, isRestoring }: Overview): (Alert | false)[] {
  return [
    conditions.includes("etcd-split") && {
      level: "bad",
      title: "Two etcd clusters are serving",
      detail:
        "Control-plane nodes report different etcd cluster ids, and each side takes writes. Stop all but one side.",
      command: commands.getEvents(cluster.name),
    },
    isRestoring && {
      level: "bad",
      title: "The cluster is being restored",
      detail: "Its API may be down until that ends.",
      command: commands.getRestores(cluster.name),
    },
    !isRestoring &&
      conditions.includes("control-plane-lost") && {
        level: "bad",
        title: "The control plane is lost",
        detail: "Too many of its machines are gone for etcd's quorum to return.",
        command: commands.restore(cluster.name),
      },
    conditions.includes("etcd-full") && {
      level: "bad",
      title: "etcd is full",
      detail:
        "It takes no writes. Rollcall defragments it and clears the alarm. If that is not enough, delete objects.",
      command: commands.describeCluster(cluster.name),
    },
  ];
}

function ofBackups({ cluster, conditions, lastBackupAt }: Overview): (Alert | false)[] {
  return [
    conditions.includes("backups-overdue") && {
      level: "bad",
      title: "Backups are overdue",
      detail:
        lastBackupAt === null ? "There is no good backup." : `The last good backup is of ${rfc3339(lastBackupAt)}.`,
      command: commands.getBackups(cluster.name),
    },
    conditions.includes("backups-unconfigured") &&
      !cluster.backupPolicy && {
        level: "warn",
        title: "No backups",
        detail: "The cluster has no backup policy, so it cannot outlast the loss of its control plane.",
        command: commands.createBackupPolicy(cluster.name),
      },
  ];
}

const CERTIFICATES = { leaf: "A control-plane certificate", kubelet: "A kubelet's certificate", ca: "A CA" };

function ofCertificates({ cluster, certificates, nodes }: Overview): (Alert | false)[] {
  const unknown = countWhere(nodes, ({ hidesCertificates }) => hidesCertificates);
  return [
    ...certificates.map(({ kind, firstExpiresAt, leastShareLeft }): Alert | false => {
      const status = statusByShare(kind, leastShareLeft);
      return (
        (status === "Expiring" || status === "Expired") && {
          level: status === "Expired" && kind !== "kubelet" ? "bad" : "warn",
          title: `${CERTIFICATES[kind]} ${status === "Expired" ? "has expired" : "is about to expire"}`,
          detail: `The first ends at ${rfc3339(firstExpiresAt)}.`,
          command: commands.getCertificates(cluster.name),
        }
      );
    }),
    unknown > 0 && {
      level: "warn",
      title: "Certificates are not watched",
      detail: `Control-plane nodes whose agents are too old to report or renew them: ${unknown}.`,
      command: commands.planAgents(cluster.name),
    },
  ];
}

function ofRoll({ cluster, conditions, nodes }: Overview): (Alert | false)[] {
  const held = countWhere(nodes, ({ keptBecause }) => keptBecause === "MassDisappearance");
  return [
    conditions.includes("disruption") && {
      level: "bad",
      title: "Disrupted",
      detail: "Most nodes are silent, or were just now. The fault may be Rollcall's, so silence alone changes nothing.",
    },
    held > 0 && {
      level: "bad",
      title: "Removals are held",
      detail: `Every machine of a cloud account vanished at once. Check the account. Nodes held: ${held}.`,
      command: commands.getNodes(cluster.name),
    },
    cluster.paused && {
      level: "warn",
      title: "Paused",
      detail: "Rollcall records what it would do, but removes nothing and changes nothing in Kubernetes or a cloud.",
    },
    conditions.some((subject) => subject.startsWith("pod-cidrs/")) && {
      level: "warn",
      title: "Pod blocks are running low",
      detail: "Add a range to the cluster's podCIDRs.",
    },
  ];
}

function ofMachinePools({ cluster, machinePools }: Overview): (Alert | false)[] {
  return machinePools.flatMap(({ name, halted, lastError, unaccounted }): (Alert | false)[] => {
    const command = commands.describeMachinePool(cluster.name, name);
    return [
      halted !== null && { level: "bad", title: `Machine pool ${name} is halted`, detail: halted, command },
      halted === null &&
        lastError !== null && { level: "warn", title: `Machine pool ${name} is failing`, detail: lastError, command },
      unaccounted > 0 && {
        level: "warn",
        title: `Machines run outside pool ${name}`,
        detail: `They cost money, and Rollcall will not delete them unasked. Machines: ${unaccounted}.`,
        command,
      },
    ];
  });
}

function ofRollout({ cluster, rollout, rolloutSteps }: Overview): Alert | false {
  if (rollout?.status !== "paused") return false;
  const hasFailed = rolloutSteps.some(({ status }) => status === "failed");
  return {
    level: hasFailed ? "bad" : "warn",
    title: `The ${kindNamed(rollout.kind).noun} ${hasFailed ? "has failed" : "is paused"}`,
    detail: rollout.message ?? "",
    command: (rollout.kind === "upgrade" ? commands.upgradeResume : commands.rolloutResume)(cluster.name),
  };
}

function ofRollcall({ integrations }: Overview, reconcilers: ReconcilerHealth[]): (Alert | false)[] {
  const behind = reconcilers.filter((run) => isBehind(run) && run.error === null).map(({ name }) => name);
  const failing = [
    ...reconcilers.map(({ name, error }) => ({ what: `Reconciler ${name}`, error })),
    ...integrations.map(({ kind, name, lastError }) => ({
      what: `${kind.replace(/([a-z])([A-Z])/g, "$1 $2")} ${name}`,
      error: lastError,
    })),
  ];
  return [
    behind.length > 0 && {
      level: "warn",
      title: "Reconcilers are behind",
      detail: `No success for ${BEHIND_SECONDS / 60} minutes: ${behind.join(", ")}. Check the Worker's cron triggers.`,
    },
    ...failing.map(
      ({ what, error }): Alert | false =>
        error !== null && { level: "warn", title: `${what} is failing`, detail: error },
    ),
  ];
}

/** The worst first. */
export function alertsOf(overview: Overview, reconcilers: ReconcilerHealth[]): Alert[] {
  return [
    ...ofLoss(overview),
    ...ofControlPlane(overview),
    ...ofBackups(overview),
    ...ofCertificates(overview),
    ...ofRoll(overview),
    ...ofMachinePools(overview),
    ofRollout(overview),
    ...ofRollcall(overview, reconcilers),
  ]
    .filter((alert) => alert !== false)
    .sort((a, b) => Number(b.level === "bad") - Number(a.level === "bad"));
}
