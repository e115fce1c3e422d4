import type { BackupStatus } from "../../backups/rules/backup.ts";
import { overdueAfterMs } from "../../backups/rules/conditions.ts";
import { restoreSteps } from "../../backups/rules/restore.ts";
import { printable } from "../../lib/problem.ts";
import { Track } from "../charts.tsx";
import { Ago, Bar, Card, Facts, Mark, type Tone } from "../parts.tsx";
import { duration, plural } from "../words.ts";
import type { CardProps } from "./props.ts";

const backupTones: Record<BackupStatus, Tone> = {
  pending: "idle",
  running: "busy",
  good: "good",
  failed: "bad",
  damaged: "bad",
  expired: "idle",
};

const INTERVALS_SHOWN = 24;

function Age({ view: { cluster, lastBackupAt }, now }: CardProps) {
  if (lastBackupAt === null) return <Mark tone="warn">None yet</Mark>;
  const policy = cluster.backupPolicy;
  const isOnTime = policy !== null && now - lastBackupAt <= overdueAfterMs(policy.everySeconds);
  return (
    <Mark tone={isOnTime ? "good" : "bad"}>
      <Ago time={lastBackupAt} now={now} />
    </Mark>
  );
}

function LastRestore({ view: { restore }, now }: CardProps) {
  if (!restore) return null;
  const { status, step, message, isAutomatic, startedAt, endedAt } = restore;
  const done = restoreSteps.indexOf(step);
  const parts: [Tone, number][] = [
    ["good", done],
    ["busy", 1],
  ];
  return (
    <div class="stack" id="restore">
      <p>
        {isAutomatic ? "An automatic restore" : "A restore"}{" "}
        {endedAt === null ? `is at its step ${step}, and began` : status} <Ago time={endedAt ?? startedAt} now={now} />.
      </p>
      {endedAt === null && <Bar parts={parts} total={restoreSteps.length} />}
      {message && <small>{printable(message)}</small>}
    </div>
  );
}

export function BackupsCard(props: CardProps) {
  const { view, now } = props;
  const { cluster, backups } = view;
  if (cluster.bootstrap !== "kubeadm") return null;
  const everySeconds = cluster.backupPolicy?.everySeconds;
  const spanSeconds = INTERVALS_SHOWN * (everySeconds ?? 3600);
  const from = now - spanSeconds * 1000;
  const points = backups
    .map(({ status, takenAt, askedAt }) => ({ at: takenAt ?? askedAt, tone: backupTones[status], title: status }))
    .filter(({ at }) => at >= from);
  const good = backups.filter(({ status }) => status === "good");
  const oldest = good.at(-1);
  return (
    <Card id="backups" title="Backups" aside={<Age {...props} />}>
      {backups.length > 0 && (
        <Track from={from} to={now} points={points} labels={[`${duration(spanSeconds)} ago`, "now"]} />
      )}
      <Facts
        facts={[
          ["Schedule", everySeconds ? `Every ${duration(everySeconds)}` : "None"],
          ["Kept", oldest && `${plural(good.length, "good one")}, over ${duration((now - oldest.askedAt) / 1000)}`],
          ["Last error", backups[0]?.error && printable(backups[0].error)],
          ["Recovery", cluster.recovery.automatic ? "Automatic" : "On your command"],
        ]}
      />
      <LastRestore {...props} />
    </Card>
  );
}
