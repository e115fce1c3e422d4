import type { Cluster } from "../db/clusters.ts";
import { chunks } from "../lib/chunks.ts";
import { limits } from "../lib/limits.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { type Answer, isShown, type MachineState, type Scope } from "../nodes/rules/cloud-record.ts";
import type { RollEntry } from "../nodes/store/roll.ts";
import { type Cloud, CloudError, orCloudError } from "../providers/cloud.ts";
import { providers } from "../providers/index.ts";
import { machineIdIn } from "./accounts.ts";
import { chooseLookups, chooseWitnesses, needsCheck, rotated, seenOrInherited } from "./rules/lookups.ts";
import type { CloudAccount } from "./store/accounts.ts";

export interface MachineCheck {
  cluster: Cluster;
  account: CloudAccount;
  /** The nodes that this account answers for. */
  covered: RollEntry[];
  /** `all` also overrides Rollcall's own backoff. A node asks about that node alone. */
  about: "due" | "all" | RollEntry;
  now: number;
}

export interface CheckResult {
  scope: Scope;
  answers: Map<RollEntry, Answer>;
  scopeIsEmpty: boolean;
}

const idIn = (account: CloudAccount, node: RollEntry): string => machineIdIn(account, node.providerId) ?? "";

/** One pass's lookups by id. A zone that has failed is asked no more, and the others go on. */
class Lookups {
  /** The first failure that may be one zone's alone. */
  outage: CloudError | undefined;
  readonly most: number;
  readonly #cloud: Cloud;
  readonly #account: CloudAccount;
  readonly #failedZones = new Set<string>();
  #made = 0;
  #unanswered = 0;

  constructor(cloud: Cloud, account: CloudAccount) {
    this.#cloud = cloud;
    this.#account = account;
    this.most = providers[account.type].allowsManyLookups ? limits.manyLookups.perPass : limits.lookupsPerPass;
  }

  readonly zoneOf = (node: RollEntry): string => providers[this.#account.type].zoneOf?.(node.providerId ?? "") ?? "";

  /** Throws what can only be the whole account's failure. */
  tolerate(failure: CloudError): void {
    const { fault, retryAfterSeconds } = failure;
    const isOutage = (fault === "failed" || fault === "unanswered") && retryAfterSeconds === undefined;
    if (!isOutage || !providers[this.#account.type].zoneOf) throw failure;
    this.outage ??= failure;
  }

  async get(node: RollEntry): Promise<Answer> {
    const zone = this.zoneOf(node);
    const isSpent =
      this.#made >= this.most ||
      this.#failedZones.size >= limits.failedLookupsPerPass ||
      this.#unanswered >= limits.unansweredLookupsPerPass;
    if (isSpent || this.#failedZones.has(zone)) return "unknown";
    this.#made += 1;
    const answer = await orCloudError(this.#cloud.get(idIn(this.#account, node)));
    if (!(answer instanceof CloudError)) return answer;
    this.tolerate(answer);
    this.#failedZones.add(zone);
    if (answer.fault === "unanswered") this.#unanswered += 1;
    return "unknown";
  }
}

async function identify(cloud: Cloud, account: CloudAccount): Promise<string | null> {
  // Only a shortcut to inheriting sightings, so the check goes on without it.
  const name = await cloud.identify?.().catch(() => undefined);
  return name
    ? (await sha256(JSON.stringify([account.type, account.region, account.endpoint, name]))).slice(0, 16)
    : null;
}

/** The states that the list shows, and the nodes whose absence from it would mean something. */
async function listMachines(cloud: Cloud, { account }: MachineCheck, asked: RollEntry[], result: CheckResult) {
  const byId = await cloud.list([...new Set(asked.map((node) => idIn(account, node)))]);
  result.scope.identity ??= await identify(cloud, account);

  const states = new Map<RollEntry, MachineState>();
  for (const node of asked) {
    const state = byId.get(idIn(account, node));
    if (state) states.set(node, state);
  }
  const seen = seenOrInherited(asked, [...states.keys()], result.scope);
  const unlisted = asked.filter((node) => seen.has(node) && !states.has(node));
  result.scopeIsEmpty = unlisted.length > 0 && states.size === 0 && !(await cloud.showsAnyMachine());
  return { states, unlisted };
}

/**
 * With no list, nothing else can tell a dead machine from an account that hides them all.
 * So absence counts only after the account has shown some machine in this pass.
 */
async function askWithoutList(lookups: Lookups, check: MachineCheck, asked: RollEntry[], result: CheckResult) {
  const { cluster, covered, now } = check;
  const isInDoubt = (node: RollEntry): boolean => needsCheck(node, result.scope, cluster.policy, now);
  const witnesses = chooseWitnesses(
    covered.filter((node) => !isInDoubt(node)),
    lookups.zoneOf,
  );
  let hasShownAny = false;
  for (const witness of witnesses) hasShownAny ||= isShown(await lookups.get(witness));
  for (const node of rotated(asked.filter(isInDoubt), now)) {
    const answer = await lookups.get(node);
    hasShownAny ||= isShown(answer);
    if (hasShownAny) result.answers.set(node, answer);
  }
  if (!hasShownAny) throw lookups.outage;
}

/**
 * Fills in `result` as answers arrive, so that those before a failure are kept and the rest stay unknown.
 * It throws a failure of the whole account, and returns one that left some zones answering.
 */
export async function ask(
  cloud: Cloud,
  check: MachineCheck,
  asked: RollEntry[],
  result: CheckResult,
): Promise<CloudError | undefined> {
  const { account, cluster, now } = check;
  const lookups = new Lookups(cloud, account);
  const list = await orCloudError(listMachines(cloud, check, asked, result));
  if (list instanceof CloudError) {
    lookups.tolerate(list);
    await askWithoutList(lookups, check, asked, result);
    return lookups.outage;
  }

  const due = chooseLookups(rotated(list.unlisted, now), result.scopeIsEmpty, cluster.policy, now).slice(
    0,
    lookups.most,
  );
  const chosen = new Set(due);
  for (const node of asked) {
    if (!chosen.has(node)) result.answers.set(node, list.states.get(node) ?? "unlisted");
  }
  const lookUp = async (node: RollEntry): Promise<unknown> => result.answers.set(node, await lookups.get(node));
  for (const node of due.slice(0, limits.lookupsPerPass)) await lookUp(node);
  for (const some of chunks(due.slice(limits.lookupsPerPass), limits.manyLookups.atOnce))
    await Promise.all(some.map(lookUp));
  return lookups.outage;
}
