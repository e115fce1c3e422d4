import { z } from "zod";
import { versionShape, wordShape } from "../../lib/shape.ts";
import { memberHealths, memberIdShape, memberStatusShape } from "../rules/etcd.ts";
import { observeLeaders } from "../rules/leaders.ts";
import { REPORT_VERB } from "../rules/lock.ts";
import { observeMembers, reportNeed } from "../rules/report.ts";
import { approvesServingCertificates } from "../rules/serving-requests.ts";
import type { ControlPlane } from "../rules/state.ts";
import { rememberVoters } from "../rules/voters.ts";
import type { TaskKind } from "../task-kind.ts";

const result = z.object({
  /** Null if etcd could not be read. */
  members: z
    .array(
      z.object({
        id: memberIdShape,
        name: wordShape,
        peerUrl: wordShape,
        isLearner: z.boolean(),
        health: z.enum(memberHealths),
        status: memberStatusShape.nullable().default(null),
      }),
    )
    .max(64)
    .nullish(),
  apiserverVersions: z.array(versionShape).max(64).optional(),
  leaders: z
    .array(z.object({ name: wordShape, holder: z.string().max(500), renewTime: wordShape }))
    .max(8)
    .optional(),
  hasServingRequests: z.boolean().optional(),
});

/** The Node objects come in pages of their own, ahead of the answer. */
export const reportTask: TaskKind<ControlPlane, z.infer<typeof result>> = {
  verb: REPORT_VERB,
  lane: "steward",
  timeoutSeconds: 300,
  result,
  ignoresPause: true,
  isAlwaysAwaited: true,
  isPeriodic: true,
  needsNoApiserver: true,

  wanted(controlPlane) {
    const need = reportNeed(controlPlane);
    const args: Record<string, string> = approvesServingCertificates(controlPlane) ? { servingRequests: "true" } : {};
    return need ? [{ owner: "cluster", args, priority: need === "overdue" ? 0 : 100 }] : [];
  },

  onAnswer(
    controlPlane,
    { deliveredAt },
    { ok, members = null, apiserverVersions = [], leaders, hasServingRequests = false },
  ) {
    const { state } = controlPlane;
    state.report = {
      at: deliveredAt ?? 0,
      members,
      complete: ok,
      leaders: leaders ? observeLeaders(state.report, leaders) : null,
    };
    state.hasServingRequests = hasServingRequests;
    if (apiserverVersions.length > 0) state.apiserverVersions = apiserverVersions;
    if (!members) return;
    observeMembers(controlPlane, members);
    rememberVoters(controlPlane, members);
  },
};
