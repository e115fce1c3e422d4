import { Composer, type CST, type Document, Lexer, LineCounter, Parser } from "yaml";
import { limits } from "../limits.ts";
import { Problem } from "../problem.ts";
import { type Budget, checkBudget, MalformedYaml, showLine, tooDeep } from "./refusals.ts";
import { type OnDuplicate, YamlValues } from "./yaml-values.ts";

export interface YamlOptions {
  /** By default scalars stay as they were typed: an unquoted 1.10 or 007 is a label value, not a number. */
  schema?: "failsafe" | "core" | "yaml-1.1";
  budget?: Budget;
  onDuplicate?: OnDuplicate | undefined;
  /** Edits each whole document before it is read. */
  revise?: (document: Document) => void;
}

/** Takes the finished items of a long list, which the parser then forgets. */
type OnItems = (part: CST.BlockSequence) => void;

const ITEMS_PER_PART = 64;
/** The document, a map, and a list under one of its keys. */
const LIST_DEPTH = 3;

function tooLong(): Problem {
  return new Problem(
    "too_complex",
    `A YAML document has more than ${limits.yamlTokens} words and marks. Give its objects as separate documents, or as JSON.`,
  );
}

/**
 * Feeds the parser by hand, to stop at a limit before its tree is built. The tree takes fifty times the memory of the
 * text, so a list at the top of a document is handed over in parts, unless an alias might lead out of one.
 */
function* tokensOf(text: string, lines: LineCounter, onItems?: OnItems): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let [held, heldBeforeList, hasAnchor] = [0, 0, false];
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === "document") [held, hasAnchor] = [0, false];
    }
    if (parser.stack.length > limits.nestingDepth) throw tooDeep();
    if (++held > limits.yamlTokens) throw tooLong();
    const top = parser.stack.at(-1);
    hasAnchor ||= lexeme.startsWith("&");
    if (top?.type !== "block-seq" || parser.stack.length > LIST_DEPTH || lexeme !== "-") continue;
    if (top.items.length === 1) heldBeforeList = held;
    if (!onItems || hasAnchor || top.items.length <= ITEMS_PER_PART) continue;
    onItems({ ...top, items: top.items.splice(0, top.items.length - 1) });
    held = heldBeforeList;
  }
  yield* parser.end();
}

function composerFor(schema: YamlOptions["schema"] = "failsafe"): Composer {
  const customTags = schema === "failsafe" ? (["null"] as const) : [];
  return new Composer({ schema, customTags: [...customTags], uniqueKeys: false, logLevel: "error" });
}

export function parseYaml(text: string, options: YamlOptions = {}): unknown[] {
  const { schema, budget = limits.fileBudget, onDuplicate, revise } = options;
  const lines = new LineCounter();
  const values = new YamlValues(lines, budget, onDuplicate);
  const read = (document: Document.Parsed): unknown => {
    const [error] = document.errors;
    if (error) {
      const [offset] = error.pos;
      const cause = `${error.message.slice(0, 80)}. ${showLine(text, lines.linePos(offset).line)}`;
      throw new MalformedYaml(lines, offset, error.code.toLowerCase().replaceAll("_", " "), cause);
    }
    revise?.(document);
    return values.ofDocument(document.contents);
  };
  const onItems: OnItems = (value) => {
    const { offset } = value;
    for (const part of composerFor(schema).compose([{ type: "document", offset, start: [], value }])) {
      values.beginList(offset, read(part));
    }
  };
  const documents: unknown[] = [];
  for (const document of composerFor(schema).compose(tokensOf(text, lines, revise ? undefined : onItems))) {
    checkBudget(budget, 0, documents.push(read(document)));
  }
  return documents;
}

/** The first document, to be changed and written out again. Every scalar stays as it was typed. */
export function editableYaml(text: string): Document.Parsed | undefined {
  const composer = new Composer({ schema: "failsafe", uniqueKeys: false, logLevel: "silent" });
  const [document] = composer.compose(tokensOf(text, new LineCounter()));
  return document;
}
