import { applyInBatches } from "../db/batches.ts";
import type { Cluster } from "../db/clusters.ts";
import { setConditions } from "../db/conditions.ts";
import { commit } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { DISRUPTION_SUBJECT } from "./disruption.ts";
import { ring } from "./doorbell/ring.ts";
import { assessDisruption, disruptionEvent } from "./rules/disruption.ts";
import { isSilent, statusOf, transitionEvent } from "./rules/health.ts";
import { hasLongInterval, leaseStateOf } from "./rules/long-interval.ts";
import { sampleStart } from "./rules/readiness.ts";
import { recordReadiness } from "./store/readiness.ts";
import { hasMachine, readRecords, setAnnouncedStatuses, writeOff } from "./store/roll.ts";

/** Announces changes of status. Reads work status out for themselves, so a missed sweep delays only the events. */
export async function sweepHealth(services: Services, { name, policy }: Cluster): Promise<{ onRoll: number }> {
  const { db } = services;
  const now = Date.now();
  const records = await readRecords(db, name);
  const roll = records.filter(hasMachine);

  const judged = roll.map((node) => ({ node, status: statusOf(node, policy, now) }));
  const changes = judged.filter(({ node, status }) => status !== node.announcedStatus);
  const disruption = assessDisruption(roll, policy, now);
  const newlyWrittenOff = roll.filter((node) => !node.writtenOff && disruption.writtenOff.has(node.id));

  await applyInBatches(db, changes, (batch) => {
    const events = batch.map(({ node, status }) =>
      transitionEvent(node, node.announcedStatus, status, leaseStateOf(node)),
    );
    return [...setAnnouncedStatuses(db, batch), ...insertEvents(db, name, events, now)];
  });
  await applyInBatches(db, newlyWrittenOff, (batch) => writeOff(db, batch));
  const state = disruption.cause === null ? "" : "disrupted";
  await setConditions(db, name, [{ subject: DISRUPTION_SUBJECT, state, event: disruptionEvent(disruption) }], now);
  const ready = judged.filter(({ status }) => status === "Ready").length;
  if (roll.length > 0)
    await commit(db, [recordReadiness(db, name, { at: sampleStart(now), ready, nodes: roll.length })]);

  // An agent may be resting for longer than the records say, as after a restore of the database, or be unknown to them.
  const fallenSilent = changes.filter(({ node }) => isSilent(node, policy, now)).map(({ node }) => node.id);
  const calledGone = roll.filter((node) => hasLongInterval(node) && node.cloud?.goneSince != null).map(({ id }) => id);
  await ring(services, name, disruption.cause === "justResumed" ? "all" : [...fallenSilent, ...calledGone]);
  return { onRoll: records.length };
}
