import type { Random } from "../engine/random.ts";
import { never } from "../engine/scheduler.ts";
import { type Dialect, dialects, type Question, type Sighting } from "./cloud-dialects.ts";
import type { Machine, Order, World } from "./world.ts";

export interface Fleet {
  create(order: Order): Machine;
  delete(instance: number): void;
}

/** EC2 goes on listing a terminated instance for a while. Hetzner never does. */
const LISTED_WHEN_TERMINATED_MS = 150_000;
const STRANGERS_INSTANCE = 9999;

/** A cloud's API, answering the real adapter's requests from the world's machines. */
export class Cloud {
  /** The key that opens the cluster's account. A key that starts with "stranger" opens another. */
  key = "key0";
  /** Instances that stay listed as terminated for good. */
  readonly relics = new Set<number>();
  /** Only a history with pools has one. */
  fleet: Fleet | undefined;
  #world: World;
  #random: Random;
  #dialect: Dialect | undefined;
  #firstDenied = new Map<number, number>();

  constructor(world: World) {
    this.#world = world;
    this.#random = world.randomFor("cloud");
    this.#dialect = world.setup.cloud === "bare metal" ? undefined : dialects[world.setup.cloud];
  }

  providerId(instance: number): string | undefined {
    return this.#dialect?.providerId(instance);
  }

  /** The body that saves a cloud account. */
  account(key = this.key): object | undefined {
    return this.#dialect?.account(key);
  }

  #sighting({ instance, power, address, lag, order }: Machine): Sighting[] {
    const { now, setup } = this.#world;
    const state = now < lag.until ? lag.power : power;
    const isDropped = setup.cloud !== "aws" || now > lag.until + LISTED_WHEN_TERMINATED_MS;
    return state === "unborn" || (state === "terminated" && isDropped) ? [] : [{ instance, state, address, order }];
  }

  #instancesFor(key: string): Sighting[] {
    const world = this.#world;
    if (key === "strangerEmpty") return [];
    if (key !== this.key) return [{ instance: STRANGERS_INSTANCE, state: "running" }];
    if (world.has("emptyCloud")) {
      world.count("cloud answers that hid every machine");
      return [];
    }
    const relics = [...this.relics].map((instance): Sighting => ({ instance, state: "terminated" }));
    return [...world.machines.flatMap((machine) => this.#sighting(machine)), ...relics];
  }

  /** Denials of one machine that lie `goneAfterSeconds` apart are the very evidence that the Removal rule asks for. */
  #mayDeny(instance: number): boolean {
    const { now, setup } = this.#world;
    const first = this.#firstDenied.get(instance) ?? now;
    return now - first < setup.policy.goneAfterSeconds * 1000;
  }

  #lookUp(instances: Sighting[], wanted: number): Sighting | undefined {
    const world = this.#world;
    const found = instances.find(({ instance }) => instance === wanted);
    if (!found || !world.has("forgetfulLookup") || !this.#mayDeny(wanted)) return found;
    if (!this.#firstDenied.has(wanted)) this.#firstDenied.set(wanted, world.now);
    world.count("cloud lookups that denied a machine");
    return undefined;
  }

  #create(dialect: Dialect, order: Order): Response {
    const { machines, setup } = this.#world;
    if (this.#world.has("noCapacity")) return dialect.noCapacity();
    const namesakes = machines.filter((machine) => machine.order?.name === order.name && machine.order.userData);
    const [earlier] = setup.cloud === "aws" ? namesakes : [];
    if (setup.cloud === "hetzner" && namesakes.some(({ power }) => power !== "terminated")) return dialect.refusal(409);
    const machine = earlier ?? this.fleet?.create(order);
    return machine
      ? dialect.created({ instance: machine.instance, state: machine.power, order })
      : dialect.refusal(403);
  }

  #answer(dialect: Dialect, question: Question): Response {
    const world = this.#world;
    const { key } = question;
    if (key !== this.key && !key.startsWith("stranger")) return dialect.refusal(401);
    if (world.has("throttlingCloud")) {
      world.count("cloud calls throttled");
      return dialect.refusal(429, { "retry-after": String(this.#random.between(1, 90)) });
    }
    if (question.kind === "create") return this.#create(dialect, question.order);
    if (question.kind === "delete") {
      this.fleet?.delete(question.instance);
      return dialect.deleted();
    }
    const instances = this.#instancesFor(key);
    if (question.kind === "identity") return dialect.identity(key === this.key ? "own" : key);
    if (question.kind === "lookup") return dialect.lookup(this.#lookUp(instances, question.instance));
    const isForgetful = world.has("forgetfulList") || world.has("forgetfulLookup");
    const listed = instances.filter(question.isWanted ?? (() => true));
    return dialect.list(listed.filter(() => !isForgetful || this.#random.chance(0.25)));
  }

  async #mangle(dialect: Dialect, { kind }: Question, response: Response): Promise<Response> {
    const random = this.#random;
    this.#world.count("cloud calls failed");
    const fault = random.pick(["error", "cut short", "proxy's page", "reset", "hang"]);
    // A cloud that has acted does not say that it refused.
    if (kind === "create" && (fault === "error" || fault === "proxy's page")) return dialect.refusal(500);
    if (fault === "error") return dialect.refusal(random.pick([401, 403, 500, 503]));
    if (fault === "proxy's page") return new Response("<html>Not Found</html>", { status: random.pick([200, 404]) });
    if (fault === "reset") throw new Error("connection reset");
    if (fault === "hang") return never();
    const text = await response.text();
    return new Response(text.slice(0, random.between(0, text.length - 1)) || null, { status: response.status });
  }

  async #exchange(request: Request): Promise<Response> {
    const world = this.#world;
    const random = this.#random;
    if (!this.#dialect) throw new Error(`Nothing serves ${request.url}.`);
    const question = await this.#dialect.read(request);
    const response = this.#answer(this.#dialect, question);
    // After the answer is made, so that it may be out of date when it arrives.
    await world.scheduler.sleep(random.chance(0.2) ? random.seconds(1, 9) : random.between(20, 300));
    const isMangled = world.has("failingCloud") && random.chance(0.6);
    world.log(`cloud ${request.url} -> ${isMangled ? "a failure" : response.status}`);
    return isMangled ? this.#mangle(this.#dialect, question, response) : response;
  }

  fetch(request: Request, signal: AbortSignal | undefined): Promise<Response> {
    return new Promise((resolve, reject) => {
      signal?.addEventListener("abort", () => reject(signal.reason));
      this.#exchange(request).then(resolve, reject);
    });
  }
}
