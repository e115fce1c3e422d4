import { openDb } from "../../db/db.ts";
import { DatabaseUnavailable } from "../../db/faults.ts";
import type { Services } from "../../db/services.ts";
import { Batcher, type KeepAlive } from "../../lib/batcher.ts";
import { limits } from "../../lib/limits.ts";
import { isLocation, type LocationHint, locations } from "../../lib/locations.ts";
import { logFailure } from "../../lib/log.ts";
import { memoize } from "../../lib/memoize.ts";
import { CircuitBreaker, within } from "../../lib/overload.ts";
import { quote } from "../../lib/problem.ts";
import { type ReceivedHeartbeat, recordHeartbeats, type StoredHeartbeat } from "../store/heartbeats.ts";
import { Crowd } from "./crowd.ts";
import type { Outcome } from "./outcome.ts";
import type { HeartbeatWriter } from "./writer.ts";

/** Resolves once D1 has committed the beat. Null for a node that is removed or unknown. */
export type RecordBeat = (beat: ReceivedHeartbeat) => Promise<StoredHeartbeat | null>;

export interface HeartbeatServices extends Services {
  recordBeat: RecordBeat;
}

type Writers = DurableObjectNamespace<HeartbeatWriter>;

export interface HeartbeatEnv {
  DB: D1Database;
  /** Without it, each heartbeat is written alone. */
  HEARTBEATS?: Writers;
  HEARTBEAT_SHARDS?: string | number;
  HEARTBEAT_LOCATION?: string;
}

const DEFAULT_SHARDS = 1;
const LINGER_MS = 20;

/** An isolate's line to one Durable Object. Beats that meet here share a call, which costs more than the beat does. */
class Shard {
  readonly #name: string;
  readonly #locationHint: LocationHint | undefined;
  // A little over the call's own limit, so that the beats of a call that hangs are still there to be told.
  readonly #batcher = new Batcher<ReceivedHeartbeat, Outcome>({
    patienceSeconds: limits.beatRelaySeconds + 0.5,
    maxQueued: limits.queuedBeats,
    lingerMs: LINGER_MS,
  });
  readonly #bypass = new CircuitBreaker(limits.bypassSeconds);

  readonly crowd = new Crowd();

  constructor(index: number, location: LocationHint | undefined) {
    // An object never moves, but this one stores nothing. So another location is simply another object.
    this.#name = location ? `${index}@${location}` : String(index);
    this.#locationHint = location;
  }

  async record(writers: Writers, beat: ReceivedHeartbeat, keepAlive: KeepAlive | undefined): Promise<Outcome> {
    if (this.#bypass.isOn) return "alone";
    const outcomes = await this.#batcher.submit([beat], (beats) => this.#send(writers, beats), keepAlive);
    return outcomes === "busy" ? outcomes : (outcomes[0] as Outcome);
  }

  async #send(writers: Writers, beats: ReceivedHeartbeat[]): Promise<Outcome[]> {
    const outcome = this.#bypass.isOn ? "alone" : await this.#call(writers, beats);
    return Array.isArray(outcome) ? outcome : beats.map(() => outcome);
  }

  async #call(writers: Writers, beats: ReceivedHeartbeat[]): Promise<Outcome[] | "busy" | "alone"> {
    try {
      const outcomes = await within<Outcome[] | "busy">(
        limits.beatRelaySeconds,
        writers.getByName(this.#name, { locationHint: this.#locationHint }).record(beats),
      );
      if (outcomes === "late") throw new Error(`no answer within ${limits.beatRelaySeconds} s`);
      return outcomes;
    } catch (error) {
      logFailure("the heartbeat object failed", error, { shard: this.#name });
      // D1 takes fewer writes than an object takes calls, so what overloads the object must not go to D1.
      if (error instanceof Error && "overloaded" in error && error.overloaded) return "busy";
      this.#bypass.begin();
      return "alone";
    }
  }
}

/** A typo must not silence every node, so it costs a log line and no more. */
function readShardCount(setting: string): number {
  if (/^\d+$/.test(setting) && Number(setting) <= limits.heartbeatShards) return Number(setting);
  const fault = `${quote(setting)} is not a whole number from 0 to ${limits.heartbeatShards}. Using ${DEFAULT_SHARDS}.`;
  logFailure("HEARTBEAT_SHARDS is not valid", fault);
  return DEFAULT_SHARDS;
}

function readLocation(setting: string): LocationHint | undefined {
  if (isLocation(setting)) return setting;
  if (setting === "") return undefined;
  logFailure("HEARTBEAT_LOCATION is not valid", `${quote(setting)} is not one of ${locations.join(", ")}. Using none.`);
  return undefined;
}

function openShards(count: string, place: string): Shard[] {
  const location = readLocation(place);
  return Array.from({ length: readShardCount(count) }, (_, index) => new Shard(index, location));
}

const linesTo = memoize((_: Writers) => new Map<string, Shard[]>());

function shardOf(writers: Writers, env: HeartbeatEnv, nodeId: string): Shard | undefined {
  const count = String(env.HEARTBEAT_SHARDS ?? DEFAULT_SHARDS).trim();
  const place = env.HEARTBEAT_LOCATION?.trim() ?? "";
  const lines = linesTo(writers);
  const key = `${count}@${place}`;
  const shards = lines.get(key) ?? openShards(count, place);
  lines.set(key, shards);
  // Ids are random hex.
  return shards[Number.parseInt(nodeId.slice(0, 6), 16) % shards.length];
}

export function openHeartbeats(env: HeartbeatEnv, keepAlive?: KeepAlive): RecordBeat {
  const { DB, HEARTBEATS } = env;
  return async (beat) => {
    const shard = HEARTBEATS && shardOf(HEARTBEATS, env, beat.id);
    const outcome = HEARTBEATS && shard?.crowd.isGathering ? await shard.record(HEARTBEATS, beat, keepAlive) : "alone";
    if (typeof outcome !== "string") return outcome;
    if (outcome !== "alone") throw new DatabaseUnavailable(outcome === "busy" ? "overloaded" : outcome);

    const write = () => within(limits.beatWriteSeconds, recordHeartbeats(openDb(DB), [beat]));
    const stored = await (shard?.crowd.watch(write) ?? write());
    if (stored === "late") throw new DatabaseUnavailable("overloaded");
    return stored[0] ?? null;
  };
}
