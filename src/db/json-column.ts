import { customType } from "drizzle-orm/sqlite-core";
import type { z } from "zod";
import { describeIssues } from "../lib/shape.ts";

/** A value that does not fit is Rollcall's fault, not the caller's. The error never quotes it, since it may be secret. */
export function parseStored<T>(what: string, shape: z.ZodType<T>, value: unknown): T {
  const parsed = shape.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new Error(`The stored ${what} cannot be read: ${describeIssues(parsed.error)}`);
}

function column<T>(name: string, shape: z.ZodType<T>, read: (text: string) => T) {
  // A schema builds itself on first use, which is better done at start-up than in a cold call.
  shape.safeParse({});
  return customType<{ data: T; driverData: string }>({
    dataType: () => "text",
    toDriver: (value) => JSON.stringify(value),
    fromDriver: read,
  })(name);
}

/** A JSON column that is parsed as it is read, so that a field added later has its default in older rows. */
export function parsedJson<T>(name: string, shape: z.ZodType<T>) {
  return column(name, shape, (text) => parseStored(name, shape, JSON.parse(text)));
}

const MAX_SHARED_VALUES = 256;

function freeze(value: unknown): void {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
}

/** As `parsedJson`, for a column that is the same in thousands of rows. They share one frozen value, parsed once. */
export function sharedJson<T>(name: string, shape: z.ZodType<T>) {
  const values = new Map<string, T>();
  return column(name, shape, (text) => {
    const known = values.get(text);
    if (known !== undefined) return known;
    const value = parseStored(name, shape, JSON.parse(text));
    freeze(value);
    if (values.size >= MAX_SHARED_VALUES) values.clear();
    values.set(text, value);
    return value;
  });
}
