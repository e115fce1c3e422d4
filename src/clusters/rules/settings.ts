import type { Family } from "../../lib/cidr.ts";
import type { Network } from "../../nodes/rules/cidr-allocator.ts";
import { defaultPolicy, type Policy } from "../../nodes/rules/policy.ts";
import { defaultRecovery, type RecoverySettings } from "./backup-settings.ts";
import { type CniName, type CniSource, type CniSourcePatch, checkCniRanges, chooseCniSource } from "./cni.ts";
import type { KubeadmSettings } from "./kubeadm-settings.ts";
import type { MaintenanceWindow } from "./maintenance-window.ts";

export const bootstrapModes = ["none", "kubeadm"] as const;

export interface ClusterSettings extends Pick<Network, "podCidrs" | "serviceCidrs" | "nodeMask"> {
  nodeAddressCidrs: string[];
  bootstrap: (typeof bootstrapModes)[number];
  paused: boolean;
  controlPlaneEndpoint: string | null;
  policy: Policy;
  kubeadm: KubeadmSettings;
  cni: CniName | null;
  cniSource: CniSource | null;
  /** Null: in a cluster that Rollcall built, and in no other. */
  renewCertificates: boolean | null;
  maintenanceWindow: MaintenanceWindow | null;
  recovery: RecoverySettings;
}

export const defaultSettings: ClusterSettings = {
  bootstrap: "none",
  paused: false,
  podCidrs: [],
  serviceCidrs: [],
  nodeAddressCidrs: [],
  nodeMask: { ipv4: 24, ipv6: 64 },
  controlPlaneEndpoint: null,
  policy: defaultPolicy,
  kubeadm: {},
  cni: null,
  cniSource: null,
  renewCertificates: null,
  maintenanceWindow: null,
  recovery: defaultRecovery,
};

/** An omitted field is left as it is, and null puts back its default. */
type Patch<T> = { [Key in keyof T]?: T[Key] | null | undefined };

export interface ClusterPatch extends Patch<Omit<ClusterSettings, "policy" | "nodeMask" | "cniSource" | "recovery">> {
  cniSource?: CniSourcePatch;
  policy?: Patch<Policy> | null | undefined;
  recovery?: Patch<RecoverySettings> | null | undefined;
  nodeMask?: Patch<Record<Family, number>> | null | undefined;
}

function merge<T extends object>(current: T, patch: Patch<T> | null | undefined, defaults: T): T {
  const merged = { ...defaults };
  for (const key in defaults) {
    const given = patch === null ? null : patch?.[key];
    if (given !== null) merged[key] = given ?? current[key];
  }
  return merged;
}

export function patchSettings(current: ClusterSettings, patch: ClusterPatch): ClusterSettings {
  const policy = merge(current.policy, patch.policy, defaultPolicy);
  const nodeMask = merge(current.nodeMask, patch.nodeMask, defaultSettings.nodeMask);
  const recovery = merge(current.recovery, patch.recovery, defaultRecovery);
  const cniSource = chooseCniSource(current, patch.cni === undefined ? current.cni : patch.cni, patch.cniSource);
  const settings = merge(current, { ...patch, policy, nodeMask, cniSource, recovery }, defaultSettings);
  checkCniRanges(settings);
  return settings;
}
