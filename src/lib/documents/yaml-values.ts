import { isAlias, isMap, isScalar, isSeq, type LineCounter, type ParsedNode, type YAMLMap, type YAMLSeq } from "yaml";
import { limits } from "../limits.ts";
import { Problem, quote } from "../problem.ts";
import { type Budget, checkBudget, MalformedYaml } from "./refusals.ts";

/** Enough for every node of a file to share the most labels that one may have. */
const MAX_ALIASED_VALUES = limits.nodesPerManifest * limits.labelsPerSource * 2;
/** A long string counts as one value for each of these. */
const CHARACTERS_PER_VALUE = 64;

/** With one of these, a key that a map repeats is no error, and its last value counts. */
export type OnDuplicate = (key: string, line: number) => void;

function badAliases(cause: string): Problem {
  return new Problem("too_complex", `The YAML's aliases cannot be expanded: ${cause}`);
}

/**
 * Turns a file's documents into values, in time that grows with their length. The library's own conversion is
 * quadratic in a map's keys and in aliases, and does not count aliases of empty collections, which can then double
 * without end.
 */
export class YamlValues {
  readonly #lines: LineCounter;
  readonly #budget: Budget;
  readonly #onDuplicate: OnDuplicate | undefined;
  readonly #anchors = new Map<string, { value: unknown; size: number }>();
  /** Values so far, as if each alias were written out, and how many of those came from aliases. */
  #size = 0;
  #aliased = 0;

  /** Values that were written out, less the keys. */
  #written = 0;
  /** The first items of a list that is read in parts, by the offset at which it starts. */
  readonly #beginnings = new Map<number, unknown[]>();

  constructor(lines: LineCounter, budget: Budget, onDuplicate?: OnDuplicate) {
    this.#budget = budget;
    this.#onDuplicate = onDuplicate;
    this.#lines = lines;
  }

  ofDocument(contents: ParsedNode | null): unknown {
    this.#anchors.clear();
    return this.#of(contents);
  }

  beginList(offset: number, items: unknown): void {
    if (Array.isArray(items)) this.#beginnings.set(offset, items);
  }

  #ofList({ items, range: [offset] }: YAMLSeq.Parsed): unknown[] {
    const list = this.#beginnings.get(offset) ?? [];
    this.#beginnings.delete(offset);
    this.#written += items.length;
    checkBudget(this.#budget, this.#written, list.length + items.length);
    for (const item of items) list.push(this.#of(item));
    return list;
  }

  #of(node: ParsedNode | null): unknown {
    if (node === null) return null;
    if (isAlias(node)) return this.#ofAlias(node.source);
    const sizeBefore = this.#size;
    this.#size += 1 + (isScalar(node) ? Math.floor(node.source.length / CHARACTERS_PER_VALUE) : 0);
    const value = isMap(node) ? this.#ofMap(node) : isSeq(node) ? this.#ofList(node) : node.value;
    if (node.anchor) this.#anchors.set(node.anchor, { value, size: this.#size - sizeBefore });
    return value;
  }

  #ofAlias(name: string): unknown {
    const anchor = this.#anchors.get(name);
    if (!anchor) throw badAliases(`no anchor ${quote(name)} ends before its alias.`);
    this.#size += anchor.size;
    this.#aliased += anchor.size;
    if (this.#aliased > MAX_ALIASED_VALUES) throw badAliases(`they stand for over ${MAX_ALIASED_VALUES} values.`);
    return anchor.value;
  }

  #ofMap(map: YAMLMap.Parsed): object {
    const entries = new Map<string, unknown>();
    const written = new Set<string>();
    this.#written += map.items.length;
    checkBudget(this.#budget, this.#written, 0);
    for (const pair of map.items) {
      const [key, value] = [this.#of(pair.key), this.#of(pair.value)];
      if (isScalar(pair.key) && pair.key.source === "<<" && pair.key.type === "PLAIN") {
        this.#merge(entries, value, pair.key);
        continue;
      }
      // A collection as a key, which a template's {{ braces }} make, is nothing that Rollcall reads.
      if (typeof key === "object" && key !== null) continue;
      const name = String(key ?? "");
      if (written.has(name)) {
        if (!this.#onDuplicate)
          throw new MalformedYaml(this.#lines, pair.key.range[0], "duplicate key", "Map keys must be unique");
        this.#onDuplicate(name, this.#lines.linePos(pair.key.range[0]).line);
      }
      written.add(name);
      entries.set(name, value);
    }
    return Object.fromEntries(entries);
  }

  /** A key that is written out wins over a merged one, and an earlier source over a later. */
  #merge(entries: Map<string, unknown>, sources: unknown, at: ParsedNode): void {
    for (const source of [sources].flat()) {
      if (typeof source !== "object" || source === null || Array.isArray(source)) {
        throw new MalformedYaml(this.#lines, at.range[0], "bad merge", "Only maps can be merged");
      }
      for (const [name, value] of Object.entries(source)) if (!entries.has(name)) entries.set(name, value);
      // A merge copies, where another alias shares.
      this.#written += Object.keys(source).length;
      checkBudget(this.#budget, this.#written, 0);
    }
  }
}
