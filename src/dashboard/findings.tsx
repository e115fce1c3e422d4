import { printable } from "../lib/problem.ts";
import type { Level } from "../monitoring/rules/findings/catalog.ts";
import { type Finding, type Health, isBroken } from "../monitoring/rules/findings/finding.ts";
import { Ago, Command, Mark, type Tone } from "./parts.tsx";

export const levelTones: Record<Level, Tone> = { broken: "bad", advice: "warn" };

/** Younger facts are as good as the page's own. */
const FRESH_MS = 5000;

function Entry({ finding, now }: { finding: Finding; now: number }) {
  const { reason, level, title, cause, doing, cure, command, asOf } = finding;
  return (
    <li class={levelTones[level]} id={`finding-${reason}-${title.replace(/\W+/g, "-")}`}>
      <details open={level === "broken"}>
        <summary>
          <strong>
            <Mark tone={levelTones[level]}>{title}</Mark>
          </strong>
          <small>
            {level}
            {now - asOf > FRESH_MS && (
              <>
                {" "}
                · as of <Ago time={asOf} now={now} />
              </>
            )}
          </small>
        </summary>
        <p>{printable(cause)}</p>
        {doing && <p class="quiet">{printable(doing)}</p>}
        <p class="cure">
          <b>{cure}</b> <Command>{command}</Command>
        </p>
      </details>
    </li>
  );
}

/** What needs a person, or else what was checked. */
export function Findings({ health: { checked, findings }, now }: { health: Health; now: number }) {
  const well = checked.filter((area) => findings.every((finding) => finding.area !== area));
  return (
    <section class="findings" id="findings" aria-label="What needs you">
      {!isBroken(findings) && (
        <p class="verdict good" id="verdict">
          <strong>
            <Mark tone="good">{findings.length === 0 ? "Nothing needs you" : "Nothing is broken"}</Mark>
          </strong>
          {well.length > 0 && <span class="quiet">Checked and well: {well.join(", ")}.</span>}
        </p>
      )}
      <ul>
        {findings.map((finding) => (
          <Entry finding={finding} now={now} />
        ))}
      </ul>
    </section>
  );
}
