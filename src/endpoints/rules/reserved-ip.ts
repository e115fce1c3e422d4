import type { NodeRef } from "../../lib/events.ts";
import { graceMs, isHeartbeating, statusOf } from "../../nodes/rules/health.ts";
import { type Candidate, type Candidates, servesApi } from "./candidates.ts";
import type { Displaced } from "./displacement.ts";

/** How long an allocation that got no answer is given to show up in the cloud's list. */
const ALLOCATION_SETTLES_MS = 3 * 60_000;
/** How long `kubeadm init` waits for a cloud that is failing. */
const INIT_PATIENCE_MS = 10 * 60_000;

/** An address, as its cloud shows it. */
export interface ReservedIp {
  address: string;
  /** What the cloud's API calls it. */
  handle: string;
  /** Null on a cloud where addresses take neither a name nor a tag. */
  tag: string | null;
  /** What it is attached to, which need not be a machine of the cluster. */
  machine: string | null;
  /** The cloud is still carrying out a change to it. */
  changing?: boolean | undefined;
  /** GCE's network tier, which attaching must repeat. */
  tier?: string | undefined;
}

export interface ReservedIpSpec {
  /** What an address that Rollcall allocates is tagged with. Null when the admin named one. */
  tag: string | null;
}

export interface ReservedIpState {
  /** Once set it never changes: it is in certificates. */
  address: string | null;
  /** An allocation whose outcome is not known, and the addresses that the account had before it. */
  attempt: { at: number; known: string[] } | null;
  holder: (NodeRef & { since: number }) | null;
  /** The cluster's machines that had the address last or were offered it. It is taken from no stranger. */
  entrusted: string[];
  /** Nodes that the cloud would not attach it to. The others are tried first. */
  passedOver: string[];
  /** Since when the holder has been heartbeating without a ready apiserver. */
  ailingSince: number | null;
  /** The node that is about to run `kubeadm init`, until some apiserver is healthy. */
  init: { nodeId: string; since: number } | null;
  /** The machines whose own external address it has taken the place of, until they have one again. */
  displaced: Displaced[];
}

export function initialState(address: string | null, displaced: Displaced[] = []): ReservedIpState {
  return {
    address,
    attempt: null,
    holder: null,
    entrusted: [],
    passedOver: [],
    ailingSince: null,
    init: null,
    displaced,
  };
}

/** `doubt` says why the address is neither known nor safe to allocate. With neither field, it is safe. */
export type Recognition = { ip?: ReservedIp; doubt?: string };

/** Picks the cluster's address out of the account's. */
export function recognise(
  ips: ReservedIp[],
  { tag }: ReservedIpSpec,
  state: ReservedIpState,
  now: number,
): Recognition {
  const { address, attempt, entrusted } = state;
  const ip = ips.find((found) => (address === null ? tag !== null && found.tag === tag : found.address === address));
  if (ip) return { ip };
  if (address !== null) return { doubt: `the account no longer has ${address}` };
  if (attempt === null) return {};

  const appeared = ips.filter((found) => found.tag === null && !attempt.known.includes(found.address));
  const onOwnMachine = appeared.find(({ machine }) => machine !== null && entrusted.includes(machine));
  if (onOwnMachine) return { ip: onOwnMachine };
  const loose = appeared.find(({ machine }) => machine === null);
  if (loose) return { doubt: `an allocation got no answer, and ${loose.address} may be its result. If it is, name it` };
  return now - attempt.at < ALLOCATION_SETTLES_MS ? { doubt: "an allocation got no answer, and may yet show up" } : {};
}

export function holderOf(ip: ReservedIp | undefined, { nodes }: Candidates): Candidate | undefined {
  return nodes.find((node) => node.role === "control-plane" && node.machine === ip?.machine);
}

export function isWithStranger(ip: ReservedIp, state: ReservedIpState, candidates: Candidates): boolean {
  return ip.machine !== null && !holderOf(ip, candidates) && !state.entrusted.includes(ip.machine);
}

/** The state, brought up to date with who has the address now. */
export function observe(state: ReservedIpState, ip: ReservedIp | undefined, candidates: Candidates): ReservedIpState {
  const { nodes, policy, now } = candidates;
  const holder = holderOf(ip, candidates);
  const isAiling = holder !== undefined && isHeartbeating(holder, policy, now) && !holder.apiserverReady;
  const seen = {
    ...state,
    ...(ip && { address: ip.address, attempt: null }),
    init: nodes.some((node) => servesApi(node, candidates)) ? null : state.init,
    ailingSince: isAiling ? (state.ailingSince ?? now) : null,
  };
  if (!holder) return { ...seen, holder: null };
  if (holder.id === state.holder?.id) return seen;
  const tenure = { id: holder.id, name: holder.name, since: now };
  return { ...seen, holder: tenure, entrusted: [holder.machine], passedOver: [], ailingSince: isAiling ? now : null };
}

/** Whether a holder that is not serving keeps the address for now. This is what stops it flapping. */
function isGivenTime(holder: Candidate, state: ReservedIpState, { policy, excused, now }: Candidates): boolean {
  const status = statusOf(holder, policy, now);
  if (status === "Stopped" || holder.isFenced) return false;
  if (now - (state.holder?.since ?? 0) < policy.goneAfterSeconds * 1000) return true;
  if (status === "Unknown") return excused.has(holder.id);
  return now - (state.ailingSince ?? now) < graceMs(holder.intervalSeconds, policy);
}

/** The node to attach the address to, or nothing if it should stay as it is. `state` is as `observe` left it. */
export function chooseHolder(
  ip: ReservedIp | undefined,
  state: ReservedIpState,
  candidates: Candidates,
): Candidate | undefined {
  const { nodes, policy, now } = candidates;
  const holder = holderOf(ip, candidates);
  const healthy = nodes.filter((node) => servesApi(node, candidates));
  if (healthy.length === 0) {
    const founder = nodes.find((node) => node.id === state.init?.nodeId);
    if (!founder || founder === holder) return undefined;
    // An attachment that broke off half way can be the very reason for its silence.
    return isHeartbeating(founder, policy, now) || ip?.machine === null ? founder : undefined;
  }
  if (holder && (healthy.includes(holder) || isGivenTime(holder, state, candidates))) return undefined;
  const rank = (node: Candidate): number => state.passedOver.indexOf(node.id);
  return healthy.toSorted((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1))[0];
}

/** Notes that the address is about to be offered to a node, which goes to the back of the queue in case that fails. */
export function offerTo(target: Candidate, state: ReservedIpState, { nodes }: Candidates): ReservedIpState {
  const others = state.passedOver.filter((id) => id !== target.id && nodes.some((node) => node.id === id));
  return {
    ...state,
    entrusted: [...new Set([...state.entrusted, target.machine])],
    passedOver: [...others, target.id],
  };
}

/** Whether init has anything left to wait for. A cluster without its reserved IP is better than no cluster. */
export function initWaits({ init, holder }: ReservedIpState, refused: boolean, now: number): boolean {
  return init !== null && holder?.id !== init.nodeId && !refused && now - init.since < INIT_PATIENCE_MS;
}
