import type { Services } from "../../db/services.ts";
import { limits } from "../../lib/limits.ts";
import { logFailure } from "../../lib/log.ts";
import { within } from "../../lib/overload.ts";

export const DOORBELL_ORIGIN = "https://doorbells.invalid";

/** Has these nodes' agents send a heartbeat now. A ring that is lost costs only a delay, so this never fails. */
export async function ring({ doorbellOf }: Services, cluster: string, nodeIds: string[] | "all"): Promise<void> {
  if (!doorbellOf || nodeIds.length === 0) return;
  try {
    const body = JSON.stringify(nodeIds === "all" ? null : nodeIds);
    await within(limits.ringSeconds, doorbellOf(cluster).fetch(DOORBELL_ORIGIN, { method: "POST", body }));
  } catch (error) {
    logFailure("a doorbell could not be rung", error, { cluster });
  }
}
