import { closest } from "fastest-levenshtein";
import { z } from "zod";
import { scalar } from "../../lib/objects.ts";
import { quote } from "../../lib/problem.ts";

/** Those of the agent's settings that every machine of a pool can share. */
export const sharedSettings = [
  ...["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "PROXY", "INTERFACE", "INSTANCE_DATA", "LABELS", "READY_COMMAND"],
  ...["APISERVER_PORT", "APISERVER_COMMAND", "ENV_FILE", "HOOK", "KUBECONFIG", "PREPARE", "PACKAGE_REPOSITORY"],
  ...["APT_REPOSITORY", "CONTAINERD_VERSION", "CONTAINERD_MIRROR", "STEP_SECONDS", "UPGRADE_HOOK", "DIR"],
].map((name) => `ROLLCALL_${name}`);

export const ownSettings = ["TOKEN", "URL", "NODE_NAME", "ADDRESS", "PROVIDER_ID", "FOREGROUND"].map(
  (name) => `ROLLCALL_${name}`,
);

const line = scalar.pipe(z.string().regex(/^\P{C}*$/u, "expected one line of text"));

export const agentSettingsShape = z.record(z.string(), line).superRefine((settings, context) => {
  for (const name of Object.keys(settings).filter((key) => !sharedSettings.includes(key))) {
    const message = ownSettings.includes(name)
      ? "a pool cannot set this for its machines"
      : `${quote(name)} is not a setting of the agent. The nearest is ${closest(name.slice(0, 64).toUpperCase(), sharedSettings)}`;
    context.addIssue({ code: "custom", path: [name], message });
  }
});
