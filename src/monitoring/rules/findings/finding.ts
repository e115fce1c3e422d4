import { type Area, type FindingReason, findingKinds, findingReasons, type Level } from "./catalog.ts";

/** What a check saw. The catalog has the rest. */
export interface Sighting {
  reason: FindingReason;
  title: string;
  cause: string;
  /** What Rollcall does about it meanwhile. */
  doing?: string | undefined;
  /** The pool, account or webhook that it is about. */
  name?: string;
  /** When the facts were learned, where that was before now. */
  asOf?: number | null | undefined;
}

export interface Finding {
  reason: FindingReason;
  level: Level;
  area: Area;
  title: string;
  cause: string;
  doing: string | null;
  cure: string;
  command: string;
  asOf: number;
}

export interface Health {
  /** Those with no finding are well. */
  checked: Area[];
  findings: Finding[];
}

/** The most urgent first. */
export function findingsOf(sightings: (Sighting | false)[], cluster: string, now: number): Finding[] {
  const findings = sightings
    .filter((sighting) => sighting !== false)
    .map(({ reason, title, cause, doing = null, name = "", asOf }): Finding => {
      const { level, area, cure, next } = findingKinds[reason];
      return { reason, level, area, title, cause, doing, cure, command: next(cluster, name), asOf: asOf ?? now };
    });
  return findings.sort((a, b) => findingReasons.indexOf(a.reason) - findingReasons.indexOf(b.reason));
}

export function isBroken(findings: { level: Level }[]): boolean {
  return findings.some(({ level }) => level === "broken");
}

/** Such as "1 node is" or "3 nodes are". */
export function counted(count: number, one: string, many: string): string {
  return count === 1 ? `1 ${one}` : `${count.toLocaleString("en-US")} ${many}`;
}

/** Others' words seldom end as a sentence does. */
export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}
