import type { Role } from "../../lib/names.ts";

export interface RestoredNode {
  name: string;
  uid: string;
}

/** The latest record of a name. */
export interface NameHolder {
  id: string;
  role: Role;
  removedAt: number | null;
  registeredAt: number | null;
  nodeUid: string | null;
}

/**
 * Whether a Node object in restored data must go before any kubelet sees it. A name that the roll never had is kept.
 * `asOf` is when the data is from.
 */
export function isStale(object: RestoredNode, holder: NameHolder | undefined, hostId: string, asOf: number): boolean {
  if (!holder) return false;
  // kubeadm refuses to join over a Node that is Ready.
  if (holder.removedAt !== null || (holder.role === "control-plane" && holder.id !== hostId)) return true;
  if (holder.nodeUid === object.uid) return false;
  // It is a predecessor's, and has a providerID that can never be changed.
  return (holder.id === hostId && holder.nodeUid === null) || (holder.registeredAt ?? 0) > asOf;
}
