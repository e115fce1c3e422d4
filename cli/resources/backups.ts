import type * as Reply from "../api/replies.ts";
import { type Fields, readCredentials } from "../input.ts";
import { duration, once, orCleared, wholeNumber } from "../options.ts";
import { age, type Column, size, status, timeSpan, trouble } from "../output/layout.ts";
import type { Form } from "./forms.ts";
import { kinds } from "./kinds.ts";

const wide = true;

export const backupColumns: Column<Reply.Backup>[] = [
  { title: "ID", cell: (backup) => backup.id },
  { title: "STATUS", cell: (backup) => status(backup.status) },
  { title: "AGE", cell: (backup) => age(backup.takenAt ?? backup.askedAt) },
  { title: "SIZE", cell: (backup) => size(backup.bytes) },
  { title: "REVISION", cell: (backup) => backup.revision },
  { title: "PROOF", cell: (backup) => (backup.verified ? `restored on ${backup.node}` : null) },
  { title: "CAUSE", cell: (backup) => backup.cause },
  { title: "VERSION", cell: (backup) => backup.kubernetesVersion, wide },
  { title: "OBJECT", cell: (backup) => backup.objectKey, wide },
  { title: "ERROR", cell: (backup) => trouble(backup.error) ?? " " },
];

export const restoreColumns: Column<Reply.Restore>[] = [
  { title: "ID", cell: (restore) => restore.id },
  { title: "STATUS", cell: (restore) => status(restore.status) },
  { title: "STEP", cell: (restore) => restore.steps.findLast((step) => step.status !== "pending")?.name },
  { title: "FROM", cell: (restore) => restore.backup ?? "survivor" },
  { title: "NODE", cell: (restore) => restore.node },
  { title: "AUTOMATIC", cell: (restore) => restore.automatic },
  { title: "AGE", cell: (restore) => age(restore.startedAt) },
  { title: "EPOCH", cell: (restore) => restore.epoch, wide },
  { title: "MESSAGE", cell: (restore) => restore.message },
];

export const backupPolicyColumns: Column<Reply.BackupPolicy>[] = [
  { title: "EVERY", cell: (policy) => timeSpan(policy.everySeconds * 1000) },
  { title: "KEEP", cell: ({ keep }) => `${keep.last} last, ${keep.daily} daily, ${keep.weekly} weekly` },
  {
    title: "STORAGE",
    cell: ({ storage }) => (storage ? `${storage.endpoint}/${storage.bucket}/${storage.prefix}` : "R2"),
  },
  { title: "KEY", cell: (policy) => policy.recipient ?? "held by Rollcall" },
];

/** For a new cluster. An older server sends neither field. */
export function protectionAdvice(saved: Fields): string[] {
  const { name, bootstrap, backups, recovery }: Partial<Reply.ClusterDetail> = saved;
  if (bootstrap !== "kubeadm" || !backups || !recovery) return [];
  const policy =
    backups.everySeconds === null
      ? `This deployment has no R2, so the cluster gets no backups. Name a bucket with: rollcall create backup-policy -c ${name}`
      : `It is backed up every ${timeSpan(backups.everySeconds * 1000)}. Keep a copy of the key: rollcall download backup-key -c ${name}`;
  const automatic = `A lost control plane waits for \`rollcall restore\`. To have it come back unasked: rollcall set cluster ${name} --automatic-recovery`;
  return recovery.automatic ? [policy] : [policy, automatic];
}

export const backupPolicyForm: Form = {
  kind: kinds.backupPolicy,
  examples: [
    "backup-policy --every 30m --keep-daily 14",
    "backup-policy --endpoint https://s3.eu-west-1.amazonaws.com --region eu-west-1 --bucket etcd --credentials key.json",
  ],
  addFlags: (command) =>
    command
      .option("--every <duration>", "the time between backups", duration)
      .option("--keep-last <count>", "how many of the newest to keep", wholeNumber(1))
      .option("--keep-daily <count>", "for how many days to keep one each", wholeNumber(0))
      .option("--keep-weekly <count>", "for how many weeks to keep one each", wholeNumber(0))
      .option("--recipient <key>", "your own age public key; empty to have Rollcall hold one")
      .option("--bucket <name>", "an S3-compatible bucket; empty for the deployment's R2")
      .option("--endpoint <url>", "where that bucket's API is")
      .option("--region <region>", "its region")
      .option("--prefix <folder>", "a folder within it")
      .option("--credentials <file>", "JSON or YAML with accessKeyId and secretAccessKey; - for stdin", once),
  async fromFlags(command, base, io) {
    const { every, keepLast, keepDaily, keepWeekly, recipient, bucket, endpoint, region, prefix, credentials } =
      command.opts();
    const all = { bucket, endpoint, region, prefix, credentials: await readCredentials(credentials, io) };
    const given = Object.entries(all).filter(([, value]) => value !== undefined);
    // The server replaces `storage` as a whole.
    const storage = given.length > 0 ? { ...Object(base.storage), ...Object.fromEntries(given) } : undefined;
    return {
      everySeconds: every,
      keep: { last: keepLast, daily: keepDaily, weekly: keepWeekly },
      recipient: orCleared(recipient),
      storage: bucket === "" ? null : storage,
    };
  },
  carried: [],
  readOnly: ["warnings"],
};
