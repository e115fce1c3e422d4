// What kubeadm's InitConfiguration and JoinConfiguration have in common, less what belongs to one machine.
import { z } from "zod";
import { parseDocuments } from "../../../lib/documents/index.ts";
import { kubeletMaySet, type Labels, parseLabels, parseTaints } from "../../../lib/labels.ts";
import { Problem, quote } from "../../../lib/problem.ts";
import {
  type Argument,
  argumentList,
  duration,
  each,
  oneOf,
  section,
  setElsewhere,
  text,
  texts,
  textThat,
  toggle,
} from "./fields.ts";

/** Makes a parser's refusal one of the shape's issues, so that it comes with its path. */
function passes<Value>(parse: (value: Value) => unknown) {
  return (value: Value, context: z.RefinementCtx): void => {
    try {
      parse(value);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      context.addIssue({ code: "custom", message: error.message.replace(/\.$/, "") });
    }
  };
}

/** The value of the kubelet's --node-labels. */
export function parseLabelFlag(value: string): Labels {
  const pairs = value.split(",").filter((pair) => pair.trim() !== "");
  const labels = pairs.map((pair): [string, string] => {
    const [, key, label] = /^([^=]*)=(.*)$/s.exec(pair) ?? [];
    if (key !== undefined && label !== undefined) return [key.trim(), label.trim()];
    throw new Problem("invalid_label", `${quote(pair)} in node-labels is not KEY=VALUE.`);
  });
  return parseLabels(Object.fromEntries(labels));
}

function checkLabelFlags(list: Argument[]): void {
  const keys = list.flatMap(({ name, value }) => (name === "node-labels" ? Object.keys(parseLabelFlag(value)) : []));
  const forbidden = keys.find((key) => !kubeletMaySet(key));
  if (forbidden === undefined) return;
  throw new Problem(
    "forbidden_label",
    `The kubelet exits if node-labels has ${forbidden}. Put it in the join token's labels, and Rollcall sets it.`,
  );
}

const PATCH_FILE =
  /^(kube-apiserver|kube-controller-manager|kube-scheduler|etcd|kubeletconfiguration|corednsdeployment|kubeproxydaemonset)[\w-]*(\+(strategic|merge|json))?\.(json|yaml)$/;

export const nodeSettingFields = {
  nodeRegistration: section({
    name: setElsewhere("with the agent's ROLLCALL_NODE_NAME"),
    criSocket: textThat(
      (socket) => /^(unix:\/\/)?\//.test(socket),
      "expected a socket, such as unix:///run/containerd/containerd.sock",
    ),
    kubeletExtraArgs: argumentList.superRefine(passes(checkLabelFlags)),
    taints: z
      .array(z.strictObject({ key: z.string(), value: text.optional(), effect: z.string() }))
      .superRefine(passes(parseTaints)),
    ignorePreflightErrors: texts.refine(
      (checks) => checks.length < 2 || !checks.some((check) => check.toLowerCase() === "all"),
      "give all, or single checks, not both",
    ),
    imagePullPolicy: oneOf("Always", "IfNotPresent", "Never"),
    imagePullSerial: toggle,
  }),
  timeouts: section(
    each(
      duration,
      `controlPlaneComponentHealthCheck discovery etcdAPICall kubeletHealthCheck kubernetesAPICall tlsBootstrap
      upgradeManifests`,
    ),
  ),
  patches: z
    .record(z.string(), z.string().superRefine(passes(parseDocuments)))
    .refine(
      (patches) => Object.keys(patches).every((name) => PATCH_FILE.test(name)),
      "expected file names as kubeadm takes them, such as kube-apiserver+strategic.yaml",
    ),
};
