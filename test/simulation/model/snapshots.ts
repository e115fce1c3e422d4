import { Kubernetes, type NodeObject } from "./kubernetes.ts";
import type { Host, World } from "./world.ts";

/** What etcd held at one time. */
export interface Snapshot {
  of: Kubernetes;
  takenAt: number;
  revision: number;
  objects: NodeObject[];
}

const copyOf = (object: NodeObject): NodeObject => ({ ...object, labels: { ...object.labels } });

export function takeSnapshot(world: World, kubernetes: Kubernetes): Snapshot {
  return {
    of: kubernetes,
    takenAt: world.now,
    revision: kubernetes.revision,
    objects: [...kubernetes.objects.values()].map(copyOf),
  };
}

/** The one that was restored last, or else the one that init made. */
export function latestOf({ clusters }: World, { caHash }: Kubernetes): Kubernetes | undefined {
  return clusters.findLast((each) => each.caHash === caHash);
}

/** A restored cluster is another one with the same CA. The one before may well go on running. */
export function restoreSnapshot(world: World, host: Host, snapshot: Snapshot, revision: number): Kubernetes {
  const before = latestOf(world, snapshot.of) ?? snapshot.of;
  if (revision <= before.revision) world.violate("revisions only rise", `${revision} follows ${before.revision}.`);
  const kubernetes = new Kubernetes(world, host, { caHash: before.caHash, revision });
  for (const object of snapshot.objects) kubernetes.objects.set(object.name, copyOf(object));
  Object.assign(kubernetes, { wasOffered: true, committedAt: world.now });
  before.committedAt = undefined;
  kubernetes.etcd.add(host, false);
  world.clusters.push(kubernetes);
  world.log(`${host.title} restores the data of ${world.now - snapshot.takenAt} ms ago`);
  return kubernetes;
}

/** A worker's kubelet follows the list to a restored cluster, and makes its Node object if that has none. */
export function moveWorkers(world: World): void {
  for (const host of world.running.filter(({ role }) => role === "worker")) {
    const latest = host.kubernetes && latestOf(world, host.kubernetes);
    const isListed = latest?.etcd.members.some(({ address }) =>
      host.apiservers?.apiservers.includes(`https://${address}:6443`),
    );
    if (!latest || latest === host.kubernetes || !isListed || latest.founder.state !== "joined" || host.disowned)
      continue;
    host.kubernetes = latest;
    if (latest.objects.get(host.name)?.host !== host) latest.registerNode(host);
  }
}
