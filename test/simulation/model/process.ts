import type { Random } from "../engine/random.ts";
import { never } from "../engine/scheduler.ts";
import type { Cloud } from "./cloud.ts";
import { type Call, NO_ANSWER, type Reply, type Rollcall } from "./rollcall.ts";
import type { Host, World } from "./world.ts";

export interface Stage {
  world: World;
  rollcall: Rollcall;
  cloud: Cloud;
}

/** The agent waits longer for a registration or a join than for other calls. */
export const PATIENTLY = { timeoutMs: 60_000 };

/** What runs on a host during one boot. Once the host goes down, none of its waits ever ends. */
export class Process {
  readonly stage: Stage;
  readonly world: World;
  readonly host: Host;
  readonly random: Random;
  #boot: number;
  #isStopped = false;

  constructor(stage: Stage, host: Host) {
    this.stage = stage;
    this.world = stage.world;
    this.host = host;
    this.random = stage.world.randomFor(host.title);
    this.#boot = host.boots;
  }

  stop(): void {
    this.#isStopped = true;
  }

  async resume<Value>(pending: Promise<Value>): Promise<Value> {
    const value = await pending;
    return this.#isStopped || this.host.boots !== this.#boot ? never() : value;
  }

  sleep(lowSeconds: number, highSeconds: number): Promise<void> {
    return this.resume(this.world.scheduler.sleep(this.random.seconds(lowSeconds, highSeconds)));
  }

  /** A POST if there is a body, else a GET. */
  async call<Body>(
    path: string,
    body?: object,
    { bearer, timeoutMs, method }: Partial<Call> = {},
  ): Promise<Reply<Body>> {
    const { host, world } = this;
    if (world.now < host.machine.cutOffUntil) return this.sleep(1, 10).then(() => NO_ANSWER);
    return this.resume(
      this.stage.rollcall.call<Body>({
        ...{ from: host, method: method ?? (body ? "POST" : "GET"), path, body },
        bearer: bearer ?? host.registration?.credential ?? "",
        timeoutMs,
      }),
    );
  }
}
