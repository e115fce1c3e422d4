import { machineIdIn } from "../clouds/accounts.ts";
import { findCloudAccount } from "../clouds/store/accounts.ts";
import type { Cluster } from "../db/clusters.ts";
import { setConditions } from "../db/conditions.ts";
import type { Db } from "../db/db.ts";
import { Conflict } from "../db/lease.ts";
import type { Services } from "../db/services.ts";
import { hostPort } from "../lib/addresses.ts";
import type { NodeRef } from "../lib/events.ts";
import type { ApiserverEntry } from "../nodes/rules/publication.ts";
import type { Node } from "../nodes/store/nodes.ts";
import { providers } from "../providers/index.ts";
import { readReservedIpView, runOnAccount } from "./account-view.ts";
import { BindingLease, isBusy } from "./binding-lease.ts";
import { reservedIpKey } from "./reserved-ip.ts";
import { initWaits } from "./rules/reserved-ip.ts";
import { type Binding, findBinding, isOfKind, listBindings } from "./store/bindings.ts";
import { syncReservedIp } from "./sync-reserved-ip.ts";

/** The reserved IP and the DNS name, for the apiservers' certificates. */
export function namesIn(bindings: Binding[]): string[] {
  return bindings.flatMap((binding) => {
    if (isOfKind(binding, "ReservedIP")) return binding.state.address ?? [];
    return isOfKind(binding, "DNS") ? binding.spec.name : [];
  });
}

export async function certificateNames(db: Db, clusterName: string): Promise<string[]> {
  return namesIn(await listBindings(db, clusterName));
}

/** The reserved IP and the DNS name as URLs, each only if it leads to a published apiserver, whose port it then has. */
export async function stableUrls(db: Db, clusterName: string, published: ApiserverEntry[]): Promise<string[]> {
  const urlAt = (host: string | null, entry: ApiserverEntry | undefined): string[] =>
    host && entry ? [`https://${hostPort(host, Number(new URL(entry.url).port || 443))}`] : [];
  return (await listBindings(db, clusterName)).flatMap((binding) => {
    if (isOfKind(binding, "ReservedIP")) {
      const { address, holder } = binding.state;
      const entry = published.find(({ nodeId }) => nodeId === holder?.id);
      return urlAt(address, entry);
    }
    return isOfKind(binding, "DNS") && binding.state.addresses.length > 0 ? urlAt(binding.spec.name, published[0]) : [];
  });
}

async function recordSkip(db: Db, cluster: string, node: NodeRef, account: string | null): Promise<void> {
  const message = `${node.name} runs init without the reserved IP, since account ${account} does not cover its providerID.`;
  const event = { reason: "ReservedIPSkipped", node, message, evidence: { account } } as const;
  await setConditions(db, cluster, [{ subject: "traffic-init", state: node.id, event }], Date.now());
}

/**
 * Puts the reserved IP on the node that is about to run `kubeadm init`, and returns why init should wait, if it should.
 * Ask for `certificateNames` afterwards: an `auto` address is allocated here.
 */
export async function attachBeforeInit(
  services: Services,
  cluster: Cluster,
  node: NodeRef,
): Promise<string | undefined> {
  const { db } = services;
  const binding = await findBinding(db, reservedIpKey(cluster.name));
  if (!binding) return undefined;
  const { state } = binding;
  const isRepeat = state.init?.nodeId === node.id;
  if (isRepeat && !initWaits(state, binding.refused, Date.now())) return undefined;
  if (cluster.paused) return "The cluster is paused, so its reserved IP cannot be attached.";

  const view = await readReservedIpView(db, cluster, binding);
  if (!view?.nodes.some(({ id }) => id === node.id)) {
    await recordSkip(db, cluster.name, node, binding.account);
    return undefined;
  }

  const underWay = "The reserved IP is being attached.";
  if (isBusy(binding, Date.now())) return underWay;
  const lease = new BindingLease(db, cluster, binding);
  try {
    // Written down, so that the cron carries on with it and keeps the address there until an apiserver is up.
    if (!isRepeat)
      await lease.write({ state: { ...state, init: { nodeId: node.id, since: Date.now() } }, refused: false });
  } catch (error) {
    if (error instanceof Conflict) return underWay;
    throw error;
  }
  const conditions = await runOnAccount(services, view, lease, !isRepeat, () => syncReservedIp(services, lease, view));
  await setConditions(db, cluster.name, conditions, Date.now());

  const { refused, lastError } = lease.row;
  if (!initWaits(lease.row.state, refused, Date.now())) return undefined;
  return lastError ? `The reserved IP is not attached yet: ${lastError}.` : underWay;
}

/** Every node that could be given the address carries it, so that a move needs nothing of the guest. */
export async function addressesToConfigure(
  db: Db,
  clusterName: string,
  node: Pick<Node, "role" | "providerId">,
): Promise<string[]> {
  if (node.role !== "control-plane" || node.providerId === null) return [];
  const binding = await findBinding(db, reservedIpKey(clusterName));
  if (!binding?.account || binding.state.address === null) return [];
  const account = await findCloudAccount(db, clusterName, binding.account);
  if (!account || !providers[account.type].traffic?.guestConfiguresAddress) return [];
  return machineIdIn(account, node.providerId) === undefined ? [] : [binding.state.address];
}
