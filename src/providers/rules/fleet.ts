import { printable } from "../../lib/problem.ts";
import type { MachineState } from "../../nodes/rules/cloud-record.ts";

/** The fields of a cloud's create call, as its API spells them. */
export type Template = Record<string, unknown>;

export const TAGS = { cluster: "rollcall-cluster", pool: "rollcall-pool", template: "rollcall-template" } as const;

export type Tags = Record<(typeof TAGS)[keyof typeof TAGS], string>;

export interface MachineOrder {
  name: string;
  tags: Tags;
  template: Template;
  zone: string | null;
  userData: string;
}

export interface CloudMachine {
  id: string;
  providerId: string;
  name: string;
  tags: Partial<Record<string, string>>;
  state: MachineState;
  /** The cloud's words for why it has ended, or its handle for asking. */
  fate?: string | undefined;
}

const WORDS_CHARACTERS = 300;

/** A cloud's own explanation, less anything long enough to be a key, a signature or the user-data that it echoes. */
export function cloudWords(text: string): string {
  const short = text.slice(0, 4 * WORDS_CHARACTERS).replace(/[\w+/=-]{32,}/g, "[redacted]");
  return printable(short.replace(/\s+/g, " ").trim().slice(0, WORDS_CHARACTERS).replace(/\.$/, ""));
}
