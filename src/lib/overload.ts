/** A spell that a fault begins, and that ends by itself. */
export class CircuitBreaker {
  readonly #ms: number;
  #since = -Infinity;

  constructor(seconds: number) {
    this.#ms = seconds * 1000;
  }

  begin(): void {
    this.#since = Date.now();
  }

  get isOn(): boolean {
    // A clock that is set back must not prolong it.
    return Math.abs(Date.now() - this.#since) < this.#ms;
  }
}

/** The work's result, or `late`. The work itself goes on. */
export async function within<T>(seconds: number, work: Promise<T>): Promise<T | "late"> {
  const deadline = Promise.withResolvers<"late">();
  const timer = setTimeout(() => deadline.resolve("late"), seconds * 1000);
  try {
    return await Promise.race([work, deadline.promise]);
  } finally {
    clearTimeout(timer);
  }
}

const MINUTE_SECONDS = 60;

/** Counts each key's requests in the current minute. It forgets them all as the minute ends, which bounds its size. */
export class RateCounter {
  readonly #counts = new Map<string, number>();
  readonly #minute = new CircuitBreaker(MINUTE_SECONDS);

  /** The count so far, this one included. */
  add(key: string): number {
    if (!this.#minute.isOn) {
      this.#minute.begin();
      this.#counts.clear();
    }
    const count = (this.#counts.get(key) ?? 0) + 1;
    this.#counts.set(key, count);
    return count;
  }
}
