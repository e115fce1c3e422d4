import { d1Binding } from "../engine/d1.ts";
import { type Database, isReadOnly, type Query, type Result } from "../engine/database.ts";
import type { Product } from "../engine/product.ts";
import { never } from "../engine/scheduler.ts";
import type { Task } from "./agent-tasks.ts";
import { Bucket } from "./bucket.ts";
import { doorbellsOf } from "./doorbells.ts";
import type { Host, Role, World } from "./world.ts";

export const CLUSTER = "/v1/clusters/sim";

const ADMIN_TOKEN = "simulated-admin-token";
const INJECTED = "(injected)";
const D1_FAULTS = ["Network connection lost.", "D1 DB is overloaded."] as const;
/** No statement of Rollcall's is guarded by either. */
const CONSTRAINTS = ["NOT NULL constraint failed: events.reason", "UNIQUE constraint failed: events.id"] as const;
const CLIENT_TIMEOUT_MS = 10_000;
const BRINGS_TASKS = /^\/v1\/(heartbeat|tasks\/\w+)$/;

/** `code` is the problem's, or `no_answer`. */
export type Reply<Body> = { ok: true; body: Body } | { ok: false; code: string; retryAfterMs: number };

export interface Call {
  from: Host | "admin" | "thief";
  method: string;
  path: string;
  bearer: string;
  body?: object | undefined;
  timeoutMs?: number | undefined;
}

export const NO_ANSWER = { ok: false, code: "no_answer", retryAfterMs: 0 } as const;

/** The real Worker, with an unreliable network in front of it and an unreliable database behind. */
export class Rollcall {
  readonly database: Database;
  readonly tokens: Record<Role, string> = { "control-plane": "", worker: "" };
  readonly asAdmin = { from: "admin", bearer: ADMIN_TOKEN } as const;
  readonly bucket: Bucket;
  env: {
    DB: object;
    BACKUPS: Bucket | undefined;
    DOORBELLS: object | undefined;
    ADMIN_TOKEN: string;
    ROLLCALL_SECRET: string;
    ROLLCALL_PREVIOUS_SECRET?: string | undefined;
  };
  /** Called after each transaction that wrote. */
  onWrite = (): void => {};
  /** Called as a request whose reply may bring tasks begins to be served. What it returns is called with those. */
  onRequest: (host: Host) => (tasks: Task[]) => void = () => () => {};
  #world: World;
  #product: Product;
  #writesUntilBreak = Infinity;
  /** A broken constraint is owed one line in the log, and excuses one 500. */
  #broken = { isLogged: false, excusesReply: false };

  constructor(world: World, product: Product, database: Database) {
    this.#world = world;
    this.#product = product;
    this.database = database;
    this.bucket = new Bucket(world);
    const BACKUPS = world.setup.recovery && this.bucket;
    const DOORBELLS = world.setup.hasDoorbells ? doorbellsOf(world) : undefined;
    this.env = {
      DB: d1Binding((queries) => this.#carry(queries)),
      BACKUPS,
      DOORBELLS,
      ADMIN_TOKEN,
      ROLLCALL_SECRET: "secret",
    };
  }

  async #carry(queries: Query[]): Promise<Result[]> {
    const world = this.#world;
    const { scheduler } = world;
    const random = world.randomFor("D1");
    const isStalled = world.has("slowDatabase") && random.chance(0.3);
    await scheduler.sleep(isStalled ? random.seconds(0, random.pick([1, 3, 20])) : random.between(1, 30));
    const fault = world.has("failingDatabase") && random.chance(0.15) ? random.pick(["before", "after"]) : undefined;
    if (fault === "before") return this.#fail("before committing");
    if (queries.length > 1 && !isReadOnly(queries) && --this.#writesUntilBreak === 0) return this.#break();

    const { results, hasWritten } = this.database.transact(queries);
    if (!hasWritten) return results;
    this.onWrite();
    return fault === "after" ? this.#fail("after committing") : results;
  }

  /** The batch that comes so many from now fails, as if Rollcall had a bug. */
  breakConstraint(batches: number): void {
    this.#writesUntilBreak = batches;
  }

  #break(): Promise<never> {
    const world = this.#world;
    const constraint = world.randomFor("constraints").pick(CONSTRAINTS);
    world.log(`FAULT ${constraint}`);
    world.scheduler.after(CLIENT_TIMEOUT_MS, () => {
      if (!this.#broken.isLogged && world.isInOrder) world.violate("no error is swallowed", `${constraint}.`);
    });
    return Promise.reject(new Error(`D1_ERROR: ${constraint}: SQLITE_CONSTRAINT ${INJECTED}`));
  }

  /** The call fails, or the platform ends the whole invocation there. */
  #fail(when: string): Promise<never> {
    const world = this.#world;
    const random = world.randomFor("D1");
    const isKilled = random.chance(0.2);
    const what = isKilled ? "invocations killed part-way" : `D1 calls failed ${when}`;
    world.count(what);
    world.log(`D1 fault ${when}${isKilled ? ", and the invocation is killed" : ""}`);
    return isKilled ? never() : Promise.reject(new Error(`D1_ERROR: ${random.pick(D1_FAULTS)} ${INJECTED}`));
  }

  /** The Worker logs each failure that it did not expect. Any but an injected one is a bug. */
  logError(line: string): void {
    if (line.includes("a backup could not be deleted") && this.#world.weather.has("failingBucket")) return;
    if (!line.includes(INJECTED)) this.#world.violate("no internal error", line);
    else if (line.includes("SQLITE_CONSTRAINT")) {
      this.#broken = { isLogged: true, excusesReply: line.includes("request failed") };
    }
  }

  async #serve<Body>({ from, method, path, bearer, body }: Call): Promise<Reply<Body>> {
    const world = this.#world;
    const json = body && JSON.stringify(body);
    const about = json && { "content-type": "application/json", "content-length": String(Buffer.byteLength(json)) };
    const headers = { authorization: `Bearer ${bearer}`, ...about };
    const request = new Request(`https://rollcall.test${path}`, { method, headers, body: json });
    const onTasks = typeof from === "object" && BRINGS_TASKS.test(path) ? this.onRequest(from) : undefined;
    const response = await this.#product.fetch(request, this.env, { waitUntil() {} });
    const text = await response.text();
    world.count("requests");
    world.log(
      `${typeof from === "object" ? from.title : from} ${method} ${path} ${json ?? ""} -> ${response.status} ${text}`,
    );
    if (response.status === 500) {
      if (!this.#broken.excusesReply) world.violate("no internal error", `${method} ${path}: ${text}`);
      this.#broken.excusesReply = false;
    }
    const reply = JSON.parse(text);
    if (response.ok) onTasks?.(reply.tasks);
    if (response.ok) return { ok: true, body: reply };
    return { ok: false, code: reply.code, retryAfterMs: Number(response.headers.get("retry-after")) * 1000 };
  }

  /** A request may be lost, or served after its sender has given up. So may its reply be lost. */
  call<Body>(call: Call): Promise<Reply<Body>> {
    const world = this.#world;
    const { scheduler } = world;
    const random = world.randomFor("network");
    const mishap = world.has("lossyNetwork") && random.chance(0.4) && random.pick(["request", "reply", "late"]);
    return new Promise((resolve) => {
      const timeout = scheduler.after(call.timeoutMs ?? CLIENT_TIMEOUT_MS, () => resolve(NO_ANSWER));
      const exchange = async (): Promise<void> => {
        if (mishap === "late") await scheduler.sleep(random.seconds(1, 20));
        if (mishap === "request" || world.has("outage")) return;
        const reply = await this.#serve<Body>(call);
        if (mishap === "reply" || (typeof call.from === "object" && world.now < call.from.machine.cutOffUntil)) {
          world.count("replies lost");
          return world.log("that reply is lost");
        }
        scheduler.cancel(timeout);
        resolve(reply);
      };
      scheduler.spawn(exchange());
    });
  }

  admin<Body>(method: string, path: string, body?: object): Promise<Reply<Body>> {
    return this.call({ ...this.asAdmin, method, path: CLUSTER + path, body });
  }

  /** For what an admin repeats until it works. */
  async insist<Body>(method: string, path: string, body?: object): Promise<Body> {
    for (let tries = 0; tries < 50; tries++) {
      const reply = await this.admin<Body>(method, path, body);
      if (reply.ok) return reply.body;
      await this.#world.scheduler.sleep(10_000);
    }
    throw new Error(`${method} ${path} never succeeded.`);
  }

  async #fire(trigger: string, delayMs: number): Promise<void> {
    await this.#world.scheduler.sleep(delayMs);
    this.#world.log(`cron ${trigger}`);
    await this.#product.runCron(this.env, trigger).catch((error: unknown) => {
      this.logError(error instanceof Error ? `${error.stack} ${error.cause}` : String(error));
    });
  }

  async runCrons(): Promise<never> {
    const world = this.#world;
    const { scheduler } = world;
    const random = world.randomFor("crons");
    for (await scheduler.sleep(random.seconds(0, 60)); ; await scheduler.sleep(60_000)) {
      for (const trigger of this.#product.triggers) {
        const isOff = world.has("noCrons") || world.has("outage");
        const runs = isOff ? 0 : world.has("erraticCrons") ? random.between(0, 3) : 1;
        if (runs !== 1) world.count(runs === 0 ? "crons skipped" : "crons repeated or overlapping");
        for (let run = 0; run < runs; run++) {
          scheduler.spawn(this.#fire(trigger, random.between(0, runs === 1 ? 1000 : random.pick([50, 60_000]))));
        }
      }
    }
  }
}
