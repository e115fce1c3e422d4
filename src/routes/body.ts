import type { MiddlewareHandler } from "hono";
import { createMiddleware } from "hono/factory";
import type { z } from "zod";
import { decodeText } from "../lib/documents/index.ts";
import { parseJson } from "../lib/documents/json.ts";
import { limits } from "../lib/limits.ts";
import { within } from "../lib/overload.ts";
import { Problem } from "../lib/problem.ts";
import { describeIssues } from "../lib/shape.ts";
import { readAtMost } from "../lib/streams.ts";

async function readBytes(request: Request, maxBytes: number): Promise<Uint8Array | undefined> {
  const claimed = Number(request.headers.get("content-length") ?? Number.NaN);
  if (claimed > maxBytes) return undefined;
  // HTTP ends a body at its stated length, so it can be read in one piece, at a fraction of a stream's cost.
  const isWhole = claimed >= 0 && !request.headers.has("transfer-encoding");
  return isWhole ? new Uint8Array(await request.arrayBuffer()) : readAtMost(request.body, maxBytes);
}

/** Refuses a body that is over the limit or stalls, without reading the rest of it. */
export async function readText(request: Request, maxBytes: number): Promise<string> {
  const seconds = limits.bodySeconds + Math.floor(maxBytes / limits.slowestBytesPerSecond);
  const bytes = await within(seconds, readBytes(request, maxBytes));
  if (bytes === "late") throw new Problem("body_too_slow", `The body did not arrive within ${seconds} seconds.`);
  if (bytes && bytes.length <= maxBytes) return decodeText(bytes);
  throw new Problem("body_too_large", `The body is over this route's ${maxBytes / 1024} KiB.`);
}

async function readJsonText(request: Request, maxBytes: number): Promise<string> {
  return (await readText(request, maxBytes)).trim() || "{}";
}

/** Hands the validator a bounded JSON body, whatever type it came as: `curl -d` calls everything a form. */
export function boundedJson(maxBytes: number, check: (body: string) => unknown = parseJson): MiddlewareHandler {
  return createMiddleware(async (c, next) => {
    const body = await readJsonText(c.req.raw, maxBytes);
    check(body);
    const headers = new Headers(c.req.raw.headers);
    headers.set("content-type", "application/json");
    c.req.raw = new Request(c.req.url, { method: c.req.method, headers, body });
    await next();
  });
}

export const smallJson = boundedJson(limits.bodyBytes);

/** The contents of `kubeadm.files` are stored apart. The rest is read with every decision about the cluster. */
export const settingsJson = boundedJson(limits.settingsBytes, (body) => {
  if (body.length <= limits.bodyBytes) return parseJson(body);
  const withoutFiles = (key: string, value: unknown): unknown => (key === "files" ? undefined : value);
  if (body.includes('"files"') && JSON.stringify(parseJson(body), withoutFiles).length <= limits.bodyBytes) return;
  throw new Problem(
    "body_too_large",
    `Without their files, a cluster's settings may have ${limits.bodyBytes / 1024} KiB.`,
  );
});

/** What `smallJson` and a route's validator do, without their second request and second parse. */
export async function readSmallJson<Body>(request: Request, shape: z.ZodType<Body>): Promise<Body> {
  const result = shape.safeParse(parseJson(await readJsonText(request, limits.bodyBytes)));
  if (result.success) return result.data;
  throw new Problem("invalid_request", `The request's body is not valid: ${describeIssues(result.error)}`);
}
