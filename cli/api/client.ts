import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "../../src/api/paging.ts";
import type { WireProblem } from "../../src/api/problem.ts";
import { limits } from "../../src/lib/limits.ts";
import { quote } from "../../src/lib/problem.ts";
import { readAtMost } from "../../src/lib/streams.ts";
import { messageOf, UsageError } from "../errors.ts";
import { size } from "../output/layout.ts";
import type { Connection } from "./connection.ts";

export type Query = Record<string, string | number | boolean | string[] | undefined>;

export interface Call {
  method: "GET" | "PUT" | "POST" | "PATCH" | "DELETE";
  path: string;
  query?: Query;
  /** An object is sent as JSON, and a string as it is. */
  body?: object | string;
  /** Where the route takes more than `settingsBytes`. */
  maxBytes?: number;
}

export class ApiError extends Error {
  /** The problem's code, or `no_answer` where the reply, if any, was not Rollcall's. */
  readonly code: string;
  /** Whether the same call may work in a moment. */
  readonly isPassing: boolean;

  constructor(code: string, message: string, isPassing: boolean) {
    super(message);
    this.code = code;
    this.isPassing = isPassing;
  }
}

export function isProblem(error: unknown, code: string): error is ApiError {
  return error instanceof ApiError && error.code === code;
}

/** A name as one part of a path. Escaping leaves `..`, which would address the thing that it belongs to. */
export function segment(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw new UsageError(`${quote(name)} is not a name.`);
  return encodeURIComponent(name);
}

export function clusterPath(cluster: string): string {
  return `/v1/clusters/${segment(cluster)}`;
}

export function targetOf({ path, query = {} }: Call): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== false);
  const search = new URLSearchParams(
    given.flatMap(([key, value]) => [value].flat().map((one): [string, string] => [key, String(one)])),
  );
  return search.size === 0 ? path : `${path}?${search}`;
}

function parseReply(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A server that refuses a large body hangs up before its reason can be read. */
function bodyOf({ body, maxBytes = limits.settingsBytes }: Call): string | null {
  const text = typeof body === "object" ? JSON.stringify(body) : (body ?? null);
  const bytes = Buffer.byteLength(text ?? "");
  if (bytes <= maxBytes) return text;
  throw new ApiError(
    "body_too_large",
    `That is ${size(bytes)} to send, and Rollcall takes ${size(maxBytes)} here.`,
    false,
  );
}

export class Client {
  readonly url: string;
  timeoutSeconds = 120;
  readonly #token: string | undefined;

  constructor({ url, token }: Connection) {
    this.url = url;
    this.#token = token;
  }

  /** Tells one server and token from another, and gives neither away. */
  get fingerprint(): string {
    return hash("sha256", `${this.url} ${this.#token}`);
  }

  async text(call: Call): Promise<string> {
    const { status, text } = await this.#exchange(call);
    if (status < 300) return text;
    throw this.#refusal(status, text);
  }

  /** For a reply that is too large to hold, and may take any time. */
  async stream(path: string): Promise<AsyncIterable<Uint8Array>> {
    const response = await this.#request({ method: "GET", path }, null, null).catch((error: unknown) => {
      throw this.#noAnswer(error);
    });
    if (response.status !== 200 || !response.body) throw this.#refusal(response.status, await this.#read(response));
    return response.body;
  }

  #refusal(status: number, text: string): ApiError {
    const isPassing = status === 429 || status >= 500;
    const { code, detail, commandDetail }: Partial<Record<keyof WireProblem, unknown>> = Object(parseReply(text));
    if (typeof code !== "string" || typeof detail !== "string") return this.#stranger(`HTTP ${status}`, isPassing);
    const message = typeof commandDetail === "string" ? commandDetail : detail;
    return new ApiError(code, message, isPassing && code !== "not_configured");
  }

  async send<Reply>(call: Call): Promise<Reply> {
    const reply = parseReply(await this.text(call));
    if (typeof reply !== "object" || reply === null) throw this.#stranger("something that is not JSON", false);
    if (Object.keys(reply).length === 0) throw this.#stranger("an empty object", false);
    return reply as Reply;
  }

  get<Reply>(path: string, query: Query = {}): Promise<Reply> {
    return this.send({ method: "GET", path, query });
  }

  /** Fetches a page only when it is needed. */
  async *items<Item>(path: string, query: Query = {}): AsyncGenerator<Item> {
    const followed = new Set<string | undefined>();
    let cursor: string | undefined;
    do {
      followed.add(cursor);
      const page = await this.get<Page<Item>>(path, {
        limit: limits.pageSize,
        ...query,
        cursor,
      });
      if (!Array.isArray(page.items)) throw this.#stranger("something that is not a list", false);
      yield* page.items;
      cursor = page.next ?? undefined;
      if (cursor && followed.has(cursor)) throw this.#stranger("a list whose pages go round in a circle", false);
    } while (cursor);
  }

  async list<Item>(path: string, query: Query = {}): Promise<Item[]> {
    const all: Item[] = [];
    for await (const item of this.items<Item>(path, query)) all.push(item);
    return all;
  }

  #request(call: Call, body: string | null, signal: AbortSignal | null): Promise<Response> {
    return fetch(`${this.url}${targetOf(call)}`, {
      method: call.method,
      headers: this.#token ? { authorization: `Bearer ${this.#token}` } : {},
      body,
      redirect: "manual",
      signal,
    });
  }

  async #read({ body }: Response): Promise<string> {
    const bytes = await readAtMost(body, limits.replyBytes).catch((error: unknown) => {
      throw this.#noAnswer(error);
    });
    if (!bytes) throw this.#stranger(`over ${size(limits.replyBytes)}`, false);
    return new TextDecoder().decode(bytes);
  }

  async #exchange(call: Call): Promise<{ status: number; text: string }> {
    const deadline = AbortSignal.timeout(this.timeoutSeconds * 1000);
    const response = await this.#request(call, bodyOf(call), deadline).catch((error: unknown) => {
      throw this.#noAnswer(error);
    });
    return { status: response.status, text: await this.#read(response) };
  }

  #noAnswer(error: unknown): ApiError {
    const { cause } = Object(error);
    const why = cause?.message || cause?.code || messageOf(error);
    return new ApiError("no_answer", `No answer from ${this.url}: ${why}`, true);
  }

  #stranger(what: string, isPassing: boolean): ApiError {
    return new ApiError("no_answer", `${this.url} answered with ${what}, and not as Rollcall does.`, isPassing);
  }
}

/** Reads again and again. Once a read has worked, a passing failure is only reported, so that a long wait survives it. */
export async function* poll<T>(
  read: () => Promise<T>,
  seconds: number,
  warn: (text: string) => void,
): AsyncGenerator<T> {
  let lastFailure: string | undefined;
  yield await read();
  for (;;) {
    await sleep(seconds * 1000);
    try {
      const value = await read();
      lastFailure = undefined;
      yield value;
    } catch (error) {
      if (!(error instanceof ApiError && error.isPassing)) throw error;
      if (error.message !== lastFailure) warn(`${error.message} Still trying.`);
      lastFailure = error.message;
    }
  }
}
