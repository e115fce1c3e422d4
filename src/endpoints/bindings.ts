import { titleOf } from "../clouds/rules/bindings.ts";
import type { CloudAccount } from "../clouds/store/accounts.ts";
import { getCluster } from "../db/clusters.ts";
import { setConditions } from "../db/conditions.ts";
import { commit, type Db, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { EventDraft, Evidence } from "../lib/events.ts";
import { Problem } from "../lib/problem.ts";
import { randomHex } from "../lib/secrets/bytes.ts";
import { isBusy } from "./binding-lease.ts";
import { type BindingKey, type BindingKind, subjectsOf } from "./rules/binding.ts";
import { type Binding, deleteBinding, findBinding, requireAccount, writeBinding } from "./store/bindings.ts";

const NOT_FOUND = { ReservedIP: "reserved_ip_not_found", Pool: "pool_not_found", DNS: "dns_not_found" } as const;

export async function getBinding<Kind extends BindingKind>(db: Db, key: BindingKey<Kind>): Promise<Binding<Kind>> {
  const binding = await findBinding(db, key);
  if (binding) return binding;
  throw new Problem(NOT_FOUND[key.kind], `Cluster ${key.cluster} has not set up ${titleOf(key)}.`);
}

export function busyProblem(key: BindingKey): Problem {
  return new Problem("busy", `Rollcall is changing ${titleOf(key)} in its cloud just now. Try again.`, 5);
}

/** A write now would lose the result of the change that is under way. */
export function refuseIfBusy(binding: Binding | undefined): void {
  if (binding && isBusy(binding, Date.now())) throw busyProblem(binding);
}

export interface Draft<Kind extends BindingKind> extends Pick<Binding<Kind>, "spec" | "state"> {
  /** What the event shows of the binding. Never the spec itself, which may hold a sealed token. */
  evidence: Evidence;
}

export function saveBinding<Kind extends BindingKind>(
  db: Db,
  key: BindingKey<Kind>,
  account: CloudAccount | undefined,
  draftFrom: (before: Binding<Kind> | undefined) => Draft<Kind>,
): Promise<Binding<Kind>> {
  return untilCommitted(async (isRetry) => {
    if (isRetry) await getCluster(db, key.cluster);
    const before = await findBinding(db, key);
    refuseIfBusy(before);
    const { spec, state, evidence } = draftFrom(before);
    const binding: Binding<Kind> = {
      ...key,
      ...{ account: account?.name ?? null, spec, state, revision: randomHex(8), busyUntil: null },
      ...{ failures: 0, lastError: null, refused: false, backoffUntil: null, throttledUntil: null },
    };
    const event: EventDraft = { reason: `${key.kind}Saved`, message: `Saved ${titleOf(key)}.`, evidence };
    const statements = [
      ...(account ? [requireAccount(db, account)] : []),
      ...writeBinding(db, before, binding),
      ...insertEvents(db, key.cluster, [event], Date.now()),
    ];
    return (await commit(db, statements)) ? binding : undefined;
  });
}

/** False if the binding has been written since it was read. */
export async function dropBinding(db: Db, binding: Binding, event: EventDraft): Promise<boolean> {
  const now = Date.now();
  if (!(await commit(db, [...deleteBinding(db, binding), ...insertEvents(db, binding.cluster, [event], now)])))
    return false;
  const forgotten = Object.values(subjectsOf(binding)).map((subject) => ({ subject, state: "" }));
  await setConditions(db, binding.cluster, forgotten, now);
  return true;
}

/** Stops following candidates, and leaves the cloud as it is. */
export function forgetBinding<Kind extends BindingKind>(
  db: Db,
  key: BindingKey<Kind>,
  leftBehind: (binding: Binding<Kind>) => Evidence,
): Promise<Binding<Kind>> {
  return untilCommitted(async () => {
    const binding = await getBinding(db, key);
    refuseIfBusy(binding);
    const message = `Rollcall no longer manages ${titleOf(key)}, and changed nothing in its cloud.`;
    const event: EventDraft = { reason: `${key.kind}Deleted`, message, evidence: leftBehind(binding) };
    return (await dropBinding(db, binding, event)) ? binding : undefined;
  });
}
