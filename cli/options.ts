import { type Command, InvalidArgumentError, Option } from "commander";

export function outputOption(...formats: string[]): Option {
  return new Option("-o, --output <format>", "how to print the result").choices([...formats, "json", "yaml"]);
}

/** For whatever changes something. */
export function withDryRun(command: Command): Command {
  if (!command.options.some(({ long }) => long === "--output")) command.addOption(outputOption());
  return command.option("--dry-run", "say what would be sent, and change nothing");
}

/** For long work that is followed unless the user says otherwise. It takes `--wait` too, as the rest do. */
export function withWaiting(command: Command, otherwise: string): Command {
  return command
    .option("--wait", "show its progress until it ends", true)
    .option("--no-wait", otherwise)
    .option("--timeout <duration>", "stop waiting after this long; the work goes on", duration);
}

export function withConfirmation(command: Command): Command {
  return withDryRun(command).option("-y, --yes", "do not ask first");
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${examples.map((line) => `  ${line}`).join("\n")}`);
}

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Use a whole number ${range}.`);
  };
}

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** In seconds. */
export function duration(text: string): number {
  const parts = /^(\d+[smhd])+$/.test(text) ? [...text.matchAll(/(\d+)(\D)/g)] : [];
  const seconds = parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (SECONDS[unit] ?? 0), 0);
  if (seconds > 0) return seconds;
  throw new InvalidArgumentError("Use a duration with its unit, such as 90s, 1h30m or 7d.");
}

export function durationOrZero(text: string): number {
  return /^0[smhd]?$/.test(text) ? 0 : duration(text);
}

/** `[DAYS] START-END ZONE`, or nothing. The server checks each part. */
export function timeWindow(text: string): object | "" {
  const words = text.trim().replace(/ *([,-]) */g, "$1");
  if (words === "") return "";
  const [, days, start, end, timeZone] = /^(?:([A-Za-z,]+) +)?([\d:]+)-([\d:]+) +(\S+)$/.exec(words) ?? [];
  if (timeZone) return { days: days?.split(","), start, end, timeZone };
  throw new InvalidArgumentError("Use days, hours and a time zone, such as 'Sat,Sun 02:00-05:00 Europe/Berlin'.");
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** Repeated, or with commas between. An empty one gives an empty list. */
export function commaList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").flatMap((item) => item.trim() || [])];
}

export function keyValue(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, key, value = ""] = /^([^=]+)=(.*)$/.exec(text) ?? [];
  if (key === undefined) throw new InvalidArgumentError("Use KEY=VALUE.");
  return { ...earlier, [key]: value };
}

/** A second one is refused, where commander would silently drop the first. */
export function once(text: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError("It may be given only once.");
  return text;
}

/** An empty value clears the setting. */
export function orCleared(text: string | undefined): string | null | undefined {
  return text === "" ? null : text;
}
