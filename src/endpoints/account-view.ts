import { accountsFor, machineIdIn } from "../clouds/accounts.ts";
import { type CloudAccount, listCloudAccounts, updateCloudAccount } from "../clouds/store/accounts.ts";
import type { Cluster } from "../db/clusters.ts";
import { commit, type Db } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import type { Condition } from "../lib/events.ts";
import { effectiveLabels } from "../lib/labels.ts";
import { readDisruption } from "../nodes/disruption.ts";
import { assessDisruption } from "../nodes/rules/disruption.ts";
import { providers } from "../providers/index.ts";
import type { BindingLease, Report } from "./binding-lease.ts";
import type { Candidates } from "./rules/candidates.ts";
import type { Binding } from "./store/bindings.ts";
import { type CandidateRow, readAllCandidates, readSomeCandidates } from "./store/candidates.ts";

/** A cluster as one of its cloud accounts sees it. */
export interface AccountView extends Candidates {
  cluster: Cluster;
  account: CloudAccount;
}

function candidatesOf(account: CloudAccount, accounts: CloudAccount[], roll: CandidateRow[]): Candidates["nodes"] {
  return (
    roll
      // A providerID that has proved wrong names somebody else's machine.
      .filter((node) => !node.cloud?.distrusted && accountsFor(node, accounts).includes(account))
      .map((node) => ({ ...node, machine: machineIdIn(account, node.providerId) ?? "", labels: effectiveLabels(node) }))
  );
}

/** Reads the whole cluster once, and returns each account's view by the account's name. */
export async function readAccountViews(
  db: Db,
  cluster: Cluster,
): Promise<(account: string | null) => AccountView | undefined> {
  const now = Date.now();
  const [roll, accounts] = await Promise.all([
    readAllCandidates(db, cluster.name),
    listCloudAccounts(db, cluster.name),
  ]);
  const { policy } = cluster;
  const { excused } = assessDisruption(roll, policy, now);
  return (name) => {
    const account = accounts.find((candidate) => candidate.name === name);
    return account && { cluster, account, nodes: candidatesOf(account, accounts, roll), policy, excused, now };
  };
}

/** For a request. It has the control plane, and any machine that has had the reserved IP and is a worker by now. */
export async function readReservedIpView(
  db: Db,
  cluster: Cluster,
  { account: name, state }: Binding<"ReservedIP">,
): Promise<AccountView | undefined> {
  const now = Date.now();
  const accounts = await listCloudAccounts(db, cluster.name);
  const account = accounts.find((candidate) => candidate.name === name);
  if (!account) return undefined;
  const machines = new Set([...state.entrusted, ...state.displaced.map(({ machine }) => machine)]);
  const { traffic } = providers[account.type];
  const providerIds = [...machines].flatMap((machine) => traffic?.providerIdsOf?.(machine, account) ?? []);
  const [roll, { excused }] = await Promise.all([
    readSomeCandidates(db, cluster.name, providerIds),
    readDisruption(db, cluster, now),
  ]);
  return { cluster, account, nodes: candidatesOf(account, accounts, roll), policy: cluster.policy, excused, now };
}

/** A pass over a binding of a cloud account. Retry-After holds for the whole account, whichever of its users was told. */
export async function runOnAccount(
  { db }: Services,
  { account }: AccountView,
  lease: BindingLease<"Pool"> | BindingLease<"ReservedIP">,
  onDemand: boolean,
  work: () => Promise<Report>,
): Promise<Condition[]> {
  if (Date.now() < (account.throttledUntil ?? 0)) return [];
  const conditions = await lease.run(onDemand, work);
  const { throttledUntil } = lease.row;
  if (throttledUntil !== null && throttledUntil > Date.now()) {
    await commit(db, [updateCloudAccount(db, account, { throttledUntil })]);
    account.throttledUntil = throttledUntil;
  }
  return conditions;
}
