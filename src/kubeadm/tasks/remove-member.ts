import { rfc3339 } from "../../lib/events.ts";
import { describeMember, quorumOf } from "../rules/etcd.ts";
import { memberRemovals } from "../rules/member-removal.ts";
import { membersIn } from "../rules/steward.ts";
import { forgetVoter } from "../rules/voters.ts";
import type { TaskKind } from "../task-kind.ts";

export const removeMemberTask: TaskKind = {
  verb: "remove-member",
  lane: "steward",
  priority: 20,
  timeoutSeconds: 300,

  wanted: (controlPlane) =>
    memberRemovals(controlPlane).map(({ operation, node, member, reason }) => ({
      owner: `${operation}/${node.id}`,
      about: node.id,
      args: { id: member.id, grounds: reason },
      subjects: [node.id],
    })),

  disrupts: (controlPlane, { about }) => memberRemovals(controlPlane).find(({ node }) => node.id === about),

  onDelivery: (controlPlane, { args }) => forgetVoter(controlPlane, args.id),

  onAnswer(controlPlane, task, { ok }) {
    if (!ok) return;
    const { report } = controlPlane.state;
    const members = report?.members ?? [];
    const member = members.find(({ id }) => id === task.args.id);
    controlPlane.events.push({
      reason: "EtcdMemberRemoved",
      node: membersIn(controlPlane, task)[0],
      message: `Removed ${member ? describeMember(member) : "an etcd member"}.`,
      evidence: { ...task.args, health: member?.health, ...quorumOf(members), reportedAt: rfc3339(report?.at ?? null) },
    });
  },
};
