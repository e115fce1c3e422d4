import { printable } from "../../lib/problem.ts";
import { commands } from "../../monitoring/rules/commands.ts";
import { checkedAt, isBehind, type PoolSummary } from "../../monitoring/rules/overview.ts";
import { Ago, Bar, Card, Command, Mark, type Tone } from "../parts.tsx";
import { plural } from "../words.ts";
import type { CardProps } from "./props.ts";

function stateOf(
  { halted, lastError, running, silent, count, coming, going }: PoolSummary,
  isStale: boolean,
): [Tone, string] {
  if (halted !== null) return ["bad", "Halted"];
  if (lastError !== null) return ["warn", "Failing"];
  if (silent > 0) return ["warn", `${silent} of ${count} silent`];
  const isSettled = running === count && coming + going === 0;
  return [isStale ? "idle" : isSettled ? "good" : "busy", `${running} of ${count} joined`];
}

function Pool({ pool, isStale }: { pool: PoolSummary; isStale: boolean }) {
  const { name, role, count, running, silent, coming, going, isPending, waiting } = pool;
  const [tone, word] = stateOf(pool, isStale);
  const parts: [Tone, number][] = [
    [isStale ? "idle" : "good", running - silent],
    ["bad", silent],
    ["busy", coming],
    ["off", going],
  ];
  const notes = [
    coming > 0 && `${coming} on the way`,
    going > 0 && `${going} leaving`,
    isPending && "template pending",
  ];
  return (
    <li class="stack">
      <div class="line">
        <span>
          {name} {name !== role && <small class="tag">{role}</small>}
        </span>
        <Mark tone={tone}>{word}</Mark>
      </div>
      <Bar parts={parts} total={count} />
      <small>{[...notes, waiting && printable(waiting)].filter(Boolean).join(" · ")}</small>
    </li>
  );
}

export function PoolsCard({ view, now }: CardProps) {
  if (view.machinePools.length === 0) return null;
  const isStale = view.reconcilers.some((run) => run.name === "machine-pools" && isBehind(run));
  const checked = checkedAt(view, "machine-pools");
  const aside = checked && (
    <span class="quiet">
      Checked <Ago time={checked} now={now} />
    </span>
  );
  return (
    <Card id="pools" title="Machine pools" aside={aside}>
      <ul class="stack">
        {view.machinePools.map((pool) => (
          <Pool pool={pool} isStale={isStale} />
        ))}
      </ul>
    </Card>
  );
}

export function ApprovalsCard({ view: { cluster, joinRequests, unapproved }, now }: CardProps) {
  if (joinRequests.length === 0) return null;
  return (
    <Card
      id="approvals"
      title="Waiting for approval"
      aside={<span class="quiet">{plural(unapproved, "machine")}</span>}
    >
      <ul class="stack">
        {joinRequests.map(({ id, name, role, from, askedAt }) => (
          <li class="stack" id={`request-${id}`}>
            <p>
              <b>{name}</b>{" "}
              <span class="quiet">
                asked to be a {role} node <Ago time={askedAt} now={now} />
                {from && `, from ${from}`}.
              </span>
            </p>
            <Command>{`${commands.approveNode(cluster.name, name)} --id ${id}`}</Command>
          </li>
        ))}
      </ul>
    </Card>
  );
}
