import { DurableObject } from "cloudflare:workers";
import { openDb } from "../../db/db.ts";
import { Batcher } from "../../lib/batcher.ts";
import { limits } from "../../lib/limits.ts";
import type { ReceivedHeartbeat } from "../store/heartbeats.ts";
import { type Outcome, writeBatch } from "./outcome.ts";

/** Turns the heartbeats of every isolate into one D1 write at a time. It stores nothing, and answers after the commit. */
export class HeartbeatWriter extends DurableObject<{ DB: D1Database }> {
  readonly #batcher = new Batcher<ReceivedHeartbeat, Outcome>({
    patienceSeconds: limits.beatWriteSeconds,
    maxQueued: limits.queuedBeats,
  });

  record(beats: ReceivedHeartbeat[]): Promise<Outcome[] | "busy"> {
    const db = openDb(this.env.DB);
    return this.#batcher.submit(beats, (batch) => writeBatch(db, batch));
  }
}
