import type { NodeRef } from "../../lib/events.ts";
import { Problem } from "../../lib/problem.ts";
import { cureForImpostor } from "../../nodes/rules/impostors.ts";

// What a machine may not take from a record, and how it is told who is in its way.

export interface Holder extends NodeRef {
  providerId: string | null;
  tokenId: string | null;
}

const RETRY_SECONDS = 60;

export function providerIdInUse(holder: Holder): Problem {
  return new Problem(
    "provider_id_in_use",
    `Node ${holder.name} has the providerID ${holder.providerId}. Register under that name (ROLLCALL_NODE_NAME), or delete that node first.${cureForImpostor(holder)}`,
    RETRY_SECONDS,
  );
}

/** The re-image rule takes a newcomer's word, and a bound token is there so that nothing does. */
export function machineHasNode(holder: Holder, tokenId: string): Problem {
  return new Problem(
    "provider_id_in_use",
    `Join token ${tokenId} lets in only a machine that has no node, and ${holder.providerId} is ${holder.name}. If it has a new disk, delete that node first.`,
    RETRY_SECONDS,
  );
}

/** The record's providerID is not told: a thief would only have to repeat it. */
export function checkPinned(record: Holder, providerId: string | null): void {
  if (record.providerId === null || record.providerId === providerId) return;
  const stated = providerId === null ? "none. Set ROLLCALL_PROVIDER_ID" : `${providerId}. Choose another name`;
  throw new Problem(
    "name_in_use",
    `The record ${record.name} is kept for a machine with a certain providerID, and this one has ${stated}, or change that record.`,
    RETRY_SECONDS,
  );
}
