import { accountsFor, machineIdIn } from "../clouds/accounts.ts";
import { type CloudAccount, listCloudAccounts, updateCloudAccount } from "../clouds/store/accounts.ts";
import type { Cluster } from "../db/clusters.ts";
import { commit, type Db } from "../db/db.ts";
import type { Services } from "../db/services.ts";
import type { Condition } from "../lib/events.ts";
import { effectiveLabels } from "../lib/labels.ts";
import { readDisruption } from "../nodes/disruption.ts";
import { assessDisruption } from "../nodes/rules/disruption.ts";
import type { BindingLease, Report } from "./binding-lease.ts";
import type { Candidates } from "./rules/candidates.ts";
import { readCandidates } from "./store/candidates.ts";

/** A cluster as one of its cloud accounts sees it. */
export interface AccountView extends Candidates {
  cluster: Cluster;
  account: CloudAccount;
}

/** Reads the cluster once, and returns each account's view by the account's name. */
export async function readAccountViews(
  db: Db,
  cluster: Cluster,
  among: "all" | "control-plane" = "all",
): Promise<(account: string | null) => AccountView | undefined> {
  const now = Date.now();
  const [roll, accounts] = await Promise.all([
    readCandidates(db, cluster.name, among),
    listCloudAccounts(db, cluster.name),
  ]);
  const { policy } = cluster;
  const { excused } = among === "all" ? assessDisruption(roll, policy, now) : await readDisruption(db, cluster, now);
  return (name) => {
    const account = accounts.find((candidate) => candidate.name === name);
    if (!account) return undefined;
    const nodes = roll
      // A providerID that has proved wrong names somebody else's machine.
      .filter((node) => !node.cloud?.distrusted && accountsFor(node, accounts).includes(account))
      .map((node) => ({
        ...node,
        machine: machineIdIn(account, node.providerId) ?? "",
        labels: effectiveLabels(node),
      }));
    return { cluster, account, nodes, policy, excused, now };
  };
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
