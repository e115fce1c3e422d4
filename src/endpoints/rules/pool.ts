import { backoffSeconds } from "../../lib/backoff.ts";
import { effectiveLabels } from "../../lib/labels.ts";
import { limits } from "../../lib/limits.ts";
import type { Role } from "../../lib/names.ts";
import { statusOf } from "../../nodes/rules/health.ts";
import { type Candidate, type Candidates, servesApi } from "./candidates.ts";
import { parseSelector } from "./selector.ts";

const EXCLUSION_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";

export interface PoolSpec {
  balancer: string;
  role: Role | null;
  selector: string | null;
  /** Hetzner only: reach the servers over the balancer's private network. */
  privateNetwork: boolean;
}

/** A target that the cloud would not add or remove. It backs off alone, so that the rest are not held up. */
export interface TargetBackoff {
  target: string;
  error: string;
  failures: number;
  retryAt: number;
}

export interface PoolState {
  /** The targets that Rollcall added, or may have. No other is ever removed. */
  owned: string[];
  /** The key is stored. */
  setbacks: TargetBackoff[];
}

export interface PoolContents {
  targetKind: "machine" | "ipv4" | "ipv6";
  targets: string[];
}

/** What the pool's own nodes deserve, by target. A target in none of these has no node that should get traffic. */
export interface TargetStatus {
  serving: Set<string>;
  /** Silent or not ready. The balancer's own checks can judge them, if nothing better is left. */
  doubtful: Set<string>;
  /** Silent, but the fault may be Rollcall's. */
  spared: Set<string>;
}

function targetOf(node: Candidate, kind: PoolContents["targetKind"]): string | undefined {
  if (kind === "machine") return node.machine;
  return node.addresses.find((address) => address.includes(":") === (kind === "ipv6"));
}

/**
 * kubeadm puts the label on every control-plane Node, to keep Services' balancers off it. It comes along with adoption,
 * and says nothing about a balancer of the apiservers. The same label from an admin or a token does.
 */
function isExcluded(node: Candidate, { role }: PoolSpec): boolean {
  const isKubeadms = role === "control-plane" && node.adoptedAt !== null;
  return EXCLUSION_LABEL in (isKubeadms ? effectiveLabels({ ...node, ownLabels: {} }) : node.labels);
}

export function assessPool(spec: PoolSpec, kind: PoolContents["targetKind"], candidates: Candidates): TargetStatus {
  const matches = spec.selector === null ? () => true : parseSelector(spec.selector);
  const targets: TargetStatus = { serving: new Set(), doubtful: new Set(), spared: new Set() };
  for (const node of candidates.nodes) {
    const target = targetOf(node, kind);
    const belongs = (spec.role ?? node.role) === node.role && matches(node.labels);
    const status = statusOf(node, candidates.policy, candidates.now);
    if (target === undefined || !belongs || isExcluded(node, spec) || status === "Stopped" || node.isFenced) continue;

    // A balancer in front of the apiservers is needed before any node can be ready.
    const isServing = spec.role === "control-plane" ? servesApi(node, candidates) : status === "Ready";
    const isSpared = status === "Unknown" && candidates.excused.has(node.id);
    targets[isServing ? "serving" : isSpared ? "spared" : "doubtful"].add(target);
  }
  return targets;
}

export function targetsToAdd({ serving }: TargetStatus, present: ReadonlySet<string>): string[] {
  return [...serving].filter((target) => !present.has(target)).sort();
}

/** `present` is the pool after the additions, since a node that could not be added is no reason to drop another. */
export function targetsToRemove(
  targets: TargetStatus,
  present: ReadonlySet<string>,
  owned: Iterable<string>,
): string[] {
  const { serving, doubtful, spared } = targets;
  const isServed = [...serving].some((target) => present.has(target));
  const stays = (target: string): boolean =>
    serving.has(target) || spared.has(target) || (doubtful.has(target) && !isServed);
  return [...owned].filter((target) => present.has(target) && !stays(target)).sort();
}

export function nextBackoff(
  before: TargetBackoff | undefined,
  target: string,
  error: string,
  now: number,
): TargetBackoff {
  const failures = (before?.failures ?? 0) + 1;
  return { target, error, failures, retryAt: now + backoffSeconds(failures, limits.cloudBackoff) * 1000 };
}
