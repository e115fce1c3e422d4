import {
  type Answer,
  isAbsenceDue,
  isSameScope,
  isShown,
  type Observation,
  type Scope,
} from "../../nodes/rules/cloud-record.ts";
import { isSilent, type Liveness } from "../../nodes/rules/health.ts";
import type { Policy } from "../../nodes/rules/policy.ts";
import type { JudgedNode } from "../../nodes/rules/removal.ts";

// Short of an hour, so that a few skipped crons still leave everyone looked up hourly.
const FULL_CHECK_MS = 50 * 60_000;
const WITNESSES = 3;

export function isFullCheckDue(lastFullSurveyAt: number | null, now: number): boolean {
  return lastFullSurveyAt === null || now - lastFullSurveyAt >= FULL_CHECK_MS;
}

export function wasSeenIn(node: JudgedNode, scope: Scope): boolean {
  return node.cloud !== null && isSameScope(node.cloud.scope, scope);
}

/** The silent, the not yet seen, and those whose last answer was anything but `running`. */
export function needsCheck(node: JudgedNode, scope: Scope, policy: Policy, now: number): boolean {
  if (!wasSeenIn(node, scope)) return true;
  return !node.cloud?.distrusted && (node.cloud?.state !== "running" || isSilent(node, policy, now));
}

/** The nodes whose absence from this scope means something. Showing one machine of an old scope inherits them all. */
export function seenOrInherited<Node extends JudgedNode>(covered: Node[], shown: Node[], scope: Scope): Set<Node> {
  const inherited = new Set(shown.map((node) => node.cloud?.scope.fingerprint));
  const isInherited = (node: Node): boolean => node.cloud !== null && inherited.has(node.cloud.scope.fingerprint);
  return new Set(covered.filter((node) => wasSeenIn(node, scope) || isInherited(node)));
}

/** Which unlisted machines are worth a call of their own. Second lookups come first, since they settle a node. */
export function chooseLookups<Node extends JudgedNode>(
  unlisted: Node[],
  scopeIsEmpty: boolean,
  policy: Policy,
  now: number,
): Node[] {
  const first = unlisted.filter(({ cloud }) => cloud?.absentSince === null && !cloud.distrusted);
  const second = unlisted.filter((node) => {
    if (!node.cloud || node.cloud.distrusted || (node.cloud.held && scopeIsEmpty)) return false;
    return isSilent(node, policy, now) && isAbsenceDue(node.cloud, policy, now);
  });
  return [...second, ...first];
}

/**
 * The same nodes, starting further along each minute. A pass gives up after a few failed lookups, and those who always
 * fail must not always be ahead of the rest. Second lookups stay first.
 */
export function rotated<Node extends JudgedNode>(nodes: Node[], now: number): Node[] {
  const second = nodes.filter(({ cloud }) => cloud?.absentSince != null);
  const first = nodes.filter(({ cloud }) => cloud?.absentSince == null);
  // A stride that is a large prime comes to every start, and in long steps.
  const start = (Math.floor(now / 60_000) * 7919) % (first.length || 1);
  return [...second, ...first.slice(start), ...first.slice(0, start)];
}

/** A few healthy nodes, each of another zone, whose machines can show that the account is not empty. */
export function chooseWitnesses<Node extends JudgedNode>(healthy: Node[], zoneOf: (node: Node) => string): Node[] {
  return [...new Map(healthy.map((node) => [zoneOf(node), node])).values()].slice(0, WITNESSES);
}

/** Of several accounts' answers about one machine, the one that knows it best. */
export function bestObservation(observations: Observation[]): Observation | undefined {
  const rank = ({ answer, seenInScope }: { answer: Answer; seenInScope: boolean }): number => {
    if (isShown(answer)) return 0;
    return seenInScope ? 1 : answer === "unknown" ? 2 : 3;
  };
  return observations.toSorted((a, b) => rank(a) - rank(b))[0];
}

const NOTE_ANSWER_EVERY_MS = { silent: 10 * 60_000, heard: 24 * 3_600_000 };

/** Each note is a row written, so the same answer again is noted only as often as somebody may want its time. */
export function isAnswerWorthNoting(
  node: Liveness & { cloudAnsweredAt: number | null },
  policy: Policy,
  now: number,
): boolean {
  return now - (node.cloudAnsweredAt ?? 0) >= NOTE_ANSWER_EVERY_MS[isSilent(node, policy, now) ? "silent" : "heard"];
}
