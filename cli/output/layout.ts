import { printable } from "../../src/lib/problem.ts";
import { type Line, type Span, type Tone, textOf } from "./terminal.ts";

export type Cell = Span | number | boolean | null | undefined | readonly string[];

export interface Column<Row> {
  title: string;
  cell: (row: Row) => Cell;
  /** Shown only by `-o wide`. */
  wide?: true;
}

function spanOf(cell: Cell): Span {
  if (cell === null || cell === undefined || cell === "") return "<none>";
  if (typeof cell === "object") return "tone" in cell ? cell : cell.join(",") || "<none>";
  return String(cell);
}

const widthOf = (span: Span): number => printable(textOf(span)).length;

/** Lines up rows of cells. `widths` only grows, so that the rows of a watch stay under their titles. */
export function align(rows: Cell[][], widths: number[] = []): Span[][] {
  const spans = rows.map((row) => row.map(spanOf));
  for (const row of spans) {
    for (const [index, span] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, widthOf(span));
  }
  const gapAfter = (span: Span, index: number): string => " ".repeat((widths[index] ?? 0) - widthOf(span) + 3);
  return spans.map((row) => row.flatMap((span, index) => [span, gapAfter(span, index)]).slice(0, -1));
}

export function table<Row>(columns: Column<Row>[], rows: Row[], widths?: number[]): Span[][] {
  const cells = rows.map((row) => columns.map(({ cell }) => cell(row)));
  return align([columns.map(({ title }) => title), ...cells], widths);
}

/** `Name:   value` lines. A field that is undefined is left out. */
export function fields(values: Record<string, Cell>): Line[] {
  return align(Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [[`${name}:`, value]])));
}

export function indent(lines: Line[]): Line[] {
  return lines.map((line) => ["  ", line].flat());
}

/** Nothing, if it has no lines. */
export function section(title: string, lines: Line[]): Line[] {
  return lines.length === 0 ? [] : ["", [{ text: `${title}:`, tone: "bold" }], ...indent(lines)];
}

export function pairs(values: Record<string, unknown>): string[] {
  return Object.entries(values).map(([key, value]) => `${key}=${plain(value)}`);
}

export function plain(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

const TONES = new Map<string, Tone>([
  ...["Ready", "Running", "active", "applied", "completed", "done", "good", "healthy", "Valid"].map(
    (word) => [word, "green"] as const,
  ),
  ...["NotReady", "Unknown", "Abandoned", "failed", "aborted", "damaged", "unreachable", "Expiring", "Expired"].map(
    (word) => [word, "red"] as const,
  ),
  ...["Pending", "Joining", "Stopped", "paused", "running", "Due"].map((word) => [word, "yellow"] as const),
]);

export function status(word: string): Span {
  const tone = TONES.get(word);
  return tone ? { text: word, tone } : word;
}

export function trouble(error: string | null): Cell {
  return error && { text: error, tone: "red" };
}

/** Such as 12.3 MiB. */
export function size(bytes: number | null): string | null {
  if (bytes === null) return null;
  const power = Math.min(3, Math.max(1, Math.floor(Math.log2(bytes) / 10)));
  return `${(bytes / 1024 ** power).toFixed(1)} ${["KiB", "MiB", "GiB"][power - 1]}`;
}

const UNITS = Object.entries({ d: 86_400, h: 3600, m: 60 });

/** As kubectl shows one: 45s, 12m, 3h, 20d. */
export function timeSpan(milliseconds: number): string {
  const seconds = Math.max(0, milliseconds / 1000);
  const [unit, size] = UNITS.find(([, length]) => seconds >= 2 * length) ?? ["s", 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

export function age(time: string | null): string | null {
  return time === null ? null : timeSpan(Date.now() - Date.parse(time));
}

export function moment(time: string | null): string | null {
  return time && `${time} (${age(time)} ago)`;
}
