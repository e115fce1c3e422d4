import type { Finding, Health } from "../api/replies.ts";
import { age } from "./layout.ts";
import type { Line } from "./terminal.ts";

const FRESH_MS = 5000;
const MARGIN = " ".repeat(8);

function findingLines({ level, title, reason, cause, doing, cure, command, asOf }: Finding): Line[] {
  const staleness = Date.now() - Date.parse(asOf) > FRESH_MS ? `, as of ${age(asOf)} ago` : "";
  const mark = { text: level.padEnd(MARGIN.length), tone: level === "broken" ? "red" : "yellow" } as const;
  return [
    [mark, { text: title, tone: "bold" }, ` (${reason}${staleness})`],
    ...[cause, doing ?? [], cure, `Next: ${command}`].flat().map((text) => MARGIN + text),
  ];
}

/** Each finding, and then the areas that have none. */
export function healthLines({ checked, findings, workersCountedAt }: Health): Line[] {
  const well = checked.filter((area) => findings.every((finding) => finding.area !== area));
  const ok: Line = [{ text: "ok".padEnd(MARGIN.length), tone: "green" }, well.join(", ")];
  const counted = workersCountedAt ? [`${MARGIN}The workers were counted ${age(workersCountedAt)} ago.`] : [];
  return [...findings.flatMap(findingLines), ...(well.length > 0 ? [ok] : []), ...counted];
}
