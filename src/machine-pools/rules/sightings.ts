import { seenOrInherited } from "../../clouds/rules/lookups.ts";
import { limits } from "../../lib/limits.ts";
import { type Answer, type Scope, updateCloudRecord } from "../../nodes/rules/cloud-record.ts";
import { type JudgedNode, judgeNode } from "../../nodes/rules/removal.ts";
import { type CloudMachine, TAGS } from "../../providers/rules/fleet.ts";
import { DOUBT_MS } from "./departure.ts";
import { type Machine, newMachine } from "./machine.ts";
import type { Pass, PoolEdit, PoolFacts } from "./pass.ts";
import { announce, dropRecord, enter, isHeard, nodeOf, recordFailure } from "./pass.ts";

// What the cloud shows of a pool's machines, and what follows from that.

export interface Exchange {
  account: string;
  scope: Scope;
  askedAt: number;
  answeredAt: number;
}

export interface CloudView extends Exchange {
  /** Every machine of the cluster that the account shows. */
  listed: CloudMachine[];
  /** By id, about machines that the list left out. */
  lookups: Map<string, Answer>;
  /** By a machine's name, the cloud's words for why it has ended. */
  fates: Map<string, string>;
  /** The listed machines that no record names, and that fall to this pool. `tokenId` is set if Rollcall made the name. */
  unknown: (CloudMachine & { tokenId: string | undefined })[];
}

/** A list without any machine that is known to run is of another project, or is not whole. */
export function isBelievable(facts: PoolFacts, listed: CloudMachine[]): boolean {
  const alive = facts.machines.filter((machine) => machine.id !== null && isHeard(facts, nodeOf(facts, machine)));
  return alive.length === 0 || alive.some(({ id }) => listed.some((shown) => shown.id === id));
}

export function toLookUp(facts: PoolFacts, listed: CloudMachine[]): Machine[] {
  const ids = new Set(listed.map(({ id }) => id));
  return facts.machines
    .filter((machine) => machine.id !== null && !ids.has(machine.id) && !isHeard(facts, nodeOf(facts, machine)))
    .sort((a, b) => (a.cloud?.absentSince ?? 0) - (b.cloud?.absentSince ?? 0))
    .slice(0, limits.lookupsPerPass);
}

export function bind(machine: Machine, { id, providerId, state, fate }: CloudMachine, exchange: Exchange): void {
  const shown = { scope: exchange.scope, state, absentSince: null, goneSince: null, held: false, distrusted: false };
  Object.assign(machine, { id, providerId, cloud: shown, fate: fate ?? null });
}

export function recordCreation(edit: PoolEdit, machine: Machine, made: CloudMachine, exchange: Exchange): void {
  bind(machine, made, exchange);
  if (machine.phase === "Creating") enter(edit, machine, "Booting");
  announce(
    edit,
    machine,
    "MachineCreated",
    `Created ${machine.name} in pool ${edit.pool.name}, as ${made.providerId}.`,
  );
}

function reclaim(pass: Pass, view: CloudView): void {
  for (const { tokenId, ...found } of view.unknown) {
    if (!tokenId || found.state === "terminated" || pass.machines.some(({ name }) => name === found.name)) continue;
    const digest = found.tags[TAGS.template] ?? pass.pool.state.proven.digest;
    const machine = { ...newMachine({ name: found.name, tokenId, digest, zone: null }, pass.now), isReclaimed: true };
    bind(machine, found, view);
    enter(pass, machine, "Booting", "Rollcall created it, and had lost the record. Waiting for its agent.");
    pass.machines.push(machine);
    pass.pool.state.isInDoubt = pass.pool.state.ending === null;
    announce(pass, machine, "MachineReclaimed", `Took ${machine.name} back into pool ${pass.pool.name}.`);
  }
}

/**
 * Where a create call can be repeated, two machines may share a name, and a token that lets one of them in.
 * Returns the machines of that name that Rollcall has no right to.
 */
function settleNamesakes(pass: Pass, machine: Machine, view: CloudView): CloudMachine[] {
  const named = view.listed.filter(({ name }) => name === machine.name);
  const node = nodeOf(pass, machine);
  const registered = named.find(({ providerId }) => providerId === node?.providerId);
  const first = registered ?? named[0];
  if (first && machine.id === null) recordCreation(pass, machine, first, view);
  if (registered && registered.id !== machine.id) bind(machine, registered, view);
  const others = named.filter(({ id, state }) => id !== machine.id && state !== "terminated");
  if (others.length >= machine.asks) return others;
  if (registered || machine.phase === "Deleting") pass.deletions.push(...others.map(({ id }) => ({ machine, id })));
  return [];
}

function noteStrays({ pool, events }: Pass, found: CloudMachine[]): void {
  const strays = found.slice(0, limits.machinesPerPool).map(({ name, providerId }) => ({ name, providerId }));
  for (const { providerId } of strays) {
    if (pool.state.strays.some((known) => known.providerId === providerId)) continue;
    events.push({
      reason: "MachineStray",
      message: `${providerId} has the cluster's tag, and no pool knows it. It is left as it is, and may be costing money.`,
      evidence: { pool: pool.name, providerID: providerId },
    });
  }
  pool.state.strays = strays;
}

/** A machine as the removal rule sees it. One with no node on the roll is as silent as can be. */
function asNode(pass: Pass, machine: Machine): JudgedNode & { machine: Machine } {
  const node = nodeOf(pass, machine);
  const { lastSeen, intervalSeconds } = node?.removedAt === null ? node : { lastSeen: 0, intervalSeconds: 0 };
  const { name, providerId, cloud } = machine;
  return {
    machine,
    id: name,
    name,
    providerId,
    cloud,
    lastSeen,
    intervalSeconds,
    registeredAt: null,
    keptBecause: null,
  };
}

export function recordGone(pass: Pass, machine: Machine, fate?: string): void {
  dropRecord(pass, machine);
  if (machine.phase === "Booting" && !machine.isReclaimed) {
    recordFailure(pass, machine, `ended before it had joined${fate ? `: ${fate}` : ""}.`);
  } else if (machine.phase === "Deleting") {
    announce(pass, machine, "MachineDeleted", `The cloud has deleted ${machine.name}.`);
  } else {
    announce(pass, machine, "MachineGone", `${machine.name} is gone from its cloud${fate ? `: ${fate}` : ""}.`);
  }
}

function applyRemovalRule(pass: Pass, view: CloudView): void {
  const { account, scope, askedAt, answeredAt, listed, lookups } = view;
  const { policy } = pass.controlPlane;
  const states = new Map(listed.map(({ id, state }) => [id, state]));
  const judged = pass.machines.filter(({ id }) => id !== null).map((machine) => asNode(pass, machine));
  const shown = judged.filter(({ machine }) => states.has(machine.id ?? ""));
  const seen = seenOrInherited(judged, shown, scope);
  const onRoll = judged.filter(({ machine }) => nodeOf(pass, machine)?.removedAt === null);
  for (const subject of judged) {
    const { machine } = subject;
    machine.wasListed ||= shown.includes(subject);
    // For a while, a cloud may deny what it has just made.
    const isTooNew = !machine.wasListed && askedAt - machine.createdAt < DOUBT_MS && !view.fates.has(machine.name);
    const lookup = lookups.get(machine.id ?? "") ?? "unlisted";
    const answer = states.get(machine.id ?? "") ?? (isTooNew && lookup === "absent" ? "unlisted" : lookup);
    const vanishedTogether = listed.length === 0 && onRoll.includes(subject) ? onRoll.length : 0;
    const sighting = { account, scope, askedAt, answeredAt, answer, vanishedTogether, seenInScope: seen.has(subject) };
    const { verdict, evidence } = judgeNode(subject, sighting, { policy, paused: false }, pass.now);
    machine.cloud = updateCloudRecord(subject, sighting, policy);
    if (!("remove" in verdict)) continue;
    const node = nodeOf(pass, machine);
    if (node?.removedAt === null) {
      // The check of nodes has the say, unless it never got to see the machine.
      const isBlind = node.keptBecause === "NeverSeen" || node.keptBecause === "NoProviderID";
      if (!isBlind || (node.providerId ?? machine.providerId) !== machine.providerId) continue;
      pass.removals.push({ node, cause: verdict.remove, evidence });
    }
    recordGone(pass, machine, view.fates.get(machine.name));
  }
}

export function absorbView(pass: Pass, view: CloudView): void {
  pass.pool.state.listedAt = pass.now;
  reclaim(pass, view);
  const copies = pass.machines.flatMap((machine) => settleNamesakes(pass, machine, view));
  noteStrays(pass, [...view.unknown.filter(({ tokenId, state }) => !tokenId && state !== "terminated"), ...copies]);
  applyRemovalRule(pass, view);
}
