import { z } from "zod";
import { parseDocuments } from "../../lib/documents/index.ts";
import { MalformedYaml } from "../../lib/documents/refusals.ts";
import { limits } from "../../lib/limits.ts";
import { Problem, quote } from "../../lib/problem.ts";

// Finds out what a manifest holds, in memory that does not grow with it. kubectl is given the text itself.

/** The API groups for which a manifest has CRDs, and the others that its objects are in. */
export interface Groups {
  defines: string[];
  uses: string[];
}

export interface Contents {
  /** Each as `Kind.group/namespace/name`. */
  objects: string[];
  groups: Groups;
  warnings: string[];
}

/** Parsed YAML takes up to fifty times the memory of its text, so the body of a longer document is left to kubectl. */
const MOST_READ_IN_FULL = 256 * 1024;
const MOST_WARNINGS = 10;
const MOST_GROUPS = 100;

/** Splits where kubectl does. */
function* piecesOf(text: string): Generator<{ piece: string; linesBefore: number }> {
  const separator = /(?<=^|\n)---(?=\s|$)|$/g;
  let [start, linesBefore] = [0, 0];
  for (const { index } of text.matchAll(separator)) {
    const piece = text.slice(start, index);
    if (/^[ \t]*[^\s#%]/m.test(piece)) yield { piece, linesBefore };
    linesBefore += countLines(piece);
    start = index + "---".length;
  }
}

function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** Empties the sections that say nothing of which object it is. Line numbers stay as they were. */
function outlineOf(piece: string): string {
  return piece.replace(
    /^((?!metadata:|items:|kind:|apiVersion:)\w+:[ \t]*\n)([\s\S]*?)(?=^[^\s#-]|(?![\s\S]))/gm,
    (_, key: string, body: string) => key + "\n".repeat(countLines(body)),
  );
}

function parsePiece(piece: string, linesBefore: number, warnings: string[]): unknown[] {
  const text = piece.length > MOST_READ_IN_FULL ? outlineOf(piece) : piece;
  const onDuplicate = (key: string, line: number): void => {
    if (warnings.length >= MOST_WARNINGS) return;
    warnings.push(`Line ${linesBefore + line} repeats the key ${quote(key)}. Its last value counts.`);
  };
  try {
    return parseDocuments(text, { onDuplicate });
  } catch (error) {
    if (!(error instanceof MalformedYaml)) throw error;
    // Again, for an error whose line number is the file's.
    return parseDocuments("\n".repeat(linesBefore) + text, { onDuplicate });
  }
}

const word = z.string().regex(/^\w[\w.:@+-]{0,252}$/);
const namedShape = z.object({
  apiVersion: z.string().regex(/^([a-z0-9][a-z0-9.-]{0,252}\/)?\w+$/),
  kind: z.string().regex(/^\w{1,63}$/),
  metadata: z.object({ name: word, namespace: word.or(z.literal("")).nullish() }),
});

function* itemsIn(value: unknown): Generator<unknown> {
  const { items } = Object(value);
  if (!Array.isArray(items)) yield value;
  else for (const item of items) yield* itemsIn(item);
}

function tooMany(): Problem {
  return new Problem("too_complex", "The manifest holds too many objects to keep track of. Save it as several.");
}

export function readContents(text: string): Contents {
  const undecoded = text.indexOf("\uFFFD");
  if (undecoded >= 0) {
    const line = countLines(text.slice(0, undecoded)) + 1;
    throw new Problem("malformed_body", `Line ${line} is not UTF-8. Save the file as that.`);
  }
  const [objects, defines, uses] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const warnings: string[] = [];
  let [pieces, documents] = [0, 0];
  for (const { piece, linesBefore } of piecesOf(text)) {
    if (++pieces > limits.documentsPerManifest) throw tooMany();
    for (const document of parsePiece(piece, linesBefore, warnings)) {
      documents++;
      if (!Object(document).kind) throw new Problem("invalid_manifest", `Document ${documents} has no kind.`);
      for (const item of itemsIn(document)) {
        // The apiserver judges an object without a usable name. It is never pruned.
        const { data } = namedShape.safeParse(item);
        if (!data) continue;
        const { apiVersion, kind, metadata } = data;
        const group = apiVersion.replace(/\/?\w+$/, "");
        objects.add(`${kind}${group && "."}${group}/${metadata.namespace ?? ""}/${metadata.name}`);
        if (kind === "CustomResourceDefinition") defines.add(metadata.name.replace(/^[^.]*\./, ""));
        else if (group) uses.add(group);
      }
    }
  }
  if (documents === 0) throw new Problem("invalid_manifest", "The body holds no Kubernetes object.");
  if (JSON.stringify([...objects]).length > limits.inlineManifestBytes) throw tooMany();
  const groups = {
    defines: [...defines].slice(0, MOST_GROUPS),
    uses: [...uses].filter((group) => !defines.has(group)).slice(0, MOST_GROUPS),
  };
  return { objects: [...objects], groups, warnings };
}
