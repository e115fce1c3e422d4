import { commit, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { readDisruption, type SampledDisruption } from "./disruption.ts";
import { ring } from "./doorbell/ring.ts";
import { decidePublication, publicationEvent, silentOnly } from "./rules/publication.ts";
import { readControlPlane, replaceList } from "./store/apiserver-lists.ts";

const NO_DOUBT: SampledDisruption = { roll: [], isDisrupted: false, excused: new Set() };

/** Brings the list up to date, and returns its version. */
export function publishApiservers(services: Services, clusterName: string): Promise<number> {
  const { db } = services;
  return untilCommitted(async () => {
    const now = Date.now();
    const snapshot = await readControlPlane(db, clusterName);
    if (!snapshot) return 0;
    const { policy, published } = snapshot;

    // Every control-plane heartbeat comes through here, so other nodes are read only when they can change the answer.
    const isInDoubt = silentOnly(published, snapshot.hosts, policy, now).length > 0;
    const { roll, excused, isDisrupted } = isInDoubt
      ? await readDisruption(db, { name: clusterName, policy }, now)
      : NO_DOUBT;
    // A node that was heard between the two reads is excused of nothing, so it must not pass for silent either.
    const hosts = snapshot.hosts.map((host) => ({
      ...host,
      lastSeen: roll.find(({ id }) => id === host.id)?.lastSeen ?? host.lastSeen,
    }));

    const list = decidePublication({ published, hosts, policy, excused, isDisrupted }, now);
    if (!list) return published.version;
    const statements = [
      ...replaceList(db, published, list, now),
      ...insertEvents(db, clusterName, [publicationEvent(published, list)], now),
    ];
    if (!(await commit(db, statements))) return undefined;
    if (list.version !== published.version) await ring(services, clusterName, "all");
    return list.version;
  });
}
