import { type Change, changesBetween } from "../configuration/rules/changes.ts";
import { Problem } from "../lib/problem.ts";
import type { DocumentKind } from "./rules/kinds.ts";

export interface Subject {
  kind: DocumentKind;
  /** Null for a kind of which a cluster has one. */
  name: string | null;
}

/** A document's settings as they are saved, if they are, and as they would be. No credential is among them. */
export interface Comparison {
  before: object | undefined;
  after: object;
  warnings?: string[];
}

export interface Step extends Subject {
  action: "create" | "change" | "none";
  changes: Change[];
  warnings: string[];
}

/** A refusal says which document it is about. */
export async function stepFor(subject: Subject, compare: () => Promise<Comparison>): Promise<Step> {
  try {
    const { before, after, warnings = [] } = await compare();
    const changes = changesBetween(before ?? {}, after);
    return { ...subject, action: before ? (changes.length > 0 ? "change" : "none") : "create", changes, warnings };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const title = [subject.kind, subject.name ?? []].flat().join("/");
    const wording = {
      http: `${title}: ${error.message}`,
      command: `${title}: ${error.commandDetail ?? error.message}`,
    };
    throw new Problem(error.code, wording, error.retryAfterSeconds);
  }
}

/** Credentials show only as having been given, or as differing from the stored ones. */
export function withCredentials({ before, after }: Comparison, areNew: boolean): Comparison {
  if (!areNew) return { before, after };
  return { before: before && { ...before, credentials: "stored" }, after: { ...after, credentials: "new" } };
}
