import type { EventRow } from "../db/events.ts";
import type { Evidence } from "../lib/events.ts";
import { printable } from "../lib/problem.ts";
import { Ago, Facts, Mark, type Tone } from "./parts.tsx";
import { paths } from "./paths.ts";
import { timestamp } from "./words.ts";

const VALUE_CHARACTERS = 2000;

// By the reason's last word, so that a new reason needs no entry.
const TONES: [RegExp, Tone][] = [
  [/(Silent|Lost|Failed|Disrupted|Stale|Unavailable|Expired|ProviderID)$/, "bad"],
  [/(NotReady|Kept|Held|Refused|Stopped|Low|Warning|Paused)$/, "warn"],
  [/(Ready|Joined|Recovered|Restored|Completed)$/, "good"],
  [/(Removed|Gone)$/, "off"],
];

function toneOf(reason: string): Tone {
  return TONES.find(([ending]) => ending.test(reason))?.[1] ?? "idle";
}

function evidenceFacts(evidence: Evidence): [string, string][] {
  return Object.entries(evidence)
    .filter(([, value]) => value !== null)
    .map(([key, value]) => {
      const text = typeof value === "string" ? value : JSON.stringify(value);
      return [
        printable(key),
        printable(text.length > VALUE_CHARACTERS ? `${text.slice(0, VALUE_CHARACTERS)}...` : text),
      ];
    });
}

interface TimelineProps {
  events: EventRow[];
  now: number;
  /** `brief` has no evidence. On a node's own page, that of a decision to keep or remove it is open. */
  kind: "brief" | "cluster" | "node";
}

function Entry({ event, now, kind }: Omit<TimelineProps, "events"> & { event: EventRow }) {
  const { cluster, node, nodeId, reason, evidence } = event;
  const facts = kind === "brief" ? [] : evidenceFacts(evidence);
  const href = node && kind !== "node" && paths.node(cluster, node, { id: nodeId ?? undefined });
  return (
    <li id={`event-${event.id}`}>
      <div class="line">
        <Mark tone={toneOf(reason)}>{href ? <a href={href}>{reason}</a> : reason}</Mark>
        <small>
          {event.actor && `by ${event.actor} · `}
          {event.count > 1 && `${event.count} times since `}
          {timestamp(event.at)} · <Ago time={event.at} now={now} />
        </small>
      </div>
      <p>{printable(event.message)}</p>
      {facts.length > 0 && (
        <details open={kind === "node" && ("why" in evidence || reason === "NodeRemoved")}>
          <summary>Evidence</summary>
          <Facts facts={facts} />
        </details>
      )}
    </li>
  );
}

export function Timeline({ events, ...rest }: TimelineProps) {
  if (events.length === 0) return <p class="empty">No events are on record.</p>;
  return (
    <ol class="timeline">
      {events.map((event) => (
        <Entry event={event} {...rest} />
      ))}
    </ol>
  );
}
