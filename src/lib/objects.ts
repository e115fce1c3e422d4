import { z } from "zod";
import { Problem, quote } from "./problem.ts";
import { describeIssues } from "./shape.ts";

/** One Kubernetes object of a file, not yet checked. */
export interface Item {
  kind: string;
  where: string;
  value: unknown;
}

// Whole numbers only: JSON has already turned 1.10 into 1.1.
export const scalar = z
  .union([z.string(), z.int(), z.boolean()], { error: "expected a string, in quotes" })
  .transform(String);
export const labelsShape = z.record(
  z.string(),
  scalar.nullable().transform((value) => value ?? ""),
);

const objectShape = z.looseObject({ kind: z.string().nullish(), items: z.array(z.unknown()).nullish() });
const namedShape = z.object({ metadata: z.object({ name: z.string() }) });

function* flatten(value: unknown, where: string, impliedKind: string): Generator<Item> {
  if (value === null) return;
  const parsed = objectShape.safeParse(Array.isArray(value) ? { items: value } : value);
  if (!parsed.success) {
    throw new Problem("invalid_manifest", `${where} is not a Kubernetes object: ${describeIssues(parsed.error)}`);
  }
  const { kind, items } = parsed.data;
  if (!items && !kind?.endsWith("List")) {
    yield { kind: kind || impliedKind, where, value };
    return;
  }
  // The API leaves `kind` off the items of a typed list.
  const itemKind = kind?.replace(/List$/, "") || impliedKind;
  for (const [index, item] of (items ?? []).entries()) yield* flatten(item, `${where}, item ${index + 1}`, itemKind);
}

/** The objects of some documents, with lists opened. One that does not say what it is counts as a Node. */
export function itemsOf(documents: unknown[]): Item[] {
  return documents.flatMap((document, index) => [...flatten(document, `Document ${index + 1}`, "Node")]);
}

/** For adoption, whose items the command regroups into pages: their place in the body is not their place in a file. */
export function nameOrLocate({ where, value }: Item): string {
  const name = namedShape.safeParse(value).data?.metadata.name;
  return name === undefined ? where : quote(name);
}

export function locate({ where, value }: Item): string {
  const name = namedShape.safeParse(value).data?.metadata.name;
  return name === undefined ? where : `${where} (${quote(name)})`;
}

/** For values whose keys are always in one order. */
export function differs(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) !== JSON.stringify(b);
}

/** The same value, written the same way whatever order its keys came in. */
export function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, child]) => [key, withSortedKeys(child)]));
}
