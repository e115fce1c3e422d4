import { applyInBatches } from "../db/batches.ts";
import { type Cluster, requireSettings } from "../db/clusters.ts";
import type { Db } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { isShown } from "../nodes/rules/cloud-record.ts";
import { judgeNode, keepEvent } from "../nodes/rules/removal.ts";
import { removeNodes } from "../nodes/store/removals.ts";
import { noteCloudAnswers, readRoll, requireUnchanged, setCloudRecords } from "../nodes/store/roll.ts";
import { type RollSample, sampleRoll } from "../nodes/store/sample.ts";
import { accountsFor, resealAccounts } from "./accounts.ts";
import type { MachineCheck } from "./ask.ts";
import { observeMachines } from "./observe.ts";
import { bestObservation, isAnswerWorthNoting } from "./rules/lookups.ts";
import { listCloudAccounts, requireAccounts } from "./store/accounts.ts";

type Subject = "due" | "all" | { id: string };

async function readRollFor(db: Db, cluster: string, subject: Subject): Promise<RollSample> {
  return typeof subject === "string"
    ? { roll: await readRoll(db, cluster), isWhole: true }
    : sampleRoll(db, cluster, subject.id);
}

/** Asks the clouds about the nodes that are due, all nodes, or one, and applies the removal rule to the answers. */
export async function checkClouds(services: Services, cluster: Cluster, subject: Subject): Promise<void> {
  const { db } = services;
  // Taken before the roll is read, so that a slow cloud cannot make a node look silent.
  const now = Date.now();
  const [{ roll, isWhole }, accounts] = await Promise.all([
    readRollFor(db, cluster.name, subject),
    listCloudAccounts(db, cluster.name),
  ]);
  const about: MachineCheck["about"] | undefined =
    typeof subject === "string" ? subject : roll.find((node) => node.id === subject.id);
  if (about === undefined) return;

  const answers = await Promise.all(
    accounts.map((account) => {
      const covered = roll.filter((node) => accountsFor(node, accounts).includes(account));
      return observeMachines(services, { cluster, account, covered, about, now });
    }),
  );

  // A sample cannot count how many machines vanished together, so an account that shows none is left to the cron.
  if (!isWhole && answers.some((observations) => [...observations.values()].some((seen) => seen.vanishedTogether > 0)))
    return;

  const judged = (typeof about === "string" ? roll : [about]).map((node) => {
    const seen = bestObservation(answers.flatMap((observations) => observations.get(node) ?? []));
    const answeredAt = seen && (isShown(seen.answer) || seen.answer === "absent") ? seen.answeredAt : null;
    return { node, answeredAt, ...judgeNode(node, seen, cluster, now) };
  });
  const removals = judged.flatMap(({ verdict, ...rest }) =>
    "remove" in verdict ? { ...rest, cause: verdict.remove } : [],
  );
  const changes = judged
    .flatMap(({ verdict, ...rest }) => ("keep" in verdict ? { ...rest, keptBecause: verdict.keep } : []))
    .filter(
      ({ node, cloud, keptBecause }) =>
        keptBecause !== node.keptBecause || JSON.stringify(cloud) !== JSON.stringify(node.cloud),
    );

  await applyInBatches(db, changes, (batch) => {
    const events = batch.flatMap(({ node, keptBecause, evidence }) =>
      keptBecause === null || keptBecause === node.keptBecause ? [] : keepEvent(node, keptBecause, evidence),
    );
    return [...setCloudRecords(db, batch), ...insertEvents(db, cluster.name, events, Date.now())];
  });
  await applyInBatches(db, removals, (batch) => {
    const condemned = batch.map(({ node }) => node);
    return [
      requireSettings(db, cluster),
      requireAccounts(db, cluster.name, accounts),
      requireUnchanged(db, "lastSeen", condemned),
      requireUnchanged(db, "cloudRevision", condemned),
      ...removeNodes(db, cluster.name, batch, Date.now()),
    ];
  });
  const written = new Set([...changes, ...removals].map(({ node }) => node));
  const unnoted = judged.filter(
    ({ node, answeredAt }) =>
      answeredAt !== null && !written.has(node) && isAnswerWorthNoting(node, cluster.policy, now),
  );
  await applyInBatches(db, unnoted, (batch) =>
    noteCloudAnswers(
      db,
      batch.map(({ node }) => node),
      now,
    ),
  );
  await resealAccounts(services, accounts);
}
