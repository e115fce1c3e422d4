import { commit, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import { ring } from "./doorbell/ring.ts";
import { assessDisruption } from "./rules/disruption.ts";
import { decidePublication, publicationEvent, silentOnly } from "./rules/publication.ts";
import { readControlPlane, replaceList } from "./store/apiserver-lists.ts";
import { readRoll } from "./store/roll.ts";

/** Brings the list up to date, and returns its version. */
export function publishApiservers(services: Services, clusterName: string): Promise<number> {
  const { db } = services;
  return untilCommitted(async () => {
    const now = Date.now();
    const snapshot = await readControlPlane(db, clusterName);
    if (!snapshot) return 0;
    const { policy, published } = snapshot;

    // Every control-plane heartbeat comes through here, so the whole roll is read only when it can change the answer.
    const isInDoubt = silentOnly(published, snapshot.hosts, policy, now).length > 0;
    const roll = isInDoubt ? await readRoll(db, clusterName) : [];
    const { excused, cause } = assessDisruption(roll, policy, now);
    // A node that was heard between the two reads is excused of nothing, so it must not pass for silent either.
    const hosts = snapshot.hosts.map((host) => ({
      ...host,
      lastSeen: roll.find(({ id }) => id === host.id)?.lastSeen ?? host.lastSeen,
    }));

    const list = decidePublication({ published, hosts, policy, excused, isDisrupted: cause !== null }, now);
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
