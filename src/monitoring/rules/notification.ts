import { type Evidence, rfc3339 } from "../../lib/events.ts";
import { printable } from "../../lib/problem.ts";
import { commands } from "./commands.ts";
import { findingKinds } from "./findings/catalog.ts";
import { type TopicName, topicNames, topics } from "./topics.ts";

/** An event to tell of. `total` counts all those of its topic, of which only the newest few are read. */
export interface News {
  topic: TopicName;
  total: number;
  id: number;
  at: number;
  node: string | null;
  nodeId: string | null;
  reason: string;
  message: string;
  evidence: Evidence;
  actor: string | null;
  actorAddress: string | null;
}

interface Group {
  reason: TopicName;
  count: number;
  /** What is left for a person, if the events tell of something that lasts. */
  cure: string | null;
  command: string;
  events: (Omit<News, "topic" | "total" | "at"> & { at: string })[];
}

/** Slack reads `text`, and programs read the rest. */
export interface Notification {
  type: "events" | "test";
  cluster: string;
  text: string;
  groups: Group[];
}

const LINES_PER_GROUP = 3;
const LINE_CHARACTERS = 300;

/** For a code block, where Slack acts only on backticks, which it has no escape for, and on these three. */
function slackLine(message: string): string {
  const characters = [...printable(message)];
  const line = characters.slice(0, LINE_CHARACTERS).join("") + (characters.length > LINE_CHARACTERS ? "..." : "");
  return line.replaceAll("`", "'").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function paragraph(cluster: string, { reason, count, cure, command, events }: Group): string {
  const lines = events.slice(0, LINES_PER_GROUP).map(({ message }) => slackLine(message));
  if (count > lines.length) lines.push(`and ${count - lines.length} more`);
  const heading = `*${cluster}: ${topics[reason].title}*${count > 1 ? ` (${count})` : ""}`;
  const then = reason === "UpgradeFailed" ? `, then \`${commands.upgradeResume(cluster)}\`` : "";
  return [heading, "```", ...lines, "```", ...(cure ? [cure] : []), `Next: \`${command}\`${then}`].join("\n");
}

/** One message for any number of events, which are given newest first. */
export function notificationOf(cluster: string, news: News[]): Notification {
  const groups = topicNames.flatMap((reason): Group[] => {
    const items = news.filter(({ topic }) => topic === reason);
    const [newest] = items;
    if (!newest) return [];
    const command = topics[reason].next(cluster, newest.total === 1 ? newest.node : null);
    const events = items.map(({ topic: _, total: __, ...event }) => ({ ...event, at: rfc3339(event.at) }));
    const { finding } = topics[reason];
    return [{ reason, count: newest.total, cure: finding ? findingKinds[finding].cure : null, command, events }];
  });
  return { type: "events", cluster, text: groups.map((group) => paragraph(cluster, group)).join("\n\n"), groups };
}

export function testNotification(cluster: string, webhook: string, now: number): Notification {
  const text = `*${cluster}: Test of the webhook ${webhook}* at ${rfc3339(now)}\nNext: \`${commands.getEvents(cluster)}\``;
  return { type: "test", cluster, text, groups: [] };
}
