import { getAccount } from "../clouds/accounts.ts";
import type { CloudAccount } from "../clouds/store/accounts.ts";
import type { NodeSettings } from "../clusters/rules/kubeadm-settings.ts";
import { type Cluster, getCluster } from "../db/clusters.ts";
import { commit, type Db, type Statement, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Labels } from "../lib/labels.ts";
import { limits } from "../lib/limits.ts";
import type { Role } from "../lib/names.ts";
import { differs, withSortedKeys } from "../lib/objects.ts";
import { Problem } from "../lib/problem.ts";
import { mintJoinToken } from "../lib/secrets/bearer.ts";
import { sha256, utf8 } from "../lib/secrets/bytes.ts";
import { describeIssues } from "../lib/shape.ts";
import type { Template } from "../providers/rules/fleet.ts";
import { findPool, startEdit, writesOf } from "./edit.ts";
import { fleetOf, userDataOf } from "./fleets.ts";
import { CONFIRMED, DEFAULT_JOIN_SECONDS, initialState, type Pool, type PoolSpec } from "./rules/pool.ts";
import { insertPool, readPools, requireAccountOfType, type StoredPool } from "./store.ts";

/** An omitted field is left as it is, and null puts back its default. */
export interface PoolPatch {
  provider?: string | undefined;
  role?: Role | undefined;
  count?: number | undefined;
  template?: Template | undefined;
  zones?: string[] | null | undefined;
  labels?: Labels | null | undefined;
  agentSettings?: Record<string, string> | null | undefined;
  kubeadm?: NodeSettings | null | undefined;
  url?: string | null | undefined;
  joinTimeoutSeconds?: number | null | undefined;
  replaceUnhealthyAfterSeconds?: number | null | undefined;
}

export type Settings = Pick<Pool, "account" | "spec">;

function patched<T>(given: T | null | undefined, before: T | undefined, byDefault: T): T {
  return given === undefined ? (before ?? byDefault) : (given ?? byDefault);
}

export async function patchPool(before: Settings | undefined, patch: PoolPatch, reachedAt: string): Promise<Settings> {
  const old = before?.spec;
  const { provider: account = before?.account, role = old?.role, count = old?.count } = patch;
  const template = patch.template ?? old?.blueprint.template;
  if (account === undefined || role === undefined || count === undefined || template === undefined) {
    throw new Problem("invalid_request", "A new machine pool needs a provider, a role, a count and a template.");
  }
  const parts = {
    template,
    labels: patched(patch.labels, old?.blueprint.labels, {}),
    agentSettings: patched(patch.agentSettings, old?.blueprint.agentSettings, {}),
    kubeadm: patched(patch.kubeadm, old?.blueprint.kubeadm, {}),
  };
  const digest = (await sha256(JSON.stringify(withSortedKeys(parts)))).slice(0, 16);
  const spec: PoolSpec = {
    role,
    count,
    zones: patched(patch.zones, old?.zones, []),
    blueprint: digest === old?.blueprint.digest ? old.blueprint : { ...parts, digest },
    url: patched(patch.url, old?.url, null),
    reachedAt,
    joinTimeoutSeconds: patched(patch.joinTimeoutSeconds, old?.joinTimeoutSeconds, DEFAULT_JOIN_SECONDS),
    replaceUnhealthyAfterSeconds: patched(patch.replaceUnhealthyAfterSeconds, old?.replaceUnhealthyAfterSeconds, null),
  };
  return { account, spec };
}

function checkCount({ role, count }: PoolSpec): void {
  if (role === "worker" || (count % 2 === 1 && count <= limits.controlPlanesPerPool)) return;
  throw new Problem(
    "invalid_request",
    `A control-plane pool needs an odd count up to ${limits.controlPlanesPerPool}, and ${count} is not one. ` +
      "An even number of etcd members survives no more failures than one fewer.",
  );
}

function checkTemplate(cluster: Cluster, account: Pick<CloudAccount, "name" | "type">, spec: PoolSpec): void {
  const fleet = fleetOf(account);
  const parsed = fleet.template.safeParse(spec.blueprint.template);
  if (!parsed.success) {
    throw new Problem(
      "invalid_template",
      `This is not a template for ${account.type}: ${describeIssues(parsed.error)}`,
    );
  }
  const { length } = utf8(userDataOf(fleet, cluster, spec, spec.blueprint, mintJoinToken().token));
  if (length <= fleet.userDataBytes) return;
  throw new Problem(
    "invalid_template",
    `With the agent's part the user-data has ${length} bytes, and ${account.type} takes ${fleet.userDataBytes}.`,
  );
}

function checkChange({ pool, machines }: StoredPool, { account, spec }: Settings): void {
  if (pool.state.ending) throw new Problem("cannot_change_machines", `Machine pool ${pool.name} is being deleted.`);
  if (machines.length === 0 || (account === pool.account && spec.role === pool.spec.role)) return;
  throw new Problem(
    "machine_pool_not_empty",
    `Machine pool ${pool.name} has machines, so its provider and role cannot change. Make another pool, and then delete this one.`,
  );
}

/** Refuses what cannot be saved. `others` is how many more pools the cluster has. */
export function checkPool(
  cluster: Cluster,
  account: Pick<CloudAccount, "name" | "type">,
  before: StoredPool | undefined,
  settings: Settings,
  others: number,
): void {
  if (others >= limits.machinePoolsPerCluster) {
    throw new Problem("invalid_request", `A cluster may have ${limits.machinePoolsPerCluster} machine pools.`);
  }
  checkCount(settings.spec);
  checkTemplate(cluster, account, settings.spec);
  if (before) checkChange(before, settings);
}

export function poolWarnings(
  { bootstrap }: Cluster,
  { url, reachedAt, replaceUnhealthyAfterSeconds }: PoolSpec,
): string[] {
  const isLoopback = /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url ?? reachedAt).hostname);
  return [
    isLoopback && `Machines would look for Rollcall at ${url ?? reachedAt}, which is themselves. Set the pool's url.`,
    bootstrap === "none" &&
      replaceUnhealthyAfterSeconds !== null &&
      "The cluster's bootstrap is none, so Kubernetes never confirms that a machine is unwell, and none is replaced for it.",
  ].filter((warning) => warning !== false);
}

/** A change ends a halt. A template that no running machine would be replaced for needs no rollout. */
function changeWrites(db: Db, before: StoredPool, settings: Settings): Statement[] {
  const edit = startEdit(before);
  const { state } = Object.assign(edit.pool, settings);
  const { blueprint } = settings.spec;
  Object.assign(state, CONFIRMED);
  if (blueprint.digest !== state.trial?.digest) state.trial = null;
  if (!before.machines.some(({ phase }) => phase === "Running"))
    Object.assign(state, { proven: blueprint, trial: null });
  return writesOf(db, before, edit);
}

export function savePool(
  db: Db,
  clusterName: string,
  name: string,
  patch: PoolPatch,
  reachedAt: string,
): Promise<true> {
  return untilCommitted(async () => {
    const [cluster, pools] = await Promise.all([getCluster(db, clusterName), readPools(db, clusterName)]);
    const before = findPool(pools, name);
    const settings = await patchPool(before?.pool, patch, reachedAt);
    const account = await getAccount(db, clusterName, settings.account);
    checkPool(cluster, account, before, settings, pools.length - Number(before !== undefined));
    if (before && !differs(before.pool, { ...before.pool, ...settings })) return true;

    const { role, count, blueprint } = settings.spec;
    const pool: Pool = { cluster: clusterName, name, ...settings, state: initialState(blueprint), revision: "" };
    // The template is left out, since its user-data may hold secrets.
    const evidence = { pool: name, provider: account.name, role, count, templateDigest: blueprint.digest };
    const message = `Saved machine pool ${name}, with a count of ${count}.`;
    const isSaved = await commit(db, [
      requireAccountOfType(db, pool, account.type),
      ...(before ? changeWrites(db, before, settings) : [insertPool(db, pool)]),
      ...insertEvents(db, clusterName, [{ reason: "MachinePoolSaved", message, evidence }], Date.now()),
    ]);
    return isSaved || undefined;
  });
}
