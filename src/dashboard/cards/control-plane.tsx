import { type EtcdMember, quorumOf } from "../../kubeadm/rules/etcd.ts";
import { printable } from "../../lib/problem.ts";
import { hearsControlPlane, isReportCurrent } from "../../monitoring/rules/overview.ts";
import type { ClusterView } from "../../monitoring/views.ts";
import { Ago, Card, Mark, type Tone } from "../parts.tsx";
import { paths } from "../paths.ts";
import { plural } from "../words.ts";
import type { CardProps } from "./props.ts";

export function ApiserversCard({ view }: CardProps) {
  const { cluster, apiservers } = view;
  const entries = apiservers?.entries ?? [];
  const isStale = apiservers?.stale || !hearsControlPlane(view);
  const state = isStale ? <Mark tone="bad">Stale</Mark> : <Mark tone="good">{entries.length} published</Mark>;
  return (
    <Card id="apiservers" title="Apiservers" aside={entries.length > 0 && state}>
      {entries.length === 0 && <p class="quiet">None yet. The list begins with the first ready apiserver.</p>}
      <ul class="rows">
        {entries.map(({ node, nodeId, url }) => (
          <li>
            <a href={paths.node(cluster.name, node, { id: nodeId })}>{node}</a>
            <code>{url}</code>
          </li>
        ))}
      </ul>
    </Card>
  );
}

const memberTones: Record<EtcdMember["health"], Tone> = { healthy: "good", unhealthy: "warn", unreachable: "bad" };

function marginOf({ voters, healthy, holds }: ReturnType<typeof quorumOf>): string {
  const needed = Math.floor(voters / 2) + 1;
  const count = `${healthy} of ${plural(voters, "voter")} healthy`;
  if (!holds) return `${count}, and ${needed} are needed.`;
  return healthy === needed ? `${count}, with none to spare.` : `${count}, with ${healthy - needed} to spare.`;
}

export function hasEtcd({ cluster, report }: ClusterView): boolean {
  return report !== null || cluster.bootstrap === "kubeadm";
}

export function EtcdCard({ view, now }: CardProps) {
  if (!hasEtcd(view)) return null;
  const { report } = view;
  if (!report?.members?.length) {
    const why = report?.members ? "It runs outside the cluster's nodes." : "No control-plane node has a current list.";
    return (
      <Card id="etcd" title="etcd">
        <p class="quiet">{why}</p>
      </Card>
    );
  }
  const quorum = quorumOf(report.members);
  // The apiservers may have gone down with it since.
  const isCurrent = isReportCurrent(view) && !(quorum.holds && view.apiservers?.stale);
  const [tone, word]: [Tone, string] = !isCurrent
    ? ["idle", "Unknown"]
    : quorum.holds
      ? ["good", "Has quorum"]
      : ["bad", "No quorum"];
  return (
    <Card id="etcd" title="etcd" aside={<Mark tone={tone}>{word}</Mark>}>
      <ul class="rows">
        {report.members.map(({ name, peerUrl, health, isLearner }) => (
          <li>
            <span>{printable(name || peerUrl)}</span>
            <Mark
              tone={isCurrent ? memberTones[health] : "idle"}
            >{`${isLearner ? "learner, " : ""}${isCurrent ? "" : "was "}${health}`}</Mark>
          </li>
        ))}
      </ul>
      <p class="quiet">
        {isCurrent ? `${marginOf(quorum)} Reported` : "That is as of its last report,"}{" "}
        <Ago time={report.at} now={now} />.
      </p>
    </Card>
  );
}
