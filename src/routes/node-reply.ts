import { z } from "@hono/zod-openapi";
import type { Context, TypedResponse } from "hono";
import { accepts } from "hono/accepts";
import { stream } from "hono/streaming";
import type { JSONParsed, JSONValue } from "hono/utils/types";
import { printable } from "../lib/problem.ts";

export type TextFields = Record<string, string | number | boolean | string[] | null | undefined>;

/** One line a field, so that a shell can read them without a parser. No value can hold a line break. */
export function keyValueLines(fields: TextFields): string {
  let lines = "";
  for (const key in fields) {
    const value = fields[key];
    if (value !== undefined) lines += `${key}=${printable(String(value ?? ""))}\n`;
  }
  return lines;
}

export function wantsText(c: Context): boolean {
  // What every agent sends needs no parsing.
  if (c.req.header("accept") === "text/plain") return true;
  const supports = ["application/json", "text/plain"];
  return accepts(c, { header: "Accept", supports, default: "application/json" }) === "text/plain";
}

/** Its type carries the JSON, so the compiler holds a handler to the schema that its route gave `nodeReplyShape`. */
type NodeResponse<Json, Status extends 200 | 201> = Response & TypedResponse<JSONParsed<Json>, Status, "json">;

/** Answers a node in JSON, or with `Accept: text/plain` in `key=value` lines. */
export function nodeReply<Json extends JSONValue, Status extends 200 | 201 = 200>(
  c: Context,
  json: Json,
  text: TextFields,
  status?: Status,
): NodeResponse<Json, NoInfer<Status>> {
  const response: Response = wantsText(c) ? c.text(keyValueLines(text), status ?? 200) : c.json(json, status ?? 200);
  return response as NodeResponse<Json, Status>;
}

/** As `nodeReply`, for a reply that is long in coming. `hold` sends an empty line, and says if the node is still there. */
export function heldNodeReply<Json extends JSONValue & TextFields>(
  c: Context,
  produce: (hold: () => Promise<boolean>) => Promise<Json>,
): NodeResponse<Json, 200> {
  const isText = wantsText(c);
  c.header("content-type", isText ? "text/plain" : "application/json");
  // Compression would hold back the empty lines.
  c.header("cache-control", "no-store, no-transform");
  const response = stream(c, async (body) => {
    const reply = await produce(async () => !(await body.write("\n")).aborted);
    await body.write(isText ? keyValueLines(reply) : JSON.stringify(reply));
  });
  return response as NodeResponse<Json, 200>;
}

interface NodeContent<Shape> {
  description: string;
  content: { "application/json": { schema: Shape }; "text/plain": { schema: z.ZodString } };
}

export function nodeReplyShape<Shape extends z.ZodType>(description: string, schema: Shape): NodeContent<Shape> {
  return { description, content: { "application/json": { schema }, "text/plain": { schema: z.string() } } };
}
