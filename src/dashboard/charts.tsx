import { lastDayOf, type ReadinessSample, SAMPLES_PER_DAY } from "../nodes/rules/readiness.ts";
import type { Tone } from "./parts.tsx";
import { number, timestamp } from "./words.ts";

// Each picture has its figures beside it as text, so none is read aloud.

function Axis({ labels }: { labels: string[] }) {
  return (
    <p class="axis" aria-hidden="true">
      {labels.map((label) => (
        <small>{label}</small>
      ))}
    </p>
  );
}

interface TrackProps {
  from: number;
  to: number;
  points: { at: number; tone: Tone; title: string }[];
  labels: string[];
}

/** Points on a line of time. One that lies beyond it is drawn at its end. */
export function Track({ from, to, points, labels }: TrackProps) {
  const place = (at: number): string => `${(2 + 96 * Math.min(1, Math.max(0, (at - from) / (to - from)))).toFixed(1)}%`;
  return (
    <div>
      <svg class="track" aria-hidden="true">
        <line x1="0" x2="100%" y1="50%" y2="50%" />
        {points.map(({ at, tone, title }) => (
          <circle class={tone} cx={place(at)} cy="50%" r="4">
            <title>{`${title}, ${timestamp(at)}`}</title>
          </circle>
        ))}
      </svg>
      <Axis labels={labels} />
    </div>
  );
}

/** One column for each sample, between two of its counts. */
function columns(day: (ReadinessSample | undefined)[], span: (sample: ReadinessSample) => [number, number]): string {
  return day
    .map((sample, x) => {
      const [low, high] = sample ? span(sample) : [0, 0];
      return high > low ? `M${x} ${-low}V${-high}h1V${-low}` : "";
    })
    .join("");
}

export function ReadinessChart({ samples, now }: { samples: ReadinessSample[]; now: number }) {
  const day = lastDayOf(samples, now);
  const known = day.filter((sample) => sample !== undefined);
  const [worst] = known.toSorted((a, b) => b.nodes - b.ready - (a.nodes - a.ready) || b.at - a.at);
  if (!worst) return null;
  const most = Math.max(...known.map(({ nodes }) => nodes));
  // One node among thousands still shows.
  const notReadyFrom = ({ ready, nodes }: ReadinessSample): number =>
    ready < nodes ? Math.max(0, Math.min(ready, nodes - Math.ceil(most / 20))) : nodes;
  return (
    <figure id="readiness">
      <svg
        class="chart"
        viewBox={`0 ${-most} ${SAMPLES_PER_DAY} ${most}`}
        preserveAspectRatio="none"
        aria-hidden="true"
      >
        <path class="good" d={columns(day, (sample) => [0, notReadyFrom(sample)])} />
        <path class="bad" d={columns(day, (sample) => [notReadyFrom(sample), sample.nodes])} />
      </svg>
      <Axis labels={["24 h ago", "12 h ago", "now"]} />
      <figcaption class="quiet">
        Ready nodes over the last day.{" "}
        {worst.ready === worst.nodes
          ? "Every node was Ready each time that Rollcall looked."
          : `At worst, ${number(worst.ready)} of ${number(worst.nodes)} nodes were Ready, around ${timestamp(worst.at)}.`}
        {known.length < day.length && " It has no record of the blank stretches."}
      </figcaption>
    </figure>
  );
}
