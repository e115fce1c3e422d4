import type { Scene } from "./blows.ts";
import { HOST_LABEL } from "./model/agent.ts";
import type { Kubernetes } from "./model/kubernetes.ts";
import { terminate } from "./model/machines.ts";
import { showsWait } from "./model/notes.ts";
import { type Host, isRunning } from "./model/world.ts";
import { RecoveryEnding } from "./recovery-convergence.ts";
import { UpgradeEnding } from "./upgrade-convergence.ts";
import { hasRollout } from "./upgrade-faults.ts";

const DEADLINE_MS = 45 * 60_000;
const LONG_INTERVAL_MS = 600_000;
const LOOK_EVERY_MS = 45_000;

/** docs/removal.md tells an admin to delete a node that is kept for one of these, if its machine is gone. */
const LEFT_TO_ADMIN = ["NoProviderID", "NeverSeen", "MassDisappearance", "WrongProviderID"];
const BLINDING_FAULTS = ["cloud credentials are rotated", "the secret is rotated", "the database is restored"];

interface NodeView {
  id: string;
  name: string;
  lease: string | null;
  status: string;
  retiring: boolean;
  labels: Record<string, string>;
  podCIDRs: string[];
  kept: { why: string } | null;
}

type Roll = Map<Host, NodeView>;

const isHeard = ({ status }: NodeView): boolean => status !== "Unknown" && status !== "Stopped";

function committedCluster({ world }: Scene): Kubernetes | undefined {
  return world.clusters.find(({ committedAt }) => committedAt !== undefined);
}

/** Why Rollcall can do nothing more inside Kubernetes, if it cannot. */
function impasse(scene: Scene): string | undefined {
  const { world, watch } = scene;
  const kubernetes = committedCluster(scene);
  const isElsewhere = (host: Host): boolean => host.state === "joined" && host.kubernetes !== kubernetes;
  if (world.restore && kubernetes && world.living.some(isElsewhere)) return "a restore left two clusters";
  if (!kubernetes || kubernetes.etcd.hasQuorum) return undefined;
  const isGoneByCloud = ["Terminated", "Absent"].includes(watch.causes.get(kubernetes.founder) ?? "");
  return isGoneByCloud && !kubernetes.wasOffered && !world.restore && !world.counts["event BackupTaken"]
    ? undefined
    : "quorum was lost";
}

/** Why the design leaves it to an admin to delete this node, whose host is gone. */
function reasonToDelete(scene: Scene, roll: Roll, host: Host, { kept }: NodeView): string | undefined {
  const { world, watch, struck } = scene;
  const isHeir = (other: Host): boolean =>
    other.name === host.name &&
    (world.setup.cloud === "bare metal"
      ? other.machine.address === host.machine.address
      : other.claims === host.claims);
  if (host.machine.power !== "terminated" || world.running.some(isHeir)) {
    if (world.restore) return "a restore brought it back";
    if (!world.running.some(isHeir)) return "its machine exists, with no agent";
    if (![...roll.values()].some(isHeard)) return "no node is heard, so silence proves nothing";
    const hasSteward = world.running.some(
      (each) => roll.has(each) && each.state === "joined" && each.kubernetes?.etcd.serves(each),
    );
    return world.setup.bootstrap === "kubeadm" && !hasSteward ? "no report can confirm its death" : undefined;
  }
  const isForgotten = watch.sighted.has(host) && !BLINDING_FAULTS.some((fault) => struck.has(fault));
  if (kept?.why === "NeverSeen" && isForgotten) return undefined;
  if (kept?.why === "MachineRunning" || kept?.why === "MachineStopped") {
    return host.claims === host.machine.instance ? undefined : "its providerID is another machine's";
  }
  return LEFT_TO_ADMIN.find((why) => why === kept?.why);
}

async function actAsAdmin(scene: Scene, roll: Roll): Promise<void> {
  const { world, rollcall, watch } = scene;
  for (const host of world.living) {
    const isStray = host.disowned || host.removed || host.state === "foreign" || host.state === "reset";
    const isCopy = world.hosts.some(
      (other) => other.machine.instance === host.claims && other.machine !== host.machine,
    );
    if (isStray || isCopy) terminate(scene, host);
  }
  for (const [host, node] of roll) {
    const reason = host.destroyed && !isHeard(node) && reasonToDelete(scene, roll, host, node);
    if (!reason) continue;
    world.count(`admin deleted a node: ${reason}`);
    watch.deleted.add(host);
    await rollcall.admin("DELETE", `/nodes/${node.name}?id=${node.id}`);
  }
}

/** A removed node's blocks stay taken until a report shows its Node object gone. */
function* rollFaults({ world }: Scene, roll: Roll, canFreeBlocks: boolean): Generator<string> {
  for (const [host, node] of roll) {
    if (host.destroyed) yield `${host.title} is gone, and still on the roll (${node.kept?.why}).`;
    else if (isRunning(host) !== isHeard(node)) yield `${host.title} is ${host.machine.power}, and ${node.status}.`;
    if (node.podCIDRs.length !== world.setup.podCIDRs.length) yield `${host.title} has the blocks ${node.podCIDRs}.`;
  }
  if ((canFreeBlocks ? roll.size : world.hosts.length - 1) >= world.setup.blocks) return;
  for (const host of world.running.filter((each) => !roll.has(each))) {
    if (![...roll.keys()].some(({ name }) => name === host.name)) yield `${host.title} is not on the roll.`;
  }
}

function* kubernetesFaults(scene: Scene, roll: Roll): Generator<string> {
  const { world } = scene;
  const kubernetes = committedCluster(scene);
  const running = [...roll.keys()].filter(isRunning);
  if (!kubernetes?.etcd.hasQuorum) {
    // A member that Rollcall has forgotten rules out init, and only a control-plane node can tell it of the cluster.
    const isBarred = world.restore && [...roll.keys()].some(({ state }) => state === "joined");
    if (!isBarred && running.some(({ role }) => role === "control-plane")) yield "No init is committed.";
    return;
  }
  const { etcd, objects } = kubernetes;
  // Whatever matches no node is left alone, and a restore can make Rollcall forget a node.
  const isOrphan = (host: Host): boolean =>
    world.restore !== undefined && (!roll.has(host) || host.kubernetes !== kubernetes);
  // It can forget a join too, and a machine that has stopped does not ask again.
  const isForgottenJoin = (host: Host): boolean => world.restore !== undefined && !host.destroyed && !isRunning(host);
  const isLeftOver = (host: Host): boolean => (host.destroyed || host.state === "reset") && !isOrphan(host);
  if (!running.some((host) => etcd.serves(host))) return;
  for (const { host, isLearner } of etcd.members) {
    if (isLeftOver(host) || (isLearner && !isOrphan(host) && !isForgottenJoin(host)))
      yield `The etcd member of ${host.title} is still there.`;
  }
  for (const { host } of objects.values())
    if (isLeftOver(host)) yield `The Node object of ${host.title} is still there.`;

  const isVoterDown = etcd.members.some(
    ({ host, isLearner }) => !etcd.serves(host) && (!isLearner || isOrphan(host) || isForgottenJoin(host)),
  );
  // Such a join waits until the admin has had the upgrade finished.
  const isHalfUpgraded =
    ["paused", "aborted"].includes(world.upgrade?.status ?? "") &&
    [...roll.keys()].filter(({ role, state }) => role === "control-plane" && state === "joined").length === 1;
  // Such a join waits until the admin has saved the keys again.
  const areKeysForgotten = world.restore !== undefined && kubernetes.storage.isEncrypting;
  for (const host of running) {
    const node = roll.get(host);
    const object = objects.get(host.name);
    if (host.state !== "joined" && host.role === "control-plane" && (isVoterDown || isHalfUpgraded || areKeysForgotten))
      continue;
    if (node?.status !== "Ready" || object?.host !== host) yield `${host.title} has not joined: it is ${host.state}.`;
    else if (`${object.podCidrs}` !== `${node.podCIDRs}` && !world.restore) yield `${host.title}'s blocks differ.`;
  }
}

/** What Rollcall keeps or shows about something that is over. */
function* leftovers({ rollcall }: Scene, roll: Roll): Generator<string> {
  for (const [host, { status, retiring }] of roll) {
    if (status === "Ready" && !retiring && showsWait(host)) yield `${host.title} still has the note: ${host.note}`;
  }
  const silent = [...roll.values()].filter((node) => !isHeard(node)).map(({ name }) => name);
  for (const [subject] of rollcall.database.rows<[string]>("select subject from conditions")) {
    const [, name] = /^(?:asked-for|replacement)\/(.*)/.exec(subject) ?? [];
    if (name && !silent.includes(name)) yield `The condition ${subject} is still there.`;
  }
}

async function listFaults(scene: Scene, roll: Roll): Promise<string[]> {
  const { world, rollcall } = scene;
  const serves = (host: Host): boolean =>
    host.role === "control-plane" &&
    (world.setup.bootstrap === "none" || (host.state === "joined" && host.kubernetes?.etcd.serves(host) === true));
  const running = [...roll.keys()].filter(isRunning);
  const wanted = running.filter(serves).map(({ machine }) => `https://${machine.address}:6443`);
  const list = await rollcall.insist<{ version: number; stale: boolean; apiservers: string[] }>("GET", "/apiservers");
  if (wanted.length === 0) return list.stale || list.apiservers.length === 0 ? [] : ["The list is not marked stale."];
  if (list.stale || `${list.apiservers.toSorted()}` !== `${wanted.sort()}`) return [`The list is ${list.apiservers}.`];
  const behind = running.filter(
    (host) =>
      !list.apiservers.every((url) => host.apiservers?.apiservers.includes(url)) ||
      host.apiservers?.version !== list.version,
  );
  return behind.map(({ title }) => `${title} has an old list.`);
}

/** With no more faults, Rollcall must come to agree with the ground truth. The admin does only what the docs ask. */
/** With no report to show that its Lease has stopped, a dead worker has to miss its long intervals. */
function lastSilenceDue({ world }: Scene, roll: Roll): number {
  const unnoticed = [...roll].filter(([host, { lease }]) => host.destroyed && lease === "watched");
  return Math.max(...unnoticed.map(([{ heardAt }]) => heardAt + world.setup.policy.missedBeats * LONG_INTERVAL_MS));
}

export async function converge(scene: Scene): Promise<void> {
  const { world, rollcall } = scene;
  const calmSince = world.now;
  const ending = hasRollout(scene) ? new UpgradeEnding(scene) : undefined;
  const recovery = world.setup.recovery && new RecoveryEnding(scene);
  for (;;) {
    await world.scheduler.sleep(LOOK_EVERY_MS);
    const { items } = await rollcall.insist<{ items: NodeView[] }>("GET", "/nodes");
    const roll: Roll = new Map();
    for (const node of items) {
      const host = world.hosts[Number(node.labels[HOST_LABEL])];
      if (host) roll.set(host, node);
    }
    // Nobody is left to report on such an upgrade, and the admin comes only once Rollcall says that it has failed.
    const isUnattended = world.upgrade?.status === "running" && ![...roll.values()].some(isHeard);
    if (!isUnattended) await actAsAdmin(scene, roll);
    // A cluster that is being upgraded may be without quorum for a moment.
    if ((await ending?.isBusy([...roll.keys()])) || world.running.some((host) => host.nodeTaskRun === host.boots))
      continue;
    const excuse = impasse(scene);
    const open = [...rollFaults(scene, roll, !excuse && !world.living.some((host) => world.isMistakable(host)))];
    open.push(...leftovers(scene, roll), ...((await recovery?.pending()) ?? []));
    if (world.setup.bootstrap === "kubeadm" && !excuse) open.push(...kubernetesFaults(scene, roll));
    if (open.length === 0 && excuse !== "a restore left two clusters") open.push(...(await listFaults(scene, roll)));
    const kubernetes = committedCluster(scene);
    if (open.length === 0 && !excuse && ending && kubernetes)
      open.push(...(await ending.finish(kubernetes, [...roll.keys()], (host) => roll.get(host)?.retiring === true)));
    if (open.length === 0) return world.count(excuse ? `ended short: ${excuse}` : "ended converged");
    world.log(`not yet converged: ${open.join(" ")}`);
    const deadline = Math.max(calmSince, ending?.busyAt ?? 0, lastSilenceDue(scene, roll)) + DEADLINE_MS;
    if (world.now > deadline) return world.violate("everything converges", open.join(" "));
  }
}
