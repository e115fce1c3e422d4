import type { FileOrder } from "./agent-configuration.ts";
import { fetchKeys } from "./agent-configuration.ts";
import { issueLeaves } from "./agent-upkeep.ts";
import { etcdStanding, removeOwnMember, runKubeadm, wipe } from "./kubeadm.ts";
import { checkNote } from "./notes.ts";
import { PATIENTLY, type Process } from "./process.ts";

// The way into a cluster, after agent/kubeadm/join.sh.

type Instructions =
  | { action: "wait" }
  | { action: "init" | "join"; config: string; podCIDRs: string[]; files: FileOrder[]; configuration: string | null };

function undoAttempt({ host }: Process): void {
  const standing = etcdStanding(host);
  const isHarmless = standing === "out" || (host.action === "init" && standing !== "voter");
  if (!isHarmless && !(host.action === "join" && standing === "voter" && removeOwnMember(host))) return;
  wipe(host);
  host.state = undefined;
}

async function failAttempt(process: Process): Promise<void> {
  process.world.count("kubeadm runs that failed or were cut short");
  process.host.state = "failed";
  undoAttempt(process);
  await process.call("/v1/join", { outcome: "failed", phase: "simulated" }, PATIENTLY);
}

/** Until an upgrade begins, the version that Rollcall asks for is the one that every machine has. */
async function prepare(process: Process): Promise<void> {
  const { world, host } = process;
  if (world.upgradeMovedAt < 0 || host.kubernetes) return;
  const reply = await process.call<{ kubernetesVersion: string | null }>("/v1/join");
  if (reply.ok) host.kubeletVersion = reply.body.kubernetesVersion ?? host.kubeletVersion;
}

async function askToJoin(process: Process): Promise<void> {
  const { host, world } = process;
  await prepare(process);
  const askedAt = world.now;
  const tools = {
    kubeadmVersion: host.kubeletVersion,
    kubeletVersion: host.kubeletVersion,
    takesFiles: true,
    epoch: host.epoch,
  };
  const reply = await process.call<Instructions>("/v1/join", tools, PATIENTLY);
  if (reply.ok && !host.retiring) checkNote(world, host, reply.body.action === "wait");
  if (!reply.ok || reply.body.action === "wait" || host.state === "reset") return;
  const { action, config, podCIDRs, files, configuration } = reply.body;
  if (askedAt > world.pausedAt)
    world.violate("nothing begins in a paused cluster", `${host.title} was told to ${action}.`);
  if (host.registration) host.registration.podCIDRs = podCIDRs;
  const configured = await fetchKeys(process, configuration, files, files.length > 0);
  if (!configured) return void (await process.call("/v1/join", { outcome: "failed", phase: "setup" }, PATIENTLY));
  if (host.state !== undefined) return;
  host.configured = configured;
  host.state = "attempting";
  host.action = action;
  issueLeaves(world, host);
  if (await runKubeadm(process, config)) host.state = "finished";
  else await failAttempt(process);
}

/** A node that works is kept. An init is always done again. */
async function recoverAttempt(process: Process): Promise<void> {
  const { host } = process;
  const { kubernetes } = host;
  const hasNode = kubernetes?.objects.get(host.name)?.host === host && kubernetes.isReachableFrom(host);
  const isWorking = hasNode && (host.role === "worker" || kubernetes.etcd.serves(host));
  if (host.action === "join" && isWorking) host.state = "finished";
  else await failAttempt(process);
}

async function reportSuccess(process: Process): Promise<boolean> {
  const { host } = process;
  const { kubernetes } = host;
  if (host.state === "finished" && kubernetes?.isReachableFrom(host)) {
    kubernetes.setPodCidrs(host.name, host.registration?.podCIDRs ?? []);
  }
  const reply = await process.call(
    "/v1/join",
    {
      outcome: "done",
      epoch: host.epoch,
      caHash: kubernetes?.caHash,
      alreadyMember: host.state === "joined",
      memberId: kubernetes?.etcd.memberOn(host)?.id,
      endpoint: host.role === "control-plane" ? "127.0.0.1:7445" : undefined,
    },
    PATIENTLY,
  );
  if (host.state === "reset" || host.state === "fenced") return true;
  if (reply.ok) host.state = "joined";
  else if (reply.code === "grant_lost") {
    process.world.count(`late holders refused: ${host.action}`);
    host.state = host.action === "init" ? "failed" : "joined";
  }
  return reply.ok;
}

export async function joinCluster(process: Process): Promise<void> {
  const { host } = process;
  for (let waits = 1; host.state !== "reset" && host.state !== "foreign"; ) {
    const before = host.state;
    if (before === "restoring" || (before === "fenced" && (host.servedEpoch ?? 0) < (host.epoch ?? 0))) return;
    if (before === "fenced") host.state = undefined;
    else if (before === undefined) await askToJoin(process);
    else if (before === "attempting") await recoverAttempt(process);
    else if (before === "failed") undoAttempt(process);
    else if (await reportSuccess(process)) return;
    if (host.state === before) await process.sleep(Math.min(5 * waits, 25), Math.min(15 * waits++, 50));
  }
}
