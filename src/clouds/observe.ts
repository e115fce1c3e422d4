import { setConditions } from "../db/conditions.ts";
import { commit } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import { backoffSeconds } from "../lib/backoff.ts";
import type { Condition, EventDraft } from "../lib/events.ts";
import { limits } from "../lib/limits.ts";
import { type Answer, isShown, type Observation } from "../nodes/rules/cloud-record.ts";
import type { RollEntry } from "../nodes/store/roll.ts";
import { CloudError, orCloudError } from "../providers/cloud.ts";
import { providers } from "../providers/index.ts";
import { connectAccount, scopeOf } from "./accounts.ts";
import { ask, type CheckResult, type MachineCheck } from "./ask.ts";
import { isFullCheckDue, needsCheck, seenOrInherited, wasSeenIn } from "./rules/lookups.ts";
import { type CloudAccount, updateCloudAccount } from "./store/accounts.ts";

interface Trouble {
  /** The account as a whole failed. */
  halt?: CloudError | undefined;
  /** Only a part of the cloud did. */
  outage?: CloudError | undefined;
}

function accountEvent({ name }: CloudAccount, { halt, outage }: Trouble): EventDraft {
  const failure = halt ?? outage;
  const evidence = { account: name, error: failure?.message ?? null };
  if (!failure) return { reason: "CloudRecovered", message: `Cloud account ${name} answers again.`, evidence };
  const message = halt
    ? `Cloud account ${name} gave no usable answer (${failure.message}). Its nodes are kept.`
    : `Cloud account ${name} answers for only some machines (${failure.message}). The others' nodes are kept.`;
  return { reason: "CloudUnavailable", message, evidence };
}

/** Then the account's name. */
export const CREDENTIAL_SUBJECT = "cloud-credential/";

/** Another kind of failure says nothing of the credentials, either way. */
function credentialConditions({ name }: CloudAccount, { halt }: Trouble): Condition[] {
  const subject = CREDENTIAL_SUBJECT + name;
  if (!halt) return [{ subject, state: "" }];
  if (halt.fault !== "refused") return [];
  const message = `The cloud refuses the credentials of account ${name} (${halt.message}). No dead machine is replaced meanwhile.`;
  const evidence = { account: name, error: halt.message };
  return [{ subject, state: "refused", event: { reason: "CloudCredentialRefused", message, evidence } }];
}

async function recordOutcome(
  { db }: Services,
  account: CloudAccount,
  { halt, outage }: Trouble,
  learned: Partial<CloudAccount>,
): Promise<void> {
  const now = Date.now();
  const failure = halt ?? outage;
  // Backing off from one zone's outage would hold up the others.
  const failures = halt ? account.failures + 1 : 0;
  const change = {
    ...learned,
    failures,
    lastError: failure?.message ?? null,
    backoffUntil: halt ? now + backoffSeconds(failures, limits.cloudBackoff) * 1000 : null,
    // Never cleared: it runs out by itself, and the traffic reconciler may have set it meanwhile.
    ...(failure?.retryAfterSeconds && { throttledUntil: now + failure.retryAfterSeconds * 1000 }),
  };
  if (JSON.stringify({ ...account, ...change }) !== JSON.stringify(account)) {
    await commit(db, [updateCloudAccount(db, account, change)]);
  }
  const condition = { subject: `cloud/${account.name}`, state: failure ? "failing" : "" };
  const event = accountEvent(account, { halt, outage });
  await setConditions(db, account.cluster, [{ ...condition, event }, ...credentialConditions(account, { halt })], now);
}

/** One call, whose outcome is recorded as a check's would be. It says nothing of a part of the cloud, nor of any node. */
export async function probeAccount(services: Services, account: CloudAccount): Promise<void> {
  if (Date.now() < (account.throttledUntil ?? 0)) return;
  const answer = await orCloudError(connectAccount(services.keyring, account).then((cloud) => cloud.showsAnyMachine()));
  // With no survey on record, the next pass asks again, and so sees the cure.
  if (answer instanceof CloudError)
    await recordOutcome(services, account, { halt: answer }, { lastFullSurveyAt: null });
  else if (account.failures > 0) await recordOutcome(services, account, {}, {});
}

async function consult(services: Services, check: MachineCheck, result: CheckResult): Promise<void> {
  const { account, cluster, covered, about, now } = check;
  const notBefore = Math.max(account.throttledUntil ?? 0, about === "all" ? 0 : (account.backoffUntil ?? 0));
  const isFull = about === "all" || (about === "due" && isFullCheckDue(account.lastFullSurveyAt, now));
  const isDue = (node: RollEntry): boolean =>
    about === "due" ? needsCheck(node, result.scope, cluster.policy, now) : node === about;
  const asked = isFull ? covered : covered.filter(isDue);
  if (asked.length === 0 || now < notBefore) return;

  const trouble: Trouble = {};
  try {
    trouble.outage = await ask(await connectAccount(services.keyring, account), check, asked, result);
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    trouble.halt = error;
  }
  const lastFullSurveyAt = isFull && !trouble.halt && !trouble.outage ? now : account.lastFullSurveyAt;
  await recordOutcome(services, account, trouble, { identity: result.scope.identity, lastFullSurveyAt });
}

/** Asks one account about its machines. Every covered node gets an observation: `unknown`, if nothing better. */
export async function observeMachines(services: Services, check: MachineCheck): Promise<Map<RollEntry, Observation>> {
  const { account, covered } = check;
  const result: CheckResult = { scope: scopeOf(account), answers: new Map(), scopeIsEmpty: false };
  await consult(services, check, result);

  const { scope, answers, scopeIsEmpty } = result;
  const answerFor = (node: RollEntry): Answer => answers.get(node) ?? "unknown";
  const shown = covered.filter((node) => isShown(answerFor(node)));
  const seen = seenOrInherited(covered, shown, scope);
  const shared = {
    account: account.name,
    scope,
    reusesIds: providers[account.type].reusesIds,
    vanishedTogether: scopeIsEmpty ? covered.filter((node) => wasSeenIn(node, scope)).length : 0,
    askedAt: check.now,
    answeredAt: Date.now(),
  };
  return new Map(covered.map((node) => [node, { ...shared, answer: answerFor(node), seenInScope: seen.has(node) }]));
}
