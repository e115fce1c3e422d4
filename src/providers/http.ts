import type { z } from "zod";
import { limits } from "../lib/limits.ts";
import { readAtMost } from "../lib/streams.ts";
import { CloudError } from "./cloud.ts";
import { faultOf } from "./rules/faults.ts";
import { type RateLimit, waitSeconds } from "./rules/rate-limits.ts";

export interface Reply {
  status: number;
  headers: Headers;
  text: string;
}

/** Nothing, for a body that would take more memory than a Worker has, as it is or once it is parsed. */
export async function readReply({ body }: Response): Promise<string | undefined> {
  const bytes = await readAtMost(body, limits.cloudReplyBytes);
  const text = bytes && new TextDecoder().decode(bytes);
  let marks = 0;
  for (const _ of text?.matchAll(/[,[{<]/g) ?? []) if (++marks > limits.cloudReplyValues) return undefined;
  return text;
}

/** One exchange, body included, within the time limit. Redirects are not followed: credentials stay at the endpoint. */
export async function exchange(request: Request): Promise<Reply> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), limits.cloudCallSeconds * 1000);
  try {
    const response = await fetch(request, { redirect: "manual", signal: deadline.signal });
    const text = await readReply(response);
    if (text !== undefined) return { status: response.status, headers: response.headers, text };
  } catch {
    throw new CloudError(
      deadline.signal.aborted
        ? `no answer within ${limits.cloudCallSeconds} s`
        : "the connection failed or was cut off",
      "unanswered",
    );
  } finally {
    clearTimeout(timer);
  }
  // Whatever was asked for may have been done.
  throw new CloudError("the reply is too large", "unanswered");
}

/** A cloud's error code, ready to append to a message. Nothing, if it looks like anything but a code. */
export function codeSuffix(code: string | undefined): string {
  return code && /^([A-Za-z._]{1,64}|\d{1,6})$/.test(code) ? ` ${code}` : "";
}

export function refusal(reply: Reply, code: string | undefined, rateLimit?: RateLimit): CloudError {
  const { status } = reply;
  return new CloudError(
    `HTTP ${status}${codeSuffix(code)}`,
    faultOf(status, code),
    waitSeconds(reply, Date.now(), rateLimit),
  );
}

/** The body, if it parses and has the expected shape. */
export function readBody<T>(reply: Reply, parse: (text: string) => unknown, shape: z.ZodType<T>): T | undefined {
  try {
    return shape.safeParse(parse(reply.text)).data;
  } catch {
    return undefined;
  }
}

export function unreadable(): CloudError {
  return new CloudError("the reply was cut off, or not in the API's format");
}

export interface Page<Item, Cursor> {
  items: Item[];
  next: Cursor | undefined;
}

/** Every item of a paged list. A list that never ends is an error, like one that breaks off. */
export async function* paged<Item, Cursor>(
  fetchPage: (cursor: Cursor | undefined) => Promise<Page<Item, Cursor>>,
): AsyncGenerator<Item> {
  const visited = new Set<Cursor>();
  let cursor: Cursor | undefined;
  while (visited.size < limits.cloudPages) {
    const page = await fetchPage(cursor);
    yield* page.items;
    if (page.next === undefined) return;
    if (visited.has(page.next)) break;
    cursor = page.next;
    visited.add(cursor);
  }
  throw new CloudError("the list's pages never end");
}

export async function collect<Item>(items: AsyncGenerator<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export async function isEmpty(items: AsyncGenerator<unknown>): Promise<boolean> {
  return (await items.next()).done === true;
}

const POLL_DELAYS_MS = [0, 500, 1000, 2000, 4000, 8000, 8000];

/** Follows a change that the cloud carries out in the background, until it is no longer running. */
export async function settled<Job>(job: Job, isRunning: (job: Job) => boolean, poll: () => Promise<Job>): Promise<Job> {
  let latest = job;
  for (const delay of POLL_DELAYS_MS) {
    if (!isRunning(latest)) break;
    await new Promise((resolve) => setTimeout(resolve, delay));
    // The change was accepted, so a refused poll must not pass for a refused change.
    latest = await poll().catch((error: unknown) => {
      throw error instanceof CloudError ? new CloudError(error.message, "unanswered", error.retryAfterSeconds) : error;
    });
  }
  if (isRunning(latest)) throw new CloudError("the cloud is still working on the change", "unanswered");
  return latest;
}
