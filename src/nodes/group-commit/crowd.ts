import { limits } from "../../lib/limits.ts";
import { CircuitBreaker } from "../../lib/overload.ts";

/**
 * Tells when heartbeats are worth grouping. At most clusters' pace nearly every batch would hold one, and its call to
 * the object would be billed for nothing. So they are written directly until they pile up, here or in D1.
 */
export class Crowd {
  readonly #gathering = new CircuitBreaker(limits.crowd.seconds);
  readonly #writes = new Set<object>();

  get isGathering(): boolean {
    return this.#gathering.isOn;
  }

  async watch<T>(begin: () => Promise<T>): Promise<T> {
    const startedAt = Date.now();
    const write = begin();
    if (this.#writes.add(write).size >= limits.crowd.beats) this.#gather();
    try {
      return await write;
    } finally {
      this.#writes.delete(write);
      if (Date.now() - startedAt > limits.crowd.slowMs) this.#gather();
    }
  }

  #gather(): void {
    this.#gathering.begin();
    // A request that is cancelled never takes its write off.
    this.#writes.clear();
  }
}
