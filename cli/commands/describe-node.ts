import { formatTaint } from "../../src/lib/labels.ts";
import { quote } from "../../src/lib/problem.ts";
import type { Event, Node } from "../api/replies.ts";
import { age, align, fields, moment, pairs, plain, section, status } from "../output/layout.ts";
import type { Line } from "../output/terminal.ts";
import { cordonOf } from "../resources/columns.ts";
import { findTenure, readEvents, removedTenures } from "../resources/nodes.ts";
import type { Session } from "../session.ts";

const EVENTS_READ = 1000;
const EVENTS_SHOWN = 20;

function facts(node: Node): Line[] {
  const origin = [node.registeredFrom && `from ${node.registeredFrom}`, node.tokenId && `with token ${node.tokenId}`];
  return fields({
    Name: node.name,
    Id: node.id,
    Role: node.role,
    Status: status(node.status),
    Retiring: node.retiring || undefined,
    Cordon: cordonOf(node),
    Progress: node.progress ?? undefined,
    "Last seen": moment(node.lastSeen),
    "Calls every": node.heartbeatSeconds
      ? `${node.heartbeatSeconds} s${node.lease ? `, and its Lease is ${node.lease}` : ""}`
      : undefined,
    Registered: [moment(node.registeredAt), ...origin].filter(Boolean).join(" "),
    Addresses: node.addresses,
    "Pod CIDRs": node.podCIDRs,
    "Provider id": node.providerID,
    "Cloud state": node.cloudAnsweredAt ? `${node.cloudState}, as of ${moment(node.cloudAnsweredAt)}` : node.cloudState,
    Kubelet: node.kubeletVersion,
    Agent: node.agentVersion,
    Labels: pairs(node.labels),
    Taints: node.taints.map(formatTaint),
  });
}

function system({ nodeInfo }: Node): Line[] {
  if (!nodeInfo) return [];
  return fields({
    "OS image": nodeInfo.osImage,
    Kernel: nodeInfo.kernelVersion,
    Architecture: nodeInfo.architecture,
    "Container runtime": nodeInfo.containerRuntimeVersion,
    "cgroup version": nodeInfo.cgroupVersion,
    etcd: nodeInfo.etcdVersion ?? undefined,
    Configuration: nodeInfo.configuration ?? undefined,
    "Agent digest": nodeInfo.agentDigest ?? undefined,
    "Reboot required": nodeInfo.rebootRequired || undefined,
    Reported: moment(nodeInfo.reportedAt),
  });
}

function evidenceOf(event: Event | undefined): Line[] {
  if (!event) return ["The event with the evidence is no longer kept."];
  const known = Object.entries(event.evidence).filter(([, value]) => value !== null);
  const rows = align(known.map(([key, value]) => [`  ${key}:`, plain(value)]));
  return [`Evidence, recorded at ${moment(event.at)}:`, ...rows];
}

/** The answer to the question that the command is usually run for. */
function verdict(node: Node, events: Event[], cluster: string): Line[] {
  const { removed, kept } = node;
  if (removed) {
    const event = events.findLast(({ reason }) => reason === "NodeRemoved");
    return section("Why it was removed", [`${removed.cause}: ${removed.message}.`, ...evidenceOf(event)]);
  }
  const title = "Why it is still here";
  const isSilent = node.status === "Unknown" || node.status === "Stopped";
  const cure = isSilent ? [`If the machine is gone for good: rollcall delete node ${node.name} -c ${cluster}`] : [];
  if (kept) {
    const event = events.findLast(({ evidence }) => evidence.why === kept.why);
    return section(title, [`${kept.why}: ${kept.message}.`, ...evidenceOf(event), ...cure]);
  }
  if (isSilent) {
    const next = `Its cloud is asked within a minute, or now by: rollcall reconcile -c ${cluster}`;
    const rest = node.providerID === null ? ["It has no providerID, so no cloud can be asked.", ...cure] : [next];
    return section(title, ["It is silent, and silence alone removes no node.", ...rest]);
  }
  const isPending = node.status === "Pending";
  return section(title, [isPending ? "It awaits its machine, and only an admin removes it." : "It is heartbeating."]);
}

export function timeline(events: Event[]): Line[] {
  return align(events.map(({ at, reason, message }) => [`${age(at)} ago`, reason, message]));
}

function earlierHolders(events: Event[], node: Node): Line[] {
  const removals = events.filter(({ reason, nodeId }) => reason === "NodeRemoved" && nodeId !== node.id);
  return align(
    removals.slice(-EVENTS_SHOWN).map(({ at, nodeId, message }) => [`${age(at)} ago`, `--id ${nodeId}`, message]),
  );
}

export async function describeNode(session: Session, name: string, id: string | undefined): Promise<void> {
  const last = await findTenure(session, name);
  const isLast = id === undefined || id === last.id;
  const node = isLast ? last : (await removedTenures(session, last.name)).find((tenure) => tenure.id === id);
  if (!node) throw new Error(`No node named ${last.name} has had the id ${quote(id ?? "")}.`);
  const ofName = await readEvents(session, { node: node.name, limit: EVENTS_READ });
  const own = ofName.filter(({ nodeId }) => nodeId === node.id);
  session.out.printAll([
    ...facts(node),
    ...section("Problems", align((node.problems ?? []).map(({ reason, message }) => [reason, message]))),
    ...section("System", system(node)),
    ...section("Warnings", node.nodeInfo?.warnings ?? []),
    ...verdict(node, own, await session.cluster()),
    ...section("Events", timeline(own.slice(-EVENTS_SHOWN))),
    ...section("Other machines that held this name", earlierHolders(ofName, node)),
  ]);
}
