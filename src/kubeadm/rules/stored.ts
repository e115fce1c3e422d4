import { z } from "zod";
import { unknownConfiguration } from "../../configuration/rules/configuration.ts";
import { roles } from "../../lib/names.ts";
import type { Task } from "../../tasks/rules/task.ts";
import { taskShape } from "../../tasks/rules/task.ts";
import { componentKinds, componentNames } from "./components.ts";
import { memberHealths, memberStatusShape } from "./etcd.ts";
import type { StewardSlot } from "./format-1.ts";
import { stewardSlotShape } from "./format-1.ts";
import type { Membership } from "./membership.ts";
import { repairs, retirementSteps } from "./membership.ts";
import type { ControlPlaneState } from "./state.ts";
import { backupCauses, initialState, operations } from "./state.ts";

// The stored form of a control plane's state and of a membership. Add fields with a default; never rename a key.

const text = z.string();
const texts = z.array(text);
const time = z.number();
const orNull = <Shape extends z.ZodType>(shape: Shape) => shape.nullable().default(null);

const reportShape = z.object({
  at: time,
  members: z
    .array(
      z.object({
        id: text,
        name: text,
        peerUrl: text,
        isLearner: z.boolean(),
        health: z.enum(memberHealths),
        status: orNull(memberStatusShape),
      }),
    )
    .nullable(),
  complete: z.boolean(),
  leaders: orNull(z.array(z.object({ name: text, holder: text, renewTime: text, isRenewed: z.boolean() }))),
});

const adoptionShape = z.object({
  at: time,
  components: z.array(
    z.object({ component: z.enum(componentNames), kind: z.enum(componentKinds), name: text, version: text.nullable() }),
  ),
  kubeadm: z.object({ version: text.nullable() }).nullable(),
});

const certificateRequestShape = z.object({
  id: text,
  askedAt: time,
  request: text,
  ttlSeconds: z.number(),
  signature: z.object({ certificate: text, certificateAuthority: text }).nullable(),
  error: text.nullable(),
});

const joinShape = z.object({ nodeId: text, since: time, sealedKey: text.nullable(), toldAt: time.nullable() });

const revisionShape = z.object({ digest: text, nodeDigests: z.record(z.enum(roles), text) });

const backupsShape = z.object({
  queue: z.array(z.object({ id: text, cause: z.enum(backupCauses), askedAt: time })),
  lastGoodAt: time.nullable(),
  failures: z.int(),
  retryAt: time,
});

export const configurationShape = z.object({
  running: revisionShape.nullable(),
  isUploaded: z.boolean(),
  earlier: texts,
  passes: z.array(revisionShape.extend({ unrewritten: texts })),
  unrewritten: texts,
  immutable: z.record(text, text).nullable(),
});

const stateShape = z.object({
  grant: orNull(z.object({ nodeId: text, endpoint: text, version: text.nullable(), toldAt: z.number().default(0) })),
  foundation: orNull(z.object({ caHash: text, endpoint: text, soleMember: text.nullable() })),
  adoption: orNull(adoptionShape),
  apiserverVersions: texts.default([]),
  steward: orNull(text),
  token: orNull(z.object({ sealed: text, expiresAt: time })),
  lock: orNull(joinShape.extend({ operation: z.enum(operations), taskId: text.nullable() })),
  report: orNull(reportShape),
  reportVoidedAt: time.default(0),
  /** The one task that is not a row: it comes each minute, and here it is written with its result. */
  reportTask: orNull(taskShape),
  upgrade: orNull(
    z.object({ id: text, heldSince: time.nullable(), isAutomatic: z.boolean().default(false), pausedAt: orNull(time) }),
  ),
  rolloutsEndedAt: z.record(text, time).default({}),
  hasServingRequests: z.boolean().default(false),
  isHalfUpgraded: z.boolean().default(false),
  toUncordon: texts.default([]),
  signings: z.array(certificateRequestShape).default([]),
  wasReopened: z.boolean().default(false),
  configuration: configurationShape.default(unknownConfiguration),
  voters: z.array(z.object({ memberId: text, nodeId: text.nullable() })).default([]),
  highestRevision: z.number().default(0),
  backups: backupsShape.default(() => initialState().backups),
  restoreId: orNull(text),
  restoreEndedAt: time.default(0),
  recoverAfter: time.default(0),

  // Format 1 only.
  turn: orNull(joinShape),
  task: orNull(stewardSlotShape),
});

export interface StoredState {
  state: ControlPlaneState;
  reportTask: Task | null;
  stewardSlot: StewardSlot | null;
}

export function readState(stored: unknown): StoredState {
  const { grant, foundation, upgrade, signings, lock, turn, task, reportTask, ...rest } = stateShape.parse(
    stored ?? {},
  );
  const state: ControlPlaneState = {
    ...rest,
    ...{ initLock: grant, clusterInfo: foundation, rollout: upgrade, certificateRequests: signings },
    lock: lock ?? (turn && { ...turn, operation: "join", taskId: null }),
  };
  return { state, reportTask, stewardSlot: task };
}

export function writeState({ state, reportTask, stewardSlot }: StoredState): z.input<typeof stateShape> {
  const { initLock, clusterInfo, rollout, certificateRequests, ...rest } = state;
  const renamed = { grant: initLock, foundation: clusterInfo, upgrade: rollout, signings: certificateRequests };
  return { ...rest, ...renamed, reportTask, ...(stewardSlot && { task: stewardSlot }) };
}

const managedShape = z.object({ labels: texts, taints: texts });

const membershipShape = z.object({
  phase: z.enum(["joining", "failed", "joined"]),
  nodeUid: orNull(text),
  memberId: orNull(text),
  managed: managedShape.default({ labels: [], taints: [] }),
  lookAt: orNull(time),
  change: orNull(z.object({ managed: managedShape, labels: texts, taints: texts, podCidrs: texts })),
  lease: orNull(z.object({ renewTime: text, since: time, stale: z.boolean() })),
  isLeaseFresh: z.boolean().default(false),
  isLeaseInDoubt: z.boolean().default(false),
  nodeObjectGone: z.boolean().default(false),
  contestedAt: orNull(time),
  request: orNull(z.object({ step: z.enum(retirementSteps), askedAt: time, done: z.boolean() })),
  repair: orNull(z.enum(repairs)),
  isRecreated: z.boolean().default(false),
  isSuperseded: z.boolean().default(false),
});

export function readMembership(stored: unknown): Membership {
  const { lookAt, ...membership } = membershipShape.parse(stored);
  return { ...membership, resyncAt: lookAt };
}

export function writeMembership({ resyncAt, ...membership }: Membership): z.input<typeof membershipShape> {
  return { ...membership, lookAt: resyncAt };
}
