import { kindNamed } from "../../../rollouts/rules/kinds.ts";
import { BEHIND_SECONDS, checkedAt, type Examined, type Integration, isBehind } from "../overview.ts";
import { counted, type Sighting, sentence } from "./finding.ts";

// What Rollcall itself is at, and whatever outside it calls.

type Sightings = (Sighting | false)[];

export function ofMachinePools(overview: Examined): Sightings {
  const asOf = checkedAt(overview, "machine-pools");
  return overview.machinePools.flatMap(
    ({ name, halted, lastError, unaccounted, isPending }): Sightings => [
      halted !== null && {
        reason: "MachinePoolHalted",
        title: `Machine pool ${name} is halted`,
        cause: sentence(halted),
        doing: "It creates no machine, not even for one that dies. Those that it has go on serving.",
        name,
      },
      halted === null &&
        lastError !== null && {
          reason: "MachinePoolFailing",
          title: `Machine pool ${name} is failing`,
          cause: sentence(lastError),
          doing: "Rollcall backs off, and tries again.",
          name,
          asOf,
        },
      unaccounted > 0 && {
        reason: "MachinesUnaccounted",
        title: `Machines run outside pool ${name}`,
        cause: `${counted(unaccounted, "machine has", "machines have")} its tags and cost money, but are strays or abandoned.`,
        doing: "Rollcall will not delete them unasked.",
        name,
        asOf,
      },
      isPending && {
        reason: "TemplatePending",
        title: `Machine pool ${name} has a pending template`,
        cause: "It was saved, and has not been rolled out.",
        doing: "New machines get the old one meanwhile.",
        name,
      },
    ],
  );
}

export function ofRollouts({ rollout, rolloutSteps, hasPendingChanges }: Examined): Sightings {
  const hasFailed = rolloutSteps.some(({ status }) => status === "failed");
  const isConfiguring = rollout?.kind === "configuration" && rollout.endedAt === null;
  return [
    rollout?.status === "paused" && {
      reason: hasFailed ? "RolloutFailed" : "RolloutPaused",
      title: `The ${kindNamed(rollout.kind).noun} ${hasFailed ? "has failed" : "is paused"}`,
      cause: sentence(rollout.message ?? "It was paused"),
      doing: "No further step begins.",
    },
    hasPendingChanges &&
      !isConfiguring && {
        reason: "ConfigurationPending",
        title: "Changes are pending",
        cause: "The saved kubeadm settings are not those that the cluster runs.",
        doing: "New nodes get what the cluster runs meanwhile.",
      },
  ];
}

function ofIntegration({ kind, name, lastError, isRefused }: Integration): Sighting | false {
  if (lastError === null) return false;
  const cause = sentence(`Its last call failed: ${lastError}`);
  if (kind === "Webhook") {
    const doing = "Rollcall keeps its events, and tries again.";
    return { reason: "WebhookFailing", title: `Webhook ${name} is failing`, cause, doing, name };
  }
  if (kind === "CloudAccount") {
    return {
      reason: isRefused ? "CloudCredentialRefused" : "CloudUnavailable",
      title: isRefused ? `The cloud refuses the credentials of account ${name}` : `Cloud account ${name} is failing`,
      cause,
      doing: "Rollcall keeps every node that it cannot ask about, so no dead machine is replaced.",
      name,
    };
  }
  const thing = kind === "Pool" ? `pool ${name}` : kind === "DNS" ? "dns" : "reserved-ip";
  const title = `${kind === "Pool" ? `Load balancer ${name}` : kind === "DNS" ? "DNS" : "The reserved IP"} cannot be updated`;
  return { reason: "TrafficFailing", title, cause, doing: "Rollcall backs off, and tries again.", name: thing };
}

export function ofIntegrations({ integrations }: Examined): Sightings {
  return integrations.map(ofIntegration);
}

export function ofReconcilers({ reconcilers }: Examined): Sightings {
  const behind = reconcilers.filter(isBehind).map(({ name }) => name);
  return [
    behind.length > 0 && {
      reason: "ReconcilersBehind",
      title: "Reconcilers are behind",
      cause: `These have not succeeded for ${BEHIND_SECONDS / 60} minutes, so what they watch may have changed unseen: ${behind.join(", ")}.`,
    },
    ...reconcilers.map(
      ({ name, error }): Sighting | false =>
        error !== null && {
          reason: "ReconcilerFailing",
          title: `Reconciler ${name} is failing`,
          cause: sentence(error),
          doing: "It runs again each minute.",
        },
    ),
  ];
}
