import type { Pass } from "../../../configuration/rules/configuration.ts";
import { describeMember, ownerOf } from "../../../kubeadm/rules/etcd.ts";
import { joinedControlPlane } from "../../../kubeadm/rules/state.ts";
import { reportedConfiguration } from "../../../nodes/rules/node-info.ts";
import type { Action, PlannedNode, RollingOut, RolloutKind, StepRun } from "../rollout.ts";
import { isOpen } from "../rollout.ts";
import { backUp, snapshotEtcd, withBackup } from "../snapshot.ts";
import { addStepFirst, putBack } from "../steps.ts";
import type { ConfigurationRequest } from "./plan.ts";
import { nodeStep, planConfiguration, whyCannotConfigure } from "./plan.ts";

// A pass goes over the control plane, and is then uploaded, from when on a node that joins gets it too.

const actions: Record<string, Action> = {
  "back-up": backUp,
  "snapshot-etcd": snapshotEtcd,
  "configure-node": {
    phases: [{ name: "configure", minutes: 45 }],
    describe: ({ node }) => `the configuration of ${node}`,
    stageOf: (_, node) => (node?.role === "control-plane" ? "control-plane" : "workers"),
  },
  "upload-config": {
    phases: [{ name: "upload", minutes: 15 }],
    describe: () => "the upload of kubeadm's ConfigMaps",
    stageOf: () => "control-plane",
    isForAnyNode: true,
  },
  "rewrite-resources": {
    phases: [{ name: "rewrite", minutes: 45 }],
    describe: () => "the rewriting of what is encrypted",
    stageOf: () => "control-plane",
    isForAnyNode: true,
  },
  "configure-kube-proxy": {
    phases: [{ name: "kube-proxy", minutes: 10 }],
    describe: () => "the configuration of kube-proxy",
    stageOf: () => "components",
  },
};

/** A node that was given its step after the plan has no `to`, and goes straight to the goal. */
export function passOf({ state }: RollingOut, step: Pick<StepRun, "to"> | undefined): Pass {
  const { passes } = state.configuration;
  const isMeant = ({ digest, nodeDigests }: Pass): boolean =>
    [digest, ...Object.values(nodeDigests)].includes(step?.to ?? "");
  const pass = passes.findLast(isMeant) ?? passes.at(-1);
  if (!pass) throw new Error("A configuration rollout has no passes.");
  return pass;
}

/** These rest on every apiserver having the pass. */
const endsAPass = ({ action }: StepRun): boolean => action === "upload-config" || action === "rewrite-resources";

function isCurrent(node: PlannedNode, facts: RollingOut, step?: StepRun): boolean {
  return reportedConfiguration(node) === passOf(facts, step).nodeDigests[node.role];
}

/** An apiserver that Rollcall cannot configure would write with a key that is about to go, or fail to read a new one. */
function whyStrangerMayServe(facts: RollingOut): string | undefined {
  const members = joinedControlPlane(facts);
  const stranger = facts.state.report?.members?.find((member) => !ownerOf(member, members));
  const joining = facts.nodes.find(
    ({ role, removedAt, membership }) =>
      role === "control-plane" && removedAt === null && membership?.phase === "joining",
  );
  if (joining) return `${joining.name} is joining the control plane.`;
  return (
    stranger &&
    `The etcd member ${describeMember(stranger)} is of no node that has joined, and its apiserver would not get the keys.`
  );
}

function whyPassIncomplete(facts: RollingOut, step: StepRun | undefined): string | undefined {
  if (!step || !endsAPass(step)) return undefined;
  const behind = joinedControlPlane(facts).find((node) => !isCurrent(node, facts, step));
  if (behind) return `Waiting for ${behind.name} to say that it runs this configuration.`;
  return passOf(facts, step).unrewritten.length > 0 ? whyStrangerMayServe(facts) : undefined;
}

/** A control-plane node that joins in the middle of a pass has the one before it. */
function addLatecomers(facts: RollingOut): void {
  const { steps, rollout } = facts.run;
  const end = steps.find((step) => endsAPass(step) && isOpen(step));
  const isOut = facts.tasks.some(({ verb, status }) => verb === end?.action && status === "delivered");
  if (!end || isOut || rollout.status !== "running") return;
  for (const node of joinedControlPlane(facts).filter((member) => !isCurrent(member, facts, end))) {
    const step = nodeStep(node, reportedConfiguration(node), passOf(facts, end));
    const isPlanned = steps.some(
      ({ nodeId, action, to }) => nodeId === node.id && action === step.action && to === step.to,
    );
    if (isPlanned) continue;
    putBack(end);
    addStepFirst(facts, step, node);
  }
}

export const configurationKind: RolloutKind<ConfigurationRequest> = {
  name: "configuration",
  noun: "configuration rollout",
  eventPrefix: "ConfigurationRollout",
  title: ({ version }) => `rollout of configuration ${version}`,
  actions,
  nodeAction: "configure-node",
  plan: (controlPlane, nodes, request) => withBackup(controlPlane, planConfiguration(controlPlane, nodes, request)),

  onStart({ state }, request) {
    const passes = request.passes.map(({ settings: _, ...pass }) => pass);
    state.configuration = { ...request.state, passes };
  },

  versionOf: reportedConfiguration,
  isCurrent,
  whyUnable: whyCannotConfigure,
  gate: whyPassIncomplete,
  replan: addLatecomers,

  onStepDone({ state: { configuration } }, { action }) {
    if (action === "upload-config") configuration.isUploaded = true;
    if (action === "rewrite-resources") configuration.unrewritten = [];
  },

  onCompleted({ state, run }) {
    // What was skipped stays pending. A node says for itself what it runs, and kube-proxy cannot.
    const isProxyBehind = run.steps.some(
      ({ action, status }) => action === "configure-kube-proxy" && status !== "done",
    );
    if (!isProxyBehind) state.configuration.earlier = [];
  },
};
