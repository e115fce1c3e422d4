import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { Backup, BackupKeys } from "../api/replies.ts";
import { UsageError } from "../errors.ts";
import { writePrivateFile } from "../files.ts";
import { type FollowOptions, follow } from "../follow.ts";
import { once, withDryRun, withExamples, withWaiting } from "../options.ts";
import { size } from "../output/layout.ts";
import { getOne, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";

const POLL_SECONDS = 1;
const PROGRESS_MS = 5000;

async function backUp(session: Session, options: ChangeOptions & FollowOptions): Promise<void> {
  const ordered = await session.change<Backup>({ method: "POST", path: await pathOf(session, kinds.backup) }, options);
  if (!ordered) return;
  const title = titleOf(kinds.backup, ordered.id);
  if (!options.wait) return session.report(ordered, `${title} ordered`, options);
  const read = (): Promise<Backup> => getOne(session, kinds.backup, ordered.id);
  let shown = "";
  for await (const backup of follow(session, read, POLL_SECONDS, options.timeout)) {
    const isUnderWay = backup.status === "pending" || backup.status === "running";
    if (isUnderWay && backup.status !== shown) session.out.note(`${title} is ${backup.status}`);
    shown = backup.status;
    if (isUnderWay) continue;
    if (!backup.verified) throw new Error(`${title} is ${backup.status}: ${backup.error}`);
    return session.report(
      backup,
      `${title} taken: revision ${backup.revision}, ${size(backup.bytes)}, restored on trial on ${backup.node}`,
      options,
    );
  }
}

function requireFree(path: string): string {
  if (existsSync(path)) throw new UsageError(`${path} exists. Choose another with --file.`);
  return path;
}

async function* checked(
  { out }: Session,
  content: AsyncIterable<Uint8Array>,
  { id, sha256, bytes }: Backup,
): AsyncGenerator<Uint8Array> {
  const hash = createHash("sha256");
  let [received, toldAt] = [0, Date.now()];
  for await (const part of content) {
    hash.update(part);
    received += part.length;
    if (Date.now() - toldAt >= PROGRESS_MS) {
      out.note(`${size(received)} of ${size(bytes)}`);
      toldAt = Date.now();
    }
    yield part;
  }
  if (hash.digest("hex") !== sha256)
    throw new Error(`What arrived is not the backup ${id} as it was taken, so nothing was saved.`);
}

async function downloadBackup(session: Session, id: string, { file }: { file?: string }): Promise<void> {
  const backup = await getOne<Backup>(session, kinds.backup, id);
  const path = requireFree(file ?? `${await session.cluster()}-${encodeURIComponent(backup.id)}.tar.gz.age`);
  const content = await (await session.client()).stream(`${await pathOf(session, kinds.backup, backup.id)}/content`);
  await writePrivateFile(path, checked(session, content, backup));
  session.out.print(`Saved ${titleOf(kinds.backup, backup.id)} as ${path}`);
}

export async function downloadKey(
  session: Session,
  { file }: { file?: string },
  stream: "print" | "note" = "print",
): Promise<void> {
  const cluster = await session.cluster();
  const path = requireFree(file ?? `${cluster}-backups.key`);
  const { identities } = await (await session.client()).send<BackupKeys>({
    method: "POST",
    path: await session.path("/backup-key"),
  });
  await writePrivateFile(path, `${identities.join("\n")}\n`);
  session.out[stream](`Saved the key as ${path}. With a backup, it opens every secret of ${cluster}.`);
}

export function addBackup(program: Command, session: Session): void {
  const backup = withWaiting(withDryRun(program.command("backup")), "only order it")
    .description("back etcd and the cluster's keys up now")
    .action((options: ChangeOptions & FollowOptions) => backUp(session, options));
  withExamples(backup, "rollcall backup -c prod");

  const download = program.command("download").description("save a backup, or its key, as a file").helpCommand(false);
  download
    .command("backup")
    .description("a gzipped tar file, encrypted with age")
    .argument("[id]", "which one", "latest")
    .option("--file <path>", "where to save it", once)
    .action((id: string, options: { file?: string }) => downloadBackup(session, id, options));
  download
    .command("backup-key")
    .description("the age identity that Rollcall holds for the cluster")
    .option("--file <path>", "where to save it", once)
    .action((options: { file?: string }) => downloadKey(session, options));
  withExamples(download, "rollcall download backup latest -c prod", "rollcall download backup-key -c prod");
}
