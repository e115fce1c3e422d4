import { readVersion } from "../../../lib/kubernetes-version.ts";
import { checkedAt, countWhere, type Examined, isSilentTally } from "../overview.ts";
import { counted, type Sighting } from "./finding.ts";

type Sightings = (Sighting | false)[];

export function ofRoll(overview: Examined): Sightings {
  const { cluster, conditions, nodes, unapproved, workersCountedAt } = overview;
  const workers = nodes.filter(({ role }) => role === "worker");
  const held = countWhere(nodes, ({ keptBecause }) => keptBecause === "MassDisappearance");
  const silent = countWhere(workers, isSilentTally);
  const unwell = countWhere(workers, (tally) => !isSilentTally(tally) && tally.trouble === "unwell");
  return [
    conditions.has("disruption") && {
      reason: "ClusterDisrupted",
      title: "The cluster is disrupted",
      cause: "Most nodes are silent, or were just now. The fault may be Rollcall's, or the network's.",
      doing: "Silence alone changes nothing meanwhile.",
      asOf: checkedAt(overview, "health-sweep"),
    },
    held > 0 && {
      reason: "RemovalHeld",
      title: "Removals are held",
      cause: "Every machine of a cloud account vanished at once, which is more likely a fault of the account.",
      doing: `Rollcall keeps ${counted(held, "node", "nodes")} until the account shows a machine.`,
      asOf: checkedAt(overview, "cloud-check"),
    },
    silent > 0 && {
      reason: "NodesSilent",
      title: `${counted(silent, "worker is", "workers are")} silent`,
      cause: "Heartbeats have stopped.",
      doing: "Rollcall removes a node only once its cloud says that the machine is gone.",
      asOf: workersCountedAt,
    },
    unwell > 0 && {
      reason: "NodesUnwell",
      title: `${counted(unwell, "worker is", "workers are")} unwell`,
      cause: "An agent or Kubernetes says that the node cannot do its job.",
      asOf: workersCountedAt,
    },
    unapproved > 0 && {
      reason: "ApprovalPending",
      title: `${counted(unapproved, "machine waits", "machines wait")} for approval`,
      cause: "Its join token needs an admin's word for each machine.",
      doing: "It is given no name, block or secret meanwhile.",
    },
    cluster.paused && {
      reason: "ClusterPaused",
      title: "The cluster is paused",
      cause: "An admin paused it, or it was adopted and has not been resumed.",
      doing: "Rollcall records what it would do, but removes nothing and changes nothing in Kubernetes or a cloud.",
    },
  ];
}

export function ofVersions(overview: Examined): Sightings {
  const { nodes, apiserverVersions, rollout, workersCountedAt } = overview;
  const minors = [
    ...apiserverVersions.map((version) => readVersion(version)?.minor),
    ...nodes.map(({ isMember, kubeletMinor }) => (isMember ? kubeletMinor : undefined)),
  ].flatMap((minor) => minor || []);
  const [oldest, newest] = [Math.min(...minors), Math.max(...minors)];
  const isUnderWay = (kind: string): boolean => rollout?.kind === kind && rollout.endedAt === null;
  const outdated = countWhere(nodes, ({ agentDigest }) => agentDigest !== null && agentDigest !== overview.agentDigest);
  return [
    oldest < newest &&
      !isUnderWay("upgrade") && {
        reason: "VersionSkew",
        title: "Kubernetes' versions differ",
        cause: `The apiservers and kubelets run from v1.${oldest} to v1.${newest}.`,
        asOf: workersCountedAt,
      },
    outdated > 0 &&
      !isUnderWay("agent") && {
        reason: "AgentsOutdated",
        title: `${counted(outdated, "node has", "nodes have")} an old agent`,
        cause: "It is not the one that this Rollcall serves. It keeps working, but lacks what has been added since.",
        asOf: workersCountedAt,
      },
  ];
}

export function ofPodNetwork(overview: Examined): Sightings {
  const { conditions, nodes, failingManifests, report } = overview;
  const unconnected = countWhere(nodes, (tally) => !isSilentTally(tally) && tally.trouble === "no-network");
  return [
    unconnected > 0 && {
      reason: "PodNetworkMissing",
      title: "There is no pod network",
      cause: `The kubelet finds no CNI on ${counted(unconnected, "node", "nodes")}, so no ordinary pod starts there.`,
      asOf: Math.min(report?.at ?? Infinity, overview.workersCountedAt),
    },
    ...failingManifests.map(
      ({ name, error }): Sighting => ({
        reason: "ManifestFailing",
        title: `Manifest ${name} cannot be applied`,
        cause: error,
        doing: "Rollcall tries again each minute.",
      }),
    ),
    (conditions.has("pod-cidrs/ipv4") || conditions.has("pod-cidrs/ipv6")) && {
      reason: "PodCIDRsLow",
      title: "Pod blocks are running low",
      cause: "A fifth or less of them are free. When none is, new machines are refused.",
      asOf: overview.countedAt,
    },
  ];
}
