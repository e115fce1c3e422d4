import { scopeOf } from "../clouds/accounts.ts";
import { listCloudAccounts, requireAccounts, updateCloudAccount } from "../clouds/store/accounts.ts";
import { type Cluster, requireSettings } from "../db/clusters.ts";
import { commit, type Statement } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { readControlPlane, type StoredControlPlane } from "../kubeadm/control-plane.ts";
import type { StoredNode } from "../kubeadm/store.ts";
import { Problem } from "../lib/problem.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import { publishApiservers } from "../nodes/publish.ts";
import { assessDisruption } from "../nodes/rules/disruption.ts";
import { removeNodes } from "../nodes/store/removals.ts";
import { readRoll, requireUnchanged } from "../nodes/store/roll.ts";
import { CloudError, orCloudError } from "../providers/cloud.ts";
import { makeCalls } from "./calls.ts";
import { editPool, startEdit, writesOf } from "./edit.ts";
import { fleetOf } from "./fleets.ts";
import { newMachineName, tokenFor } from "./identity.ts";
import { renewToken } from "./rules/arrival.ts";
import { ask, type Vacancy } from "./rules/count.ts";
import { decide, isSettled } from "./rules/decide.ts";
import { newMachine } from "./rules/machine.ts";
import { recordOutcome } from "./rules/outcomes.ts";
import { inPhase, isHeard, nodeOf, type Pass, type PoolFacts } from "./rules/pass.ts";
import { blueprintFor } from "./rules/pool.ts";
import { type CloudView, isBelievable } from "./rules/sightings.ts";
import type { StoredPool } from "./store.ts";
import { deletePool, hasPools, readNodesOf, readPools, requireAsRead, requireNoNodeOf, saveToken } from "./store.ts";
import { Survey } from "./survey.ts";

type Facts = Omit<PoolFacts, "nodes"> & { nodes: StoredNode[]; controlPlane: StoredControlPlane };
type Occasion = Pick<Pass, "onDemand" | "isDisrupted">;

async function viewOf(survey: Survey, facts: Facts): Promise<CloudView | undefined> {
  const { state } = facts.pool;
  const view = await orCloudError(survey.view(facts));
  state.waiting = null;
  state.cloudError = view instanceof CloudError ? `Its machines could not be listed: ${view.message}.` : null;
  if (view instanceof CloudError) return undefined;
  if (isBelievable(facts, view.listed)) return view;
  state.waiting = `Account ${survey.account.name} lists none of the machines that are heartbeating, so nothing is changed.`;
  return undefined;
}

async function fill({ keyring }: Services, cluster: Cluster, pass: Pass, vacancies: Vacancy[]): Promise<void> {
  for (const vacancy of vacancies) {
    const name = await newMachineName(keyring, cluster, pass.pool.name);
    const token = await tokenFor(keyring, cluster, pass.pool.name, name);
    const machine = newMachine({ name, tokenId: token?.id ?? "", ...vacancy }, pass.now);
    pass.machines.push(machine);
    renewToken(pass, machine);
    ask(pass, machine);
  }
}

async function tokenWrites(
  { db, keyring }: Services,
  cluster: Cluster,
  before: StoredPool,
  pass: Pass,
): Promise<Statement[]> {
  const { pool, now } = pass;
  const expiries = new Map(before.machines.map(({ name, tokenExpiresAt }) => [name, tokenExpiresAt]));
  const statements: Statement[] = [];
  for (const { name, digest, tokenExpiresAt: expiresAt } of inPhase(pass, "Creating", "Booting")) {
    const token = expiresAt > (expiries.get(name) ?? 0) && (await tokenFor(keyring, cluster, pool.name, name));
    if (!token) continue;
    const { labels, kubeadm } = blueprintFor(pool, digest) ?? pool.state.proven;
    const terms = { role: pool.spec.role, labels, kubeadm, machine: name, maxUses: 1, createdAt: now, expiresAt };
    const description = `For machine ${name} of pool ${pool.name}`;
    statements.push(
      saveToken(db, { id: token.id, cluster: cluster.name, hash: await sha256(token.secret), description, ...terms }),
    );
  }
  return statements;
}

/** What must still be so for the machines that this pass deletes, and the nodes that it removes. */
function removalWrites({ db }: Services, before: StoredPool, pass: Pass): Statement[] {
  const { cluster } = pass.pool;
  const wasDeleting = new Set(before.machines.filter(({ phase }) => phase === "Deleting").map(({ name }) => name));
  const uncalled = inPhase(pass, "Deleting").filter((one) => !wasDeleting.has(one.name) && !nodeOf(pass, one));
  const removed = pass.nodes.filter((node) => pass.removals.some((removal) => removal.node === node));
  const silent = removed.filter((node) => !isHeard(pass, node));
  return [
    ...requireNoNodeOf(
      db,
      cluster,
      uncalled.map(({ tokenId }) => tokenId),
    ),
    ...(pass.pool.state.ending === "destroy" ? [] : requireAsRead(db, removed)),
    ...(silent.length > 0 ? [requireUnchanged(db, "lastSeen", silent)] : []),
    ...removeNodes(db, cluster, pass.removals, pass.now),
  ];
}

function endingWrites({ db }: Services, before: StoredPool, pass: Pass, view: CloudView | undefined): Statement[] {
  const { cluster, name, state } = pass.pool;
  if (!view || !state.ending || before.machines.length + pass.machines.length > 0) return [];
  const evidence = { pool: name, strays: state.strays };
  const event = { reason: "MachinePoolDeleted", message: `Deleted machine pool ${name}.`, evidence } as const;
  return [...deletePool(db, before.pool), ...insertEvents(db, cluster, [...pass.events, event], pass.now)];
}

async function followUp(services: Services, cluster: Cluster, survey: Survey, pass: Pass): Promise<void> {
  const { db } = services;
  const { account } = survey;
  const askedAt = Date.now();
  if (pass.removals.some(({ node }) => node.role === "control-plane")) await publishApiservers(services, cluster.name);
  const { outcomes, cloudError, retryAfterSeconds } = await makeCalls(services, cluster, survey, pass);
  const answeredAt = Date.now();
  if (retryAfterSeconds) {
    await commit(db, [updateCloudAccount(db, account, { throttledUntil: answeredAt + retryAfterSeconds * 1000 })]);
  }
  if (outcomes.length === 0) return;
  const exchange = { account: account.name, scope: scopeOf(account), askedAt, answeredAt };
  await editPool(db, cluster, pass.pool.name, (edit) => {
    for (const outcome of outcomes) recordOutcome(edit, outcome, exchange);
    edit.pool.state.cloudError = cloudError ?? edit.pool.state.cloudError;
  }).catch((error: unknown) => {
    // An admin has had the pool forgotten meanwhile.
    if (!(error instanceof Problem && error.code === "machine_pool_not_found")) throw error;
  });
}

async function runPass(
  services: Services,
  survey: Survey,
  before: StoredPool,
  facts: Facts,
  occasion: Occasion,
): Promise<void> {
  const { db } = services;
  const { cluster } = facts.controlPlane;
  const view = await viewOf(survey, facts);
  const reclaimed = (view?.unknown ?? []).flatMap(({ tokenId }) => (tokenId ? { tokenId, nodeId: null } : []));
  facts.nodes.push(...(await readNodesOf(db, cluster.name, reclaimed)));
  const { isIdempotent } = fleetOf(survey.account);
  const pass: Pass & Facts = {
    ...facts,
    ...occasion,
    isIdempotent,
    removals: [],
    orders: [],
    creations: [],
    deletions: [],
  };
  await fill(services, cluster, pass, decide(pass, view));

  const ending = endingWrites(services, before, pass, view);
  const isCalling = pass.orders.length + pass.creations.length + pass.deletions.length > 0;
  const writes = [
    ...(ending.length > 0 ? ending : writesOf(db, before, pass, isCalling)),
    ...(await tokenWrites(services, cluster, before, pass)),
    ...removalWrites(services, before, pass),
  ];
  if (writes.length === 0) return;
  const guards = [requireSettings(db, cluster), requireAccounts(db, cluster.name, [survey.account])];
  if (await commit(db, [...guards, ...writes])) await followUp(services, cluster, survey, pass);
}

/** A pass stores what it means to do before it does it. One that loses a race does nothing, and the next starts over. */
export async function reconcileMachinePools(services: Services, name: string, onDemand: boolean): Promise<void> {
  const { db, keyring } = services;
  if (!(await hasPools(db, name))) return;
  const pools = await readPools(db, name);
  const controlPlane = await readControlPlane(services, { cluster: name });
  const { cluster, now } = controlPlane;
  if (cluster.paused) return;

  const due: [StoredPool, Facts][] = [];
  for (const stored of pools) {
    const facts = { ...startEdit(stored), now, controlPlane, nodes: await readNodesOf(db, name, stored.machines) };
    if (onDemand || !isSettled(facts)) due.push([stored, facts]);
  }
  if (due.length === 0) return;

  const [accounts, roll] = await Promise.all([listCloudAccounts(db, name), readRoll(db, name)]);
  const surveys = accounts.map((account) => new Survey(keyring, cluster, account, pools));
  const occasion = { onDemand, isDisrupted: assessDisruption(roll, cluster.policy, now).cause !== null };
  for (const [stored, facts] of due) {
    const survey = surveys.find(({ account }) => account.name === stored.pool.account);
    if (survey) await runPass(services, survey, stored, facts, occasion);
  }
}
