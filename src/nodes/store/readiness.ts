import { eq, sql } from "drizzle-orm";
import { type Db, type Statement, unlessClusterGone } from "../../db/db.ts";
import { readiness } from "../../db/history-schema.ts";
import { prepared } from "../../db/prepared.ts";
import { type ReadinessSample, SAMPLE_MS, SAMPLES_PER_DAY } from "../rules/readiness.ts";

const upsertSample = prepared(["cluster", "slot", "sample"], (db, { cluster, slot, sample }) => {
  const [old, fresh] = [sql`samples -> ('$."' || ${slot} || '"')`, sql`${sample}`];
  const notReadyIn = (one: typeof old) => sql`(${one} ->> 2) - (${one} ->> 1)`;
  return db
    .insert(readiness)
    .values({ cluster, samples: sql`json_object(${slot}, json(${sample}))` })
    .onConflictDoUpdate({
      target: readiness.cluster,
      set: { samples: sql`json_patch(samples, excluded.samples)` },
      setWhere: sql`${old} ->> 0 is not ${fresh} ->> 0 or (${old} != ${fresh} and ${notReadyIn(fresh)} >= ${notReadyIn(old)})`,
    });
});

/** It writes only if the ten minutes are new, or the count is no better and not the same. */
export function recordReadiness(db: Db, cluster: string, { at, ready, nodes }: ReadinessSample): Statement {
  const slot = String((at / SAMPLE_MS) % SAMPLES_PER_DAY);
  return unlessClusterGone(cluster, upsertSample(db, { cluster, slot, sample: JSON.stringify([at, ready, nodes]) }));
}

/** For a batch. */
export const selectReadiness = prepared(["cluster"], (db, { cluster }) =>
  db.select().from(readiness).where(eq(readiness.cluster, cluster)),
);

export function toSamples([row]: (typeof readiness.$inferSelect)[]): ReadinessSample[] {
  return Object.values(row?.samples ?? {}).map(([at, ready, nodes]) => ({ at, ready, nodes }));
}
