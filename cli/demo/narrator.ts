import { createInterface } from "node:readline";
import { styleText } from "node:util";

/** Writes to the terminal itself, since `console.log` carries the Worker's log. */
export class Narrator {
  readonly #answers: AsyncIterator<string> | undefined;

  constructor(pauses: boolean) {
    // Not as a terminal, so that Ctrl-C stays a signal.
    if (pauses) this.#answers = createInterface({ input: process.stdin, terminal: false })[Symbol.asyncIterator]();
  }

  say(...lines: string[]): void {
    process.stdout.write(`${lines.join("\n")}\n`);
  }

  act(heading: string, ...lines: string[]): void {
    this.say("", styleText("bold", heading), ...lines);
  }

  command(line: string): void {
    this.say("", styleText("dim", `$ ${line}`));
  }

  event({ at, reason, message }: { at: string; reason: string; message: string }): void {
    this.say(`  ${styleText("dim", at.slice(11, 19))}  ${styleText("cyan", reason.padEnd(14))} ${message}`);
  }

  async pause(purpose: string): Promise<void> {
    if (!this.#answers) return;
    this.say("", styleText("yellow", `Press Enter to ${purpose}.`));
    await this.#answers.next();
  }
}
