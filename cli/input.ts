import { createReadStream } from "node:fs";
import { type Document, isMap, isPair, isScalar, visit } from "yaml";
import { decodeText, parseDocuments } from "../src/lib/documents/index.ts";
import { MalformedYaml, showLine } from "../src/lib/documents/refusals.ts";
import { limits } from "../src/lib/limits.ts";
import { readAtMost } from "../src/lib/streams.ts";
import { messageOf } from "./errors.ts";
import { size } from "./output/layout.ts";
import type { Io } from "./output/terminal.ts";

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const nameOf = (file: string): string => (file === "-" ? "Standard input" : file);

/** A file, or stdin for `-`, in any encoding that the server takes. By default, UTF-16 of the largest request fits. */
export async function readInput(file: string, { stdin }: Io, maxBytes = 2 * limits.clusterFileBytes): Promise<string> {
  const bytes = await readAtMost(file === "-" ? stdin : createReadStream(file), maxBytes).catch((error: unknown) => {
    throw new Error(`Cannot read ${file}: ${messageOf(error)}`);
  });
  if (!bytes) throw new Error(`${nameOf(file)} is over ${size(maxBytes)}, which is more than Rollcall takes here.`);
  const text = decodeText(bytes);
  if (text.trim() === "") throw new Error(`${nameOf(file)} is empty.`);
  return text;
}

/** What `kubectl get` prints. It is sent in pages, so only its size in bytes limits it. */
export function parseListing(text: string, file: string): unknown[] {
  try {
    return parseDocuments(text, { budget: { values: Infinity, listItems: Infinity } });
  } catch (error) {
    throw new Error(`${file}: ${messageOf(error)}`);
  }
}

/** kubeadm has many fields of text, in which 1.10 and 0644 must not become 1.1 and 644. */
function keepKubeadmsSpelling(document: Document): void {
  const isKubeadms = isMap(document.contents) && document.has("kind");
  visit(document, {
    Scalar(_key, scalar, path) {
      const isUnderKubeadm = path.some((step) => isPair(step) && isScalar(step.key) && step.key.value === "kubeadm");
      const isRespelt = typeof scalar.value === "number" && scalar.source !== String(scalar.value);
      if (isRespelt && (isKubeadms || isUnderKubeadm)) scalar.value = scalar.source;
    },
  });
}

function parseAll(text: string, file: string, holds: "settings" | "credentials"): unknown[] {
  try {
    return parseDocuments(
      text,
      holds === "settings" ? { schema: "core", revise: keepKubeadmsSpelling } : { schema: "failsafe" },
    );
  } catch (error) {
    if (!(error instanceof MalformedYaml)) {
      // It may quote an alias, which is what a secret that starts with * looks like.
      throw new Error(
        `${nameOf(file)}: ${holds === "settings" ? messageOf(error) : "It is too complex, or has a bad alias. Put its values in quotes."}`,
      );
    }
    const { line, column, fault } = error;
    const shown = holds === "settings" ? ` ${showLine(text, line)}` : "";
    throw new Error(`${nameOf(file)} is not valid JSON or YAML at line ${line}, column ${column}: ${fault}.${shown}`);
  }
}

function parseObjects(text: string, file: string, holds: "settings" | "credentials"): Fields[] {
  const objects = parseAll(text, file, holds);
  if (objects.length > 0 && objects.every(isFields)) return objects;
  throw new Error(`${nameOf(file)} must hold one JSON or YAML object.`);
}

export function onlyObject([fields = {}, ...others]: Fields[], file = "-"): Fields {
  if (others.length === 0) return fields;
  throw new Error(`${nameOf(file)} must hold one JSON or YAML object.`);
}

/** The documents of a file of settings. */
export async function readSettings(file: string | undefined, io: Io): Promise<Fields[]> {
  return file === undefined ? [] : parseObjects(await readInput(file, io), file, "settings");
}

/** An object whose values stay as they were typed, or a token on its own. */
export async function readCredentials(file: string | undefined, io: Io): Promise<Fields | undefined> {
  if (file === undefined) return undefined;
  const text = await readInput(file, io);
  if (/^[\w.~+/-]+=*$/.test(text.trim())) return { token: text.trim() };
  return onlyObject(parseObjects(text, file, "credentials"), file);
}

/** `over` wins, at every depth, except where it is undefined. */
export function overlay(under: Fields, over: Fields): Fields {
  const changes = Object.entries(over).flatMap(([key, value]): [string, unknown][] => {
    if (!isFields(value)) return value === undefined ? [] : [[key, value]];
    const base = under[key];
    const merged = overlay(isFields(base) ? base : {}, value);
    return Object.keys(merged).length === 0 ? [] : [[key, merged]];
  });
  return { ...under, ...Object.fromEntries(changes) };
}
