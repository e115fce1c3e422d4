import { createInterface } from "node:readline/promises";
import type { Readable, Writable } from "node:stream";
import { styleText } from "node:util";
import { printable } from "../../src/lib/problem.ts";
import { UsageError } from "../errors.ts";
import { type StructuredFormat, serialize } from "./structured.ts";

type Stream<T> = T & { isTTY?: boolean };

/** As much of `process` as a command uses. */
export interface Io {
  stdin: Stream<Readable>;
  stdout: Stream<Writable>;
  stderr: Stream<Writable>;
  env: NodeJS.ProcessEnv;
}

export type Tone = "green" | "yellow" | "red" | "bold";
export type Span = string | { text: string; tone: Tone };
export type Line = string | Span[];

export function textOf(span: Span): string {
  return typeof span === "string" ? span : span.text;
}

/** Everything is printed through here, escaped, so that no text from a node or a server can drive the terminal. */
export class Terminal {
  readonly #io: Io;

  constructor(io: Io) {
    this.#io = io;
  }

  /** The result, on stdout. */
  print(...lines: Line[]): void {
    this.#write(this.#io.stdout, lines);
  }

  /** For more lines than a call can take as arguments. */
  printAll(lines: Line[]): void {
    this.#write(this.#io.stdout, lines);
  }

  /** Everything else, on stderr. */
  note(...lines: Line[]): void {
    this.#write(this.#io.stderr, lines);
  }

  warn(...warnings: string[]): void {
    for (const warning of warnings) this.note([{ text: "Warning: ", tone: "yellow" }, warning]);
  }

  printData(value: unknown, format: StructuredFormat): void {
    this.#io.stdout.write(serialize(value, format));
  }

  async confirm(question: string): Promise<void> {
    if (!/^y(es)?$/i.test(await this.ask(question, "[y/N]"))) throw new Error("Not confirmed, so nothing was changed.");
  }

  async ask(question: string, prompt: string): Promise<string> {
    const { stdin, stderr } = this.#io;
    if (!stdin.isTTY) throw new UsageError(`${question} There is no terminal to ask on, so add --yes.`);
    stderr.write(`${printable(question)} ${prompt} `);
    const answers = createInterface({ input: stdin, terminal: false });
    const { value = "" } = await answers[Symbol.asyncIterator]().next();
    answers.close();
    return value.trim();
  }

  #write(stream: Stream<Writable>, lines: Line[]): void {
    const { NO_COLOR, TERM } = this.#io.env;
    const hasColour = stream.isTTY && !NO_COLOR && TERM !== "dumb";
    const render = (span: Span): string => {
      const text = printable(textOf(span));
      return hasColour && typeof span !== "string" ? styleText(span.tone, text, { validateStream: false }) : text;
    };
    stream.write(lines.map((line) => `${[line].flat().map(render).join("").trimEnd()}\n`).join(""));
  }
}
