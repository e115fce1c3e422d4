import { getAccount, tryCloud } from "../clouds/accounts.ts";
import type { CloudAccount } from "../clouds/store/accounts.ts";
import type { Cluster } from "../db/clusters.ts";
import { Conflict } from "../db/lease.ts";
import type { Services } from "../db/services.ts";
import { Problem, withFlag } from "../lib/problem.ts";
import { randomHex } from "../lib/secrets/bytes.ts";
import { orCloudError } from "../providers/cloud.ts";
import { readReservedIpView } from "./account-view.ts";
import { connectTraffic } from "./accounts.ts";
import { BindingLease } from "./binding-lease.ts";
import { busyProblem, dropBinding, getBinding, refuseIfBusy, saveBinding } from "./bindings.ts";
import { type AddressPass, describeFailures, displacing, NO_RENEWAL, restoreAddresses } from "./external-addresses.ts";
import type { BindingKey } from "./rules/binding.ts";
import { staticAddressOf } from "./rules/displacement.ts";
import { initialState, isWithStranger, type ReservedIp, recognise } from "./rules/reserved-ip.ts";
import type { Binding } from "./store/bindings.ts";
import { openPass } from "./sync-reserved-ip.ts";

export function reservedIpKey(cluster: string): BindingKey<"ReservedIP"> {
  return { cluster, kind: "ReservedIP", name: "" };
}

export interface ReservedIpRequest {
  provider: string;
  address: string;
}

/** Repeating `auto` must not allocate again. */
export function isAsSaved(before: Binding<"ReservedIP">, { provider, address }: ReservedIpRequest): boolean {
  return before.account === provider && (address === "auto" || before.state.address === address);
}

export async function checkReservedIp({ keyring }: Services, account: CloudAccount, address: string): Promise<void> {
  const isAuto = address === "auto";
  const sought = { address: isAuto ? null : address, tag: null, machines: [] };
  const ips = await tryCloud(connectTraffic(keyring, account).then((cloud) => cloud.reservedIps().list(sought)));
  if (!isAuto && !ips.some((ip) => ip.address === address)) {
    throw new Problem(
      "unknown_address",
      `Account ${account.name} has no reserved IP ${address} that a machine could take as its external address. Reserve one, or use auto.`,
    );
  }
}

export async function saveReservedIp(
  services: Services,
  cluster: string,
  request: ReservedIpRequest,
): Promise<Binding<"ReservedIP">> {
  const { provider, address } = request;
  const isAuto = address === "auto";
  const account = await getAccount(services.db, cluster, provider);
  await checkReservedIp(services, account, address);
  return saveBinding(services.db, reservedIpKey(cluster), account, (before) => {
    const evidence = { account: provider, address, previous: before?.state.address ?? null };
    if (before && isAsSaved(before, request)) return { ...before, evidence };
    const tag = isAuto ? `rollcall-${cluster.slice(0, 40)}-${randomHex(6)}` : null;
    const displaced = before?.account === provider ? before.state.displaced : [];
    return { spec: { tag }, state: initialState(isAuto ? null : address, displaced), evidence };
  });
}

const refusal = (why: string): Problem => new Problem("release_refused", `Nothing was released: ${why}.`);

/** A failover cannot wait for the holder's sake, but a release can. */
async function refuseToStrand({ lease, view, cloud, ips }: AddressPass, { machine, address }: ReservedIp) {
  const holder = view.nodes.find((node) => node.machine === machine);
  if (!holder || (await cloud.uplinks?.read(holder.machine, address))?.renewal !== "never") return;
  const owed = lease.row.state.displaced.find((one) => one.machine === machine);
  if (owed?.external === null || staticAddressOf(owed, ips)) return;
  const cure = "Give it a static address of its own in place of this one, and release again";
  throw refusal(`${holder.name} would lose its external address, since ${NO_RENEWAL}. ${cure}`);
}

async function release(pass: AddressPass, ip: ReservedIp): Promise<void> {
  const failure = await orCloudError(displacing(pass, ip, undefined, () => pass.cloud.release(ip)));
  if (failure?.retryAfterSeconds) throw failure;
  const { failures } = await restoreAddresses(pass, failure ? {} : { vacated: ip.machine });
  if (failure) throw failure;
  if (failures.length === 0) return;
  const sentence = (flag: string): string =>
    `${ip.address} was released, but ${describeFailures(failures)}. ` +
    `Rollcall keeps trying. Once that is mended, delete the reserved IP without ${flag}.`;
  throw new Problem("cloud_unreachable", withFlag("release", sentence));
}

/** Gives the address back to its cloud. Nothing else in Rollcall does. */
export async function releaseReservedIp(services: Services, cluster: Cluster): Promise<Binding<"ReservedIP">> {
  const { db } = services;
  const binding = await getBinding(db, reservedIpKey(cluster.name));
  refuseIfBusy(binding);
  if (cluster.paused) throw refusal("the cluster is paused");
  const view = await readReservedIpView(db, cluster, binding);
  if (!view) throw busyProblem(binding);

  const lease = new BindingLease(db, cluster, binding);
  const pass = await tryCloud(openPass(services, lease, view));
  const { ip, doubt } = recognise(pass.ips, binding.spec, binding.state, view.now);
  if (doubt) {
    const sentence = (flag: string): string =>
      `Nothing was released: ${doubt}. Without ${flag}, Rollcall only forgets the address.`;
    throw new Problem("release_refused", withFlag("release", sentence));
  }
  if (ip && isWithStranger(ip, binding.state, view)) {
    throw refusal(`${ip.address} is attached to something that is not a control-plane node of this cluster`);
  }
  if (ip) await tryCloud(refuseToStrand(pass, ip));

  try {
    await lease.intend();
    if (ip) await tryCloud(release(pass, ip));
  } catch (error) {
    if (error instanceof Conflict) throw busyProblem(binding);
    await lease.release();
    throw error;
  }
  const message = ip
    ? `Released the reserved IP ${ip.address}.`
    : "No reserved IP had been allocated, and now none will be.";
  const evidence = { account: binding.account, address: ip?.address ?? null, displaced: lease.row.state.displaced };
  if (await dropBinding(db, lease.row, { reason: "ReservedIPReleased", message, evidence })) return binding;
  throw busyProblem(binding);
}
