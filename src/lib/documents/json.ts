import { limits } from "../limits.ts";
import { Problem } from "../problem.ts";
import { type Budget, checkBudget, tooDeep } from "./refusals.ts";

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
  return at;
}

/** Counts before anything is built. It need not be right about text that is not JSON. */
function measure(text: string, budget: Budget): void {
  const lengths: number[] = [];
  let values = 1;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if (character === "]" || character === "}") lengths.pop();
    else if (character === "[" || character === "{" || character === ",") {
      const length = character === "," ? (lengths.pop() ?? 0) + 1 : 1;
      if (lengths.push(length) > limits.nestingDepth) throw tooDeep();
      checkBudget(budget, ++values, length);
    }
  }
}

function tryJson(text: string): { value: unknown } | { position: string } {
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    // The parser's own message quotes the body, which may hold credentials.
    return { position: /\(line \d+ column \d+\)/.exec(String(error))?.[0] ?? "" };
  }
}

/** A request's body. */
export function parseJson(text: string): unknown {
  measure(text, limits.bodyBudget);
  const result = tryJson(text);
  if ("position" in result) throw new Problem("malformed_body", `The body is not valid JSON ${result.position}`.trim());
  return result.value;
}

/** One JSON value, or the output of several commands one after another. No JSON string holds a line break. */
export function parseJsonStream(text: string, budget: Budget): unknown[] | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  measure(text, budget);
  const whole = tryJson(text);
  if ("value" in whole) return [whole.value];
  const joined = tryJson(`[${text.replace(/\}\n+\{/g, "},{")}]`);
  return "value" in joined && Array.isArray(joined.value) ? joined.value : undefined;
}
