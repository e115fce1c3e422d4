import type { LineCounter } from "yaml";
import { limits } from "../limits.ts";
import { Problem, printable, quote } from "../problem.ts";

/** How much one input may hold. It is what bounds memory: a value takes up to a hundred times its text. */
export interface Budget {
  values: number;
  listItems: number;
}

/** A sentence with the line in it, less any word of its value that is long enough to be a secret. */
export function showLine(text: string, line: number): string {
  const written = (text.split("\n", line)[line - 1] ?? "").slice(0, 200);
  const value = written.indexOf(":") + 1;
  return `The line is ${quote(written.slice(0, value) + written.slice(value).replace(/[\w+/=-]{16,}/g, "..."))}.`;
}

export class MalformedYaml extends Problem {
  readonly line: number;
  readonly column: number;
  /** A few words that quote nothing of the input. */
  readonly fault: string;

  constructor(lines: LineCounter, offset: number, fault: string, cause: string) {
    const { line, col } = lines.linePos(offset);
    const detail = printable(cause.slice(0, 200));
    super("malformed_body", `The input is not valid JSON or YAML at line ${line}, column ${col}: ${detail}`);
    this.line = line;
    this.column = col;
    this.fault = fault;
  }
}

export function tooDeep(): Problem {
  return new Problem("too_complex", `The input nests more than ${limits.nestingDepth} levels deep.`);
}

export function checkBudget(budget: Budget, values: number, listItems: number): void {
  if (values > budget.values) throw new Problem("too_complex", `The input has more than ${budget.values} values.`);
  if (listItems > budget.listItems)
    throw new Problem("too_complex", `The input has a list of more than ${budget.listItems} items.`);
}
