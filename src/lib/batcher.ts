/** Keeps a request running, even if its client hangs up, until the promise settles. */
export type KeepAlive = (work: Promise<unknown>) => void;

/** One result an item, in order. It must not reject. */
export type Send<Item, Result> = (items: Item[]) => Promise<Result[]>;

interface Waiter<Item, Result> {
  items: Item[];
  answer(results: Result[] | "busy"): void;
  lead(): void;
}

interface Terms {
  patienceSeconds: number;
  maxQueued: number;
  /** Submissions in one batch. */
  maxBatch?: number;
  lingerMs?: number;
}

/**
 * Keeps one batch in flight, and gathers what arrives meanwhile into the next.
 * The answer is `busy` when the queue is full, or when the wait would be or has been too long.
 *
 * A Worker may do I/O only for its own request, so each batch is sent by the request that has waited longest.
 */
export class Batcher<Item, Result> {
  readonly #patienceMs: number;
  readonly #terms: Required<Terms>;
  readonly #waiting = new Set<Waiter<Item, Result>>();
  #queued = 0;
  #flight: { since: number } | undefined;

  constructor(terms: Terms) {
    this.#terms = { maxBatch: Infinity, lingerMs: 0, ...terms };
    this.#patienceMs = terms.patienceSeconds * 1000;
  }

  async submit(items: Item[], send: Send<Item, Result>, keepAlive: KeepAlive = () => {}): Promise<Result[] | "busy"> {
    const flightMs = Date.now() - (this.#flight?.since ?? -Infinity);
    // A flight whose request was cancelled never lands, so a very old one no longer counts.
    const isFree = flightMs >= 2 * this.#patienceMs;
    const isFull = this.#queued + items.length > this.#terms.maxQueued;
    if (!isFree && (isFull || flightMs >= this.#patienceMs)) return "busy";

    const answered = Promise.withResolvers<Result[] | "busy">();
    const turn = Promise.withResolvers<void>();
    const waiter = { items, answer: answered.resolve, lead: turn.resolve };
    // The timer also tells the runtime that a request which waits for another one has not hung.
    const timer = setTimeout(() => {
      this.#leave(waiter);
      waiter.answer("busy");
    }, this.#patienceMs);

    const lead = (): void => keepAlive(this.#fly(send));
    // The first of each batch will lead it, and must still be there to do that.
    if (!isFree && this.#waiting.size % this.#terms.maxBatch === 0) keepAlive(answered.promise);
    this.#waiting.add(waiter);
    this.#queued += items.length;
    if (isFree) lead();
    else void turn.promise.then(lead);
    const result = await answered.promise;
    clearTimeout(timer);
    return result;
  }

  #leave(waiter: Waiter<Item, Result>): void {
    if (this.#waiting.delete(waiter)) this.#queued -= waiter.items.length;
  }

  /** A batch costs as much as a dozen items, so it waits while they keep coming. */
  async #lull(): Promise<void> {
    for (let tick = 0, before = 0; tick < this.#terms.lingerMs && this.#queued > before; tick++) {
      before = this.#queued;
      await new Promise((resolve) => setTimeout(resolve, 1));
    }
  }

  async #fly(send: Send<Item, Result>): Promise<void> {
    const flight = { since: Date.now() };
    this.#flight = flight;
    await this.#lull();
    const batch = [...this.#waiting].slice(0, this.#terms.maxBatch);
    for (const waiter of batch) this.#leave(waiter);
    const results = await send(batch.flatMap(({ items }) => items));
    if (this.#flight === flight) {
      const [next] = this.#waiting;
      if (next) next.lead();
      else this.#flight = undefined;
    }
    for (const { items, answer } of batch) answer(results.splice(0, items.length));
  }
}
