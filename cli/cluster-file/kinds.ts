import { type Kind, kinds } from "../resources/kinds.ts";

export interface FileKind {
  /** As a document spells it. */
  title: string;
  kind: Kind;
  /** Where the request for a check has it. */
  field: string;
}

export const fileKinds: FileKind[] = [
  { title: "Cluster", kind: kinds.cluster, field: "cluster" },
  { title: "Provider", kind: kinds.provider, field: "providers" },
  { title: "MachinePool", kind: kinds.machinePool, field: "machinePools" },
  { title: "BackupPolicy", kind: kinds.backupPolicy, field: "backupPolicy" },
  { title: "ReservedIP", kind: kinds.reservedIp, field: "reservedIP" },
  { title: "Pool", kind: kinds.pool, field: "pools" },
  { title: "DNS", kind: kinds.dns, field: "dns" },
  { title: "Manifest", kind: kinds.manifest, field: "manifests" },
];
