import { effectiveLabels, formatTaint } from "../lib/labels.ts";
import { limits } from "../lib/limits.ts";
import { printable } from "../lib/problem.ts";
import type { NodeView } from "../monitoring/views.ts";
import { statusOf } from "../nodes/rules/health.ts";
import { leaseStateOf } from "../nodes/rules/long-interval.ts";
import { currentNodeInfo } from "../nodes/rules/node-info.ts";
import { problemsOf } from "../nodes/rules/problems.ts";
import { Page } from "./layout.tsx";
import { Ago, Card, Command, Facts, Mark, statusTones } from "./parts.tsx";
import { paths } from "./paths.ts";
import { Timeline } from "./timeline.tsx";
import { timestamp } from "./words.ts";

interface Props {
  view: NodeView;
  now: number;
}

const LEASE_WORDS = {
  none: false,
  watched: "Watched by the steward, so its heartbeats are far apart",
  lapsed: "No longer renewed",
};

function cloudFact({ node, cloudWord }: NodeView): string {
  if (!cloudWord) return node.providerId === null ? "Not asked, for lack of a providerID" : "Has never shown it";
  const { state, at, isAnswering } = cloudWord;
  const when = at === null ? "" : ` at ${timestamp(at)}`;
  return isAnswering ? `Said ${state}${when}` : `Last said ${state}${when}, and there is no answer now`;
}

function Successor({ view: { node, otherTenures } }: Props) {
  const present = otherTenures.find(({ removedAt }) => removedAt === null);
  if (!present) return null;
  return (
    <p class="verdict busy" id="successor">
      <span>
        Another machine has this name now.{" "}
        <a href={paths.node(node.cluster, node.name, { id: present.id })}>See the new {node.name}</a>
      </span>
    </p>
  );
}

/** A removed node's record has the cloud's answer from before the one that removed it, so that is left to the event. */
function ExplanationCard({ view, now }: Props) {
  const { node, explanation } = view;
  const ago = (time: number | null | undefined) => time != null && <Ago time={time} now={now} />;
  return (
    <Card
      id="explanation"
      title={explanation.question}
      aside={explanation.code && <code class="tag">{explanation.code}</code>}
    >
      <p class="answer">{explanation.answer}</p>
      <Facts
        facts={[
          ["Last heartbeat", ago(node.lastSeen)],
          ["Its Lease", node.removedAt === null && LEASE_WORDS[leaseStateOf(node) ?? "none"]],
          ["Its cloud", node.removedAt === null && node.lastSeen !== null && cloudFact(view)],
          ["First found missing", ago(node.cloud?.absentSince)],
          ["Removed", ago(node.removedAt)],
        ]}
      />
      {explanation.command && (
        <p class="quiet">
          If you know that the machine is gone: <Command>{explanation.command}</Command>
        </p>
      )}
    </Card>
  );
}

function ProblemsCard({ view: { cluster, node }, now }: Props) {
  const problems = problemsOf(node, cluster.policy, now);
  if (problems.length === 0) return null;
  return (
    <Card id="problems" title="Why it cannot do its job">
      {problems.map(({ message }) => (
        <p>{printable(message)}</p>
      ))}
    </Card>
  );
}

function codeList(items: (string | null)[]) {
  const given = items.filter(Boolean);
  return given.length > 0 && given.map((item) => <code class="item">{item}</code>);
}

function MachineCard({ view: { node } }: Props) {
  const isLive = node.removedAt === null;
  const nodeInfo = currentNodeInfo(node);
  return (
    <Card id="machine" title="Machine">
      <Facts
        facts={[
          ["Role", node.role],
          [
            "Apiserver",
            isLive &&
              node.role === "control-plane" &&
              `${node.apiserverReady ? "ready" : "not ready"}, at the last heartbeat`,
          ],
          ["Retiring", isLive && node.retireOrder !== null && "yes"],
          ["Cordoned by", isLive && node.nodeObject?.cordonedBy],
          ["Reboot", isLive && nodeInfo?.rebootRequired && "asked for by its OS"],
          ["Addresses", codeList(node.addresses)],
          ["Pod CIDRs", codeList(node.podCidrs)],
          ["providerID", codeList([node.providerId])],
          ["Kubelet", node.kubeletVersion],
          ["Agent", node.agentVersion],
          ["OS", nodeInfo?.osImage],
          ["Kernel", nodeInfo?.kernelVersion],
          ["Runtime", nodeInfo?.containerRuntimeVersion],
          ["etcd", nodeInfo?.etcdVersion],
          ["Registered", node.registeredAt !== null && timestamp(node.registeredAt)],
          ["From", codeList([node.registeredFrom])],
          ["Join token", codeList([node.tokenId])],
          ["Id", codeList([node.id])],
        ]}
      />
    </Card>
  );
}

function ListCard({ title, items }: { title: string; items: string[] }) {
  if (items.length === 0) return null;
  return (
    <Card id={title.toLowerCase()} title={title}>
      <p class="labels">{codeList(items)}</p>
    </Card>
  );
}

function TenuresCard({ view: { node, otherTenures }, now }: Props) {
  if (otherTenures.length === 0) return null;
  return (
    <Card id="tenures" title="Other machines of this name">
      <ul class="rows">
        {otherTenures.map(({ id, removedAt, removalCause }) => (
          <li>
            <a href={paths.node(node.cluster, node.name, { id })}>{removalCause ?? "The present one"}</a>
            {removedAt !== null && <Ago time={removedAt} now={now} />}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function NodePage(props: Props) {
  const { view, now } = props;
  const { cluster, node, history } = view;
  const status = node.removedAt === null ? statusOf(node, cluster.policy, now) : "Removed";
  return (
    <Page title={node.name} cluster={cluster} isUnderCluster pinnedTo={node.id} now={now}>
      <div class="title">
        <h1>{node.name}</h1>
        <p class={`badge ${statusTones[status]}`} role="status">
          <Mark tone={statusTones[status]}>{status}</Mark>
        </p>
      </div>
      <Successor {...props} />
      <div class="columns">
        <div class="column">
          <ProblemsCard {...props} />
          <ExplanationCard {...props} />
          {node.progress && (
            <Card id="progress" title="Its join or reset">
              <p>{printable(node.progress)}</p>
            </Card>
          )}
          <Card id="timeline" title="Timeline" aside={<span class="quiet">Last {limits.eventRetentionDays} days</span>}>
            <Timeline events={history.events} now={now} kind="node" />
            {history.older && (
              <a href={paths.node(cluster.name, node.name, { id: node.id, before: history.older })}>Older events</a>
            )}
            <small>
              Rollcall records changes of status once a minute, so one that was undone sooner may be missing here.
            </small>
          </Card>
        </div>
        <div class="column">
          <MachineCard {...props} />
          <ListCard title="Labels" items={Object.entries(effectiveLabels(node)).map((pair) => pair.join("="))} />
          <ListCard title="Taints" items={node.taints.map(formatTaint)} />
          <TenuresCard {...props} />
        </div>
      </div>
    </Page>
  );
}
