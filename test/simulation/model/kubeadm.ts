import { UNCONFIGURED } from "./configuration.ts";
import { disrupt } from "./disruption.ts";
import { mayRemove, type Surveyed } from "./etcd.ts";
import { Kubernetes, LEASE_MS } from "./kubernetes.ts";
import type { Process } from "./process.ts";
import type { Host } from "./world.ts";

/** Time passes, in which the host may die. Returns whether kubeadm goes on. */
async function phase(process: Process): Promise<boolean> {
  const { world } = process;
  await process.sleep(1, 8);
  return !(world.has("failingKubeadm") && process.random.chance(0.3));
}

async function runInit(process: Process): Promise<boolean> {
  const { world, host } = process;
  if (!(await phase(process))) return false;
  const kubernetes = new Kubernetes(world, host);
  world.clusters.push(kubernetes);
  world.log(`${host.title} founds ${kubernetes.caHash}`);
  host.kubernetes = kubernetes;
  kubernetes.storage.isEncrypting = host.configured.checksum !== undefined;
  kubernetes.etcd.add(host, false);
  kubernetes.registerNode(host);
  if (world.setup.isInitSlow) await process.sleep(40, 120);
  return phase(process);
}

async function joinControlPlane(process: Process, kubernetes: Kubernetes, key: string | undefined): Promise<boolean> {
  const { host } = process;
  const { etcd } = kubernetes;
  if (!(await phase(process)) || key !== kubernetes.certificateKey) return false;
  const isSound = etcd.members.every((member) => etcd.healthOf(member, host) === "healthy");
  if (!isSound || etcd.members.some(({ address }) => address === host.machine.address)) return false;
  // Its manifests are written from the ConfigMap, whatever files it was given.
  if (kubernetes.storage.isEncrypting && host.configured.checksum === undefined) return false;
  if (!kubernetes.storage.isEncrypting) host.configured = { ...UNCONFIGURED, digest: host.configured.digest };
  const member = etcd.add(host, true);
  host.kubernetes = kubernetes;
  kubernetes.registerNode(host);
  if (!(await phase(process))) return false;
  member.hasStarted = true;
  if (!(await phase(process)) || !etcd.members.includes(member) || !kubernetes.isReachableFrom(host)) return false;
  member.isLearner = false;
  return phase(process);
}

async function runJoin(process: Process, config: string): Promise<boolean> {
  const { world, host } = process;
  const setting = (key: string): string | undefined => new RegExp(`"${key}": "(.*)"`).exec(config)?.[1];
  const kubernetes = world.clusters.findLast(({ caHash }) => config.includes(caHash));
  await process.sleep(0, 2);
  if (!kubernetes?.isReachableFrom(host) || (kubernetes.tokens.get(setting("token") ?? "") ?? 0) < world.now)
    return false;
  // kubeadm refuses the name of a Node that is Ready.
  if (world.now - (kubernetes.objects.get(host.name)?.renewedAt ?? 0) < LEASE_MS) return false;
  if (host.role === "worker") {
    host.kubernetes = kubernetes;
    kubernetes.registerNode(host);
    return phase(process);
  }
  return joinControlPlane(process, kubernetes, setting("certificateKey"));
}

/** Returns whether it succeeded. */
export async function runKubeadm(process: Process, config: string): Promise<boolean> {
  const { host } = process;
  const { action = "join" } = host;
  const run = (): Promise<boolean> => (action === "init" ? runInit(process) : runJoin(process, config));
  host.kubeadmRun = host.boots;
  const hasSucceeded = await (host.role === "worker" ? run() : disrupt(process, { what: action, order: config }, run));
  host.kubeadmRun = undefined;
  return hasSucceeded;
}

/** From an etcd that answers, another node's if possible. */
export function surveyFrom(host: Host): Surveyed[] | undefined {
  const etcd = host.kubernetes?.etcd;
  const others = etcd?.members.map((member) => member.host).filter((other) => other !== host) ?? [];
  return [...others, host].map((via) => etcd?.survey(host, via)).find(Boolean);
}

/** What wiping this host would do to etcd. */
export function etcdStanding(host: Host): "out" | "last" | "voter" | "unknown" {
  if (!host.kubernetes || host.role === "worker") return "out";
  const survey = surveyFrom(host);
  if (!survey) return "unknown";
  const own = survey.find(({ peerUrl }) => peerUrl === `https://${host.machine.address}:2380`);
  if (!own || own.isLearner) return "out";
  return survey.length === 1 ? "last" : "voter";
}

export function removeOwnMember(host: Host): boolean {
  const etcd = host.kubernetes?.etcd;
  const survey = surveyFrom(host);
  const own = etcd?.memberOn(host);
  if (!survey || (own && !mayRemove(survey, own.id, "Retiring"))) return false;
  if (own) etcd?.remove(own.id, host);
  return true;
}

export function wipe(host: Host): void {
  const member = host.kubernetes?.etcd.memberOn(host);
  if (member) member.isWiped = true;
  host.kubernetes = undefined;
}
