import type { Child } from "hono/jsx";
import { rfc3339 } from "../lib/events.ts";
import { countWhere, type NodeTally, type ShownStatus } from "../monitoring/rules/overview.ts";
import { duration, timestamp } from "./words.ts";

/** A colour and a shape. Each goes with a word, so neither has to be told apart. */
export type Tone = "good" | "busy" | "warn" | "bad" | "off" | "idle";

export const statusTones: Record<ShownStatus, Tone> = {
  Ready: "good",
  Joining: "busy",
  NotReady: "warn",
  Unknown: "bad",
  Stopped: "off",
  Pending: "idle",
  Removed: "idle",
};

export const shownStatuses = Object.keys(statusTones) as ShownStatus[];

export function Mark({ tone, children }: { tone: Tone; children: Child }) {
  return <span class={`mark ${tone}`}>{children}</span>;
}

export function Ago({ time, now }: { time: number; now: number }) {
  return (
    <time datetime={rfc3339(time)} title={timestamp(time)}>
      {duration((now - time) / 1000)} ago
    </time>
  );
}

/** Drawn in SVG, since the content security policy allows no style attribute. The same figures stand beside it as text. */
export function Bar({ parts, total }: { parts: [Tone, number][]; total: number }) {
  // One node among thousands still shows.
  const widths = parts.map(([, count]) => (count === 0 ? 0 : Math.max(count, total / 200)));
  const startOf = (index: number): number => widths.slice(0, index).reduce((sum, width) => sum + width, 0);
  const length = Math.max(total, startOf(parts.length), 1);
  return (
    <svg class="bar" viewBox={`0 0 ${length} 1`} preserveAspectRatio="none" aria-hidden="true">
      {parts.map(([tone], index) => (
        <rect class={tone} x={startOf(index)} width={widths[index]} height="1" />
      ))}
    </svg>
  );
}

export function countOnRoll(nodes: NodeTally[]): number {
  return countWhere(nodes, () => true);
}

/** The statuses that any node has. */
export function statusCounts(nodes: NodeTally[]): [ShownStatus, number][] {
  return shownStatuses
    .map((status): [ShownStatus, number] => [status, countWhere(nodes, (tally) => tally.status === status)])
    .filter(([, count]) => count > 0);
}

export function StatusBar({ nodes }: { nodes: NodeTally[] }) {
  return (
    <Bar
      parts={statusCounts(nodes).map(([status, count]) => [statusTones[status], count])}
      total={countOnRoll(nodes)}
    />
  );
}

export function Card({ id, title, aside, children }: { id: string; title: string; aside?: Child; children: Child }) {
  return (
    <section class="card" id={id} aria-labelledby={`${id}-title`}>
      <header>
        <h2 id={`${id}-title`}>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** Facts without a value are left out. */
export function Facts({ facts }: { facts: [string, Child][] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value !== null && value !== undefined && value !== false && value !== "")
        .map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** The button is shown, and works, only where the script runs. */
export function Command({ children }: { children: string }) {
  return (
    <span class="copyable">
      <code class="command">{children}</code>
      <button type="button" class="copy" aria-label={`Copy ${children}`}>
        Copy
      </button>
    </span>
  );
}
