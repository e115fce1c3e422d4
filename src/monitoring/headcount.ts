import { commit, type Db } from "../db/db.ts";
import { MOST_KINDS_OF_WORKER } from "./rules/headcount.ts";
import { countHeads, saveHeadcount } from "./store/headcounts.ts";

/** Counts a large cluster's workers, machines and steps, so that no scrape and no doctor has to. */
export async function takeHeadcount(db: Db, cluster: string): Promise<void> {
  const now = Date.now();
  const counts = await countHeads(db, cluster, now);
  if (counts.workers.length <= MOST_KINDS_OF_WORKER) await commit(db, [saveHeadcount(db, cluster, counts, now)]);
}
