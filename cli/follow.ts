import { poll } from "./api/client.ts";
import { timeSpan } from "./output/layout.ts";
import type { Session } from "./session.ts";

export interface FollowOptions {
  wait: boolean;
  /** In seconds. */
  timeout?: number | undefined;
}

/** Reads until its caller has seen the end of the work, or the time is up. */
export async function* follow<T>(
  { out }: Session,
  read: () => Promise<T>,
  everySeconds: number,
  timeout = Infinity,
): AsyncGenerator<T> {
  const deadline = Date.now() + timeout * 1000;
  for await (const value of poll(read, everySeconds, (text) => out.warn(text))) {
    yield value;
    if (Date.now() > deadline)
      throw new Error(`Not done after ${timeSpan(timeout * 1000)}, and Rollcall goes on with it.`);
  }
}
