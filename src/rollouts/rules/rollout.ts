import type { ComponentKind, ComponentName } from "../../kubeadm/rules/components.ts";
import type { ControlPlane, KubeadmNode } from "../../kubeadm/rules/state.ts";
import type { RolloutEventPrefix } from "../../lib/events.ts";

export const rolloutStatuses = ["running", "paused", "aborted", "completed"] as const;
export const stepStatuses = ["pending", "running", "failed", "done", "skipped"] as const;

export interface Rollout {
  id: string;
  kind: string;
  from: string;
  /** What the nodes are brought to. */
  version: string;
  status: (typeof rolloutStatuses)[number];
  maxUnavailable: number;
  /** What it waits for, or why it is paused. */
  message: string | null;
  warnings: string[];
  startedAt: number;
  endedAt: number | null;
}

/** A step as it is planned. */
export interface Step {
  action: string;
  node?: string;
  /** For a step on a workload in kube-system. */
  component?: ComponentName;
  kind?: ComponentKind;
  name?: string;
  from: string | null;
  /** The image's new tag, or a configuration's digest. */
  to?: string;
  /** The programs that it restarts on its node, where the kind can tell. */
  restarts?: string[];
}

export interface Plan {
  from: string;
  version: string;
  steps: Step[];
  warnings: string[];
  /** Why Rollcall cannot run it. */
  obstacles: string[];
}

/** In order, which is stored. Workers go several at a time, and every other step alone. */
export const stages = ["first", "apiserver", "control-plane", "components", "control-plane-nodes", "workers"] as const;
export type Stage = (typeof stages)[number];

export interface StepProgress {
  status: (typeof stepStatuses)[number];
  phase: string | null;
  /** When the phase began. */
  since: number | null;
  /** What it waits for, failed with, or was skipped for. */
  message: string | null;
}

export interface StepRun extends Step, StepProgress {
  stage: Stage;
  /** Within its stage. */
  order: number;
  nodeId: string | null;
  /** A task of this step has reached the node, so something on it may have changed. */
  isTouched: boolean;
}

export type PlannedNode = Pick<
  KubeadmNode,
  "id" | "name" | "role" | "kubeletVersion" | "verbs" | "nodeInfo" | "lastSeen" | "intervalSeconds"
>;

/** A rollout that has not ended, as far as one decision needs it. Its steps' nodes are among the facts. */
export interface Run {
  kind: RolloutKind;
  rollout: Rollout;
  /** In order: every step of the control plane, and the first of the workers' that are still open. */
  steps: StepRun[];
  /** Members that have no step of the kind's `nodeAction`. Looked for only when no step is open, and null otherwise. */
  unplanned: PlannedNode[] | null;
  /** No step is open, but the cluster is too large for a request to look for those members. */
  awaitsCron: boolean;
  /** The first free place in the workers' stage. */
  nextWorkerOrder: number;
}

export interface RolloutFacts extends ControlPlane {
  run: Run | null;
}

export type RollingOut = ControlPlane & { run: Run };

/** What a kind of rollout supplies. Batching, drains, the health gate, deadlines, pause and abort are the engine's. */
export interface RolloutKind<Request = never> {
  name: string;
  /** For a sentence, such as "configuration rollout". */
  noun: string;
  /** Its events are this word and `Started`, `Failed` and so on. */
  eventPrefix: RolloutEventPrefix;
  /** For a sentence, such as "upgrade to v1.34.3". */
  title(rollout: Rollout): string;
  /** Why a plan has no steps, unless that is that everything is at its version. */
  nothingToDo?: string;
  actions: Record<string, Action>;
  /** The step that every node needs unless it is current. A node that joins meanwhile is given it too. */
  nodeAction: string;

  /** `nodes` has every node that has a machine. */
  plan(controlPlane: ControlPlane, nodes: (PlannedNode & { joined: boolean })[], request: Request): Plan;
  /** It may refuse a request that can be planned, but never run. */
  onStart?(controlPlane: ControlPlane, request: Request): void;
  /** What the node runs now, in the terms of the rollout's `version`. */
  versionOf(node: PlannedNode): string | null;
  /** It has what the step would bring or, with no step, what the whole rollout would. */
  isCurrent(node: PlannedNode, facts: RollingOut, step?: StepRun): boolean;
  /** Why the node could not take the step, if it could not. Asked before anything is done to it. */
  whyUnable(node: PlannedNode, action: string, rollout: Rollout): string | undefined;
  /** The kubelet's version that a Node must show before it is uncordoned, if any. */
  kubeletVersion?(rollout: Rollout): string;
  /** What a step waits for, beyond the preflight. With no step, what the rollout's end waits for. */
  gate?(facts: RollingOut, step: StepRun | undefined): string | undefined;
  /** Adds the steps, other than `nodeAction`, that the plan could not foresee. */
  replan?(facts: RollingOut): void;
  onStepDone?(facts: RollingOut, step: StepRun): void;
  onCompleted?(facts: RollingOut): void;
}

export interface Action {
  /** In order, each with its minutes. `drain` and `health` are the engine's; a task kind carries out each other. */
  phases: { name: string; minutes: number }[];
  /** For a sentence, such as "the kubelet of w1". */
  describe(step: Step): string;
  stageOf(step: Step, node: Pick<KubeadmNode, "role"> | undefined): Stage;
  /** Any control-plane node will do, so it goes to the steward of that moment. */
  isForAnyNode?: true;
  whyNeedless?(facts: RollingOut): string | undefined;
}

export const DRAIN = { name: "drain", minutes: 30 };
export const HEALTH = { name: "health", minutes: 10 };

export function isRollingOut<Facts extends RolloutFacts>(facts: Facts): facts is Facts & RollingOut {
  return facts.run !== null && facts.run.rollout.endedAt === null;
}

export function actionOf(kind: Pick<RolloutKind, "name" | "actions">, { action }: Step): Action {
  const known = kind.actions[action];
  if (!known) throw new Error(`A rollout of the kind ${kind.name} has no action ${action}.`);
  return known;
}

export function ownerOfTasks({ run }: RollingOut): string {
  return `rollout/${run.rollout.id}`;
}

export function isOpen({ status }: Pick<StepProgress, "status">): boolean {
  return status !== "done" && status !== "skipped";
}

export function isBegun({ status }: StepProgress): boolean {
  return status === "running" || status === "failed";
}

export function runningIn({ run }: RollingOut, phase: string): StepRun[] {
  return run.steps.filter((step) => step.status === "running" && step.phase === phase);
}

export function pendingStep(step: Step, stage: Stage, order: number, nodeId: string | null): StepRun {
  return {
    ...step,
    stage,
    order,
    nodeId,
    status: "pending",
    phase: null,
    since: null,
    message: null,
    isTouched: false,
  };
}

export interface Progress {
  /** Skipped steps count as done, and also by themselves. */
  done: number;
  skipped: number;
  total: number;
}
