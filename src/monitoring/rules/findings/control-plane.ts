import { quorumOf } from "../../../kubeadm/rules/etcd.ts";
import { rfc3339 } from "../../../lib/events.ts";
import { statusByShare } from "../../../nodes/rules/certificates.ts";
import { checkedAt, countWhere, type Examined, isReportCurrent, isSilentTally, REPORT_LASTS_MS } from "../overview.ts";
import { counted, type Sighting } from "./finding.ts";

type Sightings = (Sighting | false)[];

function recoveryWords({ cluster, conditions }: Examined): string {
  if (!cluster.recovery.automatic) return "Automatic recovery is off, so Rollcall waits for you.";
  const held = conditions.get("recovery");
  return held ? `Automatic recovery is held. ${held}` : "Automatic recovery is about to begin.";
}

export function ofLoss(overview: Examined): Sightings {
  const { conditions, isRestoring, nodes } = overview;
  const asOf = checkedAt(overview, "control-plane");
  const left = countWhere(nodes, ({ role, isMember }) => role === "control-plane" && isMember);
  return [
    conditions.has("etcd-split") && {
      reason: "EtcdSplit",
      title: "Two etcd clusters are serving",
      cause: "Control-plane nodes report different etcd cluster ids, and each side takes writes.",
      asOf,
    },
    isRestoring && {
      reason: "Restoring",
      title: "The cluster is being restored",
      cause: "Its API may be down until that ends.",
      doing: "Rollcall takes it through each step, also after a crash.",
    },
    !isRestoring &&
      conditions.has("control-plane-lost") && {
        reason: "ControlPlaneLost",
        title: "The control plane is lost",
        cause:
          left === 0
            ? "No control-plane node is left in the cluster."
            : "Too many of its machines are gone for etcd's quorum to return.",
        doing: recoveryWords(overview),
        asOf,
      },
  ];
}

export function ofEtcd(overview: Examined): Sightings {
  const { conditions, report, reportVoidedAt, hasControlPlane, now } = overview;
  const quorum = report?.members?.length ? quorumOf(report.members) : undefined;
  const lastReportAt = report?.at ?? reportVoidedAt;
  return [
    conditions.has("quorum") && {
      reason: "QuorumLost",
      title: "etcd has lost quorum",
      cause: quorum
        ? `Only ${quorum.healthy} of its ${quorum.voters} voters are healthy, so it takes no writes.`
        : "Too few of its voters are healthy, so it takes no writes.",
      doing: "Rollcall removes no member, and lets none join.",
      asOf: report?.at,
    },
    conditions.has("etcd-full") && {
      reason: "EtcdFull",
      title: "etcd is full",
      cause: "It is over its quota, and takes no writes.",
      doing: "Rollcall defragments it, and clears the alarm.",
      asOf: report?.at,
    },
    conditions.has("reports") && {
      reason: "ClusterUnreadable",
      title: "The cluster cannot be read",
      cause: "The report of every control-plane agent fails, so joins, retirements and rollouts wait.",
      doing: "Rollcall tries each control-plane node in turn.",
      asOf: checkedAt(overview, "control-plane"),
    },
    hasControlPlane &&
      lastReportAt > 0 &&
      now - lastReportAt > REPORT_LASTS_MS &&
      !isReportCurrent(overview) && {
        reason: "ReportStale",
        title: "Kubernetes has not been heard from",
        cause: `No report has come since ${rfc3339(lastReportAt)}, so the state of etcd and of the Node objects is unknown.`,
      },
  ];
}

export function ofControlPlaneNodes(overview: Examined): Sightings {
  const { apiservers, nodes, lockedFor } = overview;
  const atWork =
    lockedFor === "rollout" ? "A rollout is restarting a control-plane node, so this may pass by itself." : undefined;
  const own = nodes.filter(({ role }) => role === "control-plane");
  const silent = countWhere(own, isSilentTally);
  const degraded = countWhere(own, (tally) => !isSilentTally(tally) && tally.trouble === "unwell");
  return [
    apiservers?.stale === true && {
      reason: "ApiserversStale",
      title: "No apiserver is healthy",
      cause: "No control-plane node heartbeats with its apiserver ready.",
      doing: atWork ?? "The last list stays published.",
    },
    silent > 0 && {
      reason: "ControlPlaneSilent",
      title: silent === 1 ? "A control-plane node is silent" : `${silent} control-plane nodes are silent`,
      cause: "Its heartbeats have stopped, so the control plane has less to spare.",
      doing: atWork ?? "Rollcall keeps its etcd seat until its cloud says that the machine is gone.",
    },
    degraded > 0 && {
      reason: "ControlPlaneDegraded",
      title: `${counted(degraded, "control-plane node is", "control-plane nodes are")} unwell`,
      cause: "Its agent or Kubernetes says that it cannot do its job.",
      doing: atWork,
    },
  ];
}

const EXPIRIES = {
  leaf: ["CertificatesExpiring", "A control-plane certificate"],
  kubelet: ["KubeletCertificateExpiring", "A kubelet's certificate"],
  ca: ["CertificateAuthorityExpiring", "A CA"],
} as const;

export function ofCertificates({ certificates, nodes, countedAt }: Examined): Sightings {
  const unwatched = countWhere(nodes, ({ hidesCertificates }) => hidesCertificates);
  const expiries = certificates.map(({ kind, firstExpiresAt, leastShareLeft }): Sighting | false => {
    const status = statusByShare(kind, leastShareLeft);
    const [expiring, what] = EXPIRIES[kind];
    const hasExpired = status === "Expired";
    const why = kind === "ca" ? "" : ", and it should have been renewed by now";
    return (
      (hasExpired || status === "Expiring") && {
        reason: hasExpired && kind !== "kubelet" ? "CertificatesExpired" : expiring,
        title: `${what} ${hasExpired ? "has expired" : "is about to expire"}`,
        cause: `The first ${hasExpired ? "ended" : "ends"} at ${rfc3339(firstExpiresAt)}${why}.`,
        asOf: countedAt,
      }
    );
  });
  return [
    ...expiries,
    unwatched > 0 && {
      reason: "CertificatesUnwatched",
      title: "Certificates are not watched",
      cause: `${counted(unwatched, "control-plane node has an agent", "control-plane nodes have agents")} too old to report or renew them.`,
    },
  ];
}

export function ofBackups(overview: Examined): Sightings {
  const { cluster, conditions, lastBackupAt } = overview;
  return [
    conditions.has("backups-overdue") && {
      reason: "BackupsOverdue",
      title: "Backups are overdue",
      cause:
        lastBackupAt === null ? "There is no good backup." : `The last good backup is of ${rfc3339(lastBackupAt)}.`,
      doing: "Rollcall keeps trying, and prunes nothing meanwhile.",
      asOf: checkedAt(overview, "control-plane"),
    },
    conditions.has("backups-unconfigured") &&
      !cluster.backupPolicy && {
        reason: "BackupsUnconfigured",
        title: "No backups",
        cause: "The cluster has no backup policy, so it cannot outlast the loss of its control plane.",
      },
  ];
}
