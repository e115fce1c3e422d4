import type { Database } from "./engine/database.ts";
import type { Bucket } from "./model/bucket.ts";
import type { Member } from "./model/etcd.ts";
import type { Host, World } from "./model/world.ts";

/** For a node that has just come back: a heartbeat, its question, and the stop. */
const TIME_TO_STOP_MS = 120_000;
/** Between a decision and the event that is read here. */
const SLACK_MS = 60_000;

const couldReturn = ({ host, isWiped }: Member): boolean => !host.destroyed && !host.disowned && !isWiped;

/** What must hold of backups and restores. */
export class RecoveryWatch {
  #world: World;
  #database: Database;
  #bucket: Bucket;
  #judged = new Set<string>();
  #fencedAt = Infinity;

  constructor(world: World, database: Database, bucket: Bucket) {
    this.#world = world;
    this.#database = database;
    this.#bucket = bucket;
  }

  /** After every transaction. */
  check(): void {
    this.#checkPruning();
    const restores = this.#database.rows<[string, number, string | null, number | null]>(
      "select id, automatic, backup, epoch from restore_status",
    );
    for (const [id, isAutomatic, backup, epoch] of restores) {
      if (isAutomatic && !this.#judged.has(id)) this.#checkAutomatic(backup);
      if (epoch !== null && !this.#judged.has(`${epoch}`)) this.#fencedAt = this.#world.now;
      this.#judged.add(id).add(`${epoch}`);
    }
  }

  #checkPruning(): void {
    const [[newest] = []] = this.#database.rows<[string]>(
      "select evidence ->> 'backup' from recent_events where reason = 'BackupTaken' limit 1",
    );
    const [[key = ""] = []] = this.#database.rows<[string]>(
      "select object_key from backup_status where id = ?",
      newest ?? "",
    );
    if (newest && !this.#bucket.objects.has(key))
      this.#world.violate("the newest good backup is never pruned", `${newest} was.`);
  }

  #checkAutomatic(backup: string | null): void {
    const world = this.#world;
    const voters =
      world.clusters
        .findLast(({ committedAt }) => committedAt !== undefined)
        ?.etcd.members.filter(({ isLearner }) => !isLearner) ?? [];
    const survivors = voters.filter(couldReturn).map(({ host }) => host.title);
    world.count(`automatic restores: from a ${backup ? "backup" : "survivor"}`);
    if (survivors.length * 2 > voters.length || world.setup.recovery !== "automatic") {
      world.violate("no automatic restore while a quorum could return", `${survivors} of ${voters.length} could.`);
    }
    if (!backup) return;
    if (survivors.length > 0)
      world.violate("no backup is restored unasked over a survivor", `${survivors} has later data.`);
    const [[takenAt = 0] = []] = this.#database.rows<[number]>(
      "select unixepoch(taken_at) * 1000 from backup_status where id = ?",
      backup,
    );
    if (world.now - takenAt > world.maxBackupAgeSeconds * 1000 + SLACK_MS) {
      world.violate("no old backup is restored unasked", `${backup} is ${world.now - takenAt} ms old.`);
    }
  }

  #canReachRollcall(host: Host): boolean {
    const { now, isInOrder } = this.#world;
    const hasHadTime = host.heardSince < this.#fencedAt || host.heardAt - host.heardSince > TIME_TO_STOP_MS;
    return (
      isInOrder && !host.removed && !host.disowned && now - host.heardAt < this.#world.graceMs(host.role) && hasHadTime
    );
  }

  /** Every few seconds. */
  checkServing(): void {
    const world = this.#world;
    const serving = world.running.filter((host) => host.kubernetes?.etcd.serves(host));
    const current = serving.find(({ kubernetes }) => kubernetes?.committedAt !== undefined);
    for (const host of serving.filter(
      ({ kubernetes }) => kubernetes !== current?.kubernetes && kubernetes?.caHash === current?.kubernetes?.caHash,
    )) {
      if (!this.#canReachRollcall(host))
        world.count("moments with an old control plane serving out of Rollcall's reach");
      else world.violate("never two serving control planes", `${host.title} serves beside ${current?.title}.`);
    }
  }
}
