import { z } from "zod";
import { formatIp, readIp } from "../../lib/addresses.ts";
import { isMember, type KubeadmNode, type Member } from "./state.ts";

export const memberHealths = ["healthy", "unhealthy", "unreachable"] as const;

/** What a member says of itself. Sizes are in bytes. */
export const memberStatusShape = z.object({
  isLeader: z.boolean(),
  dbSize: z.int(),
  dbSizeInUse: z.int(),
  quota: z.int().nullable(),
  alarms: z.array(z.string().regex(/^[A-Z]{1,32}$/)).max(8),
  revision: z.int(),
  raftTerm: z.int(),
  raftIndex: z.int(),
});

export type MemberStatus = z.infer<typeof memberStatusShape>;

export interface EtcdMember {
  /** A uint64 in decimal. As a number it would be rounded. */
  id: string;
  /** Empty until the member has started. */
  name: string;
  peerUrl: string;
  isLearner: boolean;
  /** `unreachable`: no connection at all. `unhealthy`: something answers, so the machine is alive. */
  health: (typeof memberHealths)[number];
  /** Null if it did not answer, and from an older agent. */
  status: MemberStatus | null;
}

/** etcd then takes no writes, but its members are well and have their quorum. */
export function isFull(members: EtcdMember[]): boolean {
  return members.some(({ status }) => status?.alarms.includes("NOSPACE"));
}

/** Decimal as etcd's API writes it, or hex as etcdctl does. Hex that is all digits needs its 0x. */
export function readMemberId(text: string): string | undefined {
  const isDecimal = /^\d{1,20}$/.test(text);
  if (!isDecimal && !/^(0x)?[0-9a-f]{1,16}$/i.test(text)) return undefined;
  const id = BigInt(isDecimal ? text : `0x${text.replace(/^0x/i, "")}`);
  return id < 2n ** 64n ? String(id) : undefined;
}

export const memberIdShape = z
  .string()
  .transform(readMemberId)
  .pipe(z.string("expected an etcd member id, in decimal or hex"));

export function describeMember({ id, name, peerUrl }: EtcdMember): string {
  return `etcd member ${BigInt(id).toString(16)} (${name || "not started"}, ${peerUrl})`;
}

export function isAtAddressOf(member: EtcdMember, node: Pick<KubeadmNode, "addresses">): boolean {
  const host = readIp(URL.parse(member.peerUrl)?.hostname.replace(/[[\]]/g, "") ?? "");
  return host !== undefined && formatIp(host) === node.addresses[0];
}

export function quorumOf(members: EtcdMember[]): { voters: number; healthy: number; holds: boolean } {
  const voters = members.filter((member) => !member.isLearner);
  const healthy = voters.filter((member) => member.health === "healthy").length;
  return { voters: voters.length, healthy, holds: healthy * 2 > voters.length };
}

export function quorumLost(members: EtcdMember[]): string | undefined {
  const { voters, healthy, holds } = quorumOf(members);
  if (holds || members.length === 0) return undefined;
  return `etcd has lost quorum: ${healthy} of ${voters} voters are healthy. Start the others again. If they are gone for good, run: rollcall restore`;
}

export function isUnfinished(member: EtcdMember): boolean {
  return member.isLearner || member.name === "";
}

/** If two records claim a member, the live one has it. */
export function ownerOf(member: EtcdMember, nodes: KubeadmNode[]): Member | undefined {
  const claimants = nodes.filter(isMember).filter((node) => node.membership.memberId === member.id);
  return claimants.find((node) => node.removedAt === null) ?? claimants[0];
}

/**
 * Binds members to the nodes that did not get to name their own, by address and never by name.
 * A node is told to join only while no member has its address, so one that appears there is its own.
 */
export function bindMembers(members: EtcdMember[], nodes: KubeadmNode[]): void {
  const unbound = nodes
    .filter(isMember)
    .filter((node) => node.role === "control-plane" && node.membership.memberId === null);
  for (const member of members.filter((candidate) => !ownerOf(candidate, nodes))) {
    const there = unbound.filter((node) => isAtAddressOf(member, node));
    const owner = there.find((node) => node.removedAt === null) ?? there[0];
    if (owner) owner.membership.memberId ??= member.id;
  }
}

/** Why a removal would endanger the cluster, if it would. */
export function obstacleToRemoval(member: EtcdMember, members: EtcdMember[]): string | undefined {
  const lost = quorumLost(members);
  if (lost) return lost;
  const rest = members.filter(({ id }) => id !== member.id);
  const after = quorumOf(rest);
  if (after.voters === 0) return `${describeMember(member)} is the last one.`;
  if (!after.holds)
    return `Without ${describeMember(member)}, only ${after.healthy} of ${after.voters} voters would be healthy.`;
  const catchingUp = rest.find(isUnfinished);
  if (catchingUp && member.health === "healthy") return `${describeMember(catchingUp)} is not yet a healthy voter.`;
  return undefined;
}

/** Why no member can be added now, if none can. etcd and kubeadm both refuse while any voter is down. */
export function obstacleToAddition(members: EtcdMember[], newcomer: KubeadmNode): string | undefined {
  const lost = quorumLost(members);
  if (lost) return lost;
  if (isFull(members)) return "etcd is full, and takes no writes.";
  const occupant = members.find((member) => isAtAddressOf(member, newcomer));
  if (occupant) return `${describeMember(occupant)} still has this node's address.`;
  const ailing = members.find((member) => isUnfinished(member) || member.health !== "healthy");
  return ailing && `${describeMember(ailing)} is not a healthy voter. Start its machine, or delete its node.`;
}

/** Why no member may restart now, if none may. A node's own is left out, since it restarts anyway. */
export function obstacleToRestart(members: EtcdMember[], ownId: string | null | undefined): string | undefined {
  const ailing = members.find(({ id, health, isLearner }) => id !== ownId && (health !== "healthy" || isLearner));
  return ailing && `${describeMember(ailing)} is not a healthy voter.`;
}
