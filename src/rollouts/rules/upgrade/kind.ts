import { componentsOf } from "../../../kubeadm/rules/components.ts";
import type { KubeadmNode } from "../../../kubeadm/rules/state.ts";
import { joinedControlPlane } from "../../../kubeadm/rules/state.ts";
import type { Version } from "../../../lib/kubernetes-version.ts";
import { isOlder, readBuild, readVersion, versionForNewNodes } from "../../../lib/kubernetes-version.ts";
import { Problem, quote } from "../../../lib/problem.ts";
import type { Action, RollingOut, RolloutKind, StepRun } from "../rollout.ts";
import { DRAIN, HEALTH, isOpen, stages } from "../rollout.ts";
import { backUp, snapshotEtcd, withBackup } from "../snapshot.ts";
import { addStep } from "../steps.ts";
import { whyUnable, withRequirements } from "./machines.ts";
import { isByParts, isStaticPart, planUpgrade, type upgradeActions } from "./plan.ts";
import { withReadiness } from "./readiness.ts";

export interface UpgradeRequest {
  version: string;
  imageTag?: string | undefined;
  pinnedEtcdTag: string | undefined;
}

function parseTarget(text: string): Version {
  const target = readVersion(text.trim());
  if (!target) throw new Problem("invalid_request", `${quote(text)} is not a whole version, such as v1.34.3.`);
  return target;
}

const actions: Record<(typeof upgradeActions)[number] | "back-up", Action> = {
  "back-up": backUp,
  "snapshot-etcd": snapshotEtcd,
  "upgrade-control-plane": {
    phases: [{ name: "control-plane", minutes: 45 }],
    describe: ({ node }) => `the control plane of ${node}`,
    stageOf: () => "control-plane",
  },
  "set-image": {
    phases: [{ name: "image", minutes: 10 }],
    describe: ({ kind, name }) => `the image of ${kind} ${name}`,
    stageOf: ({ component }) => (component === "kube-apiserver" ? "apiserver" : "components"),
  },
  "upgrade-kubelet": {
    phases: [DRAIN, { name: "kubelet", minutes: 45 }, HEALTH],
    describe: ({ node }) => `the kubelet of ${node}`,
    stageOf: (_, node) => (node?.role === "control-plane" ? "control-plane-nodes" : "workers"),
  },
};

/** The steps' own word is not enough: a node that was skipped, or is off the roll, may still be serving. */
function whyApiserversBehind({ state, run }: RollingOut, step: StepRun | undefined): string | undefined {
  const { version } = run.rollout;
  const leadsApiservers = step && stages.indexOf(step.stage) < stages.indexOf("components") && step.from !== version;
  const behind = leadsApiservers ? undefined : state.apiserverVersions.find((known) => isOlder(known, version));
  return behind && `An apiserver is still at ${behind}, and nothing may be newer. Stop it, or abort and start again.`;
}

function addToControlPlane(facts: RollingOut): void {
  const { rollout, steps } = facts.run;
  const stage = steps.filter((step) => step.stage === "control-plane");
  const members = joinedControlPlane(facts);
  if (stage.some(isOpen)) {
    // One that joins after this stage gets its static pods from the upgraded configuration.
    for (const node of members.filter(({ id }) => !stage.some(({ nodeId }) => nodeId === id))) {
      addStep(facts, "upgrade-control-plane", node, rollout.from);
    }
  } else if (stage.at(-1)?.status === "skipped") {
    // kubeadm upgrades CoreDNS and kube-proxy with the last node, so another has to take that one's place.
    const isDone = ({ id }: KubeadmNode): boolean =>
      stage.some(({ nodeId, status }) => nodeId === id && status === "done");
    const standIn = members.find((node) => isDone(node) && node.retireOrder === null);
    if (standIn) addStep(facts, "upgrade-control-plane", standIn, rollout.version);
  }
}

/** Keeps what adoption recorded true, so that the next plan starts from it. */
function recordVersions({ state, run }: RollingOut, step: StepRun): void {
  const { version } = run.rollout;
  const isControlPlaneDone =
    step.stage === "control-plane" && !run.steps.some((other) => other.stage === step.stage && isOpen(other));
  if (step.stage === "apiserver") state.apiserverVersions = [version];
  if (isControlPlaneDone) state.isHalfUpgraded = false;
  if (!state.adoption) return;
  if (isControlPlaneDone && state.adoption.kubeadm) state.adoption.kubeadm.version = version;
  for (const component of state.adoption.components) {
    if (isControlPlaneDone && isStaticPart(component)) component.version = version;
    if (step.to && component.kind === step.kind && component.name === step.name) component.version = step.to;
  }
}

export const upgradeKind: RolloutKind<UpgradeRequest> = {
  name: "upgrade",
  noun: "upgrade",
  eventPrefix: "Upgrade",
  title: ({ version }) => `upgrade to ${version}`,
  actions,
  nodeAction: "upgrade-kubelet",

  plan(controlPlane, all, { version, imageTag, pinnedEtcdTag }) {
    const { adoption, clusterInfo, apiserverVersions, isHalfUpgraded } = controlPlane.state;
    // One that has yet to join is given its steps when it has.
    const nodes = all.filter(({ joined }) => joined || controlPlane.cluster.bootstrap === "none");
    // Only kubeadm's nodes tell Rollcall of their cluster.
    const kubeadm = adoption?.kubeadm ?? (clusterInfo && { version: versionForNewNodes(apiserverVersions) });
    const components = componentsOf({ components: adoption?.components ?? [], kubeadm });
    const facts = { nodes, components, reportedApiservers: apiserverVersions, isHalfUpgraded, imageTag };
    const build = readBuild(version.trim());
    const plan = planUpgrade({ ...facts, isKubeadm: kubeadm !== null, build }, parseTarget(version));
    const etcd = { pinnedTag: pinnedEtcdTag, isLeftAlone: isByParts(components) };
    return withBackup(controlPlane, withReadiness(withRequirements(plan, nodes, etcd), nodes, controlPlane));
  },

  onStart(_, { version }) {
    if (!/-(alpha|beta|rc)\b/.test(version)) return;
    throw new Problem("invalid_request", `${quote(version)} is a pre-release. Rollcall installs only releases.`);
  },

  versionOf: ({ kubeletVersion }) => kubeletVersion,
  isCurrent: (
    { kubeletVersion },
    {
      run: {
        rollout: { version },
      },
    },
  ) => kubeletVersion !== null && readVersion(kubeletVersion) !== undefined && !isOlder(kubeletVersion, version),
  whyUnable,
  kubeletVersion: ({ version }) => version,
  gate: whyApiserversBehind,
  replan: addToControlPlane,
  onStepDone: recordVersions,
};
