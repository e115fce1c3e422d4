import { limits } from "../limits.ts";
import { parseJsonStream } from "./json.ts";
import { tooDeep } from "./refusals.ts";
import { parseYaml, type YamlOptions } from "./yaml.ts";

/** By the byte order mark, else by where an ASCII first character leaves its zero byte. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return "utf-16be";
  return "utf-8";
}

/** Bytes that do not decode become U+FFFD, which a comment may hold and no name or label can. */
export function decodeText(bytes: Uint8Array): string {
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  // Joining files leaves a byte order mark at the start of each, and old editors end lines with a bare CR.
  return text.replace(/\r\n?/g, "\n").replace(/^\uFEFF/gm, "");
}

/** Aliases can nest deeper than the text does. */
function checkDepth(value: unknown, depth = 0): void {
  if (typeof value !== "object" || value === null) return;
  if (depth >= limits.nestingDepth) throw tooDeep();
  for (const child of Object.values(value)) checkDepth(child, depth + 1);
}

/** The documents of a JSON or YAML file, less the empty ones. With a `schema`, JSON too is read by its rules. */
export function parseDocuments(text: string, options: YamlOptions = {}): unknown[] {
  const { schema, budget = limits.fileBudget } = options;
  const documents = (schema ? undefined : parseJsonStream(text, budget)) ?? parseYaml(text, options);
  for (const document of documents) checkDepth(document);
  return documents.filter((document) => document !== null && document !== "");
}
